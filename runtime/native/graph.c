/* The queued children of one parent: the edges between them, and their retirement.
 *
 * Only the parent's thread searches claims, adds edges and retires children, so none of that takes
 * a lock. A child that finishes closes its list of successors, queues those for which it was the
 * last obstacle, and leaves itself on a stack for the parent.
 *
 * A child that writes all of an earlier claim takes its place, since whatever conflicts with that
 * claim now waits for the child. So a chain keeps one claim, however long it is.
 *
 * What a child prints is held back, and so is what the parent prints after it. When it retires,
 * both pass to the child before it, or if there is none, to wherever the parent's output went. */
#include "graph.h"

#include <string.h>

#include "claims.h"

/* At the first, the parent stops to help until it is down to the second. */
enum { MOST_PENDING = 4096, ENOUGH_PENDING = 3072 };
/* Likewise if children may be keeping more than one byte in so many of the memory alive. */
enum { SHARE_OF_MEMORY = 8 };
enum { MANY = 64, LOOK_NANOSECONDS = 50000 };

typedef struct child child;

typedef struct edge {
    child *successor;
    struct edge *next;
} edge;

static edge finished;

/* Its claims, its edges, its captures, and the ranges of one that launches follow it in one box. */
struct child {
    gpuopt_task queued;
    gpuopt_submission task;
    gpuopt_graph *graph;
    _Atomic int64_t obstacles;
    edge *_Atomic successors; /* Or `finished`. */
    int64_t nanoseconds;
    gpuopt_held printed;
    child *next_finished;
    /* The rest is the parent's. */
    child *older, *newer;
    gpuopt_held printed_after;
    uint64_t search; /* The last that found it. */
    size_t bytes;
    bool is_long, is_awaited;
    gpuopt_claim claims[];
};

struct gpuopt_graph {
    gpuopt_group group; /* It counts only the children that are ready or running. */
    gpuopt_context *parent;
    child *_Atomic finished;
    char apart[GPUOPT_CACHE_LINE];
    gpuopt_claims claims;
    child *oldest, *newest;
    gpuopt_held *output; /* The parent's, while it has no children. */
    int64_t long_children, awaited;
    size_t bytes;
};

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
    for (edge *each = atomic_exchange(&self->successors, &finished), *next; each; each = next) {
        next = each->next;
        child *successor = each->successor; /* The edge lies in it, and may go with it. */
        if (--successor->obstacles) continue;
        if (oldest) queue(context, oldest);
        oldest = successor;
    }
    gpuopt_graph *graph = self->graph;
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
        context->children = (gpuopt_children){.held = &self->printed, .of_task = true};
        fetch_successor(self);
        int64_t start = self->task.pace ? gpuopt_nanoseconds(CLOCK_MONOTONIC) : 0;
        bool failed = gpuopt_status_of(context) || gpuopt_run_submission(context, &self->task);
        if (self->task.pace) self->nanoseconds = gpuopt_nanoseconds(CLOCK_MONOTONIC) - start;
        next = failed ? NULL : finish(context, self);
        if (self != (child *)first) gpuopt_free_record(context, self);
        if (next && context == next->graph->parent) return queue(context, next), 0;
    }
    return 0;
}

/* ---- Retiring ---- */

static void pass_on_output(gpuopt_context *context, gpuopt_graph *graph, child *self) {
    gpuopt_held *before = self->older ? &self->older->printed_after : graph->output;
    gpuopt_pass_on(context, &self->printed, before);
    gpuopt_pass_on(context, &self->printed_after, before);
    if (!self->newer)
        context->children.held = before;
    else if (!before)
        self->newer->printed.is_due = true;
}

static void remove_child(gpuopt_context *context, gpuopt_graph *graph, child *self) {
    for (int64_t i = 0; i < self->task.range_count; i++)
        gpuopt_remove_claim(&graph->claims, &self->claims[i]);
    *(self->older ? &self->older->newer : &graph->oldest) = self->newer;
    *(self->newer ? &self->newer->older : &graph->newest) = self->older;
    graph->long_children -= self->is_long;
    graph->awaited -= self->is_awaited;
    graph->bytes -= self->bytes;
    if (!--context->children.pending) context->children.may_print = false;
    gpuopt_free_record(context, self);
}

void gpuopt_retire_children(gpuopt_context *context) {
    gpuopt_graph *graph = context->children.graph;
    if (!atomic_load_explicit(&graph->finished, memory_order_relaxed)) return;
    for (child *self = atomic_exchange(&graph->finished, NULL), *next; self; self = next) {
        next = self->next_finished;
        if (self->task.pace) gpuopt_note_pace(self->task.pace, self->nanoseconds);
        pass_on_output(context, graph, self);
        remove_child(context, graph, self);
    }
}

/* ---- Waiting ---- */

typedef struct {
    const gpuopt_graph *graph;
    int64_t not_before;
} vigil;

static bool has_news(void *data) {
    const vigil *self = data;
    if (self->not_before && gpuopt_nanoseconds(CLOCK_MONOTONIC) < self->not_before) return false;
    return self->graph->finished || gpuopt_status_of(self->graph->parent);
}

/* Each look takes a line from the threads that finish children, so is rare while many `remain`. */
static gpuopt_status retire_more(gpuopt_context *context, int64_t remain) {
    gpuopt_graph *graph = context->children.graph;
    vigil self = {graph, 0};
    if (remain >= MANY) self.not_before = gpuopt_nanoseconds(CLOCK_MONOTONIC) + LOOK_NANOSECONDS;
    gpuopt_help_until(context, &graph->group, has_news, &self);
    gpuopt_retire_children(context);
    return gpuopt_poll(context);
}

gpuopt_claim *gpuopt_obstacles(gpuopt_context *context, const gpuopt_range *ranges, int64_t count) {
    gpuopt_retire_children(context);
    return gpuopt_find_conflicts(&context->children.graph->claims, ranges, count);
}

gpuopt_status gpuopt_await_obstacles(gpuopt_context *context, gpuopt_claim *obstacles) {
    gpuopt_graph *graph = context->children.graph;
    for (gpuopt_claim *claim = obstacles; claim; claim = claim->next_found) {
        child *owner = claim->owner;
        graph->awaited += !owner->is_awaited;
        owner->is_awaited = true;
    }
    while (graph->awaited)
        if (retire_more(context, graph->awaited)) return 1;
    return 0;
}

gpuopt_status gpuopt_await_children(gpuopt_context *context) {
    while (context->children.pending)
        if (retire_more(context, context->children.pending)) return 1;
    return gpuopt_status_of(context);
}

static bool is_idle(void *graph) { return !((gpuopt_graph *)graph)->group.pending; }

void gpuopt_await_earlier(gpuopt_context *context) {
    for (const gpuopt_children *each = &context->children; each; each = each->outer)
        if (each->graph) gpuopt_help_until(context, &each->graph->group, is_idle, each->graph);
}

/* After a fault, the output ends with that of the oldest child that has not finished. */
gpuopt_status gpuopt_end_graph(gpuopt_context *context) {
    gpuopt_graph *graph = context->children.graph;
    gpuopt_await_children(context);
    gpuopt_help_until(context, &graph->group, is_idle, graph);
    gpuopt_retire_children(context);
    if (graph->oldest) gpuopt_pass_on(context, &graph->oldest->printed, graph->output);
    while (graph->oldest) {
        gpuopt_drop_held(&graph->oldest->printed);
        gpuopt_drop_held(&graph->oldest->printed_after);
        remove_child(context, graph, graph->oldest);
    }
    context->children.held = graph->output;
    context->children.graph = NULL;
    gpuopt_free_record(context, graph);
    return gpuopt_status_of(context);
}

/* ---- Adding ---- */

bool gpuopt_has_long_child(const gpuopt_context *context) {
    return context->children.graph->long_children;
}

/* NULL after a fault. */
static gpuopt_graph *graph_of(gpuopt_context *context, gpuopt_site site) {
    if (context->children.graph) return context->children.graph;
    if (gpuopt_start_sharing(context)) return NULL;
    gpuopt_graph *graph = gpuopt_new_record(context, site, SLOTS_OF(gpuopt_graph), 0);
    if (!graph) return NULL;
    /* It outlasts the syncs that are open now, so it lies directly within its parent's group. */
    gpuopt_group *outer = context->strand->task->group;
    graph->group = (gpuopt_group){.parent = outer,
                                  .depth = outer ? outer->depth + 1 : 0,
                                  .opener = context->strand->task,
                                  .launcher = context->launcher};
    graph->parent = context;
    graph->output = context->children.held;
    return context->children.graph = graph;
}

/* Those that no other task holds yet, and that the parent may well let go of. */
static size_t bytes_kept_alive(const gpuopt_submission *task) {
    size_t bytes = 0;
    for (int64_t i = 0; i < task->range_count; i++) {
        const gpuopt_buffer *buffer = task->ranges[i].buffer;
        if (buffer && buffer->counted.references == 1)
            bytes += buffer->length * buffer->element_size;
    }
    return bytes;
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
    self->bytes = bytes_kept_alive(task);
    hold_buffers(&self->task);
    return self;
}

/* Whether it came in time. */
static bool add_edge(child *predecessor, edge *added) {
    added->next = predecessor->successors;
    while (added->next != &finished)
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
    self->graph = graph;
    self->queued.group = &graph->group;
    self->printed.is_due = !context->children.held;
    self->older = graph->newest;
    *(self->older ? &self->older->newer : &graph->oldest) = self;
    graph->newest = self;
    graph->long_children += self->is_long;
    graph->bytes += self->bytes;
    context->children.pending++;
    context->children.held = &self->printed_after;
    if (self->task.traits & GPUOPT_PRINTS) gpuopt_expect_output(context);
}

static bool keeps_too_much(const gpuopt_context *context) {
    return context->children.graph->bytes > gpuopt_memory_limit() / SHARE_OF_MEMORY &&
           context->children.pending > gpuopt_thread_count();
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
        if (retire_more(context, context->children.pending - most)) return 1;
    return 0;
}
