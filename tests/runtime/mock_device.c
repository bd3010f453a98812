/* A device that is as unforgiving as a real one may be. The host crashes if it touches device
 * memory, new memory holds rubbish, and queued work is not done until somebody waits for it.
 *
 * There are several, whose states are their numbers. None takes the memory of another. */
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "gpuopt.h"

enum { DEVICES = 3, TAG_SHIFT = 54 };
enum { LARGEST_BLOCK = 1 << 28, QUEUE_LENGTH = 256, KERNEL_NANOSECONDS = 1000 };

static uintptr_t tag_of(void *state) { return ((uintptr_t)state + 1) << TAG_SHIFT; }

static bool is_mapped(void *memory) { return !((uintptr_t)memory >> TAG_SHIFT); }

static void *reach(void *state, void *memory) {
    if (is_mapped(memory)) return memory;
    memory = (void *)((uintptr_t)memory ^ tag_of(state));
    assert(is_mapped(memory));
    return memory;
}

typedef struct work {
    void (*run)(const struct work *);
    gpuopt_kernel_fault *fault;
    void *to, *from;
    size_t count;
} work;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Work is numbered from 1, and its timer is its number. */
static struct queue {
    work ring[QUEUE_LENGTH];
    uintptr_t queued, done;
} queues[DEVICES];

static void run_up_to(struct queue *queue, uintptr_t last) {
    while (queue->done < last) {
        const work *next = &queue->ring[++queue->done % QUEUE_LENGTH];
        next->run(next);
    }
}

static gpuopt_error enqueue(void *state, work item, void **timer) {
    struct queue *queue = &queues[(uintptr_t)state];
    pthread_mutex_lock(&lock);
    if (queue->queued - queue->done == QUEUE_LENGTH) run_up_to(queue, queue->queued);
    queue->ring[++queue->queued % QUEUE_LENGTH] = item;
    if (timer) *timer = (void *)queue->queued;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static gpuopt_error wait_for_timer(void *state, void *timer) {
    struct queue *queue = &queues[(uintptr_t)state];
    pthread_mutex_lock(&lock);
    run_up_to(queue, timer ? (uintptr_t)timer : queue->queued);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static gpuopt_error finish(void *state) { return wait_for_timer(state, NULL); }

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

static void run_mix(const work *w) {
    uint32_t *ys = w->to, *xs = w->from;
    for (size_t i = 0; i < w->count; i++) ys[i] = 3 * ys[i] + xs[i] + 1;
}

static gpuopt_error load(void *state, const char *code, size_t bytes, char *log, size_t log_bytes,
                         void **module) {
    if (!strstr(code, ".entry")) return "not PTX";
    *module = queues;
    return NULL;
}

static gpuopt_error find_kernel(void *state, void *module, gpuopt_kernel_name wanted, void **kernel) {
    const char *name = wanted.symbol;
    *kernel = !strcmp(name, "divide") ? run_divide : !strcmp(name, "sum") ? run_sum : NULL;
    if (!strcmp(name, "mix")) *kernel = run_mix;
    return *kernel ? NULL : "no such kernel";
}

static void unload(void *state, void *module) {}

static gpuopt_error allocate(void *state, size_t bytes, bool mapped, void **memory) {
    *memory = bytes <= LARGEST_BLOCK ? malloc(bytes) : NULL;
    if (*memory) memset(*memory, 0x5a, bytes);
    if (*memory && !mapped) *memory = (void *)((uintptr_t)*memory | tag_of(state));
    return NULL;
}

static void release(void *state, void *memory, bool mapped) {
    finish(state);
    free(reach(state, memory));
}

static gpuopt_error upload(void *state, void *to, size_t offset, const void *from, size_t bytes,
                           void **timer) {
    void *staged = memcpy(malloc(bytes), from, bytes), *target = (char *)reach(state, to) + offset;
    return enqueue(state, (work){run_upload, NULL, target, staged, bytes}, timer);
}

static gpuopt_error download(void *state, void *to, void *from, size_t offset, size_t bytes,
                             void **timer) {
    void *source = (char *)reach(state, from) + offset;
    return enqueue(state, (work){run_copy, NULL, to, source, bytes}, timer);
}

static gpuopt_error copy(void *state, void *to, void *from, size_t offset, size_t bytes,
                         void **timer) {
    return download(state, reach(state, to), from, offset, bytes, timer);
}

static gpuopt_error zero(void *state, void *memory, size_t offset, size_t bytes) {
    void *target = (char *)reach(state, memory) + offset;
    return enqueue(state, (work){run_zero, NULL, target, NULL, bytes}, NULL);
}

static gpuopt_error launch(void *state, void *kernel, const gpuopt_grid *grid, void **arguments,
                           void **timer) {
    void ***pointers = (void ***)arguments;
    if (is_mapped(*pointers[2])) return "a kernel was given host memory";
    work item = {kernel, reach(state, *pointers[0]), reach(state, *pointers[1]),
                 reach(state, *pointers[2]), *(size_t *)arguments[3]};
    return enqueue(state, item, timer);
}

static gpuopt_error read_limits(void *state, void *kernel, gpuopt_limits *limits) {
    return "it has no limits";
}

static gpuopt_times read_timer(void *state, void *timer) {
    pthread_mutex_lock(&lock);
    assert((uintptr_t)timer <= queues[(uintptr_t)state].done);
    pthread_mutex_unlock(&lock);
    int64_t start = (uintptr_t)timer * KERNEL_NANOSECONDS;
    return (gpuopt_times){start, start, start + KERNEL_NANOSECONDS};
}

const gpuopt_device_table mock_table = {
    load, find_kernel, unload,      allocate, release, upload,         download,   copy,
    zero, launch,      read_limits, finish,   finish,  wait_for_timer, read_timer,
};
