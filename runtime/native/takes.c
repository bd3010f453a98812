/* Takes, which gather the locks of an atomic; and releases, where locks stay parked.
 *
 * A strand lists its holds newest first, so those of the running attempt lie before a mark. An
 * attempt that fails lets go of them and waits. It then tries for all the locks that it had asked
 * for, in order of address, so that of two rivals for the same locks one gets them all. */
#include <stdlib.h>
#include <string.h>

#include "locks.h"

/* A context's running take. */
struct gpuopt_attempt {
    gpuopt_take_role role;
    int64_t statement;
    gpuopt_hold *mark;
    int64_t spares;   /* Holds from before this run of the body, which it has not wanted yet. */
    int64_t obstacle; /* The request that failed, or -1. */
    int64_t count, room;
    gpuopt_request *requests;
};

static void add_spare(gpuopt_attempt *attempt, gpuopt_hold *hold) {
    hold->is_spare = true;
    attempt->spares++;
}

/* ---- Parked locks ---- */

void gpuopt_parking_begin(gpuopt_context *context) { context->strand->task->releases++; }

void gpuopt_parking_end(gpuopt_context *context) {
    gpuopt_strand *task = context->strand->task;
    for (gpuopt_hold *hold; (hold = task->parked) && hold->release == task->releases;) {
        task->parked = hold->next;
        gpuopt_let_go(context, hold, NULL);
    }
    task->releases--;
}

/* Takes off the task's list a hold that a statement has parked at the nearest release, if any. */
static gpuopt_hold *unlist_parked(gpuopt_strand *task, int64_t statement) {
    for (gpuopt_hold **link = &task->parked, *hold;
         (hold = *link) && hold->release == task->releases; link = &hold->next) {
        if (hold->statement != statement) continue;
        *link = hold->next;
        return hold;
    }
    return NULL;
}

/* No other strand can tell a parked hold from one that is not lent, so the table need not know. */
static void hold_parked_again(gpuopt_strand *task, gpuopt_attempt *attempt) {
    for (gpuopt_hold *hold; (hold = unlist_parked(task, attempt->statement));) {
        atomic_store_explicit(&hold->is_parked, false, memory_order_relaxed);
        add_spare(attempt, hold);
        hold->next = task->held;
        task->held = hold;
    }
}

static gpuopt_status replace_parked(gpuopt_context *context, gpuopt_site site,
                                    const gpuopt_attempt *attempt) {
    gpuopt_strand *task = context->strand->task;
    if (!task->releases)
        return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED, "it has no 'par.release' open");
    for (gpuopt_hold *hold; (hold = unlist_parked(task, attempt->statement));)
        gpuopt_let_go(context, hold, NULL);
    for (int64_t i = 0; attempt->role == GPUOPT_PARKS && i < attempt->count; i++) {
        gpuopt_hold *hold = attempt->requests[i].hold;
        if (gpuopt_is_outermost(context->strand))
            hold->will_park = true;
        else if ((hold = gpuopt_park_copy(context, site, hold)))
            gpuopt_list_parked(context, hold);
        else
            return 1;
        hold->release = task->releases;
        hold->statement = attempt->statement;
    }
    return 0;
}

/* ---- Attempts ---- */

gpuopt_status gpuopt_take_begin(gpuopt_context *context, gpuopt_site site, int32_t role,
                                int64_t statement) {
    gpuopt_attempt *attempt = context->attempt;
    if (!attempt) {
        attempt = context->attempt = gpuopt_reserve(context, site, sizeof *attempt);
        if (!attempt) return 1;
        *attempt = (gpuopt_attempt){0};
    }
    attempt->role = role, attempt->statement = statement;
    attempt->count = attempt->spares = 0, attempt->obstacle = -1;
    if (role == GPUOPT_UNPARKS && gpuopt_is_outermost(context->strand))
        hold_parked_again(context->strand, attempt);
    attempt->mark = context->strand->held;
    return 0;
}

/* NULL after a fault. */
static gpuopt_request *add_request(gpuopt_context *context, gpuopt_site site,
                                   gpuopt_attempt *attempt) {
    if (attempt->count == attempt->room) {
        int64_t room = 2 * attempt->room + 4;
        gpuopt_request *larger = gpuopt_reserve(context, site, room * sizeof *larger);
        if (!larger) return NULL;
        if (attempt->count) memcpy(larger, attempt->requests, attempt->count * sizeof *larger);
        attempt->requests = larger, attempt->room = room;
    }
    gpuopt_request *request = &attempt->requests[attempt->count++];
    *request = (gpuopt_request){.site = site, .parked_too = attempt->role != GPUOPT_JUST_TAKES};
    return request;
}

int32_t gpuopt_want(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                    int64_t offset, int32_t kind, int32_t outlives) {
    gpuopt_attempt *attempt = context->attempt;
    if (!attempt || !context->strand->atomics)
        return !gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED, "it has no 'par.take' open");
    gpuopt_request *request = add_request(context, site, attempt);
    if (!request || gpuopt_name_lock(context, request, buffer, offset, kind)) return false;
    if (attempt->obstacle >= 0) return false;
    gpuopt_hold *hold = request->hold = gpuopt_try_hold(context, request);
    if (!hold) {
        attempt->obstacle = attempt->count - 1;
        return false;
    }
    attempt->spares -= hold->is_spare;
    hold->is_spare = false;
    /* All the locks in a buffer share its count, for which threads would otherwise contend. */
    if (!outlives || !gpuopt_is_outermost(context->strand)) gpuopt_keep_alive(hold, buffer);
    return true;
}

static void back_out(gpuopt_context *context, gpuopt_attempt *attempt) {
    for (gpuopt_hold *hold; (hold = context->strand->held) != attempt->mark;) {
        context->strand->held = hold->next;
        attempt->spares -= hold->is_spare;
        gpuopt_let_go(context, hold, NULL);
    }
}

static int by_name(const void *first, const void *second) {
    gpuopt_lock_name a = ((const gpuopt_request *)first)->name;
    gpuopt_lock_name b = ((const gpuopt_request *)second)->name;
    return a.address == b.address ? (int)(a.kind - b.kind) : a.address < b.address ? -1 : 1;
}

/* Tries for all the requests as spares, and gives the first that fails, or NULL. */
static const gpuopt_request *try_all(gpuopt_context *context, gpuopt_attempt *attempt) {
    for (int64_t i = 0; i < attempt->count; i++) {
        gpuopt_hold *hold = gpuopt_try_hold(context, &attempt->requests[i]);
        if (!hold) return &attempt->requests[i];
        if (hold == context->strand->held && hold != attempt->mark && !hold->is_spare)
            add_spare(attempt, hold);
    }
    return NULL;
}

static gpuopt_status prepare_rerun(gpuopt_context *context, gpuopt_attempt *attempt) {
    gpuopt_request first = attempt->requests[attempt->obstacle];
    back_out(context, attempt);
    qsort(attempt->requests, attempt->count, sizeof first, by_name);
    for (const gpuopt_request *obstacle = &first; obstacle; obstacle = try_all(context, attempt)) {
        back_out(context, attempt);
        if (gpuopt_await_lock(context, obstacle)) return 1;
    }
    attempt->count = 0, attempt->obstacle = -1;
    return 0;
}

static void drop_spares(gpuopt_context *context, gpuopt_attempt *attempt) {
    for (gpuopt_hold **link = &context->strand->held; attempt->spares;) {
        gpuopt_hold *hold = *link;
        if (hold->is_spare) {
            *link = hold->next;
            attempt->spares--;
            gpuopt_let_go(context, hold, NULL);
        } else {
            link = &hold->next;
        }
    }
}

int32_t gpuopt_take_end(gpuopt_context *context, gpuopt_site site) {
    gpuopt_attempt *attempt = context->attempt;
    if (gpuopt_status_of(context)) return 1;
    if (attempt->obstacle >= 0) return prepare_rerun(context, attempt) ? 1 : GPUOPT_AGAIN;
    drop_spares(context, attempt);
    return attempt->role == GPUOPT_JUST_TAKES ? 0 : replace_parked(context, site, attempt);
}
