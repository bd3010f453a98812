/* Stacks for deep recursion. They reserve addresses; only the pages that get used take memory. */
#include <sys/mman.h>
#include <ucontext.h>

#include "core.h"

#define GUARD (1 * MiB)
/* Room below the limit, for the last frame, chunks that it starts, and the driver. */
#define MARGIN (4 * MiB)
/* The top of a stack, which stays in memory between calls. */
#define WARM (2 * MiB)
/* What a thread needs to have left to run a program that does not recurse. */
#define ENOUGH (3 * MiB)

#define SMALLEST_STACK (16 * MiB)
#define LARGEST_WORKER_STACK (256 * MiB)
#define LARGEST_ENTRY_STACK (512 * MiB)

/* Sized so that runaway recursion on `users` stacks at once takes a quarter of memory at most. */
static size_t stack_bytes(size_t largest, size_t users) {
    size_t share = gpuopt_memory_limit() / 4 / users / MiB * MiB;
    return gpuopt_max(SMALLEST_STACK, gpuopt_min(largest, share));
}

/* 0 after the smallest. */
static size_t next_smaller(size_t bytes) {
    return bytes > SMALLEST_STACK ? gpuopt_max(SMALLEST_STACK, bytes / 2 / MiB * MiB) : 0;
}

/* Where addresses are rationed, as by `ulimit -v`, `users` such stacks may take a quarter of what is
 * left, unless they are the smallest. */
static char *map_stack(size_t bytes, size_t users) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    size_t room = bytes > SMALLEST_STACK ? 4 * users * bytes : bytes;
    char *low = mmap(NULL, room, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (low == MAP_FAILED) return NULL;
    if (room > bytes) munmap(low + bytes, room - bytes);
    mprotect(low, GUARD, PROT_NONE);
    return low;
}

gpuopt_stack gpuopt_map_worker_stack(void) {
    size_t users = gpuopt_thread_count();
    for (size_t bytes = stack_bytes(LARGEST_WORKER_STACK, users);; bytes = next_smaller(bytes)) {
        char *low = map_stack(bytes, users);
        if (low || !next_smaller(bytes)) return (gpuopt_stack){low, bytes};
    }
}

void gpuopt_unmap_stack(gpuopt_stack stack) { munmap(stack.low, stack.bytes); }

uintptr_t gpuopt_stack_limit(gpuopt_stack stack) { return (uintptr_t)stack.low + GUARD + MARGIN; }

void gpuopt_shrink_stack(gpuopt_stack stack) {
    madvise(stack.low, stack.bytes - WARM, MADV_DONTNEED);
}

/* ---- Stacks for entry points ---- */

static gpuopt_error obtain_stack(void *owner, size_t bytes, void **address) {
    (void)owner;
    *address = map_stack(bytes, 1);
    return NULL;
}

static void dispose_stack(void *owner, gpuopt_block block) {
    (void)owner;
    gpuopt_unmap_stack((gpuopt_stack){block.address, block.capacity});
}

static gpuopt_pool entry_stacks = {
    .obtain = obtain_stack,
    .dispose = dispose_stack,
    .idle_limit = 16 * LARGEST_ENTRY_STACK,
};

void gpuopt_trim_stacks(void) { gpuopt_pool_trim(&entry_stacks); }

typedef struct {
    gpuopt_context *context;
    gpuopt_job *job;
    void *data;
    gpuopt_status status;
} errand;

/* makecontext passes only ints. */
static _Thread_local errand *next_errand;

static void run_errand(void) {
    errand *mine = next_errand;
    mine->status = mine->job(mine->context, mine->data);
}

static void switch_to(gpuopt_stack stack, errand *errand) {
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack.low, .ss_size = stack.bytes};
    there.uc_link = &here;
    makecontext(&there, run_errand, 0);
    next_errand = errand;
    swapcontext(&here, &there);
    next_errand = NULL;
}

static bool thread_has_enough_stack(void) {
    static _Thread_local void *low;
    static _Thread_local size_t bytes;
    pthread_attr_t attributes;
    if (!low && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &bytes);
        pthread_attr_destroy(&attributes);
    }
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)low;
    return ENOUGH <= left && left <= bytes;
}

gpuopt_status gpuopt_run_with_stack(gpuopt_context *context, gpuopt_job *job, void *data) {
    if (!context->call->program->recursive && thread_has_enough_stack()) return job(context, data);

    gpuopt_block block = {0};
    for (size_t bytes = stack_bytes(LARGEST_ENTRY_STACK, 1); !block.address;
         bytes = next_smaller(bytes)) {
        if (!bytes) return gpuopt_fail_to_allocate(context, SMALLEST_STACK);
        gpuopt_pool_take(&entry_stacks, bytes, &block);
        if (!block.address) gpuopt_trim(NULL);
    }

    gpuopt_stack stack = {block.address, block.capacity};
    errand errand = {context, job, data, 0};
    gpuopt_limit_stack(context, gpuopt_stack_limit(stack));
    switch_to(stack, &errand);
    gpuopt_shrink_stack(stack);
    gpuopt_pool_give(block);
    return errand.status;
}
