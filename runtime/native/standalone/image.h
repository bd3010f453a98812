/* The tables in which gpu-build describes a program. targets/standalone/image.py writes them. */
#ifndef GPUOPT_IMAGE_H
#define GPUOPT_IMAGE_H

#include "../embed.h"
#include "public.h"

typedef enum gpuopt_form {
    GPUOPT_HOST_ONLY,
    GPUOPT_CUBIN,
    GPUOPT_PTX,
    GPUOPT_SPIRV,
    GPUOPT_OPENCL_C,
} gpuopt_form;

/* A place where the program can fault. Each part may be empty. */
typedef struct gpuopt_site_text {
    const char *position, *message, *excerpt;
} gpuopt_site_text;

/* What a kernel's code counts on, as `Variant` in support/launches.py. A 0 leaves a number open. */
typedef struct gpuopt_variant {
    int rank;
    int64_t sizes[3];
    bool offset, ragged;
} gpuopt_variant;

/* An entry point's code, for some machines. */
typedef struct gpuopt_version {
    int level; /* The least x86-64 level of the processor, or 0. */
    gpuopt_form form;
    int arch;         /* On CUDA: 90 for sm_90. */
    bool is_optional; /* Whether a later version serves if the driver refuses this one. */
    bool doubles, atomics64;
    gpuopt_variant variant;

    gpuopt_entry *entry;
    bool recursive, launching_tasks;
    int site_count, kernel_count;
    const gpuopt_site_text *sites;
    const gpuopt_kernel_name *kernels;
    const char *code;
    size_t code_bytes;
} gpuopt_version;

/* More about a leaf of a parameter. */
typedef struct gpuopt_leaf_facts {
    const char *parameter;
    int64_t element_bytes; /* Of a kernel's pointer or local array. Else 0. */
    bool is_text;
    bool in_bytes; /* Whether a caller in C gives its size so. */
} gpuopt_leaf_facts;

/* As `Range` in support/launches.py. */
typedef struct gpuopt_kernel_range {
    int64_t required_size[3];
    bool tells_groups;
    int address_count;
    const int *addressed; /* The leaves whose addresses it takes. */
} gpuopt_kernel_range;

enum { GPUOPT_RANGE_SLOTS = 14 };

typedef struct gpuopt_function {
    /* Of leaves. A kernel's parameters end with its addresses and the slots of its range. */
    int parameter_count, result_count;
    gpuopt_leaf *parameters, *results;
    const gpuopt_leaf_facts *facts;
    const gpuopt_kernel_range *range; /* NULL unless it is a kernel. */
    int version_count;
    const gpuopt_version *versions; /* The best first. */
} gpuopt_function;

/* A C function from a library that the program names, and where its stub looks for it. */
typedef struct gpuopt_import {
    const char *library, *name;
    void **address;
} gpuopt_import;

typedef struct gpuopt_image {
    const char *device, *processor; /* As gpu-build was given them. */
    /* What the kernels take an OpenCL device to have. */
    int64_t threads, local_bytes, parameter_bytes;
    int function_count, import_count;
    const gpuopt_function *functions;
    const gpuopt_import *imports;
} gpuopt_image;

extern const gpuopt_image gpuopt_the_image;

#endif
