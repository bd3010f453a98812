#ifndef GPUOPT_LIBRARY_1_H
#define GPUOPT_LIBRARY_1_H

#include <stdbool.h>
#include <stdint.h>

typedef enum gpuopt_code {
    GPUOPT_OK = 0,
    GPUOPT_INPUT_ERROR = 1, /* An argument does not fit its parameter. */
    GPUOPT_RUN_ERROR = 2,   /* The program faulted while it ran. */
    GPUOPT_DEVICE_ERROR = 3 /* A device is missing or has failed. */
} gpuopt_code;

/* The work-items of a kernel, in `rank` dimensions. Local sizes that are all 0 are chosen. */
typedef struct gpuopt_nd_range {
    int rank;
    int64_t global_size[3], local_size[3], global_offset[3];
} gpuopt_nd_range;

/* Private: where a scalar or the elements of an array lie, and the array's extents. */
typedef struct gpuopt_operand {
    void *data;
    int64_t *shape;
} gpuopt_operand;

#endif
