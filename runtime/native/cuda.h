/* The CUDA device, over the driver's own entry points. No CUDA header or library is needed. */
#ifndef GPUOPT_CUDA_H
#define GPUOPT_CUDA_H

#include "device.h"

/* The entry points are taken as this version of the driver defined them. */
enum { GPUOPT_CUDA_VERSION = 12000 };

/* Their names, ended by NULL. */
extern const char *const gpuopt_cuda_functions[];

extern const gpuopt_device_table gpuopt_cuda_table;

/* The state for that table, or NULL if memory is short. `functions` follows the order of the names,
 * and has the versions for the legacy default stream. */
void *gpuopt_cuda_state(int device, void *context, void *const *functions);

#endif
