// Gaussian elimination, a column at a time, over ranges that start at an offset.
#include <precision.h>

kernel void multipliers(global real *m, global const real *a, int n, int t) {
    size_t row = get_global_id(0);
    *(m + n * row + t) = *(a + n * row + t) / *(a + n * t + t);
}

kernel void subtract(global const real *m, global real *a, global real *b, int n, int t) {
    size_t col = get_global_id(0), row = get_global_id(1);
    a[n * row + col] -= m[n * row + t] * a[n * t + col];
    if (col == get_global_offset(0)) b[row] -= m[n * row + t] * b[t];
}
