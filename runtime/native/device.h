/* What the core asks of a device. Each kind of device is one table of these functions.
 *
 * A device has a single queue, which does its work in order and which all calls share. So memory
 * may be reused as soon as it is released: whatever its next owner queues comes later. */
#ifndef GPUOPT_DEVICE_H
#define GPUOPT_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "gpuopt.h"

/* NULL, or a description of what went wrong that outlives the device. */
typedef const char *gpuopt_error;

/* The driver had no room for its own needs, such as a kernel's code or stacks. It stays usable. */
#define GPUOPT_NO_ROOM "it is out of memory"

static inline bool gpuopt_is_no_room(gpuopt_error error) {
    return error && !strcmp(error, GPUOPT_NO_ROOM);
}

typedef struct gpuopt_kernel_name {
    const char *symbol;
    /* For each parameter after the fault record: its size as a digit, or 'm' for an address.
     * A last 'l' takes the grid's local bytes. A driver that knows all this is given "". */
    const char *layout;
} gpuopt_kernel_name;

/* What one work-group of a kernel can have. */
typedef struct gpuopt_limits {
    int64_t sides[3], threads;
    int64_t kernel_threads; /* Fewer than `threads` if registers are short. */
    int64_t local_bytes, declared_bytes;
} gpuopt_limits;

/* When a piece of work was queued, began and ended, in nanoseconds of the device's own clock. A
 * device that does not know the first gives the second for it. */
typedef struct gpuopt_times {
    int64_t queued, start, end;
} gpuopt_times;

/* Any thread may call any function. The first parameter is the state given with the table. */
typedef struct gpuopt_device_table {
    /* `code` ends with a zero byte. A refusal may be explained in `log`. */
    gpuopt_error (*load)(void *, const char *code, size_t bytes, char *log, size_t log_bytes,
                         void **module);
    gpuopt_error (*find_kernel)(void *, void *module, gpuopt_kernel_name, void **kernel);
    void (*unload)(void *, void *module);

    /* Having no room is not an error: `*memory` is then NULL. Mapped memory is the host's, and the
     * fastest to copy to and from. `free` lets queued work finish first. */
    gpuopt_error (*allocate)(void *, size_t bytes, bool mapped, void **memory);
    void (*free)(void *, void *memory, bool mapped);

    /* These five queue work. Unless `timer` is NULL, it receives one for `read_timer`. `upload` has
     * read the host's memory by the time it returns. */
    gpuopt_error (*upload)(void *, void *to, size_t offset, const void *from, size_t bytes,
                           void **timer);
    gpuopt_error (*download)(void *, void *to, void *from, size_t offset, size_t bytes,
                             void **timer);
    gpuopt_error (*copy)(void *, void *to, void *from, size_t offset, size_t bytes, void **timer);
    gpuopt_error (*zero)(void *, void *memory, size_t offset, size_t bytes);
    /* `arguments` points to each one. The grid's numbers fit in 31 bits. Refusing it leaves the
     * device usable. */
    gpuopt_error (*launch)(void *, void *kernel, const gpuopt_grid *, void **arguments,
                           void **timer);
    /* Asked only to explain a refusal, since some drivers take more than they promise. */
    gpuopt_error (*read_limits)(void *, void *kernel, gpuopt_limits *);

    gpuopt_error (*wait)(void *);
    /* Also waits for what other libraries have queued on the device. */
    gpuopt_error (*wait_for_all)(void *);
    /* Waits only for the queue up to the timer's work, and lets other threads add to it. */
    gpuopt_error (*wait_for_timer)(void *, void *timer);
    /* Destroys the timer. The times are 0 unless its work has ended. */
    gpuopt_times (*read_timer)(void *, void *timer);
    /* Makes the queued work start. NULL if it does so by itself. */
    gpuopt_error (*flush)(void *);

    /* Otherwise kernels can use mapped memory too, at the same address. */
    bool mapped_is_host_only;
    /* Otherwise a launch waits by itself while the queue is long. */
    bool queue_is_unbounded;
} gpuopt_device_table;

#endif
