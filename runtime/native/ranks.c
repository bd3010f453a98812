/* The collectives of a distributed call, in terms of the three that its embedder gives. */
#include <stdlib.h>
#include <string.h>

#include "core.h"

static const gpuopt_ranks *ranks_of(const gpuopt_context *context) {
    return context->call->hooks.ranks;
}

int64_t gpuopt_own_rank(gpuopt_context *context) {
    return ranks_of(context) ? ranks_of(context)->own : 0;
}

int64_t gpuopt_rank_count(gpuopt_context *context) {
    return ranks_of(context) ? ranks_of(context)->count : 1;
}

static gpuopt_status unless_done(gpuopt_context *context, gpuopt_site site, bool done) {
    return done ? 0 : gpuopt_fail_with(context, site, GPUOPT_CANCELLED, NULL);
}

static gpuopt_status out_of_step(gpuopt_context *context, gpuopt_site site) {
    return gpuopt_fail_with(context, site, GPUOPT_BAD_INPUT,
                            "the ranks are out of step: they have come to different collectives");
}

/* Every rank's bytes, for the caller to free; NULL after a fault. A kernel's fault shows first, so
 * that nothing computed from its garbage reaches another rank. */
static void *all_gather(gpuopt_context *context, gpuopt_site site, const void *mine, size_t bytes) {
    if (gpuopt_await_faults(context, site)) return NULL;
    const gpuopt_ranks *ranks = ranks_of(context);
    size_t total = bytes * gpuopt_rank_count(context);
    void *all = malloc(gpuopt_max(total, 1));
    if (!all) return gpuopt_fail_to_allocate(context, total), NULL;
    if (!ranks) return memcpy(all, mine, bytes);
    bool done = ranks->all_gather(context->call->hooks.state, mine, bytes, all);
    return unless_done(context, site, done) ? free(all), NULL : all;
}

/* Where a new buffer is to be filled on the host, or NULL after a fault. */
static char *new_buffer(gpuopt_context *context, gpuopt_site site, int64_t length, int64_t size,
                        gpuopt_buffer **buffer) {
    *buffer = gpuopt_alloc(context, site, length, size, 0);
    return *buffer ? gpuopt_acquire(context, site, *buffer, GPUOPT_HOST, GPUOPT_WRITE) : NULL;
}

gpuopt_status gpuopt_exchange(gpuopt_context *context, gpuopt_site site, uint64_t *slots,
                              const char *sizes) {
    size_t count = strlen(sizes);
    int64_t ranks = gpuopt_rank_count(context);
    uint64_t *all = all_gather(context, site, slots, (count + 1) * sizeof *slots);
    for (int64_t rank = 0; all && rank < ranks; rank++)
        if (all[rank * (count + 1) + count] != slots[count]) out_of_step(context, site);
    for (size_t k = 0; !gpuopt_status_of(context) && k < count; k++) {
        gpuopt_buffer *buffer;
        char *elements = new_buffer(context, site, ranks, sizes[k], &buffer);
        if (!elements) break;
        for (int64_t rank = 0; rank < ranks; rank++)
            memcpy(elements + rank * sizes[k], &all[rank * (count + 1) + k], sizes[k]);
        slots[k] = (uintptr_t)buffer;
    }
    free(all);
    return gpuopt_status_of(context);
}

gpuopt_status gpuopt_add_up(gpuopt_context *context, gpuopt_site site, void *integers,
                            int64_t count, int64_t size) {
    const gpuopt_ranks *ranks = ranks_of(context);
    if (gpuopt_await_faults(context, site)) return 1;
    if (!ranks) return 0;
    return unless_done(context, site,
                       ranks->add_up(context->call->hooks.state, integers, count * size, size));
}

/* ---- Collecting ranges ---- */

typedef struct {
    gpuopt_context *context;
    gpuopt_site site;
    gpuopt_buffer *buffer;
    int64_t offset, size;
    const gpuopt_needs *all;
    gpuopt_message *sent, *received;
    int sent_count, received_count;
} collection;

static gpuopt_stretch overlap(gpuopt_stretch a, gpuopt_stretch b) {
    int64_t start = a.start > b.start ? a.start : b.start;
    int64_t end = a.start + a.length < b.start + b.length ? a.start + a.length : b.start + b.length;
    return (gpuopt_stretch){start, end > start ? end - start : 0};
}

static int64_t length_wanted(const gpuopt_needs *needs) {
    return needs->wanted[0].length + needs->wanted[1].length;
}

/* A part of what this rank holds, on the host; NULL after a fault. */
static char *own_part(const collection *c, gpuopt_stretch part) {
    int64_t first = c->offset + part.start - c->all[gpuopt_own_rank(c->context)].held.start;
    char *elements = gpuopt_acquire_part(c->context, c->site, c->buffer, GPUOPT_HOST, GPUOPT_READ,
                                         first, part.length);
    return elements ? elements + first * c->size : NULL;
}

/* Lists the messages for one of the two ranges, and copies what this rank wants of itself. */
static gpuopt_status plan(collection *c, int range, char *into) {
    int own = gpuopt_own_rank(c->context), ranks = gpuopt_rank_count(c->context);
    gpuopt_stretch wanted = c->all[own].wanted[range];
    int64_t found = 0;
    for (int rank = 0; rank < ranks; rank++) {
        gpuopt_stretch in = overlap(c->all[rank].held, wanted);
        gpuopt_stretch out = overlap(c->all[own].held, c->all[rank].wanted[range]);
        char *to = in.length ? into + (in.start - wanted.start) * c->size : NULL;
        char *from = out.length ? own_part(c, out) : NULL;
        if (out.length && !from) return 1;
        found += in.length;
        if (rank == own) {
            if (to) memcpy(to, from, in.length * c->size);
            continue;
        }
        if (to) c->received[c->received_count++] = (gpuopt_message){rank, to, in.length * c->size};
        if (from) c->sent[c->sent_count++] = (gpuopt_message){rank, from, out.length * c->size};
    }
    return found == wanted.length ? 0 : out_of_step(c->context, c->site);
}

/* The buffer only borrows its memory on the host from now on, so that is never freed. */
static void disown(gpuopt_buffer *buffer) {
    if (buffer) buffer->copies[GPUOPT_HOST].capacity = 0;
}

static gpuopt_status trade(collection *c, gpuopt_buffer *result, char *into) {
    const gpuopt_ranks *ranks = ranks_of(c->context);
    void *state = c->context->call->hooks.state;
    size_t most = 2 * gpuopt_rank_count(c->context), bytes = 2 * most * sizeof(gpuopt_message);
    if (!(c->sent = malloc(bytes))) return gpuopt_fail_to_allocate(c->context, bytes);
    c->received = c->sent + most;
    int64_t first_length = c->all[gpuopt_own_rank(c->context)].wanted[0].length;
    if (!plan(c, 0, into) && !plan(c, 1, into + first_length * c->size) && ranks) {
        bool done = ranks->trade(state, c->sent, c->sent_count, c->received, c->received_count);
        if (unless_done(c->context, c->site, done) && ranks->is_lost(state))
            disown(c->buffer), disown(result);
    }
    free(c->sent);
    return gpuopt_status_of(c->context);
}

gpuopt_buffer *gpuopt_collect(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                              int64_t offset, int64_t element_size, const gpuopt_needs *needs) {
    gpuopt_needs *all = all_gather(context, site, needs, sizeof *needs);
    if (!all) return NULL;
    bool any_wants = false;
    for (int64_t rank = 0; rank < gpuopt_rank_count(context); rank++)
        any_wants |= length_wanted(&all[rank]) != 0;
    gpuopt_buffer *result;
    char *into = new_buffer(context, site, length_wanted(needs), element_size, &result);
    collection c = {context, site, buffer, offset, element_size, all, NULL, NULL, 0, 0};
    if (into && any_wants) trade(&c, result, into);
    free(all);
    return gpuopt_status_of(context) ? NULL : result;
}
