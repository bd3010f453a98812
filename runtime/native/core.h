/* What the files of the core share, listed by the file that defines it. */
#ifndef GPUOPT_CORE_H
#define GPUOPT_CORE_H

#include <locale.h>
#include <pthread.h>
#include <stddef.h>

#include "embed.h"
#include "spin.h"

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

#define LIES_AT(type, field, offset) _Static_assert(offsetof(type, field) == offset, #offset)

static inline size_t gpuopt_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t gpuopt_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t gpuopt_round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

/* ---- machine.c: what this process may use ---- */

/* Whether there are more threads than cores. */
bool gpuopt_is_crowded(void);
size_t gpuopt_memory_limit(void);
size_t gpuopt_memory_available(void);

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
uintptr_t gpuopt_stack_limit(gpuopt_stack);
/* Returns the pages that deep recursion has touched to the system. */
void gpuopt_shrink_stack(gpuopt_stack);

typedef gpuopt_status gpuopt_job(gpuopt_context *, void *data);
/* Runs a job on a stack that is large enough for it, and sets the context's limit. */
gpuopt_status gpuopt_run_with_stack(gpuopt_context *, gpuopt_job *, void *data);

/* ---- device.c: devices, and launches on them ---- */

struct gpuopt_device {
    const gpuopt_device_table *table;
    void *state;
    int64_t compute_units;
    int forks; /* How many lay behind the process that opened it. */
    gpuopt_pool memory, mapped;
    gpuopt_pool scratch; /* Its blocks start with a zeroed gpuopt_kernel_fault. */
};

/* Why its driver must not be called, or NULL. */
gpuopt_error gpuopt_unusable(const gpuopt_device *);

/* ---- queue.c: what a call has queued on each of its devices ---- */

enum { GPUOPT_MAX_TIMERS = 64 };

typedef struct gpuopt_timer {
    void *handle;     /* The device's; NULL if the work is not timed. */
    gpuopt_span span; /* Until it is read, `start` is a time before the work was queued. */
    int64_t ticket;
} gpuopt_timer;

typedef struct gpuopt_queue {
    gpuopt_device *device;
    void **kernels;
    gpuopt_block scratch;
    pthread_mutex_t lock; /* Never held while waiting for all of the queue. */
    /* Work gets tickets in order. These are of the last that was queued, the last that is known to
     * have ended, and the last that can fault. */
    _Atomic int64_t queued, ended, fallible;
    _Atomic int64_t chosen; /* When a task last chose this device, counted in such choices. */
    int64_t clock_offset;   /* The host's clock less the device's. */
    int first_timer, timer_count;
    gpuopt_timer *timers; /* A ring, made at its first use. */
} gpuopt_queue;

gpuopt_status gpuopt_open_queues(gpuopt_context *);
void gpuopt_close_queues(gpuopt_context *);
/* What to give the device for its `timer`: NULL unless this work is to be timed. */
void **gpuopt_start_timer(gpuopt_context *, gpuopt_timer *, gpuopt_traced, gpuopt_site,
                          int64_t detail);
/* Notes that work was queued, or the error that prevented it. The timer may be NULL. */
gpuopt_status gpuopt_queued(gpuopt_context *, gpuopt_site, gpuopt_queue *, gpuopt_error,
                            const gpuopt_timer *, bool can_fault);
/* Waits for the queue's work, if it has any, and takes over a kernel's fault. */
gpuopt_status gpuopt_wait(gpuopt_context *, gpuopt_site, gpuopt_queue *);
/* The same, and then these bytes of the device have arrived on the host. */
gpuopt_status gpuopt_fetch(gpuopt_context *, gpuopt_site, gpuopt_queue *, void *to, void *from,
                           size_t offset, size_t bytes);
/* Waits only if a queued kernel can fault. The call need not have a device. */
gpuopt_status gpuopt_await_faults(gpuopt_context *, gpuopt_site);
/* Device memory that kernels may address in place of an empty buffer. */
void *gpuopt_empty_on(const gpuopt_queue *);

/* ---- transfer.c: moving bytes ---- */

typedef struct gpuopt_place {
    gpuopt_memory memory;
    void *base;
    size_t offset;
    int device;
} gpuopt_place;

/* The places are not on two devices. Bytes for the host have arrived on return; others may still be
 * queued. */
gpuopt_status gpuopt_transfer(gpuopt_context *, gpuopt_site, gpuopt_place to, gpuopt_place from,
                              size_t bytes);
gpuopt_status gpuopt_clear(gpuopt_context *, gpuopt_site, gpuopt_place, size_t bytes);

/* ---- stream_out.c ---- */

/* Orders this thread's gpuopt_stream_out before its later stores. */
void gpuopt_stream_fence(void);

/* ---- buffer.c: the life of a buffer; contents.c: what it holds ---- */

/* Freed buffers and boxes are kept for reuse by class. After that of plain buffers come those of
 * small ones and of bare ones, by their units of room, and those of boxes, by their slots. */
enum { GPUOPT_UNIT = 16, GPUOPT_MOST_UNITS = 16 };
enum { GPUOPT_BUFFER_CLASSES = 1 + 2 * GPUOPT_MOST_UNITS };
enum { GPUOPT_EXACT_CLASSES = 16, GPUOPT_DOUBLING_CLASSES = 20 };

/* The start of a buffer or a box. */
typedef struct gpuopt_counted {
    _Atomic int64_t references;
    gpuopt_context *maker;
    struct gpuopt_counted *next; /* In a list of those without references. */
    int32_t size_class;
    int32_t handles; /* Of a box. */
} gpuopt_counted;

struct gpuopt_buffer {
    gpuopt_counted counted;
    int64_t length, element_size;
    _Atomic int32_t flags;
    gpuopt_site site;       /* Where it was made. */
    _Atomic unsigned valid; /* Bit `space` is set while all of that copy is up to date. */
    gpuopt_spin_lock lock;  /* Held to change the copies. */
    uint16_t peeks;         /* Since the device's copy was last acquired for writing. */
    const gpuopt_handles *handles;
    gpuopt_block copies[2];
    struct gpuopt_parts *parts; /* NULL until it first has parts, or a copy on a peer. */
    gpuopt_buffer *next_made;
};

/* Whether its copy on the host lies right behind it. */
static inline bool gpuopt_is_small(const gpuopt_buffer *buffer) {
    return buffer->counted.size_class != 0;
}

/* A small buffer that will never leave the host ends with its address there, which halves the
 * size of a node. Nothing may look at the later fields. */
static inline bool gpuopt_is_bare(const gpuopt_buffer *buffer) {
    return buffer->counted.size_class > GPUOPT_MOST_UNITS;
}

static inline bool gpuopt_is_pinned(const gpuopt_buffer *buffer) {
    return buffer && (buffer->flags & GPUOPT_PINNED);
}

/* The field that holds a record's nth handle. */
static inline gpuopt_buffer **gpuopt_handle_at(const gpuopt_buffer *buffer, int64_t record,
                                               int64_t n) {
    char *start = (char *)buffer->copies[GPUOPT_HOST].address + record * buffer->element_size;
    return (gpuopt_buffer **)(start + buffer->handles->offsets[n]);
}

/* The elements of a buffer of handles; NULL if it is of another kind, or has not been used yet. */
static inline gpuopt_buffer **gpuopt_handles_in(const gpuopt_buffer *buffer) {
    bool has_handles = (buffer->flags & GPUOPT_HANDLES) && buffer->valid;
    return has_handles ? buffer->copies[GPUOPT_HOST].address : NULL;
}

/* Like gpuopt_alloc, but a small one is valid on the host at once, whatever it holds. */
gpuopt_buffer *gpuopt_alloc_records(gpuopt_context *, gpuopt_site, int64_t count, int64_t size,
                                    const gpuopt_handles *, int32_t flags);
/* Fills a new buffer from `offset` on in another, in each space where that one is valid. */
gpuopt_status gpuopt_duplicate(gpuopt_context *, gpuopt_site, gpuopt_buffer *to,
                               gpuopt_buffer *from, size_t offset);
/* Fills it on the host alone, from the start of one that has been used. */
gpuopt_status gpuopt_duplicate_on_host(gpuopt_context *, gpuopt_site, gpuopt_buffer *to,
                                       gpuopt_buffer *from);
/* A buffer over someone else's memory, or NULL after a fault. */
gpuopt_buffer *gpuopt_borrow(gpuopt_context *, gpuopt_site, const gpuopt_array *,
                             int64_t element_size, int32_t flags);
/* Frees the memory of every buffer that `maker` made, without following any handle. */
void gpuopt_sweep(gpuopt_context *maker);
/* Makes an array that outlives the call from part of a buffer, which is only read from then on. */
gpuopt_status gpuopt_detach(gpuopt_context *, gpuopt_buffer *, size_t offset, size_t bytes,
                            gpuopt_destination, gpuopt_array *);
/* Whether the bytes from `offset` on lie in the array's own memory. If so they are brought up to
 * date there, which may fault. */
bool gpuopt_bring_home(gpuopt_context *, gpuopt_buffer *, size_t offset, const gpuopt_array *);

/* ---- launching.c: tasks that launch kernels ---- */

/* One that is running. The loops and tasks that it starts are part of it. */
typedef struct gpuopt_launcher {
    const gpuopt_range *ranges;
    int64_t count;
    int device;
    struct gpuopt_launcher *outer;
} gpuopt_launcher;

/* Whether acquiring the range on the host might wait for a device. This never waits itself. */
bool gpuopt_is_stale_on_host(const gpuopt_range *);
/* Bracket a task that launches kernels over these ranges, and all that it starts. */
void gpuopt_begin_launches(gpuopt_context *, const gpuopt_range *, int64_t count);
void gpuopt_end_launches(gpuopt_context *, const gpuopt_range *, int64_t count);

/* ---- output.c ---- */

typedef struct gpuopt_output {
    pthread_mutex_t lock;
    char *bytes; /* NULL until the call first prints. */
    size_t used;
    bool interactive, is_refused;
    bool calls_c; /* Whether C's own buffer may hold output too. */
    _Atomic bool is_flushed;
} gpuopt_output;

/* What a thread has written since gpuopt_begin_text. */
typedef struct gpuopt_text {
    char *bytes;
    size_t used, capacity;
    bool open;
} gpuopt_text;

/* Output that must wait for that of earlier tasks. NULL stands for the call's own. */
typedef struct gpuopt_held {
    char *bytes;
    size_t used, capacity;
    _Atomic bool is_due; /* Nothing comes before it any more. */
} gpuopt_held;

/* These two leave it empty. They work after a fault too. */
void gpuopt_pass_on(gpuopt_context *, gpuopt_held *from, gpuopt_held *to);
void gpuopt_drop_held(gpuopt_held *);
/* Notes that the running task's children have output to come, which C's must wait for. */
void gpuopt_expect_output(gpuopt_context *);
/* When no other thread is left in the call. */
void gpuopt_finish_output(gpuopt_context *);

/* ---- formats.c and input.c ---- */

/* Numbers are spelt alike whatever locale the embedder has set. */
locale_t gpuopt_c_locale(void);
struct gpuopt_call;
/* Closes the files of a call that has ended, and moves a complaint about one out of its arenas. */
void gpuopt_finish_input(struct gpuopt_call *);

/* ---- The scheduler and the locks: see scheduler.h and locks.h ---- */

typedef struct gpuopt_call gpuopt_call;
typedef struct gpuopt_seat gpuopt_seat;
typedef struct gpuopt_group gpuopt_group;
typedef struct gpuopt_loop gpuopt_loop;
typedef struct gpuopt_hold gpuopt_hold;
typedef struct gpuopt_attempt gpuopt_attempt;
typedef struct gpuopt_lock_table gpuopt_lock_table;

/* Code that holds locks as one: a task, or the rest of a sync's body while it borrows them. A spawn
 * that runs at once is part of its parent's strand. */
typedef struct gpuopt_strand {
    struct gpuopt_strand *task;   /* The first strand of its task. */
    struct gpuopt_strand *lender; /* It is in an atomic, and stands still while this one lives. */
    int64_t atomics;              /* How many are open. */
    gpuopt_hold *held;
    gpuopt_hold *_Atomic inherited;
    /* Only a task's first strand has these. */
    gpuopt_group *group;
    int64_t releases;
    gpuopt_hold *parked; /* Those of inner releases come first. */
} gpuopt_strand;

/* Whether this is the call's first thread, outside any queued task or loop, with no other task
 * queued or running. With `wait`, it first sees those to their end, unless it has a lock. */
bool gpuopt_alone(gpuopt_context *, bool wait);
/* Makes the threads of a call that has failed notice it. */
void gpuopt_stop_threads(gpuopt_call *);
/* Frees what the call took to share its work, the workers' contexts included. */
void gpuopt_stop_sharing(gpuopt_call *);

/* ---- graph.c: see graph.h ---- */

typedef struct gpuopt_graph gpuopt_graph;
typedef struct gpuopt_pace gpuopt_pace;

/* The tasks with dependences that the running task has queued. */
typedef struct gpuopt_children {
    int64_t pending; /* Those that have not been seen to finish. */
    gpuopt_graph *graph;
    gpuopt_held *held; /* Where the running task prints. */
    /* If it is one that runs at once, its own parent's. */
    const struct gpuopt_children *outer;
    bool of_task; /* Whether the running task has dependences itself. */
    bool may_print;
} gpuopt_children;

/* These need a graph. The first does not wait, and the last leaves none. */
void gpuopt_retire_children(gpuopt_context *);
gpuopt_status gpuopt_await_children(gpuopt_context *);
gpuopt_status gpuopt_end_graph(gpuopt_context *);

/* ---- call.c: the state of one call ---- */

struct gpuopt_context {
    uintptr_t stack_limit;
    gpuopt_group *sync;
    _Atomic bool offers;
    uint8_t calls_since_poll, launches;
    int number; /* Of its thread. */
    gpuopt_call *call;
    gpuopt_children children;
    gpuopt_context *next;

    gpuopt_strand *strand;
    gpuopt_group *group; /* The innermost. */
    gpuopt_seat *seat;   /* NULL until the call first shares work. */
    int64_t paid_until;  /* The time up to which it has queued as many tasks as it can afford. */
    gpuopt_loop *loop;   /* The innermost loop that this thread is in, and its chunk there. */
    int64_t chunk;
    gpuopt_pace *paces;
    gpuopt_launcher *launcher; /* The innermost, or NULL. */

    gpuopt_lock_table *locks;
    gpuopt_attempt *attempt;
    gpuopt_hold *spare_holds;
    int setbacks; /* Its recent waits for locks, less the atomics that it has ended since. */

    struct gpuopt_arena *arena;
    int64_t blocks; /* Taken less given back: a private share of `live_blocks`. */
    int64_t held;   /* Buffers and boxes made less freed. */
    gpuopt_buffer *made;
    gpuopt_counted *spare[GPUOPT_BUFFER_CLASSES + GPUOPT_EXACT_CLASSES + GPUOPT_DOUBLING_CLASSES];
    gpuopt_text text;
    /* What was made here and freed by other threads. */
    _Alignas(GPUOPT_CACHE_LINE) gpuopt_counted *_Atomic returned;
    gpuopt_hold *_Atomic returned_holds;
};

struct gpuopt_call {
    _Atomic bool ready_for_c; /* Whether no output is held back, and no kernel may have faulted. */
    bool is_traced;
    gpuopt_context caller; /* Heads the list of all the call's contexts. */
    _Atomic bool failed;
    gpuopt_failure failure;
    const gpuopt_program *program;
    gpuopt_context *workers;
    gpuopt_lock_table *_Atomic locks;
    _Alignas(GPUOPT_CACHE_LINE) gpuopt_strand first_task;
    gpuopt_hooks hooks;
    int64_t next_poll;
    int device_count;
    gpuopt_queue *queues, only_queue;
    _Atomic size_t mapped_bytes; /* Of the buffers that have asked for such memory on the host. */
    double time_lost_on_host; /* Nanoseconds that moving the data might have saved. */
    gpuopt_output output;
    struct gpuopt_file *_Atomic files;
};

/* Runs a job as a call: waits for the device after it, and frees all that it still holds. */
gpuopt_failure gpuopt_run(const gpuopt_program *, gpuopt_hooks, gpuopt_job *, void *data);
/* Records a failure, unless there is one already. The result is never 0. */
gpuopt_status gpuopt_fail(gpuopt_context *, gpuopt_failure);
gpuopt_status gpuopt_fail_with(gpuopt_context *, gpuopt_site, gpuopt_failure_kind, const char *);
/* Passes on a status from generated code, and makes sure that a failure is on record for it. */
gpuopt_status gpuopt_returned(gpuopt_context *, gpuopt_status);
/* The call's status, after asking the embedder whether to stop. */
gpuopt_status gpuopt_poll(gpuopt_context *);

static inline gpuopt_status gpuopt_status_of(const gpuopt_context *context) {
    return atomic_load_explicit(&context->call->failed, memory_order_relaxed);
}

/* For what runs too often to read a clock each time. */
static inline gpuopt_status gpuopt_poll_at_times(gpuopt_context *context) {
    return ++context->calls_since_poll % 64 ? gpuopt_status_of(context) : gpuopt_poll(context);
}

static inline gpuopt_status gpuopt_fail_to_allocate(gpuopt_context *context, size_t bytes) {
    return gpuopt_fail(context, (gpuopt_failure){GPUOPT_OUT_OF_MEMORY, 0, {bytes, 1}, NULL});
}

/* Multiplies the two, or fails for want of memory if the product is no size at all. */
static inline gpuopt_status gpuopt_size_of(gpuopt_context *context, gpuopt_site site,
                                           int64_t length, int64_t element_size, size_t *bytes) {
    int64_t product;
    if (length >= 0 && !__builtin_mul_overflow(length, element_size, &product)) {
        *bytes = product;
        return 0;
    }
    gpuopt_fail(context,
                (gpuopt_failure){GPUOPT_OUT_OF_MEMORY, site, {length, element_size}, NULL});
    return 1;
}

static inline gpuopt_device *gpuopt_device_of(const gpuopt_context *context) {
    return context->call->program->device;
}

/* The number of the device that this thread's kernels go to. */
static inline int gpuopt_chosen_device(const gpuopt_context *context) {
    return context->launcher ? context->launcher->device : 0;
}

static inline gpuopt_queue *gpuopt_queue_of(const gpuopt_context *context, int device) {
    return &context->call->queues[device];
}

/* ---- trace.c ---- */

/* Whether somebody is tracing. If so, spans may be recorded until gpuopt_leave_trace. */
bool gpuopt_enter_trace(void);
void gpuopt_leave_trace(void);
void gpuopt_record(const gpuopt_span *);

/* These two bracket work on the host. */
static inline int64_t gpuopt_trace_begin(const gpuopt_context *context) {
    return context->call->is_traced ? gpuopt_nanoseconds(CLOCK_MONOTONIC) : 0;
}

static inline void gpuopt_trace_end(const gpuopt_context *context, int64_t began,
                                    gpuopt_traced kind, gpuopt_site site) {
    if (began)
        gpuopt_record(&(gpuopt_span){kind, site, began, gpuopt_nanoseconds(CLOCK_MONOTONIC),
                                     context->number, (uintptr_t)pthread_self(),
                                     context->call->program});
}

#endif
