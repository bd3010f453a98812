/* Finding and setting up accelerators, through drivers that are opened with dlopen.
 *
 * This is the counterpart of runtime/cuda.py and runtime/opencl.py. Its caller holds a lock. */
#ifndef GPUOPT_DRIVERS_H
#define GPUOPT_DRIVERS_H

#include "../device.h"

typedef struct gpuopt_facts {
    char description[640];
    bool is_gpu;
    const char *lack; /* What it lacks that every kernel needs, or NULL. */
    int arch;
    int64_t threads, local_bytes, parameter_bytes;
    bool doubles, atomics64, spirv;
} gpuopt_facts;

/* What gpuopt_open_device takes. */
typedef struct gpuopt_connection {
    const gpuopt_device_table *table;
    void *state;
    int64_t compute_units;
    size_t memory_bytes, largest_allocation;
} gpuopt_connection;

typedef struct gpuopt_driver {
    const char *name;
    /* Comes once, and first. Counts the devices, and says in `obstacle` why there are none. */
    int (*survey)(const char **obstacle);
    gpuopt_error (*describe)(int index, gpuopt_facts *);
    gpuopt_error (*connect)(int index, gpuopt_connection *);
} gpuopt_driver;

extern const gpuopt_driver gpuopt_cuda_driver, gpuopt_opencl_driver;

enum { GPUOPT_MOST_DRIVER_FUNCTIONS = 64 };

#endif
