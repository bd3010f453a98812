// The LU factors of blocks on the diagonal, each in local memory.
#ifndef BLOCK
#define BLOCK 16
#endif

__kernel __attribute__((reqd_work_group_size(BLOCK, 1, 1)))
void factorise(__global float *m, __local float *shadow, int n) {
    int i, j, tx = get_local_id(0);
    m += get_group_id(0) * BLOCK * (n + 1);
    __global float *row = m;
    for (i = 0; i < BLOCK; i++, row += n) shadow[i * BLOCK + tx] = row[tx];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (i = 0; i < BLOCK - 1; i++) {
        if (tx > i) {
            for (j = 0; j < i; j++) shadow[tx * BLOCK + i] -= shadow[tx * BLOCK + j] * shadow[j * BLOCK + i];
            shadow[tx * BLOCK + i] /= shadow[i * BLOCK + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tx > i)
            for (j = 0; j < i + 1; j++)
                shadow[(i + 1) * BLOCK + tx] -= shadow[(i + 1) * BLOCK + j] * shadow[j * BLOCK + tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    while (row != m) {
        row -= n;
        *(row + tx) = shadow[(row - m) / n * BLOCK + tx];
    }
}
