/* Shares the chunks of parallel loops among threads.
 *
 * A loop lives on the stack of its owner, the thread that called gpuopt_parallel, and stands in one
 * global list while it has chunks to give. The owner and any idle workers draw tickets from it, so
 * chunks start in order, and a chunk may wait for an earlier one: that one is already running.
 *
 * An owner that runs out of tickets waits for its helpers. Meanwhile it helps with loops nested in
 * its own, but with no others: those could keep it long after its loop is done, or wait for a chunk
 * further down its own stack. */
#include <signal.h>
#include <stdlib.h>

#include "core.h"
#include "event.h"

struct gpuopt_loop {
    gpuopt_chunk *body;
    void *captures;
    int64_t count;
    gpuopt_call *call;
    gpuopt_loop *parent, *next;
    _Alignas(GPUOPT_CACHE_LINE) _Atomic int64_t ticket;
    _Atomic int helpers;
    /* The chunk that may enter the ordered section. */
    _Alignas(GPUOPT_CACHE_LINE) _Atomic int64_t turn;
};

static struct scheduler {
    gpuopt_spin_lock lock; /* Guards `open`, joining a loop, and every call's list of contexts. */
    gpuopt_loop *open;     /* Outer loops, whose chunks are larger, come before inner ones. */
    gpuopt_event for_workers; /* A loop has opened. */
    gpuopt_event for_owners;  /* A nested loop has opened, or a loop has lost its last helper. */
    gpuopt_spin_lock hiring;
    _Atomic int worker_count;
} scheduler = {.for_workers = GPUOPT_NEW_EVENT, .for_owners = GPUOPT_NEW_EVENT};

/* A child of fork has none of the threads, and starts its own when it needs them. */
static void forget_threads(void) {
    scheduler = (struct scheduler){.for_workers = GPUOPT_NEW_EVENT, .for_owners = GPUOPT_NEW_EVENT};
}

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

/* ---- Taking part in a loop ---- */

static void run_chunks(gpuopt_context *context, gpuopt_loop *loop) {
    gpuopt_loop *outer_loop = context->loop;
    int64_t outer_chunk = context->chunk;
    context->loop = loop;
    while (!gpuopt_poll(context)) {
        context->chunk = atomic_fetch_add_explicit(&loop->ticket, 1, memory_order_relaxed);
        if (context->chunk >= loop->count) break;
        gpuopt_returned(context, loop->body(context, loop->captures, context->chunk));
        gpuopt_stream_fence();
    }
    context->loop = outer_loop;
    context->chunk = outer_chunk;
}

static bool lies_within(const gpuopt_loop *loop, const gpuopt_loop *outer) {
    while (loop && loop != outer) loop = loop->parent;
    return loop == outer;
}

/* Becomes a helper of a loop that has chunks left and lies within `outer`, if that is not NULL. */
static gpuopt_loop *join_loop(const gpuopt_loop *outer) {
    gpuopt_lock(&scheduler.lock);
    gpuopt_loop *loop = scheduler.open;
    while (loop && (loop->ticket >= loop->count || loop->call->failed || !lies_within(loop, outer)))
        loop = loop->next;
    if (loop) loop->helpers++;
    gpuopt_unlock(&scheduler.lock);
    return loop;
}

/* The loop, and its call, may be gone as soon as this has counted down. */
static void leave_loop(gpuopt_loop *loop) {
    if (--loop->helpers == 0) gpuopt_announce(&scheduler.for_owners, INT64_MAX);
}

/* ---- Workers ---- */

/* Contexts belong to the call, since the buffers and boxes made in one outlive a worker's stay. */
static gpuopt_context *borrow_context(gpuopt_call *call) {
    gpuopt_lock(&scheduler.lock);
    gpuopt_context *context = call->idle;
    if (context) call->idle = context->next_idle;
    gpuopt_unlock(&scheduler.lock);
    if (context) return context;

    context = aligned_alloc(_Alignof(gpuopt_context), sizeof *context);
    if (!context) {
        gpuopt_failure failure = {.kind = GPUOPT_OUT_OF_MEMORY, .details = {sizeof *context, 1}};
        gpuopt_fail(&call->caller, failure);
        return NULL;
    }
    gpuopt_lock(&scheduler.lock);
    *context = (gpuopt_context){.call = call, .next = call->caller.next};
    call->caller.next = context;
    gpuopt_unlock(&scheduler.lock);
    return context;
}

static void return_context(gpuopt_context *context) {
    gpuopt_lock(&scheduler.lock);
    context->next_idle = context->call->idle;
    context->call->idle = context;
    gpuopt_unlock(&scheduler.lock);
}

/* A worker is told where its stack lies by a record at the top of that stack. */
static void *work(void *record) {
    gpuopt_stack stack = *(gpuopt_stack *)record;
    bool may_have_recursed = false;
    for (;;) {
        uint64_t seen = scheduler.for_workers.count;
        gpuopt_loop *loop = join_loop(NULL);
        if (loop) {
            may_have_recursed |= loop->call->program->recursive;
            gpuopt_context *context = borrow_context(loop->call);
            if (context) {
                context->stack_limit = gpuopt_stack_limit(stack);
                run_chunks(context, loop);
                return_context(context);
            }
            leave_loop(loop);
        } else if (!gpuopt_spin_for(&scheduler.for_workers, seen)) {
            if (may_have_recursed) gpuopt_shrink_stack(stack);
            may_have_recursed = false;
            gpuopt_sleep_for(&scheduler.for_workers, seen, false);
        }
    }
    return NULL;
}

static bool start_worker(void) {
    gpuopt_stack stack = gpuopt_map_worker_stack();
    if (!stack.low) return false;
    size_t usable = stack.bytes - 64 * KiB;
    gpuopt_stack *record = (gpuopt_stack *)(stack.low + usable);
    *record = stack;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack.low, usable);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    /* Signals are for the embedder's threads, and a new thread inherits this one's mask. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, work, record) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (!started) gpuopt_unmap_stack(stack);
    return started;
}

/* Starts workers until there are `wanted` of them. */
static gpuopt_status hire(gpuopt_context *context, int wanted) {
    if (scheduler.worker_count >= wanted) return 0;
    gpuopt_lock(&scheduler.hiring);
    while (scheduler.worker_count < wanted && start_worker()) scheduler.worker_count++;
    gpuopt_unlock(&scheduler.hiring);
    if (scheduler.worker_count >= wanted) return 0;
    return gpuopt_fail_with(context, 0, GPUOPT_DEVICE_FAILED,
                            "the system refused a thread; set GPUOPT_THREADS to use fewer");
}

/* ---- Owners ---- */

/* The link in the list of open loops that points to `loop`; for NULL, the last link. */
static gpuopt_loop **link_to(const gpuopt_loop *loop) {
    gpuopt_loop **link = &scheduler.open;
    while (*link != loop) link = &(*link)->next;
    return link;
}

static void open_loop(gpuopt_loop *loop) {
    gpuopt_lock(&scheduler.lock);
    *link_to(NULL) = loop;
    gpuopt_unlock(&scheduler.lock);
    gpuopt_announce(&scheduler.for_workers, loop->count - 1);
    if (loop->parent) gpuopt_announce(&scheduler.for_owners, INT64_MAX);
}

static void close_loop(gpuopt_context *context, gpuopt_loop *loop) {
    gpuopt_lock(&scheduler.lock);
    *link_to(loop) = loop->next;
    gpuopt_unlock(&scheduler.lock);
    for (uint64_t seen; seen = scheduler.for_owners.count, loop->helpers;) {
        gpuopt_loop *nested = join_loop(loop);
        if (nested) {
            run_chunks(context, nested);
            leave_loop(nested);
        } else if (!gpuopt_spin_for(&scheduler.for_owners, seen)) {
            gpuopt_sleep_for(&scheduler.for_owners, seen, true);
            gpuopt_poll(context);
        }
    }
}

gpuopt_status gpuopt_parallel(gpuopt_context *context, gpuopt_chunk *body, void *captures,
                              int64_t count) {
    gpuopt_loop loop = {.body = body,
                        .captures = captures,
                        .count = count,
                        .call = context->call,
                        .parent = context->loop};
    int workers = count > 1 ? gpuopt_thread_count() - 1 : 0;
    if (workers <= 0) {
        run_chunks(context, &loop);
    } else if (!hire(context, workers)) {
        open_loop(&loop);
        run_chunks(context, &loop);
        close_loop(context, &loop);
    }
    return gpuopt_status_of(context);
}

/* ---- Ordered sections ---- */

gpuopt_status gpuopt_ordered_begin(gpuopt_context *context) {
    const gpuopt_loop *loop = context->loop;
    int attempts = 0;
    while (atomic_load_explicit(&loop->turn, memory_order_acquire) != context->chunk) {
        if (attempts > GPUOPT_SPINS && gpuopt_poll(context)) return 1;
        gpuopt_back_off(&attempts);
    }
    return 0;
}

void gpuopt_ordered_end(gpuopt_context *context) {
    atomic_store_explicit(&context->loop->turn, context->chunk + 1, memory_order_release);
}
