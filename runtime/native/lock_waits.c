/* Waiting for a lock: spin, then sleep; and before each sleep, look for a deadlock.
 *
 * A sleeper waits for another if a hold in its way cannot end before that other one wakes. Such a
 * relation lasts as long as both are listed, so a cycle found under the list's lock is a real one.
 * A thread at a sync needs no listing: the sleepers within its group stand for it. A cycle that it
 * closes is found when one of them looks again, as each does after a brief sleep. */
#include "event.h"
#include "locks.h"

enum { SHORTEST_NANOSECONDS = 64, MOST_DOUBLINGS = 9 };

typedef struct gpuopt_sleeper {
    const gpuopt_request *request;
    const gpuopt_strand *strand;
    const gpuopt_group *group;
    struct gpuopt_sleeper *next, *next_reached;
    bool is_reached;
} sleeper;

static gpuopt_event freed = GPUOPT_NEW_EVENT;

static void forget_sleepers(void) { freed = (gpuopt_event)GPUOPT_NEW_EVENT; }

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(NULL, NULL, forget_sleepers);
}

void gpuopt_wake_lock_waiters(void) { gpuopt_announce(&freed, INT64_MAX); }

/* ---- Deadlocks ---- */

static bool outlasts(const gpuopt_hold *hold, const sleeper *other) {
    if (hold->task == other->strand->task) return true;
    if (!hold->is_parked && gpuopt_is_lender_of(hold->strand, other->strand)) return true;
    for (const gpuopt_group *group = other->group; group; group = group->parent)
        if (group->opener->task == hold->task && group->is_awaited) return true;
    return false;
}

/* Adds those that `waiter` waits for to a list, unless they have been reached before. */
static sleeper *reach_from(gpuopt_lock_table *table, const sleeper *waiter, sleeper *list) {
    gpuopt_stripe *stripe;
    const gpuopt_hold *chain = *gpuopt_lock_chain(table, waiter->request->name, &stripe);
    for (const gpuopt_hold *hold = chain; hold; hold = hold->next_in_table) {
        if (!gpuopt_is_in_the_way(hold, chain, waiter->strand, waiter->request)) continue;
        for (sleeper *other = table->sleepers; other; other = other->next) {
            if (other->is_reached || !outlasts(hold, other)) continue;
            other->is_reached = true;
            other->next_reached = list;
            list = other;
        }
    }
    gpuopt_unlock(&stripe->lock);
    return list;
}

static bool waits_for_itself(gpuopt_lock_table *table, sleeper *self) {
    for (sleeper *other = table->sleepers; other; other = other->next) other->is_reached = false;
    for (sleeper *list = reach_from(table, self, NULL); list && !self->is_reached;)
        list = reach_from(table, list, list->next_reached);
    return self->is_reached;
}

/* ---- Waiting ---- */

static bool is_taken(gpuopt_context *context, const gpuopt_request *request, bool will_sleep) {
    gpuopt_stripe *stripe;
    const gpuopt_hold *chain = *gpuopt_lock_chain(context->locks, request->name, &stripe);
    const gpuopt_hold *hold = chain;
    while (hold && !gpuopt_is_in_the_way(hold, chain, context->strand, request))
        hold = hold->next_in_table;
    stripe->has_sleepers |= hold && will_sleep;
    gpuopt_unlock(&stripe->lock);
    return hold;
}

/* Each look takes the stripe's line from the holder, so looks get rarer with every setback. That
 * carries over to the next wait, which leaves a crowded lock with one thread for long stretches. */
static bool spin_until_free(gpuopt_context *context, const gpuopt_request *request) {
    gpuopt_patience patience = {0};
    do {
        context->setbacks += context->setbacks < MOST_DOUBLINGS;
        if (!gpuopt_spin_for(&patience, SHORTEST_NANOSECONDS << context->setbacks)) return false;
    } while (!gpuopt_status_of(context) && is_taken(context, request, false));
    return true;
}

static void sleep_until_free(gpuopt_context *context, const gpuopt_request *request) {
    gpuopt_lock_table *table = context->locks;
    sleeper self = {.request = request, .strand = context->strand, .group = context->group};
    gpuopt_lock(&table->waiting);
    self.next = table->sleepers;
    table->sleepers = &self;
    gpuopt_unlock(&table->waiting);

    for (uint64_t seen; seen = freed.count, is_taken(context, request, true);) {
        gpuopt_lock(&table->waiting);
        bool is_deadlock = waits_for_itself(table, &self);
        gpuopt_unlock(&table->waiting);
        if (is_deadlock) gpuopt_fail_with(context, request->site, GPUOPT_DEADLOCK, NULL);
        if (gpuopt_poll(context)) break;
        gpuopt_sleep_for(&freed, seen, true);
        /* To sleep again at once would have the holder wake us every time that it lets go. */
        if (freed.count != seen && spin_until_free(context, request)) break;
    }

    gpuopt_lock(&table->waiting);
    sleeper **link = &table->sleepers;
    while (*link != &self) link = &(*link)->next;
    *link = self.next;
    gpuopt_unlock(&table->waiting);
}

gpuopt_status gpuopt_await_lock(gpuopt_context *context, const gpuopt_request *request) {
    if (!spin_until_free(context, request)) sleep_until_free(context, request);
    return gpuopt_status_of(context);
}
