/* Keeps released blocks, so that a repeated call finds its memory mapped and warm.
 *
 * Sizes are rounded up to classes, and the most recently released block of a class is reused first.
 * Past the pool's limits, the block that has been idle longest goes back to the system. */
#include <stdlib.h>
#include <string.h>

#include "core.h"

enum { SMALLEST_CLASS = 512, CLASSES_PER_DOUBLING = 16 };

/* One lock serves all pools, so that a fork can take it. No system call is made under it. */
static gpuopt_spin_lock lock;

static void lock_pools(void) { gpuopt_lock(&lock); }
static void unlock_pools(void) { gpuopt_unlock(&lock); }

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(lock_pools, unlock_pools, unlock_pools);
}

/* A memory checker sees an overrun only if no block is padded, and a stale use only if none is
 * reused. Atomics on bytes still take whole words. */
static bool is_exact;

__attribute__((constructor)) static void read_environment(void) {
    const char *setting = getenv("GPUOPT_EXACT_MEMORY");
    is_exact = setting && *setting;
}

static size_t size_class(size_t bytes) {
    if (is_exact) return gpuopt_round_up(gpuopt_max(bytes, 1), sizeof(uint32_t));
    if (bytes <= SMALLEST_CLASS) return SMALLEST_CLASS;
    size_t power_below = (size_t)1 << (63 - __builtin_clzll(bytes));
    return gpuopt_round_up(bytes, gpuopt_max(power_below / CLASSES_PER_DOUBLING, SMALLEST_CLASS));
}

static gpuopt_block remove_idle(gpuopt_pool *pool, int slot) {
    gpuopt_block block = pool->idle[slot];
    pool->idle_count--;
    pool->idle_bytes -= block.capacity;
    memmove(&pool->idle[slot], &pool->idle[slot + 1], (pool->idle_count - slot) * sizeof block);
    return block;
}

/* Disposes of the oldest blocks until the rest are within these bounds. The lock is held on entry
 * and on return. */
static void evict(gpuopt_pool *pool, int count, size_t bytes) {
    while (pool->idle_count > count || pool->idle_bytes > bytes) {
        gpuopt_block oldest = remove_idle(pool, 0);
        unlock_pools();
        pool->dispose(pool->owner, oldest);
        lock_pools();
    }
}

gpuopt_error gpuopt_pool_take(gpuopt_pool *pool, size_t bytes, gpuopt_block *block) {
    *block = (gpuopt_block){0};
    size_t largest = pool->largest ? pool->largest : INT64_MAX;
    if (bytes > largest) return NULL;
    size_t capacity = gpuopt_min(size_class(bytes), largest);

    lock_pools();
    for (int slot = pool->idle_count - 1; slot >= 0 && !block->address; slot--)
        if (pool->idle[slot].capacity == capacity) *block = remove_idle(pool, slot);
    unlock_pools();
    if (block->address) return NULL;

    gpuopt_counts.pool_misses++;
    void *address = NULL;
    gpuopt_error error = pool->obtain(pool->owner, capacity, &address);
    if (!error && !address) {
        gpuopt_pool_trim(pool);
        error = pool->obtain(pool->owner, capacity, &address);
    }
    /* A block that outgrows the room only by its rounding goes without a class. */
    size_t least = gpuopt_round_up(gpuopt_max(bytes, 1), SMALLEST_CLASS);
    if (!error && !address && least < capacity)
        error = pool->obtain(pool->owner, capacity = least, &address);
    if (!error && address) *block = (gpuopt_block){address, capacity, pool, 0};
    return error;
}

void gpuopt_pool_give(gpuopt_block block) {
    gpuopt_pool *pool = block.pool;
    if (is_exact || block.capacity > pool->idle_limit) {
        pool->dispose(pool->owner, block);
        return;
    }
    lock_pools();
    evict(pool, GPUOPT_POOL_SLOTS - 1, pool->idle_limit - block.capacity);
    pool->idle[pool->idle_count++] = block;
    pool->idle_bytes += block.capacity;
    unlock_pools();
}

void gpuopt_pool_trim(gpuopt_pool *pool) {
    lock_pools();
    evict(pool, 0, 0);
    unlock_pools();
}
