/* What the files of the locks share, listed by the file that defines it. */
#ifndef GPUOPT_LOCKS_H
#define GPUOPT_LOCKS_H

#include "scheduler.h"

typedef struct gpuopt_lock_name {
    uintptr_t address;
    int64_t kind;
} gpuopt_lock_name;

static inline bool gpuopt_same_lock(gpuopt_lock_name a, gpuopt_lock_name b) {
    return a.address == b.address && a.kind == b.kind;
}

/* A strand's wish for a lock. */
typedef struct gpuopt_request {
    gpuopt_lock_name name;
    gpuopt_site site;
    bool parked_too; /* Whether it may use a lock that its own task has parked. */
    gpuopt_hold *hold;
} gpuopt_request;

static inline gpuopt_status gpuopt_name_lock(gpuopt_context *context, gpuopt_request *request,
                                             gpuopt_buffer *buffer, int64_t offset, int32_t kind) {
    void *start = NULL;
    if (buffer && (atomic_load_explicit(&buffer->valid, memory_order_acquire) & 1 << GPUOPT_HOST))
        start = buffer->copies[GPUOPT_HOST].address;
    if (buffer && !start)
        start = gpuopt_acquire(context, request->site, buffer, GPUOPT_HOST, GPUOPT_READ);
    request->name = (gpuopt_lock_name){(uintptr_t)start + offset, kind};
    return buffer && !start;
}

/* ---- atomics.c ---- */

/* Whether the strand's holds end with its innermost atomic. */
static inline bool gpuopt_is_outermost(const gpuopt_strand *strand) {
    return strand->atomics == 1 && !strand->lender;
}

void gpuopt_list_parked(gpuopt_context *, gpuopt_hold *);

/* ---- lock_table.c: who holds what ---- */

/* One claim on a lock. A lock has several if it is lent, or is both held and parked. */
struct gpuopt_hold {
    gpuopt_lock_name name;
    gpuopt_hold *next_in_table;
    /* Other threads only compare these, since after a fault they may be gone. */
    const gpuopt_strand *strand, *task;
    _Atomic bool is_parked;

    /* The rest is the holder's own. */
    gpuopt_buffer *buffer; /* A reference, so that the address is not used again meanwhile. */
    bool is_spare;  /* The running take has not wanted it yet. */
    bool will_park; /* When its atomic ends. */
    int32_t release;
    int64_t statement;
    gpuopt_hold *next;
    gpuopt_context *maker;
};

static inline void gpuopt_keep_alive(gpuopt_hold *hold, gpuopt_buffer *buffer) {
    if (!hold->buffer) gpuopt_retain(hold->buffer = buffer);
}

/* The holds of all locks with one hash. */
typedef struct gpuopt_stripe {
    _Alignas(GPUOPT_CACHE_LINE) gpuopt_spin_lock lock;
    bool has_sleepers;
    size_t count, mask;
    gpuopt_hold **chains, *only_chain;
} gpuopt_stripe;

enum { GPUOPT_STRIPE_BITS = 9, GPUOPT_RECENT_HOLDS = 8 };

struct gpuopt_lock_table {
    gpuopt_stripe stripes[1 << GPUOPT_STRIPE_BITS];
    gpuopt_spin_lock waiting; /* Guards the list of sleepers. */
    struct gpuopt_sleeper *sleepers;
};

/* Gives the context the call's table, which is made now if there is none. */
gpuopt_status gpuopt_find_lock_table(gpuopt_context *);
/* The strand's hold of the lock, which heads its list if it is new. NULL if another hold is in the
 * way, or after a fault. */
gpuopt_hold *gpuopt_try_table(gpuopt_context *, const gpuopt_request *);

/* The same, but it first looks among the strand's newest holds. */
static inline gpuopt_hold *gpuopt_try_hold(gpuopt_context *context, const gpuopt_request *request) {
    gpuopt_hold *hold = context->strand->held;
    for (int i = 0; hold && i < GPUOPT_RECENT_HOLDS; i++, hold = hold->next)
        if (gpuopt_same_lock(hold->name, request->name)) return hold;
    return gpuopt_try_table(context, request);
}

/* Another hold of the same lock, which is parked and in no list; NULL after a fault. */
gpuopt_hold *gpuopt_park_copy(gpuopt_context *, gpuopt_site, const gpuopt_hold *);
/* Ends a hold that is in no list. An heir that does not hold the lock takes it over. */
void gpuopt_let_go(gpuopt_context *, gpuopt_hold *, gpuopt_strand *heir);

/* Locks the stripe of a lock, and gives the chain with its holds. */
gpuopt_hold **gpuopt_lock_chain(gpuopt_lock_table *, gpuopt_lock_name, gpuopt_stripe **);
/* Whether a hold of that chain keeps the strand from the lock. */
bool gpuopt_is_in_the_way(const gpuopt_hold *, const gpuopt_hold *chain, const gpuopt_strand *,
                          const gpuopt_request *);

static inline bool gpuopt_is_lender_of(const gpuopt_strand *lender, const gpuopt_strand *strand) {
    while (strand && strand->lender != lender) strand = strand->lender;
    return strand;
}

/* ---- lock_waits.c: waiting, and finding deadlocks ---- */

/* Waits until the lock has been seen free for this strand, but does not take it. */
gpuopt_status gpuopt_await_lock(gpuopt_context *, const gpuopt_request *);

#endif
