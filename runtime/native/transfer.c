/* Copies and clears memory of any kind, with several threads where that pays. */
#include <string.h>

#include "core.h"

#define PIECE (2 * MiB)
#define SMALLEST_SHARED (4 * PIECE)
/* This many threads copying in host memory can keep the bus to a device full. */
enum { MOST_LANES = 8 };

static char *host_address(gpuopt_place place) { return (char *)place.base + place.offset; }

static int64_t count_pieces(size_t bytes) { return (bytes + PIECE - 1) / PIECE; }

/* ---- Within host memory ---- */

typedef struct {
    char *to;
    const char *from; /* NULL for zeros. */
    size_t bytes;
} host_fill;

static void fill_range(const host_fill *fill, size_t start, size_t bytes) {
    if (fill->from)
        memcpy(fill->to + start, fill->from + start, bytes);
    else
        memset(fill->to + start, 0, bytes);
}

static gpuopt_status fill_piece(gpuopt_context *context, void *captures, int64_t piece) {
    (void)context;
    const host_fill *fill = captures;
    fill_range(fill, piece * PIECE, gpuopt_min(PIECE, fill->bytes - piece * PIECE));
    return 0;
}

static gpuopt_status fill_on_host(gpuopt_context *context, host_fill fill) {
    if (fill.bytes >= SMALLEST_SHARED)
        return gpuopt_parallel(context, 0, fill_piece, &fill, count_pieces(fill.bytes), false);
    fill_range(&fill, 0, fill.bytes);
    return 0;
}

/* ---- Between host and device ----
 *
 * A device reaches only mapped host memory, so its driver passes any other through a mapped staging
 * area, at the speed of one thread. For a large copy we do the same, on several lanes at once. */

typedef struct {
    gpuopt_place to, from;
    size_t bytes;
    gpuopt_site site;
    _Atomic size_t next;
} staged_copy;

static gpuopt_status move_bytes(gpuopt_context *context, gpuopt_site site, gpuopt_place to,
                                gpuopt_place from, size_t bytes) {
    if (to.memory == GPUOPT_HOST_MEMORY)
        return gpuopt_fetch(context, site, gpuopt_queue_of(context, from.device), host_address(to),
                            from.base, from.offset, bytes);
    gpuopt_queue *queue = gpuopt_queue_of(context, to.device);
    gpuopt_timer timer;
    void **handle = gpuopt_start_timer(context, &timer, GPUOPT_TRACED_UPLOAD, site, bytes);
    gpuopt_error error = queue->device->table->upload(queue->device->state, to.base, to.offset,
                                                      host_address(from), bytes, handle);
    return gpuopt_queued(context, site, queue, error, &timer, false);
}

static void stage_piece(gpuopt_context *context, const staged_copy *copy, void *area,
                        size_t start) {
    gpuopt_place to = copy->to, from = copy->from, stage = {GPUOPT_HOST_MEMORY, area, 0, 0};
    size_t bytes = gpuopt_min(PIECE, copy->bytes - start);
    to.offset += start, from.offset += start;
    if (from.memory == GPUOPT_HOST_MEMORY) {
        memcpy(area, host_address(from), bytes);
        move_bytes(context, copy->site, to, stage, bytes);
    } else if (!move_bytes(context, copy->site, stage, from, bytes)) {
        gpuopt_stream_out(host_address(to), area, bytes);
    }
}

static gpuopt_status run_lane(gpuopt_context *context, void *captures, int64_t lane) {
    (void)lane;
    staged_copy *copy = captures;
    int device = copy->to.memory == GPUOPT_HOST_MEMORY ? copy->from.device : copy->to.device;
    gpuopt_block stage;
    if (gpuopt_take_on(context, copy->site, device, GPUOPT_MAPPED_MEMORY, PIECE, &stage)) return 1;
    while (!gpuopt_poll(context)) {
        size_t start = atomic_fetch_add(&copy->next, PIECE);
        if (start >= copy->bytes) break;
        stage_piece(context, copy, stage.address, start);
    }
    gpuopt_give(context, &stage);
    return gpuopt_status_of(context);
}

static gpuopt_status cross(gpuopt_context *context, gpuopt_site site, gpuopt_place to,
                           gpuopt_place from, size_t bytes) {
    if (bytes < SMALLEST_SHARED || gpuopt_thread_count() <= 1)
        return move_bytes(context, site, to, from, bytes);
    staged_copy copy = {to, from, bytes, site, 0};
    int64_t lanes = gpuopt_min(MOST_LANES, gpuopt_thread_count());
    return gpuopt_parallel(context, 0, run_lane, &copy, lanes, false);
}

static gpuopt_status upload(gpuopt_context *context, gpuopt_site site, gpuopt_place to,
                            gpuopt_place from, size_t bytes) {
    gpuopt_counts.bytes_to_device += bytes;
    if (to.memory == GPUOPT_DEVICE_MEMORY) return cross(context, site, to, from, bytes);
    /* The block's last owner, which may be another call, can still have a kernel queued on it. */
    gpuopt_queue *queue = gpuopt_queue_of(context, to.device);
    if (gpuopt_queued(context, site, queue, NULL, NULL, false) || gpuopt_wait(context, site, queue))
        return 1;
    memcpy(host_address(to), host_address(from), bytes);
    return 0;
}

static gpuopt_status download(gpuopt_context *context, gpuopt_site site, gpuopt_place to,
                              gpuopt_place from, size_t bytes) {
    gpuopt_counts.bytes_to_host += bytes;
    if (from.memory == GPUOPT_DEVICE_MEMORY) return cross(context, site, to, from, bytes);
    if (gpuopt_wait(context, site, gpuopt_queue_of(context, from.device))) return 1;
    memcpy(host_address(to), host_address(from), bytes);
    return 0;
}

gpuopt_status gpuopt_transfer(gpuopt_context *context, gpuopt_site site, gpuopt_place to,
                              gpuopt_place from, size_t bytes) {
    if (!bytes) return 0;
    bool to_host = to.memory == GPUOPT_HOST_MEMORY, from_host = from.memory == GPUOPT_HOST_MEMORY;
    if (to_host && from_host)
        return fill_on_host(context, (host_fill){host_address(to), host_address(from), bytes});
    if (from_host) return upload(context, site, to, from, bytes);
    if (to_host) return download(context, site, to, from, bytes);
    gpuopt_queue *queue = gpuopt_queue_of(context, to.device);
    gpuopt_timer timer;
    void **handle = gpuopt_start_timer(context, &timer, GPUOPT_TRACED_COPY, site, bytes);
    gpuopt_error error = queue->device->table->copy(
        queue->device->state, (char *)to.base + to.offset, from.base, from.offset, bytes, handle);
    return gpuopt_queued(context, site, queue, error, &timer, false);
}

gpuopt_status gpuopt_clear(gpuopt_context *context, gpuopt_site site, gpuopt_place place,
                           size_t bytes) {
    if (!bytes) return 0;
    if (place.memory == GPUOPT_HOST_MEMORY)
        return fill_on_host(context, (host_fill){host_address(place), NULL, bytes});
    gpuopt_queue *queue = gpuopt_queue_of(context, place.device);
    gpuopt_device *device = queue->device;
    gpuopt_error error = device->table->zero(device->state, place.base, place.offset, bytes);
    return gpuopt_queued(context, site, queue, error, NULL, false);
}
