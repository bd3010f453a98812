/* Decides whether a task with dependences runs at once, as a call, or joins its parent's graph.
 *
 * Handing a task to another thread costs more than a short one takes. So the tasks of each op are
 * timed, and run at once while their mean is short. The first few of a call are always queued. */
#include <string.h>

#include "graph.h"

/* About what queueing a task costs the two threads, and what each of its ranges adds. */
enum { TASK_NANOSECONDS = 1000, RANGE_NANOSECONDS = 500 };
enum { FIRST_RUNS = 8, REMEMBERED_RUNS = 4096, SAMPLE = 7, PACES = 64 };

LIES_AT(gpuopt_context, children.pending, GPUOPT_PENDING_AT);

/* ---- Paces ---- */

/* NULL after a fault. */
static gpuopt_pace *pace_of(gpuopt_context *context, gpuopt_site site, int32_t number) {
    if (!context->paces) {
        if (!(context->paces = gpuopt_reserve(context, site, PACES * sizeof(gpuopt_pace))))
            return NULL;
        memset(context->paces, 0, PACES * sizeof(gpuopt_pace));
    }
    return &context->paces[number % PACES];
}

void gpuopt_note_pace(gpuopt_pace *pace, int64_t nanoseconds) {
    if (pace->runs == REMEMBERED_RUNS) pace->runs /= 2, pace->nanoseconds /= 2;
    pace->runs++;
    pace->nanoseconds += nanoseconds;
}

static bool is_slow(const gpuopt_submission *task) {
    const gpuopt_pace *pace = task->pace;
    int64_t cost = TASK_NANOSECONDS + RANGE_NANOSECONDS * task->range_count;
    return pace && (pace->runs < FIRST_RUNS || pace->nanoseconds > pace->runs * cost);
}

/* To read the clock twice takes as long as a short task, so later on a sample will do. */
static bool is_worth_timing(gpuopt_pace *pace) {
    return pace && (pace->runs < FIRST_RUNS * SAMPLE || ++pace->turns % SAMPLE == 0);
}

static bool may_wait_for_device(const gpuopt_context *context, const gpuopt_submission *task) {
    if (!gpuopt_device_of(context) || (task->traits & GPUOPT_LAUNCHES)) return false;
    for (int64_t i = 0; i < task->range_count; i++)
        if (gpuopt_is_stale_on_host(&task->ranges[i])) return true;
    return false;
}

/* ---- Running ---- */

gpuopt_status gpuopt_run_submission(gpuopt_context *context, const gpuopt_submission *task) {
    gpuopt_group *outer_sync = context->sync;
    context->sync = NULL;
    bool launches = task->traits & GPUOPT_LAUNCHES;
    int64_t began = gpuopt_trace_begin(context);
    if (launches) gpuopt_begin_launches(context, task->ranges, task->range_count);
    gpuopt_status status = task->body(context, task->captures);
    if (status) gpuopt_returned(context, status);
    if (context->sync) status |= gpuopt_join(context);
    if (context->children.graph) status |= gpuopt_end_graph(context);
    if (launches) gpuopt_end_launches(context, task->ranges, task->range_count);
    gpuopt_trace_end(context, began, GPUOPT_TRACED_TASK, task->site);
    context->sync = outer_sync;
    return status;
}

static gpuopt_status run_at_once(gpuopt_context *context, const gpuopt_submission *task) {
    gpuopt_children siblings = context->children;
    context->children =
        (gpuopt_children){.held = siblings.held, .rank = siblings.rank, .of_task = true};
    int64_t start = task->pace ? gpuopt_nanoseconds(CLOCK_MONOTONIC) : 0;
    gpuopt_status status = gpuopt_run_submission(context, task);
    if (task->pace) gpuopt_note_pace(task->pace, gpuopt_nanoseconds(CLOCK_MONOTONIC) - start);
    context->children = siblings;
    if (status || !siblings.pending || !(task->traits & GPUOPT_PRINTS)) return status;
    return gpuopt_note_output(context);
}

/* Within a task, as in a recursion, so many in the queue are enough for the other threads. */
static bool has_offered_enough(const gpuopt_context *context) {
    return context->children.of_task && context->seat &&
           context->seat->queued >= 2 * gpuopt_thread_count();
}

gpuopt_status gpuopt_submit(gpuopt_context *context, gpuopt_site site, gpuopt_task_body *body,
                            const uint64_t *captures, int64_t count, int64_t handles,
                            const gpuopt_range *ranges, int64_t range_count, int32_t number,
                            int32_t traits) {
    if (gpuopt_poll_at_times(context)) return 1;
    gpuopt_submission task = {site, body, captures, count, handles, ranges, range_count, traits, 0};
    gpuopt_claim *obstacles =
        context->children.pending ? gpuopt_obstacles(context, ranges, range_count) : NULL;

    /* A queued task could not use the locks that its parent holds. */
    if (gpuopt_thread_count() > 1 && !context->strand->atomics) {
        bool is_timed = !(traits & (GPUOPT_BRIEF | GPUOPT_LAUNCHES));
        if (is_timed && !(task.pace = pace_of(context, site, number))) return 1;
        bool is_long = is_slow(&task) || may_wait_for_device(context, &task);
        if (!is_worth_timing(task.pace)) task.pace = NULL;
        /* Short obstacles are waited for, or a chain of short tasks would never leave the queue. */
        if (obstacles ? is_long || gpuopt_has_long_child(context)
                      : is_long && !has_offered_enough(context))
            return gpuopt_add_child(context, &task, obstacles, is_long);
    }
    if (obstacles && gpuopt_await_obstacles(context, obstacles)) return 1;
    return run_at_once(context, &task);
}

gpuopt_status gpuopt_await(gpuopt_context *context, gpuopt_buffer *buffer, int64_t start,
                           int64_t length, int32_t writes) {
    if (start < 0 && length > 0) length += start, start = 0;
    gpuopt_range range = {buffer, start, length, 1, 0, writes};
    gpuopt_claim *obstacles = gpuopt_obstacles(context, &range, 1);
    return obstacles ? gpuopt_await_obstacles(context, obstacles) : gpuopt_status_of(context);
}
