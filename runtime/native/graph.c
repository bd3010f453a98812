/* The queued children of one parent: adding them, the edges between them, and running them.
 *
 * Only the parent's thread searches claims, adds edges and retires children, so none of that takes
 * a lock. A child that finishes closes its list of successors, queues those for which it was the
 * last obstacle, and leaves itself on a stack for the parent.
 *
 * A child that writes all of an earlier claim takes its place, since whatever conflicts with that
 * claim now waits for the child. So a chain keeps one claim, however long it is. */
#include <string.h>

#include "children.h"

/* At the first, the parent stops to help until it is down to the second. */
enum { MOST_PENDING = 4096, ENOUGH_PENDING = 3072 };
/* Likewise if it has allocated one byte in so many of the memory since it made its oldest child:
 * the second if it has a child for each thread. The children may be keeping all of that alive. */
enum { SHARE_WHEN_FEW = 4, SHARE_WHEN_MANY = 32 };

edge gpuopt_finished;

/* ---- Running, on any thread ---- */

static void queue(gpuopt_context *context, child *self) {
    self->queued.spawner = context;
    gpuopt_queue_task(&self->queued);
}

static void hold_buffers(const gpuopt_submission *task) {
    for (int64_t i = 0; i < task->handles; i++) gpuopt_retain((gpuopt_buffer *)task->captures[i]);
    for (int64_t i = 0; task->ranges && i < task->range_count; i++)
        gpuopt_retain(task->ranges[i].buffer);
}

static void release_buffers(gpuopt_context *context, const gpuopt_submission *task) {
    for (int64_t i = 0; i < task->handles; i++)
        gpuopt_release(context, (gpuopt_buffer *)task->captures[i]);
    for (int64_t i = 0; task->ranges && i < task->range_count; i++)
        gpuopt_release(context, task->ranges[i].buffer);
}

/* Queues the successors that are now ready, except the oldest, which it gives. */
static child *finish(gpuopt_context *context, child *self) {
    release_buffers(context, &self->task);
    gpuopt_stream_fence();
    child *oldest = NULL;
    edge *successors = atomic_exchange(&self->successors, &gpuopt_finished);
    for (edge *each = successors, *next; each; each = next) {
        next = each->next;
        child *successor = each->successor; /* The edge lies in it, and may go with it. */
        if (--successor->obstacles) continue;
        if (oldest) queue(context, oldest);
        oldest = successor;
    }
    gpuopt_graph *graph = self->rank.graph;
    self->next_finished = graph->finished;
    while (!atomic_compare_exchange_weak(&graph->finished, &self->next_finished, self)) continue;
    gpuopt_report_progress();
    return oldest;
}

/* The parent wrote its record, so that lies in another cache. */
static void fetch_successor(const child *self) {
    const edge *newest = atomic_load_explicit(&self->successors, memory_order_acquire);
    if (!newest) return;
    __builtin_prefetch((const char *)newest + GPUOPT_CACHE_LINE);
    const char *line = (const char *)gpuopt_box_of(newest->successor);
    const char *last = (const char *)&newest->successor->next_finished;
    for (; line < last; line += GPUOPT_CACHE_LINE) __builtin_prefetch(line, true);
    __builtin_prefetch(last, true);
}

/* A thread goes on with a successor, whose data it has in its cache. The parent's does not, since
 * it may have better things to do. A child that faults never finishes. */
static gpuopt_status run_chain(gpuopt_context *context, const uint64_t *first) {
    for (child *self = (child *)first, *next; self; self = next) {
        gpuopt_graph *graph = self->rank.graph;
        context->children =
            (gpuopt_children){.held = &self->printed, .rank = self->rank, .of_task = true};
        fetch_successor(self);
        int64_t start = self->task.pace ? gpuopt_nanoseconds(CLOCK_MONOTONIC) : 0;
        bool failed = self->rank.number > graph->last_to_run || gpuopt_status_of(context) ||
                      gpuopt_run_submission(context, &self->task);
        if (self->task.pace) self->nanoseconds = gpuopt_nanoseconds(CLOCK_MONOTONIC) - start;
        next = failed ? NULL : finish(context, self);
        if (self != (child *)first) gpuopt_free_record(context, self);
        if (next && context == graph->parent) return queue(context, next), 0;
    }
    return 0;
}

/* ---- Adding ---- */

bool gpuopt_has_long_child(const gpuopt_context *context) {
    return context->children.graph->long_children;
}

/* NULL after a fault. */
static gpuopt_graph *graph_of(gpuopt_context *context, gpuopt_site site) {
    if (context->children.graph) return context->children.graph;
    if (gpuopt_start_sharing(context, site)) return NULL;
    gpuopt_graph *graph = gpuopt_new_record(context, site, SLOTS_OF(gpuopt_graph), 0);
    if (!graph) return NULL;
    /* It outlasts the syncs that are open now, so it lies directly within its parent's group. */
    gpuopt_group *outer = context->strand->task->group;
    graph->group = (gpuopt_group){.parent = outer,
                                  .depth = outer ? outer->depth + 1 : 0,
                                  .opener = context->strand->task,
                                  .launcher = context->launcher,
                                  .rank = context->children.rank};
    graph->parent = context;
    graph->last_to_run = INT64_MAX;
    context->children.rank = (gpuopt_rank){graph, INT64_MAX};
    graph->output = context->children.held;
    return context->children.graph = graph;
}

/* With two references, one for the graph and one for whoever runs it; NULL after a fault. */
static child *new_child(gpuopt_context *context, const gpuopt_submission *task, int64_t edges) {
    int64_t ranges = task->traits & GPUOPT_LAUNCHES ? task->range_count : 0;
    int64_t head = SLOTS_OF(child) + task->range_count * SLOTS_OF(gpuopt_claim) +
                   edges * SLOTS_OF(edge);
    int64_t size = head + task->capture_count + ranges * SLOTS_OF(gpuopt_range);
    uint64_t *slots = gpuopt_new_record(context, task->site, size, 0);
    if (!slots) return NULL;
    gpuopt_retain(gpuopt_box_of(slots));
    child *self = (child *)slots;
    self->queued = (gpuopt_task){.body = run_chain, .captures = slots};
    self->task = *task;
    self->task.captures = memcpy(slots + head, task->captures, 8 * task->capture_count);
    self->task.ranges = ranges ? memcpy(slots + head + task->capture_count, task->ranges,
                                        ranges * sizeof(gpuopt_range))
                               : NULL;
    self->allocated = context->allocated;
    hold_buffers(&self->task);
    return self;
}

/* Whether it came in time. */
static bool add_edge(child *predecessor, edge *added) {
    added->next = predecessor->successors;
    while (added->next != &gpuopt_finished)
        if (atomic_compare_exchange_weak(&predecessor->successors, &added->next, added))
            return true;
    return false;
}

/* Whether it is ready. It counts as its own obstacle meanwhile. */
static bool put_behind(gpuopt_graph *graph, child *self, gpuopt_claim *obstacles, int64_t most) {
    edge *next = (edge *)&self->claims[self->task.range_count];
    int64_t spare = 1 + most;
    atomic_store_explicit(&self->obstacles, spare, memory_order_relaxed);
    for (gpuopt_claim *claim = obstacles; claim; claim = claim->next_found) {
        child *owner = claim->owner;
        if (claim->is_covered) gpuopt_remove_claim(&graph->claims, claim);
        if (owner->search == claim->search) continue;
        owner->search = claim->search;
        next->successor = self;
        if (add_edge(owner, next)) next++, spare--;
    }
    return (self->obstacles -= spare) == 0;
}

static void append(gpuopt_context *context, gpuopt_graph *graph, child *self) {
    self->rank = (gpuopt_rank){graph, ++graph->added};
    self->queued.group = &graph->group;
    self->printed.is_due = !context->children.held;
    self->older = graph->newest;
    gpuopt_lock(&graph->lock);
    *(self->older ? &self->older->newer : &graph->oldest) = self;
    graph->newest = self;
    gpuopt_unlock(&graph->lock);
    graph->long_children += self->is_long;
    context->children.pending++;
    context->children.held = &self->printed_after;
    if (self->task.traits & GPUOPT_PRINTS) gpuopt_expect_output(context);
}

static bool keeps_too_much(const gpuopt_context *context) {
    const child *oldest = context->children.graph->oldest;
    if (!oldest || oldest->allocated == context->allocated) return false;
    bool has_many = context->children.pending > gpuopt_thread_count();
    size_t most = gpuopt_memory_limit() / (has_many ? SHARE_WHEN_MANY : SHARE_WHEN_FEW);
    return context->allocated - oldest->allocated > most;
}

gpuopt_status gpuopt_add_child(gpuopt_context *context, const gpuopt_submission *task,
                               gpuopt_claim *obstacles, bool is_long) {
    int64_t edges = 0;
    for (gpuopt_claim *claim = obstacles; claim; claim = claim->next_found) edges++;
    gpuopt_graph *graph = graph_of(context, task->site);
    child *self = graph ? new_child(context, task, edges) : NULL;
    if (!self) return 1;
    self->is_long = is_long;
    append(context, graph, self);
    if (put_behind(graph, self, obstacles, edges)) queue(context, self);
    for (int64_t i = 0; i < task->range_count; i++)
        gpuopt_add_claim(&graph->claims, &self->claims[i], &task->ranges[i], self);

    int64_t most = context->children.pending < MOST_PENDING ? MOST_PENDING : ENOUGH_PENDING;
    while (context->children.pending > most || keeps_too_much(context))
        if (gpuopt_retire_more(context, context->children.pending - most)) return 1;
    return graph->holds_much_output ? gpuopt_await_output(context) : 0;
}
