/* Shares the chunks of parallel loops among threads.
 *
 * Each thread has a share of a loop's chunks: the same part of every loop, so that its data stays
 * in one cache. It runs these from the front, then steals from the back of the others' shares. A
 * loop whose chunks start in order has only one share, from which all threads draw tickets. There
 * a chunk may wait for an earlier one, since that is already running.
 *
 * A stolen chunk has its data in another cache, now and again in the next loop. So threads wait a
 * little before they steal, and in a loop of even work nobody does.
 *
 * A loop's record belongs to a seat and is never freed, so joining takes no lock, and writes to no
 * line that others write: a helper marks its own share, then checks that the loop is still open. */
#include <stdlib.h>
#include <string.h>

#include "scheduler.h"

/* A thread that has so many loops open has offered enough, and runs those within them alone. */
enum { MOST_OPEN_LOOPS = 64 };
enum { PATIENCE_NANOSECONDS = 10000 };
enum { NO_CHUNK = -1 };

typedef struct {
    /* Processors fetch lines in pairs. */
    _Alignas(2 * GPUOPT_CACHE_LINE) _Atomic int visitors;
    _Atomic int64_t claimed, stolen;
} share;

typedef enum { UNUSED, OPEN, CLOSING } phase;

struct gpuopt_loop {
    _Atomic phase phase;
    _Atomic uint64_t uses;
    int threads;
    bool in_order;
    gpuopt_site site;
    gpuopt_chunk *body;
    void *captures;
    int64_t count;
    gpuopt_call *call;
    gpuopt_loop *_Atomic inner;
    gpuopt_group group;
    /* The chunk that may enter the ordered section. */
    _Alignas(GPUOPT_CACHE_LINE) _Atomic int64_t turn;
    share shares[];
};

/* ---- Taking part in a loop ---- */

static int64_t draw(_Atomic int64_t *counter) {
    return atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

static bool claim(share *share, int64_t size) {
    return atomic_load_explicit(&share->claimed, memory_order_relaxed) < size &&
           draw(&share->claimed) < size;
}

/* Whether the call goes on. */
static bool run_chunk(gpuopt_context *context, const gpuopt_loop *loop, int64_t chunk) {
    if (gpuopt_poll(context)) return false;
    context->chunk = chunk;
    gpuopt_status status = gpuopt_returned(context, loop->body(context, loop->captures, chunk));
    gpuopt_stream_fence();
    return !status;
}

/* Pauses, unless the deadline has passed. The first call sets that. */
static bool is_patient(int64_t *deadline) {
    int64_t now = gpuopt_nanoseconds(CLOCK_MONOTONIC);
    if (!*deadline) *deadline = now + PATIENCE_NANOSECONDS;
    gpuopt_pause();
    return now < *deadline;
}

static bool is_being_run(const share *share, int64_t size) {
    int64_t claimed = share->claimed;
    return claimed < size && claimed > share->stolen;
}

/* So many shares, starting with this thread's own. */
static void run_shares(gpuopt_context *context, gpuopt_loop *loop, int shares) {
    int64_t least = loop->count / loop->threads, larger = loop->count % loop->threads, deadline = 0;
    for (int i = 0, owner = context->number; i < shares && loop->phase == OPEN; i++) {
        share *share = &loop->shares[owner];
        int64_t size = least + (owner < larger), first = owner * least + gpuopt_min(owner, larger);
        while (i && is_being_run(share, size) && is_patient(&deadline)) continue;
        for (int64_t front = first; claim(share, size);)
            if (!run_chunk(context, loop, i ? first + size - 1 - draw(&share->stolen) : front++))
                return;
        if (++owner == loop->threads) owner = 0;
    }
}

static void run_in_order(gpuopt_context *context, gpuopt_loop *loop) {
    for (int64_t chunk; (chunk = draw(&loop->shares[0].claimed)) < loop->count;)
        if (!run_chunk(context, loop, chunk)) return;
}

static void run_alone(gpuopt_context *context, gpuopt_loop *loop) {
    for (int64_t chunk = 0; chunk < loop->count; chunk++)
        if (!run_chunk(context, loop, chunk)) return;
}

/* Returns when no chunk is left that it may start. One thread's chunks make one task. */
static void take_part(gpuopt_context *context, gpuopt_loop *loop, bool steals) {
    gpuopt_loop *outer_loop = context->loop;
    int64_t outer_chunk = context->chunk;
    gpuopt_frame frame;
    gpuopt_enter_task(context, &frame, &loop->group);
    context->loop = loop;
    context->chunk = NO_CHUNK;
    int64_t began = loop->site ? gpuopt_trace_begin(context) : 0;
    if (loop->threads == 1)
        run_alone(context, loop);
    else if (loop->in_order)
        run_in_order(context, loop);
    else
        run_shares(context, loop, steals ? loop->threads : 1);
    if ((steals || loop->in_order) && loop->phase == OPEN) loop->phase = CLOSING;
    if (context->chunk != NO_CHUNK)
        gpuopt_trace_end(context, began, GPUOPT_TRACED_LOOP, loop->site);
    gpuopt_leave_task(context, &frame);
    context->loop = outer_loop;
    context->chunk = outer_chunk;
}

static bool visit(gpuopt_seeker *seeker, gpuopt_loop *loop, bool steals) {
    share *own = &loop->shares[seeker->number];
    own->visitors++;
    bool helps = loop->phase == OPEN && gpuopt_lies_within(&loop->group, seeker->within);
    if (helps) take_part(gpuopt_visit(seeker, loop->call), loop, steals);
    /* The call may be gone as soon as this has counted down. */
    own->visitors--;
    gpuopt_report_progress();
    return helps;
}

/* It waits outside the loop, so as not to hold up its end. */
static bool help_with(gpuopt_seeker *seeker, gpuopt_loop *loop) {
    uint64_t use = loop->uses;
    if (!visit(seeker, loop, false)) return false;
    for (int64_t deadline = 0; loop->phase == OPEN && loop->uses == use;)
        if (!is_patient(&deadline)) return visit(seeker, loop, true), true;
    return true;
}

/* Outer loops, whose chunks are larger, come before inner ones. */
bool gpuopt_run_chunks(gpuopt_seeker *seeker, gpuopt_seat *seat) {
    for (gpuopt_loop *loop = seat->loops; loop && loop->phase != UNUSED; loop = loop->inner)
        if (loop->phase == OPEN && help_with(seeker, loop)) return true;
    return false;
}

/* ---- Owners ---- */

/* NULL if too many are in use, or after a fault. */
static gpuopt_loop *unused_loop(gpuopt_context *context, int threads) {
    gpuopt_loop *_Atomic *link = &context->seat->loops;
    for (int open = 0; *link && (*link)->phase != UNUSED; link = &(*link)->inner)
        if (++open == MOST_OPEN_LOOPS) return NULL;
    if (*link) return *link;
    size_t bytes = sizeof(gpuopt_loop) + threads * sizeof(share);
    gpuopt_loop *loop = aligned_alloc(_Alignof(gpuopt_loop), bytes);
    if (!loop) return gpuopt_fail_to_allocate(context, bytes), NULL;
    memset(loop, 0, bytes);
    loop->threads = threads;
    return *link = loop;
}

static void open_loop(gpuopt_loop *loop) {
    for (int i = 0; i < (loop->in_order ? 1 : loop->threads); i++) {
        atomic_store_explicit(&loop->shares[i].claimed, 0, memory_order_relaxed);
        atomic_store_explicit(&loop->shares[i].stolen, 0, memory_order_relaxed);
    }
    if (loop->in_order) atomic_store_explicit(&loop->turn, 0, memory_order_relaxed);
    atomic_store_explicit(&loop->uses, loop->uses + 1, memory_order_relaxed);
    atomic_store_explicit(&loop->phase, OPEN, memory_order_release);
    gpuopt_offer(loop->count - 1);
}

/* The tasks that chunks spawn are waited for too: that is one of the orders they may run in. */
static bool has_ended(void *data) {
    gpuopt_loop *loop = data;
    for (int i = 0; loop->threads > 1 && i < loop->threads; i++)
        if (loop->shares[i].visitors) return false;
    return !loop->group.pending;
}

gpuopt_status gpuopt_parallel(gpuopt_context *context, gpuopt_site site, gpuopt_chunk *body,
                              void *captures, int64_t count, int32_t in_order) {
    /* The runtime's own loops have no site. They may hold a lock that the children need. */
    if (site && gpuopt_await_children(context)) return 1;
    int threads = count > 1 ? gpuopt_thread_count() : 1;
    if (threads > 1 && gpuopt_start_sharing(context, site)) return 1;
    gpuopt_loop *loop = threads > 1 ? unused_loop(context, threads) : NULL, unshared;
    if (!loop) {
        unshared = (gpuopt_loop){.threads = 1};
        loop = &unshared;
    }
    loop->body = body, loop->captures = captures, loop->count = count;
    loop->in_order = in_order, loop->site = site, loop->call = context->call;
    gpuopt_open_group(context, &loop->group);
    atomic_store_explicit(&loop->group.is_awaited, true, memory_order_relaxed);
    if (loop != &unshared) open_loop(loop);
    take_part(context, loop, true);
    gpuopt_help_until(context, &loop->group, GPUOPT_ANY_WORK, has_ended, loop);
    gpuopt_close_group(context, &loop->group);
    atomic_store_explicit(&loop->phase, UNUSED, memory_order_release);
    return gpuopt_status_of(context);
}

/* A single such chunk needs neither a group nor a task of its own. */
gpuopt_status gpuopt_plain_loop(gpuopt_context *context, gpuopt_site site, gpuopt_chunk *body,
                                void *captures, int64_t count) {
    if (count != 1 || context->children.pending || context->call->is_traced)
        return gpuopt_parallel(context, site, body, captures, count, false);
    if (gpuopt_poll(context)) return 1;
    gpuopt_status status = gpuopt_returned(context, body(context, captures, 0));
    gpuopt_stream_fence();
    return status;
}

/* ---- Ordered sections ---- */

gpuopt_status gpuopt_ordered_begin(gpuopt_context *context) {
    const gpuopt_loop *loop = context->loop;
    int attempts = 0;
    while (atomic_load_explicit(&loop->turn, memory_order_acquire) != context->chunk) {
        if (attempts > GPUOPT_SPINS && gpuopt_poll(context)) return 1;
        gpuopt_back_off(&attempts);
    }
    return 0;
}

void gpuopt_ordered_end(gpuopt_context *context) {
    atomic_store_explicit(&context->loop->turn, context->chunk + 1, memory_order_release);
}
