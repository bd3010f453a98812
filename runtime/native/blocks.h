/* Where memory comes from, listed by the file that defines it. */
#ifndef GPUOPT_BLOCKS_H
#define GPUOPT_BLOCKS_H

#include "base.h"

/* ---- pool.c: blocks kept for reuse ---- */

enum { GPUOPT_POOL_SLOTS = 512 };

struct gpuopt_pool {
    /* Leaves `*address` NULL if there is no room. */
    gpuopt_error (*obtain)(void *owner, size_t bytes, void **address);
    void (*dispose)(void *owner, gpuopt_block);
    void *owner;
    size_t largest; /* Of one block; 0 if there is no limit. */
    size_t idle_limit, idle_bytes;
    int idle_count;
    gpuopt_block idle[GPUOPT_POOL_SLOTS]; /* The oldest comes first. */
};

/* Leaves the block's address NULL if there is no room. */
gpuopt_error gpuopt_pool_take(gpuopt_pool *, size_t bytes, gpuopt_block *);
void gpuopt_pool_give(gpuopt_block);
void gpuopt_pool_trim(gpuopt_pool *);

/* ---- memory.c: blocks of every kind ---- */

/* The first two are also the values of gpuopt_space. */
typedef enum { GPUOPT_HOST_MEMORY, GPUOPT_DEVICE_MEMORY, GPUOPT_MAPPED_MEMORY } gpuopt_memory;

/* A call numbers its devices from 0. */
gpuopt_status gpuopt_take_on(gpuopt_context *, gpuopt_site, int device, gpuopt_memory, size_t bytes,
                             gpuopt_block *);

static inline gpuopt_status gpuopt_take(gpuopt_context *context, gpuopt_site site,
                                        gpuopt_memory memory, size_t bytes, gpuopt_block *block) {
    return gpuopt_take_on(context, site, 0, memory, bytes, block);
}

/* Empties the block, and frees its memory unless that is borrowed. The context may be NULL. */
void gpuopt_give(gpuopt_context *, gpuopt_block *);
/* Host memory, aligned to 8 bytes, that lives until the call ends; NULL after a fault. */
void *gpuopt_reserve(gpuopt_context *, gpuopt_site, int64_t bytes);
void gpuopt_free_arenas(gpuopt_context *);

/* ---- stack.c: large, lazily committed stacks ---- */

typedef struct gpuopt_stack {
    char *low;
    size_t bytes;
} gpuopt_stack;

/* `low` is NULL if there is no room. */
gpuopt_stack gpuopt_map_worker_stack(void);
void gpuopt_unmap_stack(gpuopt_stack);
/* Unmaps those that are kept for later calls. */
void gpuopt_trim_stacks(void);
uintptr_t gpuopt_stack_limit(gpuopt_stack);
/* Returns the pages that deep recursion has touched to the system. */
void gpuopt_shrink_stack(gpuopt_stack);

typedef gpuopt_status gpuopt_job(gpuopt_context *, void *data);
/* Runs a job on a stack that is large enough for it, and sets the context's limit. */
gpuopt_status gpuopt_run_with_stack(gpuopt_context *, gpuopt_job *, void *data);

#endif
