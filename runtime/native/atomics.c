/* Atomics, which keep the locks that are taken within them; and single accesses under a lock.
 *
 * Nothing is let go after a fault: waiters give up, and the table goes with the call. */
#include "locks.h"

inline gpuopt_status gpuopt_atomic_begin(gpuopt_context *context) {
    /* An earlier task may need the locks, so it could not be waited for while they are held. */
    if (context->children.pending && gpuopt_await_children(context)) return 1;
    context->strand->atomics++;
    return gpuopt_poll_at_times(context) || (!context->locks && gpuopt_find_lock_table(context));
}

void gpuopt_list_parked(gpuopt_context *context, gpuopt_hold *hold) {
    gpuopt_strand *task = context->strand->task;
    hold->next = task->parked;
    task->parked = hold;
    /* A spawn must not run at once now, in case it needs this lock. */
    atomic_store_explicit(&context->offers, true, memory_order_relaxed);
}

void gpuopt_atomic_end(gpuopt_context *context) {
    gpuopt_strand *strand = context->strand;
    if (--strand->atomics) return;
    context->setbacks -= context->setbacks > 0;
    for (gpuopt_hold *hold; (hold = strand->held);) {
        strand->held = hold->next;
        if (hold->will_park) {
            hold->will_park = false;
            atomic_store_explicit(&hold->is_parked, true, memory_order_relaxed);
            gpuopt_list_parked(context, hold);
        } else {
            gpuopt_let_go(context, hold, strand->lender);
        }
    }
}

void gpuopt_inherit_locks(gpuopt_strand *strand) {
    for (gpuopt_hold *hold = atomic_exchange(&strand->inherited, NULL), *next; hold; hold = next) {
        next = hold->next;
        hold->next = strand->held;
        strand->held = hold;
    }
}

gpuopt_status gpuopt_access_begin(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                                  int64_t offset, int32_t kind) {
    gpuopt_request request = {.site = site, .parked_too = true};
    if (gpuopt_atomic_begin(context) || gpuopt_name_lock(context, &request, buffer, offset, kind))
        return 1;
    gpuopt_hold *hold, *newest = context->strand->held;
    while (!(hold = gpuopt_try_hold(context, &request)))
        if (gpuopt_await_lock(context, &request)) return 1;
    bool is_new = context->strand->held != newest;
    if (is_new && !gpuopt_is_outermost(context->strand)) gpuopt_keep_alive(hold, buffer);
    return 0;
}
