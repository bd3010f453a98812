// A sparse matrix times a vector: a team of items for each row, and several rows in a group.
#include <precision.h>

__kernel void spmv(__global const FPTYPE *restrict values, __global const FPTYPE *restrict x,
                   __global const int *restrict columns, __global const int *restrict starts,
                   const int rows, __global FPTYPE *restrict out) {
    int t = get_local_id(0), lane = t & (TEAM - 1);
    int row = get_group_id(0) * (get_local_size(0) / TEAM) + t / TEAM;
    __local volatile FPTYPE sums[128];
    sums[t] = 0;
    if (row < rows) {
        FPTYPE mine = 0;
        for (int j = starts[row] + lane; j < starts[row + 1]; j += TEAM) mine += values[j] * x[columns[j]];
        sums[t] = mine;
    }
    int width = TEAM / 2;
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < width) sums[t] += sums[t + width];
    } while (width >>= 1);
    if (lane == 0 && row < rows) out[row] = sums[t];
}
