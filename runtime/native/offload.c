/* Whether a loop goes to the device, by a rough model of what each side would take.
 *
 * A loop that the device runs faster may still not repay moving its data, while a series of them
 * does. So what the host loses is added up, and the data moves once that has reached the price:
 * whatever comes next, this costs at most twice what foresight would have. */
#include "core.h"

/* In nanoseconds, for a discrete GPU and a host that runs vector code. */
#define LAUNCH 5000.0
#define TRANSFER 8000.0
#define TRANSFER_PER_BYTE 0.08
#define HOST_PER_OP 0.06
/* One thread of the device is slow, and it takes this many on each unit to keep them busy. */
#define DEVICE_PER_OP 1.5
enum { THREADS_PER_UNIT = 256 };

static double time_to_move(gpuopt_buffer *const *buffers, int32_t count, int space) {
    double time = 0;
    for (int32_t i = 0; i < count; i++)
        if (buffers[i] && buffers[i]->valid && !(buffers[i]->valid & 1u << space))
            time += TRANSFER + TRANSFER_PER_BYTE * buffers[i]->length * buffers[i]->element_size;
    return time;
}

static double rounds(int64_t iterations, int64_t threads) {
    return iterations > threads ? (double)iterations / threads : iterations > 0;
}

static bool is_worth_it(gpuopt_context *context, gpuopt_buffer *const *buffers, int32_t count,
                        int64_t iterations, int64_t ops) {
    int64_t device_threads = THREADS_PER_UNIT * gpuopt_compute_units(context);
    double here = HOST_PER_OP * ops * rounds(iterations, gpuopt_thread_count()) +
                  time_to_move(buffers, count, GPUOPT_HOST);
    double there = LAUNCH + DEVICE_PER_OP * ops * rounds(iterations, device_threads);
    if (there >= here) return false;

    /* What goes there will probably have to come back. */
    double price = 2 * time_to_move(buffers, count, GPUOPT_DEVICE);
    double *lost = &context->call->time_lost_on_host;
    if (here - there >= price) return true;
    *lost += here - there;
    if (*lost < price) return false;
    *lost -= price;
    return true;
}

int32_t gpuopt_offload(gpuopt_context *context, gpuopt_buffer *const *buffers, int32_t count,
                       int64_t iterations, int64_t ops, int32_t wait) {
    if (context != &context->call->caller) return false;
    if (ops && !is_worth_it(context, buffers, count, iterations, ops)) return false;
    return gpuopt_alone(context, wait);
}

gpuopt_status gpuopt_return_pinned(gpuopt_context *context, gpuopt_site site,
                                   gpuopt_buffer *const *buffers, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (gpuopt_is_pinned(buffers[i]) &&
            !gpuopt_acquire(context, site, buffers[i], GPUOPT_HOST, GPUOPT_READ | GPUOPT_WRITE))
            return 1;
    return 0;
}
