/* The ranges that pending tasks read and write, kept so that conflicts are found quickly. */
#ifndef GPUOPT_CLAIMS_H
#define GPUOPT_CLAIMS_H

#include "core.h"

/* The elements of all buffers lie on one line, in the order of the buffers' addresses. */
typedef struct gpuopt_point {
    uintptr_t buffer;
    int64_t index;
} gpuopt_point;

/* A range within its buffer. From `start` to `end`, it has `length` of each `stride` elements. */
typedef struct gpuopt_shape {
    uintptr_t buffer;
    int64_t start, end, length;
    int64_t stride; /* 0 if there are no gaps. */
} gpuopt_shape;

typedef struct gpuopt_claim {
    gpuopt_shape shape;
    void *owner;
    struct gpuopt_claim *above, *below[2];
    gpuopt_point reach; /* The last end in its subtree. */
    uint32_t priority;
    bool writes, is_listed;
    /* These are about the last search that found it. */
    bool is_covered; /* One range writes all of it. */
    uint64_t search;
    struct gpuopt_claim *next_found;
} gpuopt_claim;

/* It starts zeroed. Only one thread may use it. */
typedef struct gpuopt_claims {
    gpuopt_claim *trees[2]; /* Those that read, and those that write. */
    uint64_t searches;
    uint32_t random;
} gpuopt_claims;

/* Lists the claims that conflict with any of the ranges, each once. */
gpuopt_claim *gpuopt_find_conflicts(gpuopt_claims *, const gpuopt_range *, int64_t count);
/* The claim starts zeroed. An empty range leaves it so. */
void gpuopt_add_claim(gpuopt_claims *, gpuopt_claim *, const gpuopt_range *, void *owner);
/* Does nothing if it is not there. */
void gpuopt_remove_claim(gpuopt_claims *, gpuopt_claim *);

#endif
