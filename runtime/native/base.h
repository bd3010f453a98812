/* What every file of the core needs: sizes, and facts about the machine. */
#ifndef GPUOPT_BASE_H
#define GPUOPT_BASE_H

#include <pthread.h>
#include <stddef.h>

#include "embed.h"
#include "spin.h"

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

#define LIES_AT(type, field, offset) _Static_assert(offsetof(type, field) == offset, #offset)

static inline size_t gpuopt_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t gpuopt_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t gpuopt_round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

/* ---- machine.c: what this process may use ---- */

/* Whether there are more threads than cores. */
bool gpuopt_is_crowded(void);
size_t gpuopt_memory_limit(void);
size_t gpuopt_memory_available(void);

#endif
