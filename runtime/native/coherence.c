/* Keeps the host's and the device's copy of a buffer coherent, moving only what is stale.
 *
 * Reading in a space makes the copy there valid; writing also makes the other one stale. A buffer
 * with no valid copy has not been used yet. Finding a valid copy takes no lock. */
#include <string.h>

#include "core.h"

/* Keeps a rare path's registers and stack out of the common one, which runs for each element. */
#define OUT_OF_LINE __attribute__((noinline))

#define LARGEST_MAPPED (4 * KiB)
/* Fetching one element takes about as long as copying this many bytes more. */
#define PEEK_COST (128 * KiB)
/* A result keeps its buffer's memory unless that is this many times too large, and not small. */
enum { MOST_WASTE = 16, HARMLESS_WASTE = 4096 };

static unsigned bit(int space) { return 1u << space; }

static unsigned valid_copies(const gpuopt_buffer *buffer) {
    return atomic_load_explicit(&buffer->valid, memory_order_acquire);
}

static void set_valid(gpuopt_buffer *buffer, unsigned valid) {
    atomic_store_explicit(&buffer->valid, valid, memory_order_release);
}

static size_t bytes_of(const gpuopt_buffer *buffer) {
    return buffer ? buffer->length * buffer->element_size : 0;
}

/* Whether the buffer only carries a few bytes from a kernel to the host. */
static bool is_message(const gpuopt_buffer *buffer) {
    return (buffer->flags & GPUOPT_MAPPED) && bytes_of(buffer) <= LARGEST_MAPPED;
}

static gpuopt_place place_of(gpuopt_context *context, const gpuopt_buffer *buffer, int space,
                             size_t offset) {
    const gpuopt_block *copy = &buffer->copies[space];
    bool mapped = space == GPUOPT_DEVICE && copy->pool == &gpuopt_device_of(context)->mapped;
    return (gpuopt_place){mapped ? GPUOPT_MAPPED_MEMORY : (gpuopt_memory)space, copy->address,
                          offset};
}

/* Makes the copy in `space` valid. The buffer is locked, or no other thread has it. */
static gpuopt_status refresh(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                             int space, int access) {
    unsigned valid = valid_copies(buffer);
    size_t bytes = bytes_of(buffer);
    gpuopt_block *copy = &buffer->copies[space];
    if (space == GPUOPT_DEVICE && (buffer->flags & (GPUOPT_HANDLES | GPUOPT_AT_HOME)))
        return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED,
                                "it gave a device what must stay on the host");
    if (!copy->address) {
        bool mapped = space == GPUOPT_DEVICE && is_message(buffer) &&
                      !gpuopt_device_of(context)->table->mapped_is_host_only;
        gpuopt_memory memory = mapped ? GPUOPT_MAPPED_MEMORY : (gpuopt_memory)space;
        if (gpuopt_take(context, site ? site : buffer->site, memory, bytes, copy)) return 1;
    }

    gpuopt_place here = place_of(context, buffer, space, 0);
    if (valid == bit(!space) && (access & GPUOPT_READ)) {
        gpuopt_place there = place_of(context, buffer, !space, 0);
        if (gpuopt_transfer(context, site, here, there, bytes)) return 1;
    } else if (!valid && (buffer->flags & GPUOPT_ZEROED)) {
        if (gpuopt_clear(context, site, here, bytes)) return 1;
    }
    valid = access & GPUOPT_WRITE ? bit(space) : valid | bit(space);
    /* Once pinned records are on the host, they may change there at any time, unannounced. */
    if (gpuopt_is_pinned(buffer) && (valid & bit(GPUOPT_HOST))) valid = bit(GPUOPT_HOST);
    set_valid(buffer, valid);
    return 0;
}

void *gpuopt_acquire(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                     int32_t space, int32_t access) {
    /* After a failed check, vector loops and kernels go on with an element that need not exist. */
    static _Alignas(GPUOPT_CACHE_LINE) char empty[256];
    if (space == GPUOPT_DEVICE && !gpuopt_device_of(context)) {
        gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED,
                         "it needs a device, but runs on the CPU");
        return NULL;
    }
    if (!bytes_of(buffer)) return space == GPUOPT_HOST ? empty : gpuopt_empty_on_device(context);

    /* Nothing will be written after all, and no copy may ever come back into borrowed memory. */
    if (buffer->flags & GPUOPT_READ_ONLY) access = GPUOPT_READ;
    unsigned valid = valid_copies(buffer);
    if (access & GPUOPT_WRITE ? valid != bit(space) : !(valid & bit(space))) {
        gpuopt_lock(&buffer->lock);
        gpuopt_status status = refresh(context, site, buffer, space, access);
        gpuopt_unlock(&buffer->lock);
        if (status) return NULL;
    }
    if (space == GPUOPT_DEVICE && (access & GPUOPT_WRITE)) buffer->peeks = 0;
    return buffer->copies[space].address;
}

/* Fetches single elements until they have cost as much as the whole buffer would have. */
static bool worth_copying_whole(gpuopt_buffer *buffer) {
    if (is_message(buffer)) return true;
    gpuopt_lock(&buffer->lock);
    bool worth_it = buffer->peeks++ * PEEK_COST >= bytes_of(buffer);
    gpuopt_unlock(&buffer->lock);
    return worth_it;
}

gpuopt_status gpuopt_peek(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                          int64_t index, int64_t size, void *out) {
    if ((uint64_t)index >= bytes_of(buffer) / size)
        return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED, "it read outside a buffer");
    size_t offset = index * size;
    if (valid_copies(buffer) == bit(GPUOPT_DEVICE) && !worth_copying_whole(buffer)) {
        gpuopt_place to = {GPUOPT_HOST_MEMORY, out, 0};
        gpuopt_place from = place_of(context, buffer, GPUOPT_DEVICE, offset);
        return gpuopt_transfer(context, site, to, from, size);
    }
    const char *elements = gpuopt_acquire(context, site, buffer, GPUOPT_HOST, GPUOPT_READ);
    if (!elements) return 1;
    memcpy(out, elements + offset, size);
    return 0;
}

/* Lengthens one valid copy to `bytes`, and drops the other. */
static OUT_OF_LINE gpuopt_status grow(gpuopt_context *context, gpuopt_site site,
                                      gpuopt_buffer *buffer, size_t bytes) {
    int space = valid_copies(buffer) & bit(GPUOPT_HOST) ? GPUOPT_HOST : GPUOPT_DEVICE;
    size_t kept = bytes_of(buffer);
    gpuopt_give(context, &buffer->copies[!space]);
    set_valid(buffer, bit(space));

    if (buffer->copies[space].capacity < bytes) {
        gpuopt_block larger;
        if (gpuopt_take(context, site, space, gpuopt_max(bytes, 2 * kept), &larger)) return 1;
        gpuopt_place to = {space, larger.address, 0}, from = place_of(context, buffer, space, 0);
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
    if (buffer->copies[GPUOPT_DEVICE].address || copy->capacity < bytes || bytes - kept > 4 * KiB)
        return false;
    if (buffer->flags & GPUOPT_ZEROED) memset((char *)copy->address + kept, 0, bytes - kept);
    return true;
}

static OUT_OF_LINE void shorten(gpuopt_context *context, gpuopt_buffer *buffer, int64_t length) {
    gpuopt_buffer **handles = gpuopt_handles_in(buffer);
    for (int64_t i = length; handles && i < buffer->length; i++)
        gpuopt_release(context, handles[i]);
    buffer->length = length;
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
                               const gpuopt_buffer *from, size_t offset) {
    size_t bytes = bytes_of(to);
    if (!holds(from, offset, bytes))
        return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED, "it copied outside a buffer");
    unsigned valid = valid_copies(from);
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
                                       const gpuopt_buffer *from) {
    if (!gpuopt_acquire(context, site, to, GPUOPT_HOST, GPUOPT_WRITE)) return 1;
    int space = valid_copies(from) == bit(GPUOPT_DEVICE) ? GPUOPT_DEVICE : GPUOPT_HOST;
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
    if (!valid_copies(buffer) && refresh(context, 0, buffer, space, GPUOPT_READ)) return 1;
    int source = valid_copies(buffer) & bit(space) ? space : !space;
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
    return gpuopt_transfer(context, 0, (gpuopt_place){space, array->block.address, 0}, from, bytes);
}
