/* Waits for a parent's children, and retires those that have finished.
 *
 * What a child prints is held back, and so is what the parent prints after it. When it retires,
 * both pass to the child before it, or if there is none, to wherever the parent's output went.
 *
 * Code that is about to fault drops the children after it, and sees those before it to their end.
 * If one of these faults too, that waits for less, so the first fault in the program is kept. */
#include "children.h"

/* The parent waits if so many bytes of output are held back behind one child. */
enum { MOST_HELD = 1 << 20 };
enum { MANY = 64, LOOK_NANOSECONDS = 50000 };

/* ---- Retiring ---- */

void gpuopt_expect_output(gpuopt_context *context) {
    context->children.graph->last_with_output = context->children.graph->added;
    atomic_store_explicit(&context->call->ready_for_c, false, memory_order_relaxed);
}

/* What was printed after the child, before its kernels were queued, has not waited for them. */
static bool may_have_lost_kernel(gpuopt_context *context, gpuopt_graph *graph, const child *self) {
    bool may_launch = (self->task.traits & GPUOPT_LAUNCHES) || !(self->task.traits & GPUOPT_LEAF);
    if (!may_launch || self->rank.number > graph->last_with_output) return false;
    gpuopt_await_faults(context, self->task.site);
    return context->call->kernel_has_faulted;
}

static void pass_on_output(gpuopt_context *context, gpuopt_graph *graph, child *self) {
    gpuopt_held *before = self->older ? &self->older->printed_after : graph->output;
    gpuopt_pass_on(context, &self->printed, before);
    gpuopt_pass_on(context, &self->printed_after, before);
    if (self->older && before->used > MOST_HELD) graph->holds_much_output = true;
    if (!self->newer)
        context->children.held = before;
    else if (!before)
        self->newer->printed.is_due = true;
}

static void remove_child(gpuopt_context *context, gpuopt_graph *graph, child *self) {
    for (int64_t i = 0; i < self->task.range_count; i++)
        gpuopt_remove_claim(&graph->claims, &self->claims[i]);
    gpuopt_lock(&graph->lock);
    *(self->older ? &self->older->newer : &graph->oldest) = self->newer;
    *(self->newer ? &self->newer->older : &graph->newest) = self->older;
    gpuopt_unlock(&graph->lock);
    graph->long_children -= self->is_long;
    graph->awaited -= self->queued.is_awaited;
    context->children.pending--;
    gpuopt_free_record(context, self);
}

void gpuopt_retire_children(gpuopt_context *context) {
    gpuopt_graph *graph = context->children.graph;
    if (!atomic_load_explicit(&graph->finished, memory_order_relaxed)) return;
    for (child *self = atomic_exchange(&graph->finished, NULL), *next; self; self = next) {
        next = self->next_finished;
        if (may_have_lost_kernel(context, graph, self)) continue;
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
gpuopt_status gpuopt_retire_more(gpuopt_context *context, int64_t remain) {
    gpuopt_graph *graph = context->children.graph;
    vigil self = {graph, 0};
    if (remain >= MANY) self.not_before = gpuopt_nanoseconds(CLOCK_MONOTONIC) + LOOK_NANOSECONDS;
    /* Any other child might keep the parent long after those that it waits for have ended. */
    gpuopt_choice choice = graph->awaited ? GPUOPT_AWAITED_WORK : GPUOPT_ANY_WORK;
    gpuopt_help_until(context, &graph->group, choice, has_news, &self);
    gpuopt_retire_children(context);
    return gpuopt_poll(context);
}

gpuopt_claim *gpuopt_obstacles(gpuopt_context *context, const gpuopt_range *ranges, int64_t count) {
    gpuopt_retire_children(context);
    return gpuopt_find_conflicts(&context->children.graph->claims, ranges, count);
}

static void mark_awaited(gpuopt_graph *graph, child *self) {
    graph->awaited += !self->queued.is_awaited;
    self->queued.is_awaited = true;
}

static gpuopt_status await_marked(gpuopt_context *context, const gpuopt_graph *graph) {
    while (graph->awaited)
        if (gpuopt_retire_more(context, graph->awaited)) return 1;
    return 0;
}

gpuopt_status gpuopt_await_obstacles(gpuopt_context *context, gpuopt_claim *obstacles) {
    gpuopt_graph *graph = context->children.graph;
    for (; obstacles; obstacles = obstacles->next_found) mark_awaited(graph, obstacles->owner);
    return await_marked(context, graph);
}

gpuopt_status gpuopt_await_output(gpuopt_context *context) {
    gpuopt_graph *graph = context->children.graph;
    for (child *each = graph->oldest; each && each->rank.number <= graph->last_with_output;
         each = each->newer)
        mark_awaited(graph, each);
    gpuopt_status status = await_marked(context, graph);
    graph->holds_much_output = false;
    return status;
}

gpuopt_status gpuopt_note_output(gpuopt_context *context) {
    size_t held = context->children.held->used;
    if (held) gpuopt_expect_output(context);
    return held > MOST_HELD ? gpuopt_await_output(context) : gpuopt_status_of(context);
}

gpuopt_status gpuopt_await_children(gpuopt_context *context) {
    while (context->children.pending)
        if (gpuopt_retire_more(context, context->children.pending)) return 1;
    return gpuopt_status_of(context);
}

static bool is_idle(void *graph) { return !((gpuopt_graph *)graph)->group.pending; }

/* After a fault, the output ends with that of the oldest child that has not finished. */
gpuopt_status gpuopt_end_graph(gpuopt_context *context) {
    gpuopt_graph *graph = context->children.graph;
    gpuopt_await_children(context);
    gpuopt_help_until(context, &graph->group, GPUOPT_ANY_WORK, is_idle, graph);
    gpuopt_retire_children(context);
    if (graph->oldest) gpuopt_pass_on(context, &graph->oldest->printed, graph->output);
    while (graph->oldest) {
        gpuopt_drop_held(&graph->oldest->printed);
        gpuopt_drop_held(&graph->oldest->printed_after);
        remove_child(context, graph, graph->oldest);
    }
    context->children.held = graph->output;
    context->children.rank = graph->group.rank;
    context->children.graph = NULL;
    gpuopt_free_record(context, graph);
    return gpuopt_status_of(context);
}

/* ---- Faults ---- */

static void drop_children_after(gpuopt_rank rank) {
    int64_t last = rank.graph->last_to_run;
    while (rank.number < last &&
           !atomic_compare_exchange_weak(&rank.graph->last_to_run, &last, rank.number))
        continue;
}

static bool is_first_or_too_late(void *data) {
    const gpuopt_rank *rank = data;
    gpuopt_lock(&rank->graph->lock);
    const child *each = rank->graph->oldest;
    while (each && each->successors == &gpuopt_finished) each = each->newer;
    bool is_first = !each || each->rank.number >= rank->number;
    gpuopt_unlock(&rank->graph->lock);
    return is_first || gpuopt_status_of(rank->graph->parent);
}

/* It helps with nothing that comes later, since that could fault and then wait for this thread. */
void gpuopt_await_earlier(gpuopt_context *context) {
    if (context->strand->atomics || context->strand->lender || context->strand->task->parked)
        return; /* They may need the locks. */
    for (gpuopt_rank rank = context->children.rank; rank.graph; rank = rank.graph->group.rank)
        drop_children_after(rank);
    for (gpuopt_rank rank = context->children.rank; rank.graph; rank = rank.graph->group.rank)
        gpuopt_help_until(context, &rank.graph->group, GPUOPT_OWN_TASKS, is_first_or_too_late,
                          &rank);
}
