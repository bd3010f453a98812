/* What the functions of a library call. targets/standalone/c_interface.py writes those. */
#ifndef GPUOPT_LIBRARY_CALLS_H
#define GPUOPT_LIBRARY_CALLS_H

#include "../standalone.h"

#define GPUOPT_EXPORT __attribute__((visibility("default")))

/* An operand for each leaf. The `data` of a result says where to put a scalar, or else the address
 * of an array's elements; where it is NULL, the result is dropped. A failure sets none. */
gpuopt_code gpuopt_call_from_c(int function, const gpuopt_operand *arguments,
                               const gpuopt_operand *results, const gpuopt_nd_range *);
/* Takes the elements of a result. It ignores any other address. */
void gpuopt_free_result(const void *elements);

#endif
