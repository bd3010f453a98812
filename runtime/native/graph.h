/* The tasks with dependences that one parent has queued. */
#ifndef GPUOPT_GRAPH_H
#define GPUOPT_GRAPH_H

#include "scheduler.h"

/* A task, as generated code describes it. */
typedef struct gpuopt_submission {
    gpuopt_site site;
    gpuopt_task_body *body;
    const uint64_t *captures;
    int64_t capture_count, handles;
    const gpuopt_range *ranges;
    int64_t range_count;
    int32_t traits;
    gpuopt_pace *pace; /* NULL unless it is to be timed. */
} gpuopt_submission;

/* ---- submit.c: running a task at once, or queueing it ---- */

/* How long the recent tasks of one op have taken. */
struct gpuopt_pace {
    int64_t runs, nanoseconds, turns;
};

void gpuopt_note_pace(gpuopt_pace *, int64_t nanoseconds);
/* Runs the body, and waits for all that it has started. */
gpuopt_status gpuopt_run_submission(gpuopt_context *, const gpuopt_submission *);

/* ---- graph.c and retiring.c. Each of these is about the children of the running task. ---- */

typedef struct gpuopt_claim gpuopt_claim;

/* The claims of the unfinished ones that conflict with the ranges, until the graph next changes. */
gpuopt_claim *gpuopt_obstacles(gpuopt_context *, const gpuopt_range *, int64_t count);
gpuopt_status gpuopt_await_obstacles(gpuopt_context *, gpuopt_claim *);
/* Whether one that was expected to take long has not been seen to finish. */
bool gpuopt_has_long_child(const gpuopt_context *);
/* Adds one, which runs when the obstacles are gone. If there are too many, it then waits. */
gpuopt_status gpuopt_add_child(gpuopt_context *, const gpuopt_submission *, gpuopt_claim *obstacles,
                               bool is_long);

#endif
