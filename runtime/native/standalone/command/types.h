/* An executable's entry point, as its user sees it. targets/standalone/command.py writes this. */
#ifndef GPUOPT_TYPES_H
#define GPUOPT_TYPES_H

#include "../image.h"

typedef enum { GPUOPT_NUMBER, GPUOPT_CHAR, GPUOPT_STRING, GPUOPT_LIST, GPUOPT_TUPLE } gpuopt_sort;

/* A type of support/signature.py. */
typedef struct gpuopt_type {
    gpuopt_sort sort;
    const char *shown;
    int leaves;
    char kind; /* NumPy's letter and the size, if it is a leaf. */
    int size;
    int count; /* Of its fields. A list's element is its only one. */
    const struct gpuopt_type *const *fields;
    const char *name; /* These two are NULL unless it is a record. */
    const char *const *names;
} gpuopt_type;

/* How a kernel's parameter lies in memory, if it is a pointer, a vector or a struct. */
typedef struct gpuopt_c_layout {
    bool is_pointer, is_void, has_triples; /* A vector of three takes the room of four. */
    const char *descr;                     /* As in a .npy file, of a struct or a scalar. */
    int rank;                              /* The dimensions around that, within one element. */
    const int64_t *shape;
    int scalar_count; /* The leaves of what is no pointer. */
    const int64_t *offsets;
} gpuopt_c_layout;

typedef struct gpuopt_parameter {
    const char *name;
    const gpuopt_type *type; /* With a layout, that of its `descr`. */
    bool written;
    const gpuopt_c_layout *layout;
} gpuopt_parameter;

typedef struct gpuopt_command {
    const char *signature;
    int parameter_count;
    const gpuopt_parameter *parameters;
    const gpuopt_type *result; /* Or NULL. */
    bool is_exit_status;
    bool shows_written; /* Whether the written arguments stand for the result. */
} gpuopt_command;

extern const gpuopt_command gpuopt_the_command;

#endif
