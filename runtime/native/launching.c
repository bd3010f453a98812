/* Tasks that launch kernels, and the choice of a device for each.
 *
 * Taking data from another device means waiting for that one, and two copies. So a task goes where
 * its data alone is valid. Any other goes to an idle device, or else they take turns. */
#include "coherence.h"
#include "scheduler.h"

/* An input that is less than this part of a task's data is worth handing round. */
enum { SMALL_SHARE = 8 };

/* From the first element of the range to its last. */
static gpuopt_extent span_of(const gpuopt_range *range) {
    int64_t length = 0;
    if (range->rows > 0 && range->length > 0 &&
        (__builtin_mul_overflow(range->rows - 1, range->stride, &length) ||
         __builtin_add_overflow(length, range->length, &length)))
        length = INT64_MAX;
    return extent_of(range->buffer, range->start, length);
}

bool gpuopt_is_stale_on_host(const gpuopt_range *range) {
    unsigned valid = range->buffer ? valid_copies(range->buffer) : 0;
    if (!valid || (valid & bit(GPUOPT_HOST))) return false;
    return !(valid & IN_PARTS) || gpuopt_may_be_away(range->buffer, span_of(range));
}

/* Earlier fields count for more. */
typedef struct {
    size_t bound; /* Bytes that would have to leave the device if it were not chosen. */
    size_t ready; /* 0 if it is busy, else 1 more than the bytes that are valid there. */
    int64_t chosen;
} merit;

static bool is_better(merit a, merit b) {
    if (a.bound != b.bound) return a.bound > b.bound;
    return a.ready != b.ready ? a.ready > b.ready : a.chosen < b.chosen;
}

static int choose_device(gpuopt_call *call, const gpuopt_range *ranges, int64_t count) {
    size_t held[GPUOPT_MAX_DEVICES] = {0}, total = 0;
    size_t inputs[GPUOPT_MAX_DEVICES] = {0}, outputs[GPUOPT_MAX_DEVICES] = {0};
    for (const gpuopt_range *range = ranges; range < ranges + count; range++) {
        gpuopt_extent extent = span_of(range);
        if (extent.start == extent.end) continue;
        gpuopt_count_valid(range->buffer, extent, held, range->writes ? outputs : inputs);
        total += extent.end - extent.start;
    }
    int choice = 0;
    int64_t latest = 0;
    merit best = {0};
    for (int device = 0; device < call->device_count; device++) {
        const gpuopt_queue *queue = &call->queues[device];
        merit own = {outputs[device] + (inputs[device] * SMALL_SHARE >= total ? inputs[device] : 0),
                     queue->ended == queue->queued ? 1 + held[device] : 0, queue->chosen};
        if (!device || is_better(own, best)) best = own, choice = device;
        if (own.chosen > latest) latest = own.chosen;
    }
    atomic_store_explicit(&call->queues[choice].chosen, latest + 1, memory_order_relaxed);
    return choice;
}

void gpuopt_begin_launches(gpuopt_context *context, const gpuopt_range *ranges, int64_t count) {
    gpuopt_call *call = context->call;
    gpuopt_launcher *launcher = gpuopt_new_record(context, 0, SLOTS_OF(gpuopt_launcher), 0);
    if (!launcher) return;
    int device = call->device_count > 1 ? choose_device(call, ranges, count) : 0;
    *launcher = (gpuopt_launcher){ranges, count, device, context->launcher};
    context->launcher = launcher;
}

void gpuopt_end_launches(gpuopt_context *context, const gpuopt_range *ranges, int64_t count) {
    gpuopt_launcher *launcher = context->launcher;
    if (!launcher || launcher->ranges != ranges) return; /* There was no memory for its record. */
    for (const gpuopt_range *range = ranges; range < ranges + count; range++)
        if (range->writes && range->buffer && (valid_copies(range->buffer) & IN_PARTS))
            gpuopt_end_claims(range->buffer, span_of(range), launcher);
    if (gpuopt_device_of(context)) {
        const gpuopt_device *device = gpuopt_queue_of(context, launcher->device)->device;
        gpuopt_error error = device->table->flush ? device->table->flush(device->state) : NULL;
        if (error) gpuopt_fail_on(context, 0, launcher->device, error);
    }
    context->launcher = launcher->outer;
    gpuopt_free_record(context, launcher);
}
