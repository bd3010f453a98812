// Several time steps of a chip's temperature in one launch, on tiles with a halo that shrinks.
#include "common.h"

__kernel void heat(int steps, global float *power, global float *before, global float *after,
                   int cols, int rows, float gain, float ambient) {
    local float temp[BLOCK][BLOCK], next[BLOCK][BLOCK], heating[BLOCK][BLOCK];
    int tx = get_local_id(0), ty = get_local_id(1);
    int inner = BLOCK - 2 * steps;
    int x0 = inner * get_group_id(0) - steps, y0 = inner * get_group_id(1) - steps;
    int x = x0 + tx, y = y0 + ty;
    bool inside = IN_RANGE(x, 0, cols - 1) && IN_RANGE(y, 0, rows - 1);

    if (inside) {
        temp[ty][tx] = before[y * cols + x];
        heating[ty][tx] = power[y * cols + x];
    }
    SYNC();

    int n = y > 0 ? ty - 1 : ty, s = y < rows - 1 ? ty + 1 : ty;
    int w = x > 0 ? tx - 1 : tx, e = x < cols - 1 ? tx + 1 : tx;
    bool computed;
    for (int i = 0; i < steps; i++) {
        computed = false;
        if (inside && IN_RANGE(tx, i + 1, BLOCK - i - 2) && IN_RANGE(ty, i + 1, BLOCK - i - 2)) {
            computed = true;
            next[ty][tx] = temp[ty][tx] + gain * (heating[ty][tx] +
                (temp[s][tx] + temp[n][tx] - 2.0f * temp[ty][tx]) +
                (temp[ty][e] + temp[ty][w] - 2.0 * temp[ty][tx]) + (ambient - temp[ty][tx]) / 8);
        }
        SYNC();
        if (i == steps - 1) break;
        if (computed) temp[ty][tx] = next[ty][tx];
        SYNC();
    }
    if (computed) after[y * cols + x] = next[ty][tx];
}
