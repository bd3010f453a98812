// Dense and sparse linear algebra. Matrices are stored row by row.

#ifndef TILE
#define TILE 16
#endif

typedef float DATA_TYPE;

// a = b + scale * c, four elements for each item.
__kernel void triad(__global float4 *a, __global const float4 *b, __global const float4 *c,
                    const float scale)
{
    int gid = get_global_id(0);
    a[gid] = b[gid] + scale * c[gid];
}

// c = alpha * a * b, where a is ni by nk and b is nk by nj.
__kernel void gemm(__global const DATA_TYPE *a, __global const DATA_TYPE *b, __global DATA_TYPE *c,
                   DATA_TYPE alpha, int ni, int nj, int nk)
{
    int j = get_global_id(0);
    int i = get_global_id(1);

    if ((i < ni) && (j < nj)) {
        DATA_TYPE sum = 0;
        for (int k = 0; k < nk; k++)
            sum += a[i * nk + k] * b[k * nj + j];
        c[i * nj + j] = alpha * sum;
    }
}

// c = a * b for square matrices, through tiles in local memory. TILE divides n.
__kernel void gemm_tiled(__global const float *a, __global const float *b, __global float *c, int n)
{
    __local float a_tile[TILE][TILE];
    __local float b_tile[TILE][TILE];

    int tx = get_local_id(0), ty = get_local_id(1);
    int column = get_group_id(0) * TILE + tx;
    int row = get_group_id(1) * TILE + ty;
    float sum = 0.0f;

    for (int start = 0; start < n; start += TILE) {
        a_tile[ty][tx] = a[row * n + start + tx];
        b_tile[ty][tx] = b[(start + ty) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);

        #pragma unroll
        for (int k = 0; k < TILE; ++k)
            sum += a_tile[ty][k] * b_tile[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

// y = transpose(a) * x, where a is nx by ny.
__kernel void transposed_product(__global const DATA_TYPE *a, __global const DATA_TYPE *x,
                                 __global DATA_TYPE *y, int nx, int ny)
{
    int j = get_global_id(0);

    if (j < ny) {
        y[j] = 0;
        for (int i = 0; i < nx; i++)
            y[j] += a[i * ny + j] * x[i];
    }
}

// y = a * x for a matrix in compressed sparse rows, one item for each row.
__kernel void spmv(__global const float *restrict values, __global const int *restrict columns,
                   __global const int *restrict row_starts, __global const float *restrict x,
                   const int rows, __global float *restrict y)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;

    float sum = 0.0f;
    int end = row_starts[row + 1];
    for (int j = row_starts[row]; j < end; j++)
        sum += values[j] * x[columns[j]];
    y[row] = sum;
}
