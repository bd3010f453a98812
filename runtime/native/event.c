#include "event.h"

#define SPIN_NANOSECONDS 200000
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

bool gpuopt_spin_for(gpuopt_event *event, uint64_t seen) {
    int64_t deadline = gpuopt_nanoseconds(CLOCK_MONOTONIC) + SPIN_NANOSECONDS;
    for (int attempts = 0; event->count == seen; gpuopt_back_off(&attempts))
        if (attempts > GPUOPT_SPINS && gpuopt_nanoseconds(CLOCK_MONOTONIC) > deadline) return false;
    return true;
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
