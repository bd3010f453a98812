/* Devices, and the work that a call queues on them, listed by the file that defines it. */
#ifndef GPUOPT_QUEUE_H
#define GPUOPT_QUEUE_H

#include "blocks.h"

/* ---- device.c: devices, and launches on them ---- */

struct gpuopt_device {
    const gpuopt_device_table *table;
    void *state;
    int64_t compute_units;
    int forks; /* How many lay behind the process that opened it. */
    gpuopt_pool memory, mapped;
    gpuopt_pool scratch; /* Its blocks start with a zeroed gpuopt_kernel_fault. */
};

/* Why its driver must not be called, or NULL. */
gpuopt_error gpuopt_unusable(const gpuopt_device *);

/* ---- queue.c: what a call has queued on each of its devices ---- */

enum { GPUOPT_MAX_TIMERS = 64 };

typedef struct gpuopt_timer {
    void *handle;     /* The device's; NULL if the work is not timed. */
    gpuopt_span span; /* Until it is read, `start` is a time before the work was queued. */
    int64_t ticket;
} gpuopt_timer;

typedef struct gpuopt_queue {
    gpuopt_device *device;
    void **kernels;
    gpuopt_block scratch;
    pthread_mutex_t lock; /* Never held while waiting for all of the queue. */
    /* Work gets tickets in order. These are of the last that was queued, the last that is known to
     * have ended, and the last that can fault. */
    _Atomic int64_t queued, ended, fallible;
    _Atomic int64_t chosen; /* When a task last chose this device, counted in such choices. */
    int64_t clock_offset;   /* The host's clock less the device's. */
    int first_timer, timer_count;
    gpuopt_timer *timers; /* A ring, made at its first use. */
} gpuopt_queue;

gpuopt_status gpuopt_open_queues(gpuopt_context *);
void gpuopt_close_queues(gpuopt_context *);
/* What to give the device for its `timer`: NULL unless this work is to be timed. */
void **gpuopt_start_timer(gpuopt_context *, gpuopt_timer *, gpuopt_traced, gpuopt_site,
                          int64_t detail);
/* Notes that work was queued, or the error that prevented it. The timer may be NULL. */
gpuopt_status gpuopt_queued(gpuopt_context *, gpuopt_site, gpuopt_queue *, gpuopt_error,
                            const gpuopt_timer *, bool can_fault);
/* Waits for the queue's work, if it has any, and takes over a kernel's fault. */
gpuopt_status gpuopt_wait(gpuopt_context *, gpuopt_site, gpuopt_queue *);
/* The same, and then these bytes of the device have arrived on the host. */
gpuopt_status gpuopt_fetch(gpuopt_context *, gpuopt_site, gpuopt_queue *, void *to, void *from,
                           size_t offset, size_t bytes);
/* Waits only if a queued kernel can fault. The call need not have a device. */
gpuopt_status gpuopt_await_faults(gpuopt_context *, gpuopt_site);
/* Device memory that kernels may address in place of an empty buffer. */
void *gpuopt_empty_on(const gpuopt_queue *);

/* ---- transfer.c: moving bytes ---- */

typedef struct gpuopt_place {
    gpuopt_memory memory;
    void *base;
    size_t offset;
    int device;
} gpuopt_place;

/* The places are not on two devices. Bytes for the host have arrived on return; others may still be
 * queued. */
gpuopt_status gpuopt_transfer(gpuopt_context *, gpuopt_site, gpuopt_place to, gpuopt_place from,
                              size_t bytes);
gpuopt_status gpuopt_clear(gpuopt_context *, gpuopt_site, gpuopt_place, size_t bytes);

/* ---- stream_out.c ---- */

/* Orders this thread's gpuopt_stream_out before its later stores. */
void gpuopt_stream_fence(void);

/* ---- launching.c: tasks that launch kernels ---- */

/* One that is running. The loops and tasks that it starts are part of it. */
typedef struct gpuopt_launcher {
    const gpuopt_range *ranges;
    int64_t count;
    int device;
    struct gpuopt_launcher *outer;
} gpuopt_launcher;

/* Whether acquiring the range on the host might wait for a device. This never waits itself. */
bool gpuopt_is_stale_on_host(const gpuopt_range *);
/* Bracket a task that launches kernels over these ranges, and all that it starts. */
void gpuopt_begin_launches(gpuopt_context *, const gpuopt_range *, int64_t count);
void gpuopt_end_launches(gpuopt_context *, const gpuopt_range *, int64_t count);

#endif
