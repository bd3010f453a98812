/* The timeline: one list of spans, which any thread appends to without a lock.
 *
 * Traces may overlap, and calls may outlast them, so the list lives as long as either uses it. */
#include <stdlib.h>

#include "core.h"

typedef struct {
    gpuopt_span span;
    _Atomic bool is_written;
} entry;

static struct timeline {
    gpuopt_spin_lock lock; /* Held to change the next three. */
    _Atomic int tracers;
    int users;
    entry *entries;
    _Alignas(GPUOPT_CACHE_LINE) _Atomic int64_t count; /* Those without room too. */
} timeline;

static void lock_timeline(void) { gpuopt_lock(&timeline.lock); }
static void unlock_timeline(void) { gpuopt_unlock(&timeline.lock); }

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(lock_timeline, unlock_timeline, unlock_timeline);
}

bool gpuopt_enter_trace(void) {
    if (!atomic_load_explicit(&timeline.tracers, memory_order_relaxed)) return false;
    lock_timeline();
    bool is_traced = timeline.tracers;
    timeline.users += is_traced;
    unlock_timeline();
    return is_traced;
}

void gpuopt_leave_trace(void) {
    lock_timeline();
    if (!--timeline.users) {
        free(timeline.entries);
        timeline.entries = NULL;
        timeline.count = 0;
    }
    unlock_timeline();
}

void gpuopt_record(const gpuopt_span *span) {
    int64_t index = atomic_fetch_add_explicit(&timeline.count, 1, memory_order_relaxed);
    if (index >= GPUOPT_MAX_SPANS) return;
    timeline.entries[index].span = *span;
    atomic_store_explicit(&timeline.entries[index].is_written, true, memory_order_release);
}

int64_t gpuopt_start_tracing(void) {
    lock_timeline();
    /* So large a block is fresh from the system, which commits its pages as they are used. */
    if (!timeline.entries) timeline.entries = calloc(GPUOPT_MAX_SPANS, sizeof(entry));
    int64_t first = timeline.entries ? timeline.count : -1;
    timeline.tracers += first >= 0;
    timeline.users += first >= 0;
    unlock_timeline();
    return first;
}

int64_t gpuopt_stop_tracing(int64_t first, void (*take)(void *, const gpuopt_span *), void *taker) {
    int64_t end = timeline.count, index = first;
    timeline.tracers--;
    for (; index < end && index < GPUOPT_MAX_SPANS; index++)
        if (timeline.entries[index].is_written) take(taker, &timeline.entries[index].span);
    gpuopt_leave_trace();
    return end - index;
}
