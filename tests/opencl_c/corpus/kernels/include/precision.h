#ifndef PRECISION_H
#define PRECISION_H

#if defined(DOUBLE_PRECISION) && defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define FPTYPE double
#elif defined(SINGLE_PRECISION)
#define FPTYPE float
#else
#error "define SINGLE_PRECISION or DOUBLE_PRECISION"
#endif

#define GLUE_(a, b) a##b
#define GLUE(a, b) GLUE_(a, b)
typedef FPTYPE real;
typedef GLUE(FPTYPE, 2) real2;
typedef GLUE(FPTYPE, 4) real4;

#endif
