/* Syncs, and the tree of groups that says which work a waiting thread may help with.
 *
 * Generated code opens and ends a sync by itself. Only when a task is queued there does the sync
 * get a group, so one whose spawns all ran at once never comes here. */
#include "scheduler.h"

LIES_AT(gpuopt_context, stack_limit, GPUOPT_STACK_LIMIT_AT);
LIES_AT(gpuopt_context, sync, GPUOPT_SYNC_AT);
LIES_AT(gpuopt_context, offers, GPUOPT_OFFERS_AT);

typedef struct {
    gpuopt_group group;
    /* Within an atomic, the rest of the sync's body borrows the locks just as its tasks do. */
    gpuopt_strand rest;
} sync_record;

void gpuopt_open_group(gpuopt_context *context, gpuopt_group *group) {
    gpuopt_strand *strand = context->strand;
    *group = (gpuopt_group){.parent = context->group,
                            .depth = context->group ? context->group->depth + 1 : 0,
                            .opener = strand,
                            .launcher = context->launcher,
                            .rank = context->children.rank,
                            .held = context->children.held,
                            .lender = strand->atomics ? strand : strand->lender};
    context->group = group;
}

void gpuopt_close_group(gpuopt_context *context, gpuopt_group *group) {
    context->group = group->parent;
    context->strand = group->opener;
    if (group->lender == group->opener) gpuopt_inherit_locks(group->opener);
    /* What this thread ran meanwhile may have turned it off, knowing nothing of parked locks. */
    atomic_store_explicit(&context->offers, true, memory_order_relaxed);
}

gpuopt_group *gpuopt_group_of_sync(gpuopt_context *context, gpuopt_site site) {
    if (context->sync) return context->sync;
    sync_record *sync = gpuopt_new_record(context, site, SLOTS_OF(sync_record), 0);
    if (!sync) return NULL;
    gpuopt_open_group(context, &sync->group);
    if (context->strand->atomics) {
        sync->rest = (gpuopt_strand){.task = context->strand->task, .lender = context->strand};
        context->strand = &sync->rest;
    }
    return context->sync = &sync->group;
}

static bool has_no_tasks(void *group) { return !((gpuopt_group *)group)->pending; }

static void join_innermost(gpuopt_context *context) {
    gpuopt_group *group = context->group;
    atomic_store_explicit(&group->is_awaited, true, memory_order_release);
    gpuopt_help_until(context, group, GPUOPT_ANY_WORK, has_no_tasks, group);
    gpuopt_close_group(context, group);
    gpuopt_free_record(context, group);
    context->sync = NULL;
}

gpuopt_status gpuopt_join_all(gpuopt_context *context) {
    while (context->group != context->strand->task->group) join_innermost(context);
    return context->children.graph ? gpuopt_end_graph(context) : gpuopt_status_of(context);
}

gpuopt_status gpuopt_join(gpuopt_context *context) {
    if (gpuopt_status_of(context)) return gpuopt_join_all(context);
    join_innermost(context);
    return gpuopt_status_of(context);
}

void gpuopt_enter_task(gpuopt_context *context, gpuopt_frame *frame, gpuopt_group *group) {
    *frame = (gpuopt_frame){.task = {.task = &frame->task, .lender = group->lender, .group = group},
                            .outer_strand = context->strand,
                            .outer_sync = context->sync,
                            .outer_group = context->group,
                            .outer_children = context->children,
                            .outer_launcher = context->launcher};
    context->children = (gpuopt_children){.held = group->held, .rank = group->rank};
    context->launcher = group->launcher;
    context->strand = &frame->task;
    context->sync = context->group = group;
}

void gpuopt_leave_task(gpuopt_context *context, const gpuopt_frame *frame) {
    gpuopt_join_all(context);
    context->strand = frame->outer_strand;
    context->sync = frame->outer_sync;
    context->group = frame->outer_group;
    context->children = frame->outer_children;
    context->launcher = frame->outer_launcher;
}

/* Only a task that is pending can add another, so a group that has none keeps none. */
static bool none_has_tasks(void *innermost) {
    gpuopt_group *group = innermost;
    while (group && !group->pending) group = group->parent;
    return !group;
}

bool gpuopt_alone(gpuopt_context *context, bool wait) {
    const gpuopt_strand *strand = context->strand;
    if (strand->task != &context->call->first_task) return false;
    if (none_has_tasks(context->group)) return true;
    if (!wait || strand->atomics || strand->lender || strand->parked) return false;
    gpuopt_group *outermost = context->group;
    while (outermost->parent) outermost = outermost->parent;
    gpuopt_help_until(context, outermost, GPUOPT_ANY_WORK, none_has_tasks, context->group);
    return true;
}
