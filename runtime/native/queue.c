/* What a call has queued on each of its devices: waiting for it, and taking its faults and times.
 *
 * One thread may wait while others go on launching. So work gets a ticket once it is queued, and a
 * wait vouches only for the tickets that were given out before it began. */
#include "core.h"

/* A queue's scratch block holds its fault record, and then the stand-in for empty buffers. */
enum { SCRATCH_BYTES = 512, EMPTY_OFFSET = 256 };
enum { LAUNCHES_PER_MILESTONE = 32 };

static int number_of(const gpuopt_context *context, const gpuopt_queue *queue) {
    return queue - context->call->queues;
}

/* ---- Opening and closing ---- */

static gpuopt_status open_queue(gpuopt_context *context, gpuopt_queue *queue,
                                const gpuopt_program *program) {
    *queue = (gpuopt_queue){program->device, program->kernels, .clock_offset = INT64_MIN};
    gpuopt_error error = gpuopt_unusable(queue->device);
    if (!error) error = gpuopt_pool_take(&queue->device->scratch, SCRATCH_BYTES, &queue->scratch);
    if (error) return gpuopt_fail_on(context, 0, number_of(context, queue), error);
    if (!queue->scratch.address) {
        gpuopt_failure failure = {GPUOPT_OUT_OF_DEVICE_MEMORY, 0, {SCRATCH_BYTES, 1},
                                  .device = number_of(context, queue)};
        return gpuopt_fail(context, failure);
    }
    pthread_mutex_init(&queue->lock, NULL);
    return 0;
}

gpuopt_status gpuopt_open_queues(gpuopt_context *context) {
    gpuopt_call *call = context->call;
    const gpuopt_program *program = call->program;
    int count = 1 + program->peer_count;
    call->queues =
        count > 1 ? gpuopt_reserve(context, 0, count * sizeof *call->queues) : &call->only_queue;
    for (int i = 0; call->queues && i < count; call->device_count = ++i)
        if (open_queue(context, &call->queues[i], i ? &program->peers[i - 1] : program)) break;
    return gpuopt_status_of(context);
}

void gpuopt_close_queues(gpuopt_context *context) {
    for (int i = 0; i < context->call->device_count; i++) {
        gpuopt_queue *queue = gpuopt_queue_of(context, i);
        gpuopt_device *device = queue->device;
        bool failed = gpuopt_wait(context, 0, queue);
        if (failed && device->table->zero(device->state, queue->scratch.address, 0, SCRATCH_BYTES))
            device->scratch.dispose(device, queue->scratch);
        else
            gpuopt_pool_give(queue->scratch);
        pthread_mutex_destroy(&queue->lock);
    }
}

void *gpuopt_empty_on(const gpuopt_queue *queue) {
    return (char *)queue->scratch.address + EMPTY_OFFSET;
}

/* ---- Timers. The queue is locked to keep or read one. ---- */

/* A full ring makes a thread wait for its oldest timer. So timing a kernel now and then keeps tasks
 * from getting ever further ahead of the device. */
static bool is_milestone(gpuopt_context *context) {
    return context->launcher && gpuopt_device_of(context)->table->queue_is_unbounded &&
           ++context->launches % LAUNCHES_PER_MILESTONE == 0;
}

void **gpuopt_start_timer(gpuopt_context *context, gpuopt_timer *timer, gpuopt_traced kind,
                          gpuopt_site site, int64_t detail) {
    timer->handle = NULL;
    bool is_timed =
        kind == GPUOPT_TRACED_KERNEL && (gpuopt_counts.profilers || is_milestone(context));
    if (!is_timed && !context->call->is_traced) return NULL;
    timer->span = (gpuopt_span){kind, site, gpuopt_trace_begin(context), .detail = detail};
    return &timer->handle;
}

/* Nothing is queued before the host asks for it, and most work is queued at once. So the largest
 * difference between those two times is that between the clocks. */
static void read_timer(gpuopt_context *context, gpuopt_queue *queue, const gpuopt_timer *timer) {
    gpuopt_times times = queue->device->table->read_timer(queue->device->state, timer->handle);
    gpuopt_span span = timer->span;
    if (span.kind == GPUOPT_TRACED_KERNEL)
        gpuopt_counts.kernel_nanoseconds += times.end - times.start;
    if (!span.start || !times.end) return;
    if (span.start - times.queued > queue->clock_offset)
        queue->clock_offset = span.start - times.queued;
    span.start = times.start + queue->clock_offset;
    span.end = times.end + queue->clock_offset;
    span.place = (uintptr_t)queue->device;
    span.program = context->call->program;
    gpuopt_record(&span);
}

static void read_oldest_timer(gpuopt_context *context, gpuopt_queue *queue) {
    read_timer(context, queue, &queue->timers[queue->first_timer]);
    queue->first_timer = (queue->first_timer + 1) % GPUOPT_MAX_TIMERS;
    queue->timer_count--;
}

static void keep_timer(gpuopt_context *context, gpuopt_queue *queue, gpuopt_timer timer) {
    const gpuopt_device *device = queue->device;
    if (!queue->timers)
        queue->timers = gpuopt_reserve(context, 0, GPUOPT_MAX_TIMERS * sizeof timer);
    if (!queue->timers) {
        device->table->read_timer(device->state, timer.handle);
        return;
    }
    if (queue->timer_count == GPUOPT_MAX_TIMERS) {
        /* An error here is one that lasts, so the next wait reports it. */
        device->table->wait_for_timer(device->state, queue->timers[queue->first_timer].handle);
        read_oldest_timer(context, queue);
    }
    timer.ticket = queue->queued;
    queue->timers[(queue->first_timer + queue->timer_count++) % GPUOPT_MAX_TIMERS] = timer;
}

/* ---- Queueing and waiting ---- */

gpuopt_status gpuopt_queued(gpuopt_context *context, gpuopt_site site, gpuopt_queue *queue,
                            gpuopt_error error, const gpuopt_timer *timer, bool can_fault) {
    int device = number_of(context, queue);
    if (gpuopt_is_no_room(error))
        return gpuopt_fail(context, (gpuopt_failure){GPUOPT_BEYOND_LIMIT, site,
                                                     .text = "out of memory", .device = device});
    if (error) return gpuopt_fail_on(context, site, device, error);
    pthread_mutex_lock(&queue->lock);
    int64_t ticket = queue->queued + 1;
    if (can_fault) {
        atomic_store_explicit(&queue->fallible, ticket, memory_order_release);
        atomic_store_explicit(&context->call->ready_for_c, false, memory_order_relaxed);
    }
    atomic_store_explicit(&queue->queued, ticket, memory_order_release);
    if (timer && timer->handle) keep_timer(context, queue, *timer);
    pthread_mutex_unlock(&queue->lock);
    return gpuopt_status_of(context);
}

static bool may_have_faulted(const gpuopt_queue *queue) { return queue->fallible > queue->ended; }

/* The fault record is copied behind the kernels, so one wait serves both. If other threads may be
 * launching, that wait is for the last copy's timer, which leaves out what they add meanwhile. */
gpuopt_status gpuopt_fetch(gpuopt_context *context, gpuopt_site site, gpuopt_queue *queue, void *to,
                           void *from, size_t offset, size_t bytes) {
    const gpuopt_device_table *table = queue->device->table;
    void *state = queue->device->state;
    bool is_shared = context->call->program->launching_tasks && context->call->workers;
    int64_t ticket = queue->queued;
    gpuopt_block mirror = {0};
    gpuopt_timer timers[2] = {0}, *record = &timers[0], *data = &timers[1];
    gpuopt_error error = NULL;
    size_t record_bytes = sizeof(gpuopt_kernel_fault);
    if (may_have_faulted(queue) && !gpuopt_take_on(context, site, number_of(context, queue),
                                                   GPUOPT_MAPPED_MEMORY, record_bytes, &mirror))
        error = table->download(state, mirror.address, queue->scratch.address, 0, record_bytes,
                                is_shared ? &record->handle : NULL);
    if (error) record->handle = NULL;
    if (bytes && !error) {
        void **handle = gpuopt_start_timer(context, data, GPUOPT_TRACED_DOWNLOAD, site, bytes);
        error = table->download(state, to, from, offset, bytes, is_shared ? &data->handle : handle);
        if (error) data->handle = NULL;
    }
    /* Wait even after a failure: the memory may be freed next, and a copy may be in the queue. */
    void *last = data->handle ? data->handle : record->handle;
    gpuopt_error wait_error =
        is_shared && last ? table->wait_for_timer(state, last) : table->wait(state);

    const gpuopt_kernel_fault *fault = mirror.address;
    if (error || wait_error) {
        gpuopt_fail_on(context, site, number_of(context, queue), error ? error : wait_error);
    } else if (fault && fault->site) {
        context->call->kernel_has_faulted = true;
        gpuopt_fault(context, fault->site, fault->details[0], fault->details[1]);
    }
    gpuopt_give(context, &mirror);

    pthread_mutex_lock(&queue->lock);
    while (queue->timer_count && queue->timers[queue->first_timer].ticket <= ticket)
        read_oldest_timer(context, queue);
    for (int i = 0; i < 2; i++)
        if (timers[i].handle) read_timer(context, queue, &timers[i]);
    if (queue->ended < ticket) queue->ended = ticket;
    pthread_mutex_unlock(&queue->lock);
    return gpuopt_status_of(context);
}

gpuopt_status gpuopt_wait(gpuopt_context *context, gpuopt_site site, gpuopt_queue *queue) {
    if (queue->queued > queue->ended) gpuopt_fetch(context, site, queue, NULL, NULL, 0, 0);
    return gpuopt_status_of(context);
}

gpuopt_status gpuopt_await_faults(gpuopt_context *context, gpuopt_site site) {
    for (int i = 0; i < context->call->device_count; i++)
        if (may_have_faulted(gpuopt_queue_of(context, i)))
            gpuopt_wait(context, site, gpuopt_queue_of(context, i));
    return gpuopt_status_of(context);
}
