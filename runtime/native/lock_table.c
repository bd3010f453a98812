/* The holds of one call, in a hash table by the lock's name. A free lock takes no room at all.
 *
 * The rule is Moss's for nested transactions: a strand may take a lock if every other hold of it is
 * a lender's, and when it is done its own lender inherits the lock. */
#include <string.h>

#include "locks.h"

/* A stripe's chains are split when they are this long on average. */
enum { LONGEST_CHAIN = 4 };

gpuopt_status gpuopt_find_lock_table(gpuopt_context *context) {
    gpuopt_lock_table *table = context->call->locks;
    if (!table) {
        char *room = gpuopt_reserve(context, 0, sizeof *table + GPUOPT_CACHE_LINE);
        if (!room) return 1;
        void *made = (void *)gpuopt_round_up((uintptr_t)room, GPUOPT_CACHE_LINE);
        memset(made, 0, sizeof *table);
        if (atomic_compare_exchange_strong(&context->call->locks, &table, made)) table = made;
    }
    context->locks = table;
    return 0;
}

static uint64_t hash_of(gpuopt_lock_name name) {
    return (name.address + ((uint64_t)name.kind << 32)) * UINT64_C(0x9E3779B97F4A7C15);
}

static gpuopt_hold **chain_in(gpuopt_stripe *stripe, uint64_t hash) {
    return stripe->chains ? &stripe->chains[hash >> 30 & stripe->mask] : &stripe->only_chain;
}

inline gpuopt_hold **gpuopt_lock_chain(gpuopt_lock_table *table, gpuopt_lock_name name,
                                       gpuopt_stripe **stripe) {
    uint64_t hash = hash_of(name);
    *stripe = &table->stripes[hash >> (64 - GPUOPT_STRIPE_BITS)];
    gpuopt_lock(&(*stripe)->lock);
    return chain_in(*stripe, hash);
}

static void link_into(gpuopt_hold **chain, gpuopt_hold *hold) {
    hold->next_in_table = *chain;
    *chain = hold;
}

/* The old chains stay in their arena, where together they are smaller than the new. */
static __attribute__((noinline)) void split(gpuopt_context *context, gpuopt_stripe *stripe) {
    size_t old_count = stripe->mask + 1, bytes = 4 * old_count * sizeof(gpuopt_hold *);
    gpuopt_hold **old = stripe->chains ? stripe->chains : &stripe->only_chain;
    gpuopt_hold **chains = gpuopt_reserve(context, 0, bytes);
    if (!chains) return;
    stripe->chains = memset(chains, 0, bytes);
    stripe->mask = 4 * old_count - 1;
    for (size_t i = 0; i < old_count; i++) {
        for (gpuopt_hold *hold = old[i], *next; hold; hold = next) {
            next = hold->next_in_table;
            link_into(chain_in(stripe, hash_of(hold->name)), hold);
        }
    }
}

/* ---- Who may have a lock ---- */

static bool is_held(const gpuopt_hold *hold, gpuopt_lock_name name) {
    return gpuopt_same_lock(hold->name, name) &&
           !atomic_load_explicit(&hold->is_parked, memory_order_relaxed);
}

static gpuopt_hold *held_by(gpuopt_hold *chain, const gpuopt_strand *strand,
                            gpuopt_lock_name name) {
    while (chain && !(chain->strand == strand && is_held(chain, name)))
        chain = chain->next_in_table;
    return chain;
}

bool gpuopt_is_in_the_way(const gpuopt_hold *hold, const gpuopt_hold *chain,
                          const gpuopt_strand *strand, const gpuopt_request *request) {
    if (!gpuopt_same_lock(hold->name, request->name)) return false;
    if (is_held(hold, request->name)) return !gpuopt_is_lender_of(hold->strand, strand);
    bool is_own = hold->task == strand->task;
    if (is_own && request->parked_too) return false;
    /* Parking lends nothing, but an atomic that holds the lock as well does. */
    for (; chain; chain = chain->next_in_table)
        if (is_held(chain, request->name) && gpuopt_is_lender_of(chain->strand, strand) &&
            (is_own || chain->task == hold->task))
            return false;
    return true;
}

/* ---- Holds ---- */

static gpuopt_status find_spare_hold(gpuopt_context *context, gpuopt_site site) {
    if ((context->spare_holds = atomic_exchange(&context->returned_holds, NULL))) return 0;
    if (!(context->spare_holds = gpuopt_reserve(context, site, sizeof(gpuopt_hold)))) return 1;
    *context->spare_holds = (gpuopt_hold){.maker = context};
    return 0;
}

/* Makes sure of a record before a stripe is locked. */
static inline gpuopt_status prepare_hold(gpuopt_context *context, gpuopt_site site) {
    return !context->spare_holds && find_spare_hold(context, site);
}

static void push(gpuopt_hold *_Atomic *list, gpuopt_hold *hold) {
    hold->next = *list;
    while (!atomic_compare_exchange_weak(list, &hold->next, hold)) continue;
}

static void recycle(gpuopt_context *context, gpuopt_hold *hold) {
    if (hold->buffer) gpuopt_release(context, hold->buffer);
    if (hold->maker == context) {
        hold->next = context->spare_holds;
        context->spare_holds = hold;
    } else {
        push(&hold->maker->returned_holds, hold);
    }
}

static inline gpuopt_hold *add_hold(gpuopt_context *context, gpuopt_stripe *stripe,
                                    gpuopt_hold **chain, gpuopt_lock_name name,
                                    const gpuopt_strand *strand, bool is_parked) {
    gpuopt_hold *hold = context->spare_holds;
    context->spare_holds = hold->next;
    /* To zero the whole record first, as an initialiser does, takes as long as all the rest. */
    hold->name = name, hold->strand = strand, hold->task = strand->task, hold->buffer = NULL;
    hold->is_spare = hold->will_park = false;
    atomic_store_explicit(&hold->is_parked, is_parked, memory_order_relaxed);
    link_into(chain, hold);
    if (++stripe->count > LONGEST_CHAIN * (stripe->mask + 1)) split(context, stripe);
    return hold;
}

gpuopt_hold *gpuopt_try_table(gpuopt_context *context, const gpuopt_request *request) {
    gpuopt_strand *strand = context->strand;
    if (prepare_hold(context, request->site)) return NULL;
    gpuopt_stripe *stripe;
    gpuopt_hold **chain = gpuopt_lock_chain(context->locks, request->name, &stripe);
    gpuopt_hold *hold = held_by(*chain, strand, request->name), *other = hold ? NULL : *chain;
    while (other && !gpuopt_is_in_the_way(other, *chain, strand, request))
        other = other->next_in_table;
    if (!hold && !other) {
        hold = add_hold(context, stripe, chain, request->name, strand, false);
        hold->next = strand->held;
        strand->held = hold;
    }
    gpuopt_unlock(&stripe->lock);
    return hold;
}

gpuopt_hold *gpuopt_park_copy(gpuopt_context *context, gpuopt_site site, const gpuopt_hold *held) {
    if (prepare_hold(context, site)) return NULL;
    gpuopt_stripe *stripe;
    gpuopt_hold **chain = gpuopt_lock_chain(context->locks, held->name, &stripe);
    gpuopt_hold *hold = add_hold(context, stripe, chain, held->name, context->strand->task, true);
    gpuopt_unlock(&stripe->lock);
    gpuopt_keep_alive(hold, held->buffer);
    return hold;
}

void gpuopt_let_go(gpuopt_context *context, gpuopt_hold *hold, gpuopt_strand *heir) {
    gpuopt_stripe *stripe;
    gpuopt_hold **link = gpuopt_lock_chain(context->locks, hold->name, &stripe);
    bool lives_on = heir && !held_by(*link, heir, hold->name), wakes = stripe->has_sleepers;
    if (lives_on) {
        hold->strand = heir, hold->task = heir->task;
        push(&heir->inherited, hold);
    } else {
        while (*link != hold) link = &(*link)->next_in_table;
        *link = hold->next_in_table;
        stripe->count--;
    }
    stripe->has_sleepers = false;
    gpuopt_unlock(&stripe->lock);
    if (wakes) gpuopt_wake_lock_waiters();
    if (!lives_on) recycle(context, hold);
}
