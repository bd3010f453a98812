/* A device that is as unforgiving as a real one may be. The host crashes if it touches device
 * memory, new memory holds rubbish, and queued work is not done until somebody waits for it. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "gpuopt.h"

#define DEVICE_BIT ((uintptr_t)1 << 54)
enum { LARGEST_BLOCK = 1 << 28, QUEUE_LENGTH = 256, KERNEL_NANOSECONDS = 1000 };

static void *reach(void *memory) { return (void *)((uintptr_t)memory & ~DEVICE_BIT); }

typedef struct work {
    void (*run)(const struct work *);
    gpuopt_kernel_fault *fault;
    void *to, *from;
    size_t count;
} work;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static work queue[QUEUE_LENGTH];
static int queued;

static void run_queue(void) {
    for (int i = 0; i < queued; i++) queue[i].run(&queue[i]);
    queued = 0;
}

static gpuopt_error enqueue(work item) {
    pthread_mutex_lock(&lock);
    if (queued == QUEUE_LENGTH) run_queue();
    queue[queued++] = item;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static gpuopt_error finish(void *state) {
    pthread_mutex_lock(&lock);
    run_queue();
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void run_copy(const work *w) { memcpy(w->to, w->from, w->count); }
static void run_upload(const work *w) { run_copy(w), free(w->from); }
static void run_zero(const work *w) { memset(w->to, 0, w->count); }

static void run_divide(const work *w) {
    int32_t *ys = w->to, *xs = w->from;
    for (size_t i = 0; i < w->count; i++) {
        if (xs[i])
            ys[i] = 100 / xs[i];
        else if (!w->fault->site)
            *w->fault = (gpuopt_kernel_fault){.site = 2, .details = {i, -1}};
    }
}

static void run_sum(const work *w) {
    for (size_t i = 0; i < w->count; i++) *(int32_t *)w->to += ((int32_t *)w->from)[i];
}

static gpuopt_error load(void *state, const char *code, size_t bytes, char *log, size_t log_bytes,
                         void **module) {
    if (!strstr(code, ".entry")) return "not PTX";
    *module = queue;
    return NULL;
}

static gpuopt_error find_kernel(void *state, void *module, gpuopt_kernel_name wanted, void **kernel) {
    const char *name = wanted.symbol;
    *kernel = !strcmp(name, "divide") ? run_divide : !strcmp(name, "sum") ? run_sum : NULL;
    return *kernel ? NULL : "no such kernel";
}

static void unload(void *state, void *module) {}

static gpuopt_error allocate(void *state, size_t bytes, bool mapped, void **memory) {
    *memory = bytes <= LARGEST_BLOCK ? malloc(bytes) : NULL;
    if (*memory) *memory = (void *)((uintptr_t)memset(*memory, 0x5a, bytes) | DEVICE_BIT * !mapped);
    return NULL;
}

static void release(void *state, void *memory, bool mapped) { finish(state), free(reach(memory)); }

static gpuopt_error upload(void *state, void *to, size_t offset, const void *from, size_t bytes) {
    void *staged = memcpy(malloc(bytes), from, bytes);
    return enqueue((work){run_upload, NULL, (char *)reach(to) + offset, staged, bytes});
}

static gpuopt_error download(void *state, void *to, void *from, size_t offset, size_t bytes) {
    return enqueue((work){run_copy, NULL, to, (char *)reach(from) + offset, bytes});
}

static gpuopt_error copy(void *state, void *to, void *from, size_t offset, size_t bytes) {
    return download(state, reach(to), from, offset, bytes);
}

static gpuopt_error zero(void *state, void *memory, size_t offset, size_t bytes) {
    return enqueue((work){run_zero, NULL, (char *)reach(memory) + offset, NULL, bytes});
}

static gpuopt_error launch(void *state, void *kernel, const gpuopt_grid *grid, void **arguments,
                           void **timer) {
    void ***pointers = (void ***)arguments;
    if (!((uintptr_t)*pointers[2] & DEVICE_BIT)) return "a kernel was given host memory";
    return enqueue((work){kernel, reach(*pointers[0]), reach(*pointers[1]), reach(*pointers[2]),
                          *(size_t *)arguments[3]});
}

static gpuopt_error read_limits(void *state, void *kernel, gpuopt_limits *limits) {
    return "it has no limits";
}

static int64_t read_timer(void *state, void *timer) { return KERNEL_NANOSECONDS; }

const gpuopt_device_table mock_table = {
    load, find_kernel, unload, allocate,    release, upload, download,
    copy, zero,        launch, read_limits, finish,  finish, read_timer,
};
