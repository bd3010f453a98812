/* What executables and libraries share, listed by the file that defines it. */
#ifndef GPUOPT_STANDALONE_H
#define GPUOPT_STANDALONE_H

#include <inttypes.h>

#include "drivers.h"
#include "image.h"

#define GPUOPT_LIKE_PRINTF(position) __attribute__((format(printf, position, position + 1)))

/* ---- messages.c ---- */

/* Of this thread's last error, as gpu-run would print it. */
const char *gpuopt_last_error(void);
/* These two set the message, and give the code. */
gpuopt_code gpuopt_complain(gpuopt_code, const char *format, ...) GPUOPT_LIKE_PRINTF(2);
gpuopt_code gpuopt_explain(gpuopt_failure, const gpuopt_version *, const char *device,
                           size_t largest_allocation);

#define REFUSE(...) gpuopt_complain(GPUOPT_INPUT_ERROR, __VA_ARGS__)

static inline gpuopt_code gpuopt_out_of_memory(void) {
    return gpuopt_complain(GPUOPT_RUN_ERROR, "out of memory");
}

typedef struct gpuopt_phrase {
    char text[256];
} gpuopt_phrase;

/* As Python shows a tuple. */
gpuopt_phrase gpuopt_shown(const int64_t *numbers, int count);

/* ---- devices.c. The caller holds the lock of calls.c. ---- */

/* The CPU, or an accelerator. There is one for each, and it is never freed. */
typedef struct gpuopt_target {
    char name[24];
    const gpuopt_driver *driver; /* NULL for the CPU. */
    int index;
    gpuopt_facts facts;
    gpuopt_connection connection;
    gpuopt_device *device; /* NULL until it is connected. */
    struct gpuopt_target *next;
} gpuopt_target;

extern const gpuopt_driver *const gpuopt_drivers[]; /* As `auto` tries them, and then NULL. */

gpuopt_code gpuopt_find_cpu(gpuopt_target **);
/* The first of its devices, or NULL. */
gpuopt_target *gpuopt_devices_of(const gpuopt_driver *);
/* `name` is not "auto". `origin` follows it in a message. */
gpuopt_code gpuopt_find_device(const char *name, const char *origin, gpuopt_target **);
gpuopt_code gpuopt_connect(gpuopt_target *);

/* ---- versions.c. The caller holds the same lock. ---- */

/* The device that `name` stands for, if the function has code for it. NULL is the default. */
gpuopt_code gpuopt_choose_device(const gpuopt_function *, const char *name, gpuopt_target **);

typedef struct gpuopt_loaded {
    const gpuopt_version *version;
    gpuopt_program program;
    gpuopt_code refusal; /* Unless it is 0, the device would not take the kernels. */
    struct gpuopt_loaded *next;
    void *kernels[];
} gpuopt_loaded;

/* The best version for the device and the launch, which is loaded at its first use. */
gpuopt_code gpuopt_load(const gpuopt_function *, gpuopt_target *, const gpuopt_variant *launch,
                        const gpuopt_loaded **);

/* ---- ranges.c ---- */

typedef struct gpuopt_groups {
    int64_t slots[GPUOPT_RANGE_SLOTS];
    gpuopt_variant variant;
    bool is_empty;
} gpuopt_groups;

gpuopt_code gpuopt_plan(const gpuopt_kernel_range *, const gpuopt_target *, const gpuopt_nd_range *,
                        gpuopt_groups *);

/* ---- calls.c. Any thread may call these. ---- */

/* Chooses the device of later calls. NULL is the default. */
gpuopt_code gpuopt_use_device(const char *name);

/* There is room for every leaf, and `range` fills a kernel's last. The written arguments get their
 * final values if they are to be `kept`. After success, the caller owns the other results. */
gpuopt_code gpuopt_call_function(const gpuopt_function *, gpuopt_value *arguments,
                                 gpuopt_value *results, const gpuopt_nd_range *range, bool kept);

/* ---- written.c ---- */

/* Copies those that are not `in_place` to their arguments, or none if one does not fit. */
gpuopt_code gpuopt_keep_written(const gpuopt_function *, const gpuopt_target *,
                                gpuopt_value *arguments, const gpuopt_value *results);

static inline int gpuopt_given_leaves(const gpuopt_function *function) {
    const gpuopt_kernel_range *range = function->range;
    return function->parameter_count - (range ? range->address_count + GPUOPT_RANGE_SLOTS : 0);
}

static inline char *gpuopt_elements_of(const gpuopt_array *array) {
    return array->bytes ? (char *)array->block.address + array->offset : NULL;
}

#endif
