/* The OpenCL device, over an ICD loader's entry points. No OpenCL header or library is needed. */
#ifndef GPUOPT_OPENCL_H
#define GPUOPT_OPENCL_H

#include "device.h"

/* Their names, ended by NULL. */
extern const char *const gpuopt_opencl_functions[];

extern const gpuopt_device_table gpuopt_opencl_table;

typedef struct gpuopt_opencl_setup {
    /* The queue does its work in order, and has profiling enabled. */
    void *context, *device, *queue;
    const char *build_options;
    size_t memory_bytes;
} gpuopt_opencl_setup;

/* The state for that table, or NULL if memory is short. `functions` follows the order of the names.
 * clCreateProgramWithIL may be NULL, if no SPIR-V is loaded. */
void *gpuopt_opencl_state(gpuopt_opencl_setup, void *const *functions);

#endif
