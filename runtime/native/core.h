/* The state of a call and of each of its threads, which all files of the core share. */
#ifndef GPUOPT_CORE_H
#define GPUOPT_CORE_H

#include "buffer.h"
#include "queue.h"
#include "text.h"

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

/* ---- Tasks with dependences: see graph.h ---- */

typedef struct gpuopt_graph gpuopt_graph;
typedef struct gpuopt_pace gpuopt_pace;

/* A place in the order of the program: after the graph's children with lower numbers, and after
 * whatever comes before the graph itself. With no graph, nothing is pending before it. */
typedef struct gpuopt_rank {
    gpuopt_graph *graph;
    int64_t number;
} gpuopt_rank;

/* The tasks with dependences that the running task has queued. */
typedef struct gpuopt_children {
    int64_t pending; /* Those that have not been seen to finish. */
    gpuopt_graph *graph;
    gpuopt_held *held; /* Where the running task prints. */
    gpuopt_rank rank;  /* Of the code that is running. */
    bool of_task;      /* Whether the running task has dependences itself. */
} gpuopt_children;

/* Comes before work is shared in another way, since only this thread can wait for them. */
gpuopt_status gpuopt_await_children(gpuopt_context *);
/* These need a graph, and the last leaves none. */
void gpuopt_retire_children(gpuopt_context *);
/* Comes after code that may have printed behind the children. If too much is held, it waits. */
gpuopt_status gpuopt_note_output(gpuopt_context *);
gpuopt_status gpuopt_await_output(gpuopt_context *);
gpuopt_status gpuopt_end_graph(gpuopt_context *);

/* ---- call.c: the state of one call ---- */

struct gpuopt_context {
    _Atomic uintptr_t stack_limit;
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
    size_t allocated; /* The bytes of all the buffers that it has made. */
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
    _Atomic bool failed, kernel_has_faulted;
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

#define GPUOPT_STOPPING UINTPTR_MAX

/* A context has one stack. This does nothing if its limit is set, or says to stop. */
static inline void gpuopt_limit_stack(gpuopt_context *context, uintptr_t limit) {
    uintptr_t none = 0;
    if (!context->stack_limit) atomic_compare_exchange_strong(&context->stack_limit, &none, limit);
}

/* The calls that are running or have ever shared work. They rely on the number of threads. */
extern _Atomic int64_t gpuopt_thread_users;

/* Runs a job as a call: waits for the device after it, and frees all that it still holds. */
gpuopt_failure gpuopt_run(const gpuopt_program *, gpuopt_hooks, gpuopt_job *, void *data);
/* Records a failure, unless there is one already. The result is never 0. */
gpuopt_status gpuopt_fail(gpuopt_context *, gpuopt_failure);
gpuopt_status gpuopt_fail_with(gpuopt_context *, gpuopt_site, gpuopt_failure_kind, const char *);
gpuopt_status gpuopt_fail_on(gpuopt_context *, gpuopt_site, int device, gpuopt_error);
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
    return gpuopt_fail(context, (gpuopt_failure){GPUOPT_OUT_OF_MEMORY, .details = {bytes, 1}});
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
                (gpuopt_failure){GPUOPT_OUT_OF_MEMORY, site, .details = {length, element_size}});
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
