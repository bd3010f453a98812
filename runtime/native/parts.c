/* Buffers whose copies are up to date in parts.
 *
 * Such a buffer is a sorted list of segments, each with its own set of valid copies. Neighbours
 * that are alike merge, and with one segment left the buffer is a plain one again.
 *
 * Tasks use different parts at the same time. A device acquires just what its task owns. The host
 * may take more: the gaps of a tile, or a page around an element. That moves needless bytes but
 * loses none, except from a part that a kernel is about to write, whose old contents would pass for
 * new. So a task that launches claims such a part, from its acquire until its kernels are queued,
 * and the host's acquires step over it. It cannot be one that they need, so nobody has to wait. */
#include <string.h>

#include "coherence.h"

#define PAGE (4 * KiB)
enum { EXACT_MISSES = 4 };

static gpuopt_segment *segments_of(const gpuopt_buffer *buffer) {
    return buffer->parts->list.address;
}

static gpuopt_extent extent_at(const gpuopt_buffer *buffer, size_t index) {
    const gpuopt_segment *segments = segments_of(buffer);
    bool is_last = index + 1 == buffer->parts->count;
    return (gpuopt_extent){segments[index].start,
                           is_last ? bytes_of(buffer) : segments[index + 1].start};
}

/* ---- The list ---- */

/* The index of the segment that holds this byte. */
static size_t find(const gpuopt_buffer *buffer, size_t offset) {
    const gpuopt_segment *segments = segments_of(buffer);
    size_t low = 0, high = buffer->parts->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(segments[middle].start <= offset ? &low : &high) = middle;
    }
    return low;
}

/* Gives the buffer a list, with room for the four splits of one acquire. */
static gpuopt_status open_list(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer) {
    gpuopt_block block;
    if (!buffer->parts) {
        size_t bytes = sizeof(gpuopt_parts) + context->call->program->peer_count * sizeof block;
        if (gpuopt_take(context, site, GPUOPT_HOST_MEMORY, bytes, &block)) return 1;
        buffer->parts = memset(block.address, 0, bytes);
        buffer->parts->own = block;
    }
    gpuopt_parts *parts = buffer->parts;
    unsigned valid = valid_copies(buffer);
    if (!(valid & IN_PARTS)) parts->count = parts->misses = 0;
    size_t used = parts->count * sizeof(gpuopt_segment), needed = used + 5 * sizeof(gpuopt_segment);
    if (parts->list.capacity < needed) {
        if (gpuopt_take(context, site, GPUOPT_HOST_MEMORY, 2 * needed, &block)) return 1;
        if (used) memcpy(block.address, parts->list.address, used);
        gpuopt_give(context, &parts->list);
        parts->list = block;
    }
    if (!parts->count) segments_of(buffer)[parts->count++] = (gpuopt_segment){0, valid, NULL};
    return 0;
}

/* Makes a segment start here, and gives its index: that after the last, at the buffer's end. */
static size_t split(gpuopt_buffer *buffer, size_t offset) {
    size_t *count = &buffer->parts->count;
    if (offset == bytes_of(buffer)) return *count;
    size_t index = find(buffer, offset);
    gpuopt_segment *segment = &segments_of(buffer)[index];
    if (segment->start == offset) return index;
    memmove(segment + 1, segment, ((*count)++ - index) * sizeof *segment);
    segment[1].start = offset;
    return index + 1;
}

/* Merges the segments from `first` up to `end`, which have changed, with their neighbours, and
 * tells the header. */
static void publish(gpuopt_buffer *buffer, size_t first, size_t end) {
    gpuopt_segment *segments = segments_of(buffer);
    size_t count = buffer->parts->count, last = first ? first - 1 : 0;
    unsigned common = ~0u;
    end = gpuopt_min(end + 1, count);
    for (size_t i = last; i < end; i++) {
        common &= segments[i].valid;
        if (segments[i].valid != segments[last].valid ||
            segments[i].claimant != segments[last].claimant)
            segments[++last] = segments[i];
    }
    memmove(&segments[last + 1], &segments[end], (count - end) * sizeof *segments);
    count = buffer->parts->count -= end - (last + 1);
    /* A copy that was valid throughout can only have ceased to be among those that changed. */
    unsigned sure = valid_copies(buffer) & common;
    for (size_t i = 0; i < count && common != sure; i++) common &= segments[i].valid | sure;
    set_valid(buffer, count > 1 || segments->claimant ? common | IN_PARTS : common);
}

void gpuopt_clip_parts(gpuopt_buffer *buffer) {
    buffer->parts->count = bytes_of(buffer) ? find(buffer, bytes_of(buffer) - 1) + 1 : 1;
    publish(buffer, 0, buffer->parts->count);
}

void gpuopt_drop_parts(gpuopt_context *context, gpuopt_buffer *buffer) {
    gpuopt_parts *parts = buffer->parts;
    for (int i = 0; i < context->call->program->peer_count; i++)
        gpuopt_give(context, &parts->peers[i]);
    gpuopt_give(context, &parts->list);
    gpuopt_block own = parts->own;
    gpuopt_give(context, &own);
    buffer->parts = NULL;
}

/* ---- Claims ---- */

/* The running task, if it launches and has said that it writes the buffer. Any other buffer that
 * it writes is its own, so needs no claim. */
static const gpuopt_launcher *claimant_of(const gpuopt_context *context,
                                          const gpuopt_buffer *buffer) {
    const gpuopt_launcher *launcher = context->launcher;
    for (int64_t i = 0; launcher && i < launcher->count; i++)
        if (launcher->ranges[i].buffer == buffer && launcher->ranges[i].writes) return launcher;
    return NULL;
}

static bool is_part_of(const gpuopt_context *context, const gpuopt_launcher *claimant) {
    const gpuopt_launcher *launcher = context->launcher;
    while (launcher && launcher != claimant) launcher = launcher->outer;
    return launcher;
}

void gpuopt_end_claims(gpuopt_buffer *buffer, gpuopt_extent extent,
                       const gpuopt_launcher *claimant) {
    gpuopt_lock(&buffer->lock);
    if ((valid_copies(buffer) & IN_PARTS) && extent.start < extent.end) {
        gpuopt_segment *segments = segments_of(buffer);
        size_t first = find(buffer, extent.start), end = find(buffer, extent.end - 1) + 1;
        for (size_t i = first; i < end; i++)
            if (segments[i].claimant == claimant) segments[i].claimant = NULL;
        publish(buffer, first, end);
    }
    gpuopt_unlock(&buffer->lock);
}

/* ---- Acquiring ---- */

static bool is_ready(const gpuopt_buffer *buffer, int space, int access, gpuopt_extent extent) {
    const gpuopt_segment *segments = segments_of(buffer);
    unsigned relevant = access & GPUOPT_WRITE ? ~0u : bit(space);
    for (size_t i = find(buffer, extent.start);
         i < buffer->parts->count && segments[i].start < extent.end; i++)
        if ((segments[i].valid & relevant) != bit(space)) return false;
    return true;
}

/* A copy costs as much as tens of kilobytes more would. So when the host keeps asking for a few
 * elements, it gets pages, which grow with its misses: a scan of n bytes makes O(sqrt n) copies. */
static gpuopt_extent widen(gpuopt_buffer *buffer, gpuopt_extent extent) {
    if (extent.end - extent.start >= PAGE || ++buffer->parts->misses <= EXACT_MISSES) return extent;
    size_t page = PAGE << (63 - __builtin_clzll(buffer->parts->misses - EXACT_MISSES));
    return (gpuopt_extent){extent.start / page * page,
                           gpuopt_min(gpuopt_round_up(extent.end, page), bytes_of(buffer))};
}

static gpuopt_status update_on_host(gpuopt_context *context, gpuopt_site site,
                                    gpuopt_buffer *buffer, int access, gpuopt_extent asked) {
    gpuopt_extent taken = widen(buffer, asked);
    size_t first = split(buffer, taken.start);
    if (!(access & GPUOPT_READ)) split(buffer, asked.start), split(buffer, asked.end);
    size_t end = split(buffer, taken.end);
    gpuopt_status status = 0;
    for (size_t i = first; i < end && !status; i++) {
        gpuopt_segment *segment = &segments_of(buffer)[i];
        gpuopt_extent extent = extent_at(buffer, i);
        bool is_asked = extent.start < asked.end && extent.end > asked.start;
        if (segment->claimant && !(is_asked && is_part_of(context, segment->claimant))) continue;
        status = gpuopt_update(context, site, buffer, GPUOPT_HOST,
                               is_asked ? access : access | GPUOPT_READ, extent, &segment->valid);
    }
    publish(buffer, first, end);
    return status;
}

static gpuopt_status update_on_device(gpuopt_context *context, gpuopt_site site,
                                      gpuopt_buffer *buffer, int space, int access,
                                      gpuopt_extent asked) {
    bool claims = (access & GPUOPT_WRITE) && !is_whole(buffer, asked);
    const gpuopt_launcher *claimant = claims ? claimant_of(context, buffer) : NULL;
    size_t first = split(buffer, asked.start), end = split(buffer, asked.end);
    gpuopt_status status = 0;
    for (size_t i = first; i < end && !status; i++) {
        gpuopt_segment *segment = &segments_of(buffer)[i];
        status = gpuopt_update(context, site, buffer, space, access, extent_at(buffer, i),
                               &segment->valid);
        if (claimant) segment->claimant = claimant;
    }
    buffer->parts->misses = 0;
    publish(buffer, first, end);
    return status;
}

gpuopt_status gpuopt_update_parts(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                                  int space, int access, gpuopt_extent extent) {
    if (open_list(context, site, buffer)) return 1;
    gpuopt_block *copy = copy_in(buffer, space);
    /* Generated code lengthens a buffer that is valid only on the host, and knows of no peers. */
    if (space > GPUOPT_DEVICE && copy->capacity < bytes_of(buffer)) gpuopt_give(context, copy);
    if (gpuopt_provide(context, site, buffer, space)) return 1;
    if (extent.start == extent.end) return 0;
    if (space != GPUOPT_HOST) return update_on_device(context, site, buffer, space, access, extent);
    if (is_ready(buffer, space, access, extent)) return 0;
    return update_on_host(context, site, buffer, access, extent);
}

/* ---- Where the data is ---- */

bool gpuopt_may_be_away(gpuopt_buffer *buffer, gpuopt_extent extent) {
    if (atomic_exchange_explicit(&buffer->lock, true, memory_order_acquire)) return true;
    const gpuopt_segment *segments = segments_of(buffer);
    bool is_away = !(valid_copies(buffer) & IN_PARTS);
    for (size_t i = find(buffer, extent.start);
         !is_away && i < buffer->parts->count && segments[i].start < extent.end; i++)
        is_away = segments[i].valid && !(segments[i].valid & bit(GPUOPT_HOST));
    gpuopt_unlock(&buffer->lock);
    return is_away;
}

static void count_alike(unsigned valid, size_t bytes, size_t *held, size_t *held_alone) {
    for (unsigned devices = valid >> GPUOPT_DEVICE; devices; devices &= devices - 1) {
        held[__builtin_ctz(devices)] += bytes;
        if (!(valid & bit(GPUOPT_HOST))) held_alone[__builtin_ctz(devices)] += bytes;
    }
}

void gpuopt_count_valid(gpuopt_buffer *buffer, gpuopt_extent extent, size_t *held,
                        size_t *held_alone) {
    unsigned valid = valid_copies(buffer);
    if (valid & IN_PARTS) {
        gpuopt_lock(&buffer->lock);
        valid = valid_copies(buffer);
        for (size_t i = find(buffer, extent.start), at = extent.start;
             (valid & IN_PARTS) && at < extent.end; i++) {
            size_t end = gpuopt_min(extent_at(buffer, i).end, extent.end);
            count_alike(segments_of(buffer)[i].valid, end - at, held, held_alone);
            at = end;
        }
        gpuopt_unlock(&buffer->lock);
    }
    if (!(valid & IN_PARTS)) count_alike(valid, extent.end - extent.start, held, held_alone);
}
