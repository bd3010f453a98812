/* What the files of the scheduler and of the locks share, listed by the file that defines it. */
#ifndef GPUOPT_SCHEDULER_H
#define GPUOPT_SCHEDULER_H

#include "core.h"

/* Records are boxes, so they come from the context's arena, and go back there from any thread. */
#define SLOTS_OF(type) ((int64_t)(sizeof(type) + 7) / 8)

/* Zeroed, or NULL after a fault. Its first `handles` slots are released with it. */
static inline void *gpuopt_new_record(gpuopt_context *context, gpuopt_site site, int64_t slots,
                                      int64_t handles) {
    gpuopt_buffer *box = gpuopt_box(context, site, slots, handles);
    return box ? gpuopt_slots(box) : NULL;
}

static inline gpuopt_buffer *gpuopt_box_of(void *slots) {
    return (gpuopt_buffer *)((char *)slots - GPUOPT_SLOTS_AT);
}

static inline void gpuopt_free_record(gpuopt_context *context, void *slots) {
    gpuopt_release(context, gpuopt_box_of(slots));
}

/* ---- groups.c: syncs, and the tasks that run in them ---- */

/* A parallel loop, or a sync that has had a task queued. Groups form a tree. */
struct gpuopt_group {
    gpuopt_group *parent;
    int64_t depth;
    gpuopt_strand *opener;
    gpuopt_strand *lender;   /* That of its tasks. */
    gpuopt_launcher *launcher;
    gpuopt_rank rank;
    gpuopt_held *held;       /* Where its tasks print. */
    _Atomic int64_t pending; /* Tasks that are queued or running. */
    _Atomic bool is_awaited; /* The opener's task does nothing more until they have ended. */
};

void gpuopt_open_group(gpuopt_context *, gpuopt_group *);
/* All its tasks must have ended. */
void gpuopt_close_group(gpuopt_context *, gpuopt_group *);
/* The group of the innermost sync, which it gets now if it has none; NULL after a fault. */
gpuopt_group *gpuopt_group_of_sync(gpuopt_context *, gpuopt_site);

/* Any group lies within NULL. */
static inline bool gpuopt_lies_within(const gpuopt_group *group, const gpuopt_group *outer) {
    if (!outer) return true;
    while (group && group->depth > outer->depth) group = group->parent;
    return group == outer;
}

/* A running task, and what its thread goes back to after it. */
typedef struct gpuopt_frame {
    gpuopt_strand task;
    gpuopt_strand *outer_strand;
    gpuopt_group *outer_sync, *outer_group;
    gpuopt_children outer_children;
    gpuopt_launcher *outer_launcher;
} gpuopt_frame;

void gpuopt_enter_task(gpuopt_context *, gpuopt_frame *, gpuopt_group *);
void gpuopt_leave_task(gpuopt_context *, const gpuopt_frame *);

/* ---- workers.c: threads, and their search for work ---- */

/* It lies in the record that starts with its captures. Running it takes a reference to that. */
typedef struct gpuopt_task {
    gpuopt_task_body *body;
    uint64_t *captures;
    gpuopt_group *group;
    gpuopt_context *spawner;
    struct gpuopt_task *older, *newer;
    gpuopt_site site; /* Of a spawn, for the timeline; else 0. */
    bool is_awaited;  /* Only the thread that opened its group may look. */
} gpuopt_task;

/* What one thread offers to the others. It is never freed, so they may look at any time. */
struct gpuopt_seat {
    gpuopt_seat *next;
    gpuopt_loop *_Atomic loops; /* One for each depth of nesting, and each used again and again. */
    _Alignas(GPUOPT_CACHE_LINE) gpuopt_spin_lock lock; /* Guards the queue. */
    _Atomic int queued;
    gpuopt_task *oldest, *newest;
    _Alignas(GPUOPT_CACHE_LINE) _Atomic bool is_taken;
    _Atomic bool is_idle; /* Its thread is a worker with nothing on its stack. */
};

/* Gives the context a seat, and the call its workers, unless they have them. */
gpuopt_status gpuopt_start_sharing(gpuopt_context *, gpuopt_site);
/* Says that there is new work for so many threads. */
void gpuopt_offer(int64_t threads);
/* Says that the condition of a gpuopt_help_until may have come true. */
void gpuopt_report_progress(void);

/* What a waiting thread takes of the work within a group. */
typedef enum {
    GPUOPT_ANY_WORK,
    GPUOPT_AWAITED_WORK, /* Loops and awaited tasks, and others only while no worker is idle. */
    GPUOPT_OWN_TASKS,    /* Those of the group itself, and nothing that they start. */
} gpuopt_choice;

/* Runs such work, and nothing else, until the condition holds. */
void gpuopt_help_until(gpuopt_context *, gpuopt_group *, gpuopt_choice, bool (*condition)(void *),
                       void *);

/* A thread that looks for work. */
typedef struct gpuopt_seeker {
    int number;                 /* In any call; the calling thread has 0. */
    gpuopt_seat *seat;
    const gpuopt_group *within; /* NULL for a worker with nothing on its stack. */
    gpuopt_choice choice;
    uintptr_t stack_limit; /* 0 for a thread that waits, whose context has it already. */
    bool may_have_recursed;
    int vain_looks;
    int64_t pause, paused_until; /* After the last tiny task that it stole, in nanoseconds. */
} gpuopt_seeker;

/* The seeker's context in a call, where it has found work. */
gpuopt_context *gpuopt_visit(gpuopt_seeker *, gpuopt_call *);

/* ---- tasks.c and loops.c ---- */

/* Offers it at its spawner's seat. */
void gpuopt_queue_task(gpuopt_task *);
/* Each of these says whether it found something to run. */
bool gpuopt_run_queued(gpuopt_seeker *, gpuopt_seat *);
bool gpuopt_run_chunks(gpuopt_seeker *, gpuopt_seat *);

/* ---- atomics.c and lock_waits.c ---- */

/* Adds the locks that its tasks have handed back to those that the strand holds. */
void gpuopt_inherit_locks(gpuopt_strand *);
void gpuopt_wake_lock_waiters(void);

#endif
