/* Hands out blocks of host and device memory, and the arenas that live as long as a call. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core.h"

/* Below this, malloc's per-thread caches beat a shared pool. */
#define SMALLEST_POOLED (64 * KiB)
#define HUGE_PAGE (2 * MiB)
/* From this size on, asking the system what it has left costs nothing next to using the block. */
#define WORTH_ASKING (256 * MiB)

/* ---- Small blocks: from malloc, aligned by hand since aligned_alloc misses those caches ---- */

static gpuopt_block take_small(size_t bytes) {
    size_t capacity = gpuopt_round_up(gpuopt_max(bytes, 1), GPUOPT_CACHE_LINE);
    void *start = malloc(capacity + GPUOPT_CACHE_LINE);
    if (!start) return (gpuopt_block){0};
    void **address = (void **)gpuopt_round_up((uintptr_t)start + 1, GPUOPT_CACHE_LINE);
    address[-1] = start;
    return (gpuopt_block){address, capacity, NULL, 0};
}

static void give_small(gpuopt_block block) { free(((void **)block.address)[-1]); }

/* ---- Large blocks ---- */

static _Atomic size_t mapped_bytes;

static void *map_aligned(size_t bytes) {
    size_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    bytes = gpuopt_round_up(bytes, sysconf(_SC_PAGESIZE));
    char *start =
        mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    if (!slack) return start;
    size_t before = -(uintptr_t)start % HUGE_PAGE;
    if (before) munmap(start, before);
    munmap(start + before + bytes, slack - before);
    madvise(start + before, bytes, MADV_HUGEPAGE);
    return start + before;
}

/* Linux promises memory that it lacks and kills the process later, so we keep our own account. */
static gpuopt_error obtain_pages(void *owner, size_t bytes, void **address) {
    (void)owner;
    size_t limit = gpuopt_memory_limit();
    if (bytes > limit || (bytes >= WORTH_ASKING && bytes > gpuopt_memory_available())) return NULL;
    if ((mapped_bytes += bytes) <= limit) *address = map_aligned(bytes);
    if (*address) return NULL;
    mapped_bytes -= bytes;
    gpuopt_trim_stacks(); /* The pool tries once more. */
    return NULL;
}

static void dispose_pages(void *owner, gpuopt_block block) {
    (void)owner;
    munmap(block.address, block.capacity);
    mapped_bytes -= block.capacity;
}

static gpuopt_pool host_pool;

static void open_host_pool(void) {
    host_pool.obtain = obtain_pages;
    host_pool.dispose = dispose_pages;
    host_pool.idle_limit = gpuopt_memory_limit() / 4;
}

static gpuopt_pool *pool_of(gpuopt_device *device, gpuopt_memory memory) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (memory == GPUOPT_DEVICE_MEMORY) return &device->memory;
    if (memory == GPUOPT_MAPPED_MEMORY) return &device->mapped;
    pthread_once(&once, open_host_pool);
    return &host_pool;
}

/* ---- Blocks of any kind ---- */

gpuopt_status gpuopt_take_on(gpuopt_context *context, gpuopt_site site, int number,
                             gpuopt_memory memory, size_t bytes, gpuopt_block *block) {
    gpuopt_device *device =
        memory == GPUOPT_HOST_MEMORY ? NULL : gpuopt_queue_of(context, number)->device;
    gpuopt_error error = NULL;
    if (memory == GPUOPT_HOST_MEMORY && bytes < SMALLEST_POOLED)
        *block = take_small(bytes);
    else
        error = gpuopt_pool_take(pool_of(device, memory), bytes, block);

    if (error) return gpuopt_fail_on(context, site, number, error);
    if (!block->address) {
        gpuopt_failure_kind kind =
            memory == GPUOPT_DEVICE_MEMORY ? GPUOPT_OUT_OF_DEVICE_MEMORY : GPUOPT_OUT_OF_MEMORY;
        return gpuopt_fail(context, (gpuopt_failure){kind, site, {bytes, 1}, .device = number});
    }
    context->blocks++;
    return 0;
}

void gpuopt_give(gpuopt_context *context, gpuopt_block *block) {
    gpuopt_block given = *block;
    *block = (gpuopt_block){0};
    if (!given.capacity) return;
    given = (gpuopt_block){.address = (char *)given.address - given.skipped,
                           .capacity = given.capacity + given.skipped,
                           .pool = given.pool};
    if (context)
        context->blocks--;
    else
        gpuopt_counts.live_blocks--;
    if (given.pool)
        gpuopt_pool_give(given);
    else
        give_small(given);
}

void gpuopt_trim(gpuopt_device *device) {
    gpuopt_pool_trim(pool_of(NULL, GPUOPT_HOST_MEMORY));
    gpuopt_trim_stacks();
    if (!device) return;
    gpuopt_pool_trim(&device->memory);
    gpuopt_pool_trim(&device->mapped);
    gpuopt_pool_trim(&device->scratch);
}

/* ---- Arenas: each twice as large as the last ---- */

#define FIRST_ARENA (15 * GPUOPT_CACHE_LINE)
#define LARGEST_ARENA (2 * MiB)

/* Lies at the start of its own block. */
struct gpuopt_arena {
    gpuopt_block block;
    size_t used;
    struct gpuopt_arena *previous;
};

void *gpuopt_reserve(gpuopt_context *context, gpuopt_site site, int64_t bytes) {
    if (bytes < 0 || bytes > INT64_MAX / 2) {
        gpuopt_fail(context, (gpuopt_failure){GPUOPT_OUT_OF_MEMORY, site, .details = {bytes, 1}});
        return NULL;
    }
    size_t needed = gpuopt_round_up(bytes, 8);
    struct gpuopt_arena *arena = context->arena;
    if (!arena || arena->block.capacity - arena->used < needed) {
        size_t usual = arena ? gpuopt_min(2 * arena->block.capacity, LARGEST_ARENA) : FIRST_ARENA;
        size_t capacity = gpuopt_max(usual, sizeof *arena + needed);
        gpuopt_block block;
        if (gpuopt_take(context, site, GPUOPT_HOST_MEMORY, capacity, &block)) return NULL;
        arena = block.address;
        *arena = (struct gpuopt_arena){block, sizeof *arena, context->arena};
        context->arena = arena;
    }
    void *start = (char *)arena + arena->used;
    arena->used += needed;
    return start;
}

void gpuopt_free_arenas(gpuopt_context *context) {
    while (context->arena) {
        gpuopt_block block = context->arena->block;
        context->arena = context->arena->previous;
        gpuopt_give(context, &block);
    }
}
