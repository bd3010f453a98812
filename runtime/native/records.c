/* Buffers of records: making, copying, freeing and pinning them.
 *
 * Kernels never touch a handle, and the host changes one only in the sole valid copy. So a buffer
 * with handles has a copy on the host from the start, where they are good even while stale. */
#include <string.h>

#include "core.h"

static bool has_flag(const gpuopt_buffer *buffer, int32_t flags) {
    return atomic_load_explicit(&buffer->flags, memory_order_relaxed) & flags;
}

static bool take_home(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer) {
    return gpuopt_acquire(context, site, buffer, GPUOPT_HOST, GPUOPT_READ | GPUOPT_WRITE);
}

gpuopt_buffer *gpuopt_new(gpuopt_context *context, gpuopt_site site, int64_t count, int64_t size,
                          const gpuopt_handles *handles, int32_t flags) {
    gpuopt_buffer *buffer = gpuopt_alloc_records(context, site, count, size, handles, flags);
    if (!buffer) return NULL;
    if (gpuopt_is_small(buffer)) {
        /* The barrier keeps this from becoming a call, which would cost more than the rest. */
        char *bytes = buffer->copies[GPUOPT_HOST].address, *end = bytes + count * size;
        for (; bytes < end; bytes += GPUOPT_UNIT) {
            memset(bytes, 0, GPUOPT_UNIT);
            __asm__ volatile("");
        }
        return buffer;
    }
    bool starts_at_home = handles || (flags & GPUOPT_AT_HOME);
    return !starts_at_home || take_home(context, site, buffer) ? buffer : NULL;
}

gpuopt_status gpuopt_settle(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer) {
    void *address = gpuopt_acquire(context, site, buffer, GPUOPT_HOST, GPUOPT_READ | GPUOPT_WRITE);
    if (!buffer->length) buffer->copies[GPUOPT_HOST].address = address;
    buffer->flags |= GPUOPT_AT_HOME;
    return !address;
}

/* ---- Copies ---- */

/* Whether nothing could tell it from a copy. */
static bool is_private(const gpuopt_buffer *buffer) {
    return atomic_load_explicit(&buffer->counted.references, memory_order_acquire) == 1 &&
           !has_flag(buffer, GPUOPT_READ_ONLY | GPUOPT_PINNED | GPUOPT_FREEABLE);
}

/* With the same handles, to each of which it has a reference. The original stays as it is. */
static gpuopt_buffer *shallow_copy(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *from) {
    const gpuopt_handles *handles = from->handles;
    gpuopt_buffer *to = gpuopt_alloc_records(context, site, from->length, from->element_size,
                                             handles, from->flags & GPUOPT_AT_HOME);
    if (!to) return NULL;
    if (handles || gpuopt_is_small(to) ? gpuopt_duplicate_on_host(context, site, to, from)
                                       : gpuopt_duplicate(context, site, to, from, 0))
        return NULL;
    for (int64_t record = 0; handles && record < to->length; record++)
        for (int64_t i = 0; i < handles->count; i++)
            gpuopt_retain(*gpuopt_handle_at(to, record, i));
    return to;
}

/* Trades the reference in a slot for one to a private buffer, which joins those that are `pending`
 * if it owns others. Nothing else refers to them, so their links are free. */
static gpuopt_status privatize(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *holder,
                               gpuopt_buffer **slot, gpuopt_counted **pending) {
    gpuopt_buffer *buffer = *slot;
    if (!buffer) return 0;
    if (!is_private(buffer)) {
        if (holder && !take_home(context, site, holder)) return 1;
        if (!(*slot = shallow_copy(context, site, buffer))) return 1;
        gpuopt_release(context, buffer);
        buffer = *slot;
    }
    if (buffer->handles && buffer->handles->owned) {
        buffer->counted.next = *pending;
        *pending = &buffer->counted;
    }
    return 0;
}

gpuopt_status gpuopt_copy(gpuopt_context *context, gpuopt_site site, gpuopt_buffer **buffer) {
    gpuopt_counted *pending = NULL;
    if (privatize(context, site, NULL, buffer, &pending)) return 1;
    while (pending) {
        gpuopt_buffer *holder = (gpuopt_buffer *)pending;
        pending = pending->next;
        for (int64_t record = 0; record < holder->length; record++)
            for (int64_t i = 0; i < holder->handles->owned; i++)
                if (privatize(context, site, holder, gpuopt_handle_at(holder, record, i), &pending))
                    return 1;
    }
    return 0;
}

/* ---- Freeing and pinning ---- */

gpuopt_status gpuopt_free(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                          bool *done) {
    *done = buffer && has_flag(buffer, GPUOPT_FREEABLE) &&
            !(atomic_fetch_or(&buffer->flags, GPUOPT_FREED) & GPUOPT_FREED);
    if (!*done || !buffer->handles) return 0;
    if (!take_home(context, site, buffer)) return 1;
    for (int64_t record = 0; record < buffer->length; record++) {
        for (int64_t i = 0; i < buffer->handles->count; i++) {
            gpuopt_buffer **slot = gpuopt_handle_at(buffer, record, i), *dropped = *slot;
            *slot = NULL;
            gpuopt_release(context, dropped);
        }
    }
    return 0;
}

gpuopt_status gpuopt_pin(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                         void **address) {
    *address = NULL;
    if (!buffer) return 0;
    *address = gpuopt_acquire(context, site, buffer, GPUOPT_HOST, GPUOPT_READ | GPUOPT_WRITE);
    if (!gpuopt_is_pinned(buffer)) atomic_fetch_or(&buffer->flags, GPUOPT_PINNED);
    return !*address;
}
