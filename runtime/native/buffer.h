/* The records of buffers and boxes, and what the core does with them. */
#ifndef GPUOPT_BUFFER_H
#define GPUOPT_BUFFER_H

#include "base.h"

/* ---- buffer.c: the life of a buffer; contents.c: what it holds ---- */

/* Freed buffers and boxes are kept for reuse by class. After that of plain buffers come those of
 * small ones and of bare ones, by their units of room, and those of boxes, by their slots. */
enum { GPUOPT_UNIT = 16, GPUOPT_MOST_UNITS = 16 };
enum { GPUOPT_BUFFER_CLASSES = 1 + 2 * GPUOPT_MOST_UNITS };
enum { GPUOPT_EXACT_CLASSES = 16, GPUOPT_DOUBLING_CLASSES = 20 };

/* The start of a buffer or a box. */
typedef struct gpuopt_counted {
    _Atomic int64_t references;
    gpuopt_context *maker;
    struct gpuopt_counted *next; /* In a list of those without references. */
    int32_t size_class;
    int32_t handles; /* Of a box. */
} gpuopt_counted;

struct gpuopt_buffer {
    gpuopt_counted counted;
    int64_t length, element_size;
    _Atomic int32_t flags;
    gpuopt_site site;       /* Where it was made. */
    _Atomic unsigned valid; /* Bit `space` is set while all of that copy is up to date. */
    gpuopt_spin_lock lock;  /* Held to change the copies. */
    uint16_t peeks;         /* Since the device's copy was last acquired for writing. */
    const gpuopt_handles *handles;
    gpuopt_block copies[2];
    struct gpuopt_parts *parts; /* NULL until it first has parts, or a copy on a peer. */
    gpuopt_buffer *next_made;
};

/* Whether its copy on the host lies right behind it. */
static inline bool gpuopt_is_small(const gpuopt_buffer *buffer) {
    return buffer->counted.size_class != 0;
}

/* A small buffer that will never leave the host ends with its address there, which halves the
 * size of a node. Nothing may look at the later fields. */
static inline bool gpuopt_is_bare(const gpuopt_buffer *buffer) {
    return buffer->counted.size_class > GPUOPT_MOST_UNITS;
}

static inline bool gpuopt_is_pinned(const gpuopt_buffer *buffer) {
    return buffer && (buffer->flags & GPUOPT_PINNED);
}

/* The field that holds a record's nth handle. */
static inline gpuopt_buffer **gpuopt_handle_at(const gpuopt_buffer *buffer, int64_t record,
                                               int64_t n) {
    char *start = (char *)buffer->copies[GPUOPT_HOST].address + record * buffer->element_size;
    return (gpuopt_buffer **)(start + buffer->handles->offsets[n]);
}

/* The elements of a buffer of handles; NULL if it is of another kind, or has not been used yet. */
static inline gpuopt_buffer **gpuopt_handles_in(const gpuopt_buffer *buffer) {
    bool has_handles = (buffer->flags & GPUOPT_HANDLES) && buffer->valid;
    return has_handles ? buffer->copies[GPUOPT_HOST].address : NULL;
}

/* Like gpuopt_alloc, but a small one is valid on the host at once, whatever it holds. */
gpuopt_buffer *gpuopt_alloc_records(gpuopt_context *, gpuopt_site, int64_t count, int64_t size,
                                    const gpuopt_handles *, int32_t flags);
/* Fills a new buffer from `offset` on in another, in each space where that one is valid. */
gpuopt_status gpuopt_duplicate(gpuopt_context *, gpuopt_site, gpuopt_buffer *to,
                               gpuopt_buffer *from, size_t offset);
/* Fills it on the host alone, from the start of one that has been used. */
gpuopt_status gpuopt_duplicate_on_host(gpuopt_context *, gpuopt_site, gpuopt_buffer *to,
                                       gpuopt_buffer *from);
/* A buffer over someone else's memory, or NULL after a fault. */
gpuopt_buffer *gpuopt_borrow(gpuopt_context *, gpuopt_site, const gpuopt_array *,
                             int64_t element_size, int32_t flags);
/* Frees its memory in every space, without following any handle. */
void gpuopt_free_copies(gpuopt_context *, gpuopt_buffer *);
/* The same for every buffer that `maker` made. */
void gpuopt_sweep(gpuopt_context *maker);
/* Makes an array that outlives the call from part of a buffer, which is only read from then on. */
gpuopt_status gpuopt_detach(gpuopt_context *, gpuopt_buffer *, size_t offset, size_t bytes,
                            gpuopt_destination, gpuopt_array *);
/* Whether the bytes from `offset` on lie in the array's own memory. If so they are brought up to
 * date there, which may fault. */
bool gpuopt_bring_home(gpuopt_context *, gpuopt_buffer *, size_t offset, const gpuopt_array *);

#endif
