/* An event count: lets threads wait, without missing it, for something that others announce.
 *
 * A waiter reads the count, then looks for what it wants, and waits only for the count that it read
 * to change. Announcing is one atomic addition unless somebody has gone to sleep. */
#ifndef GPUOPT_EVENT_H
#define GPUOPT_EVENT_H

#include <pthread.h>

#include "spin.h"

typedef struct gpuopt_event {
    _Alignas(GPUOPT_CACHE_LINE) _Atomic uint64_t count;
    _Atomic int sleepers;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} gpuopt_event;

#define GPUOPT_NEW_EVENT {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER}

/* Changes the count, and wakes up to `wanted` sleepers. */
void gpuopt_announce(gpuopt_event *, int64_t wanted);
/* Sleeps until the count moves on from `seen`, or, if `briefly`, some milliseconds have passed. */
void gpuopt_sleep_for(gpuopt_event *, uint64_t seen, bool briefly);

/* How long a thread has spun. It starts zeroed. */
typedef struct gpuopt_patience {
    int64_t spins, deadline;
} gpuopt_patience;

/* Waits for a moment, or says that it is time to sleep instead. */
bool gpuopt_spin(gpuopt_patience *);
/* The same for some nanoseconds, in which it reads nothing that other threads write. */
bool gpuopt_spin_for(gpuopt_patience *, int64_t nanoseconds);

#endif
