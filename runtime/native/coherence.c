/* Keeps the copies of a buffer on the host and the devices coherent, moving only what is stale.
 *
 * Reading in a space makes the copy there valid; writing also makes the others stale. A buffer with
 * no valid copy has not been used yet. Finding a valid copy takes no lock. */
#include "coherence.h"

#include <string.h>

#define LARGEST_MESSAGE (4 * KiB)
#define WORTH_MAPPING (64 * KiB)
#define MOST_MAPPED (48 * MiB)
/* Fetching one element takes about as long as copying this many bytes more. */
#define PEEK_COST (128 * KiB)

/* Whether the buffer only carries a few bytes from a kernel to the host. */
static bool is_message(const gpuopt_buffer *buffer) {
    return (buffer->flags & GPUOPT_MAPPED) && bytes_of(buffer) <= LARGEST_MESSAGE;
}

gpuopt_place gpuopt_locate(gpuopt_context *context, gpuopt_buffer *buffer, int space,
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
    gpuopt_place here = gpuopt_locate(context, buffer, space, extent.start);
    size_t bytes = extent.end - extent.start;
    if (!*valid) {
        bool clears = (buffer->flags & GPUOPT_ZEROED) && access != (GPUOPT_WRITE | GPUOPT_FILL);
        if (clears && gpuopt_clear(context, site, here, bytes)) return 1;
    } else if (!(*valid & bit(space)) && (access & GPUOPT_READ)) {
        /* Devices reach each other only through the host. */
        if (space != GPUOPT_HOST &&
            gpuopt_update(context, site, buffer, GPUOPT_HOST, GPUOPT_READ, extent, valid))
            return 1;
        gpuopt_place there = gpuopt_locate(context, buffer, __builtin_ctz(*valid), extent.start);
        if (gpuopt_transfer(context, site, here, there, bytes)) return 1;
    }
    *valid = access & GPUOPT_WRITE ? bit(space) : *valid | bit(space);
    /* Once pinned records are on the host, they may change there at any time, unannounced. */
    if (gpuopt_is_pinned(buffer) && (*valid & bit(GPUOPT_HOST))) *valid = bit(GPUOPT_HOST);
    return 0;
}

/* Mapped memory is several times faster to copy to, but slow to get. So it goes to a few buffers
 * of a call, which the host has had before and now comes back for. That copy must be all stale. */
static void map_host_copy(gpuopt_context *context, gpuopt_buffer *buffer, gpuopt_extent asked) {
    gpuopt_block *copy = &buffer->copies[GPUOPT_HOST], mapped;
    if (!context->call->program->launching_tasks || asked.end - asked.start < WORTH_MAPPING ||
        bytes_of(buffer) > MOST_MAPPED || !copy->capacity || is_mapped(context, copy) ||
        (context->call->mapped_bytes += bytes_of(buffer)) > MOST_MAPPED)
        return;
    if (gpuopt_pool_take(&gpuopt_device_of(context)->mapped, bytes_of(buffer), &mapped)) return;
    if (!mapped.address) return; /* The memory that it has will do. */
    gpuopt_give(context, copy);
    context->blocks++;
    *copy = mapped;
}

/* The buffer is locked. */
static gpuopt_status refresh(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                             int space, int access, gpuopt_extent extent) {
    if (space != GPUOPT_HOST && (buffer->flags & (GPUOPT_HANDLES | GPUOPT_AT_HOME)))
        return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED,
                                "it gave a device what must stay on the host");
    unsigned valid = valid_copies(buffer);
    if (space == GPUOPT_HOST && valid == bit(GPUOPT_DEVICE)) map_host_copy(context, buffer, extent);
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

unsigned gpuopt_gather(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer, int space,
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
        gpuopt_place from = gpuopt_locate(context, buffer, GPUOPT_DEVICE, offset);
        return gpuopt_transfer(context, site, to, from, size);
    }
    gpuopt_extent extent = whole(buffer);
    if (context->call->program->launching_tasks) extent = (gpuopt_extent){offset, offset + size};
    const char *elements = acquire(context, site, buffer, GPUOPT_HOST, GPUOPT_READ, extent);
    if (!elements) return 1;
    memcpy(out, elements + offset, size);
    return 0;
}
