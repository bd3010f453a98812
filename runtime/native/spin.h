/* Waiting for another thread that is expected to be quick. */
#ifndef GPUOPT_SPIN_H
#define GPUOPT_SPIN_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum { GPUOPT_CACHE_LINE = 64, GPUOPT_SPINS = 256, GPUOPT_YIELDS = 4096 };

static inline int64_t gpuopt_nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline void gpuopt_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Spins at first; then yields, as the other thread may need this core; then naps. `*attempts`
 * starts at 0. */
static inline void gpuopt_back_off(int *attempts) {
    if (*attempts >= GPUOPT_SPINS + GPUOPT_YIELDS) {
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    } else if (++*attempts > GPUOPT_SPINS) {
        sched_yield();
    } else {
        gpuopt_pause();
    }
}

typedef _Atomic bool gpuopt_spin_lock;

static __attribute__((noinline, unused)) void gpuopt_contend_for(gpuopt_spin_lock *lock) {
    int attempts = 0;
    do {
        while (atomic_load_explicit(lock, memory_order_relaxed)) gpuopt_back_off(&attempts);
    } while (atomic_exchange_explicit(lock, true, memory_order_acquire));
}

static inline void gpuopt_lock(gpuopt_spin_lock *lock) {
    if (atomic_exchange_explicit(lock, true, memory_order_acquire)) gpuopt_contend_for(lock);
}

static inline void gpuopt_unlock(gpuopt_spin_lock *lock) {
    atomic_store_explicit(lock, false, memory_order_release);
}

#endif
