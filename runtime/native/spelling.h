/* A float as programs print it, for an embedder that prints results. formats.c defines it. */
#ifndef GPUOPT_SPELLING_H
#define GPUOPT_SPELLING_H

#include <stdbool.h>

enum { GPUOPT_LONGEST_FLOAT = 32 };

/* The shortest text that reads back to `x`, in the caller's locale and in the caller's room. */
const char *gpuopt_spell(double x, bool single, char room[GPUOPT_LONGEST_FLOAT]);

#endif
