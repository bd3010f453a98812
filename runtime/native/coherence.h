/* What the files that deal with a buffer's copies share.
 *
 * Here a space is GPUOPT_HOST, or GPUOPT_DEVICE plus the number of one of the call's devices. */
#ifndef GPUOPT_COHERENCE_H
#define GPUOPT_COHERENCE_H

#include "core.h"

/* Keeps a rare path's registers and stack out of the common one, which runs for each element. */
#define OUT_OF_LINE __attribute__((noinline))

/* In a buffer's `valid`: it has segments, and the other bits are those that all of them have. */
enum { IN_PARTS = 1 << (GPUOPT_DEVICE + GPUOPT_MAX_DEVICES) };

/* Bytes of a buffer. */
typedef struct gpuopt_extent {
    size_t start, end;
} gpuopt_extent;

/* It ends where the next one starts. */
typedef struct gpuopt_segment {
    size_t start;
    unsigned valid;
    const gpuopt_launcher *claimant;
} gpuopt_segment;

typedef struct gpuopt_parts {
    gpuopt_block own, list; /* The memory of this record, and that of the segments. */
    size_t count;           /* Of those. It means nothing unless the buffer is IN_PARTS. */
    size_t misses;          /* Small acquires that the host was not ready for, of late. */
    gpuopt_block peers[];   /* The copies on the devices after the first. */
} gpuopt_parts;

static inline unsigned bit(int space) { return 1u << space; }

static inline unsigned valid_copies(const gpuopt_buffer *buffer) {
    return atomic_load_explicit(&buffer->valid, memory_order_acquire);
}

static inline void set_valid(gpuopt_buffer *buffer, unsigned valid) {
    atomic_store_explicit(&buffer->valid, valid, memory_order_release);
}

static inline gpuopt_block *copy_in(gpuopt_buffer *buffer, int space) {
    if (space <= GPUOPT_DEVICE) return &buffer->copies[space];
    return &buffer->parts->peers[space - GPUOPT_DEVICE - 1];
}

static inline bool is_mapped(const gpuopt_context *context, const gpuopt_block *block) {
    return gpuopt_device_of(context) && block->pool == &gpuopt_device_of(context)->mapped;
}

static inline size_t bytes_of(const gpuopt_buffer *buffer) {
    return buffer ? buffer->length * buffer->element_size : 0;
}

static inline gpuopt_extent whole(const gpuopt_buffer *buffer) {
    return (gpuopt_extent){0, bytes_of(buffer)};
}

static inline bool is_whole(const gpuopt_buffer *buffer, gpuopt_extent extent) {
    return extent.end - extent.start == bytes_of(buffer);
}

/* Those of these elements that the buffer has. */
static inline gpuopt_extent extent_of(const gpuopt_buffer *buffer, int64_t start, int64_t length) {
    if (start < 0 && length > 0) length += start, start = 0;
    if (!buffer || length <= 0 || start >= buffer->length) return (gpuopt_extent){0, 0};
    size_t end = start + gpuopt_min(length, buffer->length - start);
    return (gpuopt_extent){start * buffer->element_size, end * buffer->element_size};
}

/* ---- coherence.c ---- */

gpuopt_place gpuopt_locate(gpuopt_context *, gpuopt_buffer *, int space, size_t offset);
/* Gives the copy in `space` its memory, unless it has it. */
gpuopt_status gpuopt_provide(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int space);
/* Readies bytes that all have the same `valid` copies for an access, and changes that to suit. */
gpuopt_status gpuopt_update(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int space, int access,
                            gpuopt_extent, unsigned *valid);
/* Those of the two copies in its header that hold these bytes, or 0 if it is unused. If neither
 * does, they are brought to `space`. After a fault the result is 0 too. */
unsigned gpuopt_gather(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int space, gpuopt_extent);

/* ---- parts.c ---- */

/* Like gpuopt_update, for any bytes. The buffer is locked. */
gpuopt_status gpuopt_update_parts(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int space,
                                  int access, gpuopt_extent);
/* Whether some of the bytes are valid only on devices, or the buffer is too busy to tell. */
bool gpuopt_may_be_away(gpuopt_buffer *, gpuopt_extent);
/* Ends the claims of a task that has queued its kernels. */
void gpuopt_end_claims(gpuopt_buffer *, gpuopt_extent, const gpuopt_launcher *);
/* Adds, for each device, how many bytes are valid there, and how many of those not on the host. */
void gpuopt_count_valid(gpuopt_buffer *, gpuopt_extent, size_t *held, size_t *held_alone);
/* For a buffer that is IN_PARTS, and has become shorter. */
void gpuopt_clip_parts(gpuopt_buffer *);
/* Frees its segments, and its copies on the peers. */
void gpuopt_drop_parts(gpuopt_context *, gpuopt_buffer *);

#endif
