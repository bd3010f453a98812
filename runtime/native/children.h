/* The records of a graph and its children, which graph.c and retiring.c share. */
#ifndef GPUOPT_CHILDREN_H
#define GPUOPT_CHILDREN_H

#include "claims.h"
#include "graph.h"

typedef struct child child;

typedef struct edge {
    child *successor;
    struct edge *next;
} edge;

/* Stands for the successors of a child that has finished. */
extern edge gpuopt_finished;

/* Its claims, its edges, its captures, and the ranges of one that launches follow it in one box. */
struct child {
    gpuopt_task queued;
    gpuopt_submission task;
    gpuopt_rank rank;
    _Atomic int64_t obstacles;
    edge *_Atomic successors; /* Or gpuopt_finished. */
    int64_t nanoseconds;
    gpuopt_held printed;
    child *next_finished;
    /* The rest is the parent's. */
    child *older, *newer;
    gpuopt_held printed_after;
    uint64_t search; /* The last that found it. */
    size_t allocated; /* By the parent's thread, before it. */
    bool is_long;
    gpuopt_claim claims[];
};

struct gpuopt_graph {
    gpuopt_group group; /* It counts only the children that are ready or running. */
    gpuopt_context *parent;
    child *_Atomic finished;
    _Atomic int64_t last_to_run; /* A child's number, once one is about to fault. */
    char apart[GPUOPT_CACHE_LINE];
    gpuopt_claims claims;
    gpuopt_spin_lock lock; /* Held to change the list, which a thread that faults reads. */
    child *oldest, *newest;
    gpuopt_held *output; /* The parent's, while it has no children. */
    int64_t added, long_children, awaited;
    int64_t last_with_output; /* A child's number. */
    bool holds_much_output;
};

/* Notes that output may come from the newest child, or is held back behind it. */
void gpuopt_expect_output(gpuopt_context *);
/* Waits until one or more have finished, of so many that the parent still has to wait for. */
gpuopt_status gpuopt_retire_more(gpuopt_context *, int64_t remain);

#endif
