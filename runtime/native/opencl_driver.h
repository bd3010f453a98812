/* What opencl.c, which has the kernels, and opencl_memory.c share. */
#ifndef GPUOPT_OPENCL_DRIVER_H
#define GPUOPT_OPENCL_DRIVER_H

#include <pthread.h>

#include "opencl.h"

typedef int32_t cl_int;
typedef uint32_t cl_uint;
#define EVENTS cl_uint, void *, void **

#define OPENCL_FUNCTIONS(X)                                                                        \
    X(void *, clCreateProgramWithSource, void *, cl_uint, const char **, const size_t *, cl_int *) \
    X(void *, clCreateProgramWithIL, void *, const void *, size_t, cl_int *)                       \
    X(cl_int, clBuildProgram, void *, cl_uint, void *const *, const char *, void *, void *)        \
    X(cl_int, clGetProgramBuildInfo, void *, void *, cl_uint, size_t, void *, size_t *)            \
    X(cl_int, clReleaseProgram, void *)                                                            \
    X(void *, clCreateKernel, void *, const char *, cl_int *)                                      \
    X(cl_int, clSetKernelArg, void *, cl_uint, size_t, const void *)                               \
    X(cl_int, clGetDeviceInfo, void *, cl_uint, size_t, void *, size_t *)                          \
    X(cl_int, clGetKernelWorkGroupInfo, void *, void *, cl_uint, size_t, void *, size_t *)         \
    X(cl_int, clReleaseKernel, void *)                                                             \
    X(cl_int, clEnqueueNDRangeKernel, void *, void *, cl_uint, const size_t *, const size_t *,     \
      const size_t *, EVENTS)                                                                      \
    X(cl_int, clGetEventProfilingInfo, void *, cl_uint, size_t, void *, size_t *)                  \
    X(cl_int, clGetEventInfo, void *, cl_uint, size_t, void *, size_t *)                           \
    X(cl_int, clFlush, void *)                                                                     \
    X(cl_int, clReleaseEvent, void *)                                                              \
    X(cl_int, clFinish, void *)                                                                    \
    X(void *, clCreateBuffer, void *, uint64_t, size_t, void *, cl_int *)                          \
    X(cl_int, clReleaseMemObject, void *)                                                          \
    X(cl_int, clEnqueueMigrateMemObjects, void *, cl_uint, void *const *, uint64_t, EVENTS)        \
    X(void *, clEnqueueMapBuffer, void *, void *, cl_uint, uint64_t, size_t, size_t, EVENTS,       \
      cl_int *)                                                                                    \
    X(cl_int, clEnqueueUnmapMemObject, void *, void *, void *, EVENTS)                             \
    X(cl_int, clEnqueueWriteBuffer, void *, void *, cl_uint, size_t, size_t, const void *, EVENTS) \
    X(cl_int, clEnqueueReadBuffer, void *, void *, cl_uint, size_t, size_t, void *, EVENTS)        \
    X(cl_int, clEnqueueCopyBuffer, void *, void *, void *, size_t, size_t, size_t, EVENTS)         \
    X(cl_int, clEnqueueFillBuffer, void *, void *, const void *, size_t, size_t, size_t, EVENTS)

typedef struct gpuopt_opencl {
#define FIELD(result, name, ...) result (*name)(__VA_ARGS__);
    OPENCL_FUNCTIONS(FIELD)
#undef FIELD
    gpuopt_opencl_setup setup;
    pthread_mutex_t lock;
    struct gpuopt_opencl_slot *slots;
    size_t slot_count, first_free_slot, used_bytes;
} gpuopt_opencl;

/* NULL for success. */
gpuopt_error gpuopt_opencl_error(cl_int);

/* Every use of the queue, of a kernel or of the slots lies between these two. A kernel holds its
 * arguments, and NVIDIA's driver crashes if threads read and wait on one queue at once. */
static inline gpuopt_opencl *gpuopt_opencl_enter(void *state) {
    pthread_mutex_lock(&((gpuopt_opencl *)state)->lock);
    return state;
}

static inline gpuopt_error gpuopt_opencl_leave(gpuopt_opencl *cl, cl_int code) {
    pthread_mutex_unlock(&cl->lock);
    return gpuopt_opencl_error(code);
}

typedef struct gpuopt_opencl_place {
    void *buffer;
    uint64_t offset;
} gpuopt_opencl_place;

/* What an address on the device stands for. NULL stands for no buffer. */
gpuopt_opencl_place gpuopt_opencl_locate(const gpuopt_opencl *, const void *address);

gpuopt_error gpuopt_opencl_allocate(void *, size_t bytes, bool mapped, void **memory);
void gpuopt_opencl_free(void *, void *memory, bool mapped);
gpuopt_error gpuopt_opencl_upload(void *, void *to, size_t offset, const void *from, size_t bytes,
                                  void **timer);
gpuopt_error gpuopt_opencl_download(void *, void *to, void *from, size_t offset, size_t bytes,
                                    void **timer);
gpuopt_error gpuopt_opencl_copy(void *, void *to, void *from, size_t offset, size_t bytes,
                                void **timer);
gpuopt_error gpuopt_opencl_zero(void *, void *memory, size_t offset, size_t bytes);

#endif
