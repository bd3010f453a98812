#include "event.h"

#include "core.h"

#define SPIN_NANOSECONDS 1000000
#define CROWDED_SPIN_NANOSECONDS 200000
#define BRIEF_NANOSECONDS 50000000

void gpuopt_announce(gpuopt_event *event, int64_t wanted) {
    event->count++;
    if (!event->sleepers) return;
    /* A sleeper that has read the old count holds the mutex until it is really asleep. */
    pthread_mutex_lock(&event->mutex);
    pthread_mutex_unlock(&event->mutex);
    if (wanted >= event->sleepers)
        pthread_cond_broadcast(&event->changed);
    else
        while (wanted--) pthread_cond_signal(&event->changed);
}

void gpuopt_sleep_for(gpuopt_event *event, uint64_t seen, bool briefly) {
    pthread_mutex_lock(&event->mutex);
    event->sleepers++;
    if (event->count == seen && briefly) {
        int64_t end = gpuopt_nanoseconds(CLOCK_REALTIME) + BRIEF_NANOSECONDS;
        struct timespec deadline = {end / 1000000000, end % 1000000000};
        pthread_cond_timedwait(&event->changed, &event->mutex, &deadline);
    }
    while (event->count == seen && !briefly) pthread_cond_wait(&event->changed, &event->mutex);
    event->sleepers--;
    pthread_mutex_unlock(&event->mutex);
}

/* A thread that is in a system call is slow to notice work, but the one that it waits for may need
 * its core. That is likely only if there are too few. */
bool gpuopt_spin(gpuopt_patience *patience) {
    if (patience->spins > 0) {
        patience->spins--;
        gpuopt_pause();
        return true;
    }
    bool is_crowded = gpuopt_is_crowded();
    int64_t now = gpuopt_nanoseconds(CLOCK_MONOTONIC);
    if (!patience->deadline)
        patience->deadline = now + (is_crowded ? CROWDED_SPIN_NANOSECONDS : SPIN_NANOSECONDS);
    else if (now > patience->deadline)
        return false;
    else
        sched_yield();
    patience->spins = is_crowded ? GPUOPT_SPINS / 16 : 2 * GPUOPT_SPINS;
    return true;
}

bool gpuopt_spin_for(gpuopt_patience *patience, int64_t nanoseconds) {
    int64_t end = gpuopt_nanoseconds(CLOCK_MONOTONIC) + nanoseconds;
    while (gpuopt_nanoseconds(CLOCK_MONOTONIC) < end)
        if (!gpuopt_spin(patience)) return false;
    return true;
}
