/* Buffers whose copies are up to date in parts. */
#include "core.h"

void *gpuopt_acquire_part(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                          int32_t space, int32_t access, int64_t start, int64_t length) {
    (void)start, (void)length;
    return gpuopt_acquire(context, site, buffer, space, access | GPUOPT_READ);
}

void gpuopt_begin_launches(gpuopt_context *context, const gpuopt_range *ranges, int64_t count) {
    (void)context, (void)ranges, (void)count;
}

void gpuopt_end_launches(gpuopt_context *context, const gpuopt_range *ranges, int64_t count) {
    (void)context, (void)ranges, (void)count;
}
