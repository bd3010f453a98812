/* What a program that embeds the core calls: the Python binding, or a stand-alone executable. */
#ifndef GPUOPT_EMBED_H
#define GPUOPT_EMBED_H

#include <stdatomic.h>

#include "device.h"
#include "gpuopt.h"

/* ---- Devices ---- */

/* NULL stands for the CPU. A device stays open until the process ends. */
typedef struct gpuopt_device gpuopt_device;

/* NULL if memory is short. */
gpuopt_device *gpuopt_open_device(const gpuopt_device_table *, void *state, int64_t compute_units,
                                  size_t memory_bytes, size_t largest_allocation);
/* Gives the memory that the pools hold for reuse back to the system. */
void gpuopt_trim(gpuopt_device *);

enum { GPUOPT_MAX_THREADS = 1024, GPUOPT_MAX_DEVICES = 16 };

/* Unless GPUOPT_THREADS is set, leaves cores to other processes: `rivals` may run on ours, and
 * `neighbours` share our container's quota. Both count this one. False if more threads than that
 * allows have already started. */
bool gpuopt_share_cores(int rivals, int neighbours);

/* ---- Failures ---- */

typedef enum gpuopt_failure_kind {
    GPUOPT_NO_FAILURE,
    GPUOPT_CHECK_FAILED,  /* The details are the check's own. */
    GPUOPT_OUT_OF_MEMORY, /* The details multiply to the number of bytes. */
    GPUOPT_OUT_OF_DEVICE_MEMORY,
    GPUOPT_OUT_OF_STACK,
    GPUOPT_DEADLOCK,
    GPUOPT_CANCELLED,
    GPUOPT_DEVICE_FAILED, /* `text` says how. */
    GPUOPT_BEYOND_LIMIT,  /* `text` says which, with the details in place of {0} and {1}. */
    GPUOPT_MISCOMPILED,   /* Generated code broke the rule in `text`. */
    GPUOPT_BAD_INPUT,     /* `text` says why, until this thread makes another call. */
} gpuopt_failure_kind;

typedef struct gpuopt_failure {
    gpuopt_failure_kind kind;
    gpuopt_site site; /* 0 if there is none. */
    int64_t details[2];
    const char *text;
    int device; /* That it is about: 0 for the program's own, or 1 more than a peer's index. */
} gpuopt_failure;

typedef struct gpuopt_message {
    int rank; /* The other one. */
    void *bytes;
    size_t count;
} gpuopt_message;

/* The processes that make a call together. All come to each function, which is given the hooks'
 * `state`. False cancels the call, as when another rank has failed. */
typedef struct gpuopt_ranks {
    int own, count;
    bool (*all_gather)(void *, const void *mine, size_t bytes, void *all);
    /* The messages between two ranks are matched in order. */
    bool (*trade)(void *, const gpuopt_message *sent, int, const gpuopt_message *received, int);
    /* Replaces integers of `size` bytes by their sums over all ranks. */
    bool (*add_up)(void *, void *integers, size_t bytes, int size);
    /* Whether a `trade` that has failed left its messages under way, so that it needs their memory
     * for good. The embedder keeps that of the arguments. */
    bool (*is_lost)(void *);
} gpuopt_ranks;

/* Stops the call whose hooks name it, even within a long loop or a recursion. It starts zeroed. */
typedef struct gpuopt_brake {
    _Atomic bool is_pulled;
    _Atomic int hands;
    gpuopt_context *_Atomic caller;
} gpuopt_brake;

/* A signal handler may call this, on any thread. */
void gpuopt_pull(gpuopt_brake *);

/* What a call asks of its embedder. Each function may be NULL, and is given `state`. */
typedef struct gpuopt_hooks {
    /* Asked now and then, on the calling thread. */
    bool (*should_stop)(void *);
    /* Asked before the first output: whether to hand over each line as soon as it ends. */
    bool (*is_interactive)(void *);
    /* Takes output, from one thread of the call at a time. False cancels the call. */
    bool (*write)(void *, const char *bytes, size_t count);
    /* Likewise, passes on all output that the embedder holds, since C is about to print. */
    bool (*flush)(void *);
    void *state;
    const gpuopt_ranks *ranks; /* NULL if this is the only one. */
    gpuopt_brake *brake;       /* It may be NULL. */
} gpuopt_hooks;

/* ---- Arrays outside calls ---- */

typedef struct gpuopt_pool gpuopt_pool;

typedef struct gpuopt_block {
    void *address;
    size_t capacity; /* 0 if the memory is someone else's. */
    gpuopt_pool *pool;
    size_t skipped; /* Bytes of host memory before `address`, which are not in `capacity`. */
} gpuopt_block;

typedef struct gpuopt_array {
    gpuopt_device *device; /* NULL for host memory. */
    gpuopt_block block;
    size_t offset, bytes;
} gpuopt_array;

gpuopt_failure gpuopt_new_array(gpuopt_device *, size_t bytes, bool zeroed, gpuopt_array *);
/* The arrays are equally long, do not overlap, and do not lie on two different devices. */
gpuopt_failure gpuopt_copy_array(const gpuopt_array *to, const gpuopt_array *from);
/* If the array was `shared`, another library may still have work queued on it. */
void gpuopt_free_array(gpuopt_array *, bool shared);

/* ---- Programs ---- */

/* A scalar (rank 0) or an array of scalars. */
typedef struct gpuopt_leaf {
    int32_t element_size, rank;
    /* An array that the program may change. The written results are the final values of the
     * written parameters, in the same order. */
    bool written;
} gpuopt_leaf;

enum { GPUOPT_MAX_RANK = 64 };

typedef struct gpuopt_value {
    uint64_t scalar;
    gpuopt_array array;
    int64_t extents[GPUOPT_MAX_RANK];
    bool in_place; /* A written result that its argument holds already. It has no array. */
} gpuopt_value;

typedef struct gpuopt_program {
    gpuopt_entry *entry;
    bool recursive;
    int parameter_count, result_count;
    gpuopt_leaf *parameters, *results;
    gpuopt_device *device;
    void *module;
    int kernel_count;
    void **kernels;
    /* Whether tasks launch its kernels. Only these use the peers: further devices, each given as a
     * program with the same kernels and nothing else. Arrays lie on the first device. */
    bool launching_tasks;
    int peer_count;
    struct gpuopt_program *peers;
} gpuopt_program;

/* Fills `module`, and the `kernel_count` places of `kernels` with those called `names`. */
gpuopt_error gpuopt_load_kernels(gpuopt_program *, const char *code, size_t bytes,
                                 const gpuopt_kernel_name *names, char *log, size_t log_bytes);
void gpuopt_unload_kernels(gpuopt_program *);

typedef enum gpuopt_destination {
    GPUOPT_TO_HOST,
    GPUOPT_TO_DEVICE,
    GPUOPT_TO_EITHER, /* Whichever saves a transfer. */
} gpuopt_destination;

/* Runs a program to its end. After success, the caller owns each array among the results, and none
 * of them overlaps another or an argument. */
gpuopt_failure gpuopt_invoke(const gpuopt_program *, const gpuopt_value *arguments,
                             gpuopt_value *results, gpuopt_destination, gpuopt_hooks);

/* ---- Counters, over all threads since the process started ---- */

typedef struct gpuopt_counters {
    _Atomic int64_t launches, bytes_to_device, bytes_to_host, kernel_nanoseconds;
    /* Blocks of memory in use. What a call takes is added when it ends. */
    _Atomic int64_t live_blocks;
    /* Buffers and boxes that a call which succeeded did not release, as in a cycle of references.
     * They are freed all the same. */
    _Atomic int64_t leaked_buffers;
    /* Requests that a pool had to pass on to the system. */
    _Atomic int64_t pool_misses;
    /* Kernels are timed while the embedder keeps this above 0. */
    _Atomic int64_t profilers;
} gpuopt_counters;

extern gpuopt_counters gpuopt_counts;

/* ---- The timeline of all calls that start while somebody is tracing ---- */

typedef enum gpuopt_traced {
    GPUOPT_TRACED_CALL = 1,
    GPUOPT_TRACED_TASK,
    GPUOPT_TRACED_LOOP, /* One thread's part in it. */
    GPUOPT_TRACED_KERNEL,
    GPUOPT_TRACED_UPLOAD,
    GPUOPT_TRACED_DOWNLOAD,
    GPUOPT_TRACED_COPY, /* Within a device. */
} gpuopt_traced;

typedef struct gpuopt_span {
    gpuopt_traced kind;
    gpuopt_site site;
    int64_t start, end; /* In nanoseconds of CLOCK_MONOTONIC. */
    int64_t detail;     /* A kernel's number, a copy's bytes, or a thread's number in its call. */
    uintptr_t place;    /* The thread or the gpuopt_device. */
    const gpuopt_program *program;
} gpuopt_span;

enum { GPUOPT_MAX_SPANS = 1 << 20 };

/* How many spans lie before the first of this trace, or -1 if memory is short. */
int64_t gpuopt_start_tracing(void);
/* Hands over each span from the `first` on, and says for how many more there was no room. */
int64_t gpuopt_stop_tracing(int64_t first, void (*take)(void *, const gpuopt_span *), void *);

#endif
