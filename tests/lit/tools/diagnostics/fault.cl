// RUN: gpu-run %s [1,2] --global-size 1 --device interp --verify-diagnostics

#include "Inputs/third.h"

kernel void k(global int *a) { a[0] = third(a); }
