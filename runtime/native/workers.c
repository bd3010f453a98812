/* The threads that steal work, and how they and the threads that wait look for it.
 *
 * Each thread offers its queued tasks and open loops at its seat. An idle worker takes anything. A
 * thread that waits for a group takes only what lies within that group. So whatever lies deeper in
 * a stack has to wait for what lies above it anyway, and helping never makes a deadlock. */
#include <signal.h>
#include <stdlib.h>

#include "event.h"
#include "scheduler.h"

enum { NANOSECONDS_PER_LOOK = 64, MOST_VAIN_LOOKS = 6 };

static struct team {
    gpuopt_seat *_Atomic seats;
    _Atomic int worker_count;
    gpuopt_spin_lock hiring;
    gpuopt_event work;
    /* Waiting threads spin on their own conditions. This is announced only while some doze. */
    gpuopt_event progress;
    _Alignas(GPUOPT_CACHE_LINE) _Atomic int dozers;
    /* A waiting thread has left work to the idle workers, so must hear when one gets busy. */
    _Alignas(GPUOPT_CACHE_LINE) _Atomic bool is_counted_on;
} team = {.work = GPUOPT_NEW_EVENT, .progress = GPUOPT_NEW_EVENT};

/* A child of fork has none of the threads, and starts its own when it needs them. */
static void forget_threads(void) {
    team = (struct team){.work = GPUOPT_NEW_EVENT, .progress = GPUOPT_NEW_EVENT};
}

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

/* ---- Seats ---- */

/* NULL if there is no room. */
static gpuopt_seat *take_seat(void) {
    for (gpuopt_seat *seat = team.seats; seat; seat = seat->next)
        if (!seat->is_taken && !atomic_exchange(&seat->is_taken, true)) return seat;
    gpuopt_seat *seat = aligned_alloc(_Alignof(gpuopt_seat), sizeof *seat);
    if (!seat) return NULL;
    *seat = (gpuopt_seat){.next = team.seats, .is_taken = true};
    while (!atomic_compare_exchange_weak(&team.seats, &seat->next, seat)) continue;
    return seat;
}

void gpuopt_stop_sharing(gpuopt_call *call) {
    if (call->caller.seat)
        atomic_store_explicit(&call->caller.seat->is_taken, false, memory_order_release);
    free(call->workers);
}

/* ---- Looking for work ---- */

void gpuopt_report_progress(void) {
    if (team.dozers) gpuopt_announce(&team.progress, INT64_MAX);
}

void gpuopt_offer(int64_t threads) {
    gpuopt_announce(&team.work, threads);
    gpuopt_report_progress();
}

static bool can_count_on_idle_worker(void) {
    if (!team.is_counted_on) team.is_counted_on = true;
    gpuopt_seat *seat = team.seats;
    while (seat && !seat->is_idle) seat = seat->next;
    return seat;
}

static void get_busy(gpuopt_seat *seat) {
    seat->is_idle = false;
    if (team.is_counted_on && atomic_exchange(&team.is_counted_on, false)) gpuopt_offer(0);
}

gpuopt_context *gpuopt_visit(gpuopt_seeker *seeker, gpuopt_call *call) {
    if (seeker->seat->is_idle) get_busy(seeker->seat);
    gpuopt_context *context = seeker->number ? &call->workers[seeker->number - 1] : &call->caller;
    if (seeker->stack_limit) gpuopt_limit_stack(context, seeker->stack_limit);
    context->seat = seeker->seat;
    seeker->may_have_recursed |= call->program->recursive;
    return context;
}

static bool run_something(gpuopt_seeker *seeker) {
    gpuopt_seat *own = seeker->seat, *seat = own;
    if (gpuopt_run_queued(seeker, own)) return true;
    while ((seat = seat->next ? seat->next : team.seats) != own) {
        if (seeker->choice != GPUOPT_OWN_TASKS && gpuopt_run_chunks(seeker, seat)) return true;
        if (gpuopt_run_queued(seeker, seat)) return true;
    }
    return false;
}

/* To look takes lines and locks from threads that are busy. So one that finds the new work gone, or
 * not for it, lets ever more time pass before it looks again. */
static bool look_for_work(gpuopt_seeker *seeker) {
    bool found = run_something(seeker);
    seeker->vain_looks = found ? 0 : gpuopt_min(seeker->vain_looks + 1, MOST_VAIN_LOOKS);
    if (seeker->vain_looks > 1)
        gpuopt_spin_for(&(gpuopt_patience){0}, NANOSECONDS_PER_LOOK << seeker->vain_looks);
    return found;
}

void gpuopt_help_until(gpuopt_context *context, gpuopt_group *group, gpuopt_choice choice,
                       bool (*condition)(void *), void *data) {
    gpuopt_seeker seeker = {.number = context->number, .seat = context->seat, .within = group};
    for (uint64_t seen; seen = team.work.count, !condition(data);) {
        bool is_needed = choice == GPUOPT_AWAITED_WORK && !can_count_on_idle_worker();
        seeker.choice = is_needed ? GPUOPT_ANY_WORK : choice;
        if (look_for_work(&seeker)) continue;
        gpuopt_patience patience = {0};
        while (team.work.count == seen && !condition(data)) {
            if (gpuopt_spin(&patience)) continue;
            uint64_t progress = team.progress.count;
            team.dozers++;
            if (team.work.count == seen && !condition(data))
                gpuopt_sleep_for(&team.progress, progress, true);
            team.dozers--;
            gpuopt_poll(context);
        }
        gpuopt_poll(context);
    }
}

/* ---- Workers ---- */

/* What a worker is told, by a record at the top of its stack. */
typedef struct {
    gpuopt_stack stack;
    gpuopt_seeker seeker;
} worker;

static void *work(void *record) {
    worker *self = record;
    _Atomic bool *is_idle = &self->seeker.seat->is_idle;
    for (;;) {
        uint64_t seen = team.work.count;
        if (look_for_work(&self->seeker)) continue;
        if (!*is_idle) *is_idle = true;
        gpuopt_patience patience = {0};
        while (team.work.count == seen) {
            if (gpuopt_spin(&patience)) continue;
            if (self->seeker.may_have_recursed) gpuopt_shrink_stack(self->stack);
            self->seeker.may_have_recursed = false;
            gpuopt_sleep_for(&team.work, seen, false);
        }
    }
    return NULL;
}

static bool start_thread(worker *record) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, record->stack.low, (char *)record - record->stack.low);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    /* Signals are for the embedder's threads, and a new thread inherits this one's mask. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, work, record) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

static gpuopt_status start_worker(gpuopt_context *context, gpuopt_site site, int number) {
    gpuopt_stack stack = gpuopt_map_worker_stack();
    gpuopt_failure failure = {GPUOPT_OUT_OF_MEMORY, site, .details = {stack.bytes, 1}};
    if (!stack.low) return gpuopt_fail(context, failure);
    gpuopt_seat *seat = take_seat();
    worker *record = (worker *)(stack.low + stack.bytes - 64 * KiB);
    *record = (worker){stack, {number, seat, .stack_limit = gpuopt_stack_limit(stack)}};
    if (seat) {
        seat->is_idle = true;
        if (start_thread(record)) return 0;
        seat->is_idle = false;
        seat->is_taken = false;
        failure.kind = GPUOPT_BEYOND_LIMIT;
        failure.text = "the system refused a thread; set GPUOPT_THREADS to run fewer";
    }
    gpuopt_unmap_stack(stack);
    return gpuopt_fail(context, failure);
}

/* Starts workers until there are `wanted` of them. */
static gpuopt_status hire(gpuopt_context *context, gpuopt_site site, int wanted) {
    if (team.worker_count >= wanted) return 0;
    gpuopt_lock(&team.hiring);
    while (team.worker_count < wanted && !start_worker(context, site, team.worker_count + 1))
        team.worker_count++;
    gpuopt_unlock(&team.hiring);
    return gpuopt_status_of(context);
}

/* Contexts belong to the call, since the buffers and boxes made in one outlive a worker's stay. */
static gpuopt_status make_contexts(gpuopt_call *call, int count) {
    if (!count) return 0;
    size_t bytes = count * sizeof(gpuopt_context);
    call->workers = aligned_alloc(_Alignof(gpuopt_context), bytes);
    if (!call->workers) return gpuopt_fail_to_allocate(&call->caller, bytes);
    for (int i = 0; i < count; i++) {
        call->workers[i] = (gpuopt_context){.call = call, .number = i + 1, .offers = true};
        call->workers[i].next = call->caller.next;
        call->caller.next = &call->workers[i];
    }
    return 0;
}

gpuopt_status gpuopt_start_sharing(gpuopt_context *context, gpuopt_site site) {
    if (context->seat) return 0;
    int workers = gpuopt_max(gpuopt_thread_count(), 1) - 1;
    if (gpuopt_status_of(context) || hire(context, site, workers)) return 1;
    if (make_contexts(context->call, workers)) return 1;
    context->seat = take_seat();
    return context->seat ? 0 : gpuopt_fail_to_allocate(context, sizeof(gpuopt_seat));
}

void gpuopt_stop_threads(gpuopt_call *call) {
    for (gpuopt_context *context = &call->caller; context; context = context->next) {
        context->offers = true;
        context->stack_limit = GPUOPT_STOPPING;
    }
    gpuopt_wake_lock_waiters();
}
