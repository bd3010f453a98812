/* Spawns, and the queue from which threads steal them.
 *
 * Most spawns are plain calls: generated code comes here only while the context `offers`. That is
 * turned off when the queue has enough, and on again when a task leaves it. So queueing is rare,
 * and a list under a spin lock will do. Unlike a lock-free deque, it lets a waiting thread reach
 * past tasks that it must not run. */
#include "event.h"
#include "scheduler.h"

/* So many tasks are queued however small they are. In a recursion of depth d, the number of spawns
 * that this queues grows as d to this power. */
enum { ALWAYS_QUEUED = 2 };
/* Others are queued only as often as this on average, which bounds what queueing costs. */
enum { NANOSECONDS_PER_TASK = 10000 };
/* To lose a task to a thief costs its spawner about so much. */
enum { TINY_NANOSECONDS = 1500 };
/* A task with parked locks queues up to so many, since they may need those locks. */
enum { MOST_HELD_BACK = 1 << 16 };

/* ---- The queue ---- */

static void push(gpuopt_seat *seat, gpuopt_task *task) {
    gpuopt_lock(&seat->lock);
    task->older = seat->newest;
    *(task->older ? &task->older->newer : &seat->oldest) = task;
    seat->newest = task;
    atomic_store_explicit(&seat->queued, seat->queued + 1, memory_order_relaxed);
    gpuopt_unlock(&seat->lock);
}

void gpuopt_queue_task(gpuopt_task *task) {
    atomic_fetch_add_explicit(&task->group->pending, 1, memory_order_relaxed);
    push(task->spawner->seat, task);
    gpuopt_offer(1);
}

static bool suits(const gpuopt_task *task, const gpuopt_seeker *seeker) {
    if (seeker->choice == GPUOPT_ANY_WORK) return gpuopt_lies_within(task->group, seeker->within);
    if (task->group != seeker->within) return false;
    return seeker->choice == GPUOPT_OWN_TASKS || task->is_awaited;
}

/* A thread's own newest task has its data in the cache, and another's oldest is the largest. */
static gpuopt_task *pull(gpuopt_seat *seat, bool oldest, const gpuopt_seeker *seeker) {
    gpuopt_lock(&seat->lock);
    gpuopt_task *task = oldest ? seat->oldest : seat->newest;
    while (task && !suits(task, seeker)) task = oldest ? task->newer : task->older;
    if (task) {
        *(task->older ? &task->older->newer : &seat->oldest) = task->newer;
        *(task->newer ? &task->newer->older : &seat->newest) = task->older;
        seat->queued--;
    }
    gpuopt_unlock(&seat->lock);
    return task;
}

static void run(gpuopt_context *context, gpuopt_task *task) {
    gpuopt_frame frame;
    gpuopt_enter_task(context, &frame, task->group);
    gpuopt_site site = task->site;
    int64_t began = site ? gpuopt_trace_begin(context) : 0;
    if (!gpuopt_poll(context)) gpuopt_returned(context, task->body(context, task->captures));
    gpuopt_trace_end(context, began, GPUOPT_TRACED_TASK, site);
    gpuopt_leave_task(context, &frame);
    gpuopt_stream_fence();
}

/* A thief that keeps getting tiny tasks pauses for ever longer. Their spawner's queue then fills,
 * and it runs the rest at once, which is faster for it than handing them over. */
static void pause_after_tiny_task(gpuopt_seeker *seeker, int64_t now) {
    int64_t longest = (int64_t)gpuopt_thread_count() * NANOSECONDS_PER_TASK;
    if (now - seeker->paused_until > longest) seeker->pause = 0;
    seeker->paused_until = now + seeker->pause;
    gpuopt_spin_for(&(gpuopt_patience){0}, seeker->pause);
    seeker->pause = gpuopt_min(2 * seeker->pause + TINY_NANOSECONDS, longest);
}

bool gpuopt_run_queued(gpuopt_seeker *seeker, gpuopt_seat *seat) {
    bool is_stolen = seat != seeker->seat;
    gpuopt_task *task = seat->queued ? pull(seat, is_stolen, seeker) : NULL;
    if (!task) return false;
    if (!task->spawner->offers) task->spawner->offers = true;
    gpuopt_context *context = gpuopt_visit(seeker, task->spawner->call);
    gpuopt_group *group = task->group;

    int64_t start = is_stolen ? gpuopt_nanoseconds(CLOCK_MONOTONIC) : 0;
    run(context, task);
    int64_t now = is_stolen ? gpuopt_nanoseconds(CLOCK_MONOTONIC) : 0;
    gpuopt_free_record(context, task->captures);
    /* The group, and its call, may be gone as soon as this has counted down. */
    if (--group->pending == 0) gpuopt_report_progress();
    if (is_stolen && now - start < TINY_NANOSECONDS && !seeker->seat->queued)
        pause_after_tiny_task(seeker, now);
    return true;
}

/* ---- Spawning ---- */

static bool can_afford_task(gpuopt_context *context, int burst) {
    int64_t now = gpuopt_nanoseconds(CLOCK_MONOTONIC);
    int64_t earliest = now - (int64_t)burst * NANOSECONDS_PER_TASK;
    if (context->paid_until < earliest) context->paid_until = earliest;
    if (context->paid_until > now) return false;
    context->paid_until += NANOSECONDS_PER_TASK;
    return true;
}

static bool is_worth_queueing(gpuopt_context *context, int queued) {
    int threads = gpuopt_thread_count(), most = 64 + 4 * threads;
    if (threads <= 1 || queued >= most) return false;
    /* A flat loop must queue a task for each thread before it may lose itself in a long one. */
    bool has_siblings = context->sync && context->sync->opener->task == context->strand->task;
    return queued < ALWAYS_QUEUED || has_siblings || can_afford_task(context, most);
}

static int queued_by(const gpuopt_context *context) {
    return context->seat ? context->seat->queued : 0;
}

static void stop_offering(gpuopt_context *context, int queued) {
    context->offers = false;
    if (queued_by(context) != queued || context->call->failed) context->offers = true;
}

static gpuopt_status queue(gpuopt_context *context, gpuopt_site site, gpuopt_task_body *body,
                           const uint64_t *captures, int64_t count, int64_t handles) {
    if (gpuopt_start_sharing(context, site) || gpuopt_await_children(context)) return 1;
    gpuopt_group *group = gpuopt_group_of_sync(context, site);
    uint64_t *slots =
        group ? gpuopt_new_record(context, site, count + SLOTS_OF(gpuopt_task), handles) : NULL;
    if (!slots) return 1;
    for (int64_t i = 0; i < count; i++) slots[i] = captures[i];
    for (int64_t i = 0; i < handles; i++) gpuopt_retain((gpuopt_buffer *)(uintptr_t)slots[i]);
    gpuopt_task *task = (gpuopt_task *)(slots + count);
    *task = (gpuopt_task){body, slots, group, .spawner = context, .site = site};
    gpuopt_queue_task(task);
    return 0;
}

gpuopt_status gpuopt_spawn(gpuopt_context *context, gpuopt_site site, gpuopt_task_body *body,
                           const uint64_t *captures, int64_t count, int64_t handles) {
    if (gpuopt_poll(context)) return 1;
    if ((uintptr_t)context->sync == GPUOPT_IN_ATOMIC) return body(context, captures);

    int queued = queued_by(context);
    if (!context->strand->task->parked && !is_worth_queueing(context, queued)) {
        stop_offering(context, queued);
        return body(context, captures);
    }
    if (queued < MOST_HELD_BACK) return queue(context, site, body, captures, count, handles);

    /* A sync of its own keeps the task apart from this one, whose parked locks it must not use. */
    gpuopt_group *outer = context->sync;
    context->sync = NULL;
    if (queue(context, site, body, captures, count, handles) || gpuopt_join(context)) return 1;
    context->sync = outer;
    return 0;
}
