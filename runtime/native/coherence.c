/* Keeps the copies of a buffer on the host and the devices coherent, moving only what is stale.
 *
 * Reading in a space makes the copy there valid; writing also makes the others stale. A buffer with
 * no valid copy has not been used yet. Finding a valid copy takes no lock. */
#include "coherence.h"

#include <string.h>

/* Keeps a rare path's registers and stack out of the common one, which runs for each element. */
#define OUT_OF_LINE __attribute__((noinline))

#define LARGEST_MAPPED (4 * KiB)
/* Fetching one element takes about as long as copying this many bytes more. */
#define PEEK_COST (128 * KiB)
/* A result keeps its buffer's memory unless that is this many times too large, and not small. */
enum { MOST_WASTE = 16, HARMLESS_WASTE = 4096 };

/* Whether the buffer only carries a few bytes from a kernel to the host. */
static bool is_message(const gpuopt_buffer *buffer) {
    return (buffer->flags & GPUOPT_MAPPED) && bytes_of(buffer) <= LARGEST_MAPPED;
}

static gpuopt_place place_of(gpuopt_context *context, gpuopt_buffer *buffer, int space,
                             size_t offset) {
    const gpuopt_block *copy = copy_in(buffer, space);
    if (space == GPUOPT_HOST) return (gpuopt_place){GPUOPT_HOST_MEMORY, copy->address, offset, 0};
    int device = space - GPUOPT_DEVICE;
    bool mapped = copy->pool == &gpuopt_queue_of(context, device)->device->mapped;
    gpuopt_memory memory = mapped ? GPUOPT_MAPPED_MEMORY : GPUOPT_DEVICE_MEMORY;
    return (gpuopt_place){memory, copy->address, offset, device};
}

gpuopt_status gpuopt_provide(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                             int space) {
    gpuopt_block *copy = copy_in(buffer, space);
    if (copy->address) return 0;
    if (!site) site = buffer->site;
    if (space == GPUOPT_HOST)
        return gpuopt_take(context, site, GPUOPT_HOST_MEMORY, bytes_of(buffer), copy);
    bool mapped = is_message(buffer) && !gpuopt_device_of(context)->table->mapped_is_host_only;
    gpuopt_memory memory = mapped ? GPUOPT_MAPPED_MEMORY : GPUOPT_DEVICE_MEMORY;
    return gpuopt_take_on(context, site, space - GPUOPT_DEVICE, memory, bytes_of(buffer), copy);
}

gpuopt_status gpuopt_update(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                            int space, int access, gpuopt_extent extent, unsigned *valid) {
    if (gpuopt_provide(context, site, buffer, space)) return 1;
    gpuopt_place here = place_of(context, buffer, space, extent.start);
    size_t bytes = extent.end - extent.start;
    if (!*valid) {
        if ((buffer->flags & GPUOPT_ZEROED) && gpuopt_clear(context, site, here, bytes)) return 1;
    } else if (!(*valid & bit(space)) && (access & GPUOPT_READ)) {
        /* Devices reach each other only through the host. */
        if (space != GPUOPT_HOST &&
            gpuopt_update(context, site, buffer, GPUOPT_HOST, GPUOPT_READ, extent, valid))
            return 1;
        gpuopt_place there = place_of(context, buffer, __builtin_ctz(*valid), extent.start);
        if (gpuopt_transfer(context, site, here, there, bytes)) return 1;
    }
    *valid = access & GPUOPT_WRITE ? bit(space) : *valid | bit(space);
    /* Once pinned records are on the host, they may change there at any time, unannounced. */
    if (gpuopt_is_pinned(buffer) && (*valid & bit(GPUOPT_HOST))) *valid = bit(GPUOPT_HOST);
    return 0;
}

/* The buffer is locked. */
static gpuopt_status refresh(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                             int space, int access, gpuopt_extent extent) {
    if (space != GPUOPT_HOST && (buffer->flags & (GPUOPT_HANDLES | GPUOPT_AT_HOME)))
        return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED,
                                "it gave a device what must stay on the host");
    unsigned valid = valid_copies(buffer);
    if ((valid & IN_PARTS) || !is_whole(buffer, extent) || space > GPUOPT_DEVICE)
        return gpuopt_update_parts(context, site, buffer, space, access, extent);
    if (gpuopt_update(context, site, buffer, space, access, extent, &valid)) return 1;
    set_valid(buffer, valid);
    return 0;
}

static OUT_OF_LINE gpuopt_status lock_and_refresh(gpuopt_context *context, gpuopt_site site,
                                                  gpuopt_buffer *buffer, int space, int access,
                                                  gpuopt_extent extent) {
    /* Parts pay only where kernels can have them. */
    if (!is_whole(buffer, extent) &&
        (!gpuopt_device_of(context) || buffer->handles ||
         (buffer->flags & (GPUOPT_HANDLES | GPUOPT_PINNED)) ||
         (!context->call->program->kernel_count && !valid_copies(buffer)))) {
        extent = whole(buffer);
        access |= GPUOPT_READ;
    }
    gpuopt_lock(&buffer->lock);
    gpuopt_status status = refresh(context, site, buffer, space, access, extent);
    gpuopt_unlock(&buffer->lock);
    return status;
}

static inline void *acquire(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                            int space, int access, gpuopt_extent extent) {
    /* After a failed check, vector loops and kernels go on with an element that need not exist. */
    static _Alignas(GPUOPT_CACHE_LINE) char empty[256];
    if (space == GPUOPT_DEVICE) {
        if (!gpuopt_device_of(context)) {
            gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED,
                             "it needs a device, but runs on the CPU");
            return NULL;
        }
        space += gpuopt_chosen_device(context);
    }
    if (!bytes_of(buffer)) {
        if (space == GPUOPT_HOST) return empty;
        return gpuopt_empty_on(gpuopt_queue_of(context, space - GPUOPT_DEVICE));
    }

    /* Nothing will be written after all, and no copy may ever come back into borrowed memory. */
    if (buffer->flags & GPUOPT_READ_ONLY) access = GPUOPT_READ;
    unsigned valid = valid_copies(buffer);
    bool is_ready = access & GPUOPT_WRITE ? valid == bit(space) : valid & bit(space);
    if (space != GPUOPT_HOST && (access & GPUOPT_WRITE)) {
        if (is_whole(buffer, extent))
            buffer->peeks = 0;
        else
            is_ready = false; /* It has to be claimed. */
    }
    if (!is_ready && lock_and_refresh(context, site, buffer, space, access, extent)) return NULL;
    return copy_in(buffer, space)->address;
}

void *gpuopt_acquire(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                     int32_t space, int32_t access) {
    return acquire(context, site, buffer, space, access, whole(buffer));
}

void *gpuopt_acquire_part(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                          int32_t space, int32_t access, int64_t start, int64_t length) {
    return acquire(context, site, buffer, space, access, extent_of(buffer, start, length));
}

/* Those of the two copies in its header that hold these bytes, or 0 if it is unused. If neither
 * does, they are brought to `space`. After a fault the result is 0 too. */
static unsigned gather(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer, int space,
                       gpuopt_extent extent) {
    unsigned valid = valid_copies(buffer), own = bit(GPUOPT_HOST) | bit(GPUOPT_DEVICE);
    if (!valid || (valid & own)) return valid & own;
    return lock_and_refresh(context, site, buffer, space, GPUOPT_READ, extent) ? 0 : bit(space);
}

/* Fetches single elements until they have cost as much as the whole buffer would have. */
static bool worth_copying_whole(gpuopt_buffer *buffer) {
    if (is_message(buffer)) return true;
    gpuopt_lock(&buffer->lock);
    bool worth_it = buffer->peeks * PEEK_COST >= bytes_of(buffer) || buffer->peeks == UINT16_MAX;
    buffer->peeks += !worth_it;
    gpuopt_unlock(&buffer->lock);
    return worth_it;
}

gpuopt_status gpuopt_peek(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                          int64_t index, int64_t size, void *out) {
    if ((uint64_t)index >= bytes_of(buffer) / size)
        return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED, "it read outside a buffer");
    size_t offset = index * size;
    unsigned valid = valid_copies(buffer);
    if (valid == bit(GPUOPT_DEVICE) && !worth_copying_whole(buffer)) {
        gpuopt_place to = {GPUOPT_HOST_MEMORY, out, 0, 0};
        gpuopt_place from = place_of(context, buffer, GPUOPT_DEVICE, offset);
        return gpuopt_transfer(context, site, to, from, size);
    }
    gpuopt_extent extent = whole(buffer);
    if (context->call->program->launching_tasks) extent = (gpuopt_extent){offset, offset + size};
    const char *elements = acquire(context, site, buffer, GPUOPT_HOST, GPUOPT_READ, extent);
    if (!elements) return 1;
    memcpy(out, elements + offset, size);
    return 0;
}

/* Lengthens one valid copy to `bytes`, and drops the others. */
static OUT_OF_LINE gpuopt_status grow(gpuopt_context *context, gpuopt_site site,
                                      gpuopt_buffer *buffer, size_t bytes) {
    unsigned valid = gather(context, site, buffer, GPUOPT_HOST, whole(buffer));
    if (!valid) return 1;
    int space = __builtin_ctz(valid);
    size_t kept = bytes_of(buffer);
    if (buffer->parts) gpuopt_drop_parts(context, buffer);
    gpuopt_give(context, &buffer->copies[!space]);
    set_valid(buffer, bit(space));

    if (buffer->copies[space].capacity < bytes) {
        gpuopt_block larger;
        if (gpuopt_take(context, site, space, gpuopt_max(bytes, 2 * kept), &larger)) return 1;
        gpuopt_place to = {space, larger.address, 0, 0}, from = place_of(context, buffer, space, 0);
        if (gpuopt_transfer(context, site, to, from, kept)) return gpuopt_give(context, &larger), 1;
        gpuopt_give(context, &buffer->copies[space]);
        buffer->copies[space] = larger;
    }
    if (!(buffer->flags & GPUOPT_ZEROED)) return 0;
    return gpuopt_clear(context, site, place_of(context, buffer, space, kept), bytes - kept);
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
    if (valid_copies(buffer) && !grow_in_place(buffer, bytes) && grow(context, site, buffer, bytes))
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
        gather(context, site, from, GPUOPT_HOST, (gpuopt_extent){offset, offset + bytes});
    if (gpuopt_status_of(context)) return 1;
    if (!valid) to->flags |= from->flags & GPUOPT_ZEROED;
    for (int space = GPUOPT_HOST; space <= GPUOPT_DEVICE; space++) {
        if (!(valid & bit(space))) continue;
        if (gpuopt_take(context, site, space, bytes, &to->copies[space]) ||
            gpuopt_transfer(context, site, place_of(context, to, space, 0),
                            place_of(context, from, space, offset), bytes))
            return 1;
    }
    set_valid(to, valid);
    gpuopt_buffer **handles = gpuopt_handles_in(to);
    for (int64_t i = 0; handles && i < to->length; i++) gpuopt_retain(handles[i]);
    return 0;
}

gpuopt_status gpuopt_duplicate_on_host(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *to,
                                       gpuopt_buffer *from) {
    unsigned valid = gather(context, site, from, GPUOPT_HOST, whole(to));
    if (gpuopt_status_of(context) || !gpuopt_acquire(context, site, to, GPUOPT_HOST, GPUOPT_WRITE))
        return 1;
    int space = valid == bit(GPUOPT_DEVICE) ? GPUOPT_DEVICE : GPUOPT_HOST;
    return gpuopt_transfer(context, site, place_of(context, to, GPUOPT_HOST, 0),
                           place_of(context, from, space, 0), bytes_of(to));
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
    unsigned valid = gather(context, 0, buffer, space, (gpuopt_extent){offset, offset + bytes});
    if (!valid) return 1;
    int source = valid & bit(space) ? space : !space;
    if (destination == GPUOPT_TO_EITHER) space = source;
    *array = (gpuopt_array){.device = space == GPUOPT_DEVICE ? device : NULL, .bytes = bytes};

    gpuopt_block *copy = &buffer->copies[source];
    gpuopt_place from = place_of(context, buffer, source, offset);
    if (from.memory == (gpuopt_memory)space && !gpuopt_is_small(buffer) && fits(copy, bytes)) {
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
