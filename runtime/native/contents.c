/* Resizes and copies the contents of buffers, and hands them over as results, wherever they are. */
#include <string.h>

#include "coherence.h"

/* A result keeps its buffer's memory unless that is this many times too large, and not small. */
enum { MOST_WASTE = 16, HARMLESS_WASTE = 4096 };

/* Lengthens one valid copy to `bytes`, and drops the others. */
static OUT_OF_LINE gpuopt_status grow(gpuopt_context *context, gpuopt_site site,
                                      gpuopt_buffer *buffer, size_t bytes) {
    unsigned valid = gpuopt_gather(context, site, buffer, GPUOPT_HOST, whole(buffer));
    if (!valid) return 1;
    int space = __builtin_ctz(valid);
    size_t kept = bytes_of(buffer);
    if (buffer->parts) gpuopt_drop_parts(context, buffer);
    gpuopt_give(context, &buffer->copies[!space]);
    set_valid(buffer, bit(space));

    if (buffer->copies[space].capacity < bytes) {
        gpuopt_block larger;
        if (gpuopt_take(context, site, space, gpuopt_max(bytes, 2 * kept), &larger)) return 1;
        gpuopt_place to = {space, larger.address, 0, 0};
        gpuopt_place from = gpuopt_locate(context, buffer, space, 0);
        if (gpuopt_transfer(context, site, to, from, kept)) return gpuopt_give(context, &larger), 1;
        gpuopt_give(context, &buffer->copies[space]);
        buffer->copies[space] = larger;
    }
    if (!(buffer->flags & GPUOPT_ZEROED)) return 0;
    return gpuopt_clear(context, site, gpuopt_locate(context, buffer, space, kept), bytes - kept);
}

/* The usual case of an append: the only copy is on the host, and has room for a little more. */
static bool grow_in_place(gpuopt_buffer *buffer, size_t bytes) {
    const gpuopt_block *copy = &buffer->copies[GPUOPT_HOST];
    size_t kept = bytes_of(buffer);
    if (buffer->copies[GPUOPT_DEVICE].address || buffer->parts || copy->capacity < bytes ||
        bytes - kept > 4 * KiB)
        return false;
    if (buffer->flags & GPUOPT_ZEROED) memset((char *)copy->address + kept, 0, bytes - kept);
    return true;
}

static OUT_OF_LINE void shorten(gpuopt_context *context, gpuopt_buffer *buffer, int64_t length) {
    gpuopt_buffer **handles = gpuopt_handles_in(buffer);
    for (int64_t i = length; handles && i < buffer->length; i++)
        gpuopt_release(context, handles[i]);
    buffer->length = length;
    if (valid_copies(buffer) & IN_PARTS) gpuopt_clip_parts(buffer);
}

gpuopt_status gpuopt_resize(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                            int64_t length) {
    if (length == gpuopt_length(buffer)) return 0;
    if (!buffer) return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED, "it resized no buffer");
    size_t bytes;
    if (gpuopt_size_of(context, site, length, buffer->element_size, &bytes)) return 1;
    if (length < buffer->length) return shorten(context, buffer, length), 0;
    if (!valid_copies(buffer))
        gpuopt_free_copies(context, buffer); /* It may have some from a part that it has lost. */
    else if (!grow_in_place(buffer, bytes) && grow(context, site, buffer, bytes))
        return 1;
    buffer->length = length;
    return 0;
}

static bool holds(const gpuopt_buffer *buffer, size_t offset, size_t bytes) {
    return offset <= bytes_of(buffer) && bytes <= bytes_of(buffer) - offset;
}

gpuopt_status gpuopt_duplicate(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *to,
                               gpuopt_buffer *from, size_t offset) {
    size_t bytes = bytes_of(to);
    if (!holds(from, offset, bytes))
        return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED, "it copied outside a buffer");
    unsigned valid =
        gpuopt_gather(context, site, from, GPUOPT_HOST, (gpuopt_extent){offset, offset + bytes});
    if (gpuopt_status_of(context)) return 1;
    if (!valid) to->flags |= from->flags & GPUOPT_ZEROED;
    for (int space = GPUOPT_HOST; space <= GPUOPT_DEVICE; space++) {
        if (!(valid & bit(space))) continue;
        if (gpuopt_take(context, site, space, bytes, &to->copies[space]) ||
            gpuopt_transfer(context, site, gpuopt_locate(context, to, space, 0),
                            gpuopt_locate(context, from, space, offset), bytes))
            return 1;
    }
    set_valid(to, valid);
    gpuopt_buffer **handles = gpuopt_handles_in(to);
    for (int64_t i = 0; handles && i < to->length; i++) gpuopt_retain(handles[i]);
    return 0;
}

gpuopt_status gpuopt_duplicate_on_host(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *to,
                                       gpuopt_buffer *from) {
    unsigned valid = gpuopt_gather(context, site, from, GPUOPT_HOST, whole(to));
    if (gpuopt_status_of(context) || !gpuopt_acquire(context, site, to, GPUOPT_HOST, GPUOPT_WRITE))
        return 1;
    int space = valid == bit(GPUOPT_DEVICE) ? GPUOPT_DEVICE : GPUOPT_HOST;
    return gpuopt_transfer(context, site, gpuopt_locate(context, to, GPUOPT_HOST, 0),
                           gpuopt_locate(context, from, space, 0), bytes_of(to));
}

static OUT_OF_LINE gpuopt_buffer *own_copy(gpuopt_context *context, gpuopt_site site,
                                           gpuopt_buffer *buffer, int64_t offset, int64_t length,
                                           int64_t element_size, int32_t flags) {
    gpuopt_buffer *copy = gpuopt_alloc(context, site, length, element_size, flags);
    if (!copy || (length && gpuopt_duplicate(context, site, copy, buffer, offset * element_size)))
        return NULL;
    gpuopt_release(context, buffer);
    return copy;
}

/* Drops elements from the front in constant time, so that an array can be a queue. */
static OUT_OF_LINE bool skip(gpuopt_context *context, gpuopt_buffer *buffer, int64_t count) {
    gpuopt_block *copy = &buffer->copies[GPUOPT_HOST];
    size_t bytes = count * buffer->element_size;
    if (valid_copies(buffer) != bit(GPUOPT_HOST) || copy->capacity <= bytes) return false;
    gpuopt_buffer **handles = gpuopt_handles_in(buffer);
    for (int64_t i = 0; handles && i < count; i++) gpuopt_release(context, handles[i]);
    copy->address = (char *)copy->address + bytes;
    copy->capacity -= bytes;
    copy->skipped += bytes;
    buffer->length -= count;
    return true;
}

gpuopt_buffer *gpuopt_own(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                          int64_t offset, int64_t length, int64_t element_size, int32_t flags) {
    if (!buffer || offset < 0 || length > buffer->length - offset ||
        element_size != buffer->element_size ||
        (buffer->flags & (GPUOPT_READ_ONLY | GPUOPT_HANDLES)) != flags ||
        atomic_load_explicit(&buffer->counted.references, memory_order_acquire) != 1 ||
        (offset && !skip(context, buffer, offset)))
        return own_copy(context, site, buffer, offset, length, element_size, flags);
    if (length < buffer->length) shorten(context, buffer, length);
    return buffer;
}

bool gpuopt_bring_home(gpuopt_context *context, gpuopt_buffer *buffer, size_t offset,
                       const gpuopt_array *home) {
    if (!home->bytes) return true;
    int space = home->device ? GPUOPT_DEVICE : GPUOPT_HOST;
    if (offset || !holds(buffer, 0, home->bytes) || gpuopt_is_small(buffer) ||
        buffer->copies[space].address != (char *)home->block.address + home->offset)
        return false;
    buffer->flags &= ~GPUOPT_AT_HOME; /* The program has ended. */
    gpuopt_acquire(context, 0, buffer, space, GPUOPT_READ);
    return true;
}

/* Whether the block is ours to give to a result of this size. */
static bool fits(const gpuopt_block *block, size_t bytes) {
    size_t taken = block->capacity + block->skipped;
    return block->capacity && (taken <= HARMLESS_WASTE || taken / MOST_WASTE <= bytes);
}

gpuopt_status gpuopt_detach(gpuopt_context *context, gpuopt_buffer *buffer, size_t offset,
                            size_t bytes, gpuopt_destination destination, gpuopt_array *array) {
    gpuopt_device *device = destination == GPUOPT_TO_HOST ? NULL : gpuopt_device_of(context);
    *array = (gpuopt_array){.device = device};
    if (!bytes) return 0;
    if (!holds(buffer, offset, bytes))
        return gpuopt_fail_with(context, 0, GPUOPT_MISCOMPILED, "a result lies outside its buffer");

    int space = device ? GPUOPT_DEVICE : GPUOPT_HOST;
    if (!valid_copies(buffer) && !gpuopt_acquire(context, 0, buffer, space, GPUOPT_READ)) return 1;
    gpuopt_extent extent = {offset, offset + bytes};
    unsigned valid = gpuopt_gather(context, 0, buffer, space, extent);
    if (!valid) return 1;
    int source = valid & bit(space) ? space : !space;
    if (destination == GPUOPT_TO_EITHER) space = source;
    *array = (gpuopt_array){.device = space == GPUOPT_DEVICE ? device : NULL, .bytes = bytes};

    gpuopt_block *copy = &buffer->copies[source];
    gpuopt_place from = gpuopt_locate(context, buffer, source, offset);
    /* Mapped memory is scarce, and a child of fork would not have it. */
    if (from.memory == (gpuopt_memory)space && !is_mapped(context, copy) &&
        !gpuopt_is_small(buffer) && fits(copy, bytes)) {
        array->block = *copy;
        array->offset = offset;
        /* The buffer only borrows the memory now, so another result from it will be a copy. */
        copy->capacity = 0;
        return 0;
    }
    if (gpuopt_take(context, buffer->site, space, bytes, &array->block)) return 1;
    gpuopt_place to = {space, array->block.address, 0, 0};
    return gpuopt_transfer(context, 0, to, from, bytes);
}
