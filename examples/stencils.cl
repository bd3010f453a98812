// Stencils on grids that are stored row by row.

#define BLOCK 16
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

// A 3 by 3 convolution, which leaves the border as it is.
__kernel void convolve(__global const float *in, __global float *out, int ni, int nj)
{
    int j = get_global_id(0);
    int i = get_global_id(1);

    if ((i > 0) && (j > 0) && (i < ni - 1) && (j < nj - 1)) {
        out[i * nj + j] =
            0.05f * in[(i - 1) * nj + (j - 1)] + 0.10f * in[(i - 1) * nj + j] + 0.15f * in[(i - 1) * nj + (j + 1)] +
            0.20f * in[i * nj + (j - 1)]       + 0.25f * in[i * nj + j]       + 0.30f * in[i * nj + (j + 1)] +
            0.35f * in[(i + 1) * nj + (j - 1)] + 0.40f * in[(i + 1) * nj + j] + 0.45f * in[(i + 1) * nj + (j + 1)];
    }
}

// One step of heat flow on a chip. Each group loads its block, with a halo, into local memory.
// Beyond the chip's edge the temperature is that of the edge.
__kernel void heat_step(__global const float *power, __global const float *before,
                        __global float *after, int rows, int cols, float conduction, float ambient)
{
    __local float tile[BLOCK + 2][BLOCK + 2];

    int tx = get_local_id(0), ty = get_local_id(1);
    int left = get_group_id(0) * BLOCK, top = get_group_id(1) * BLOCK;

    for (int y = ty; y < BLOCK + 2; y += BLOCK) {
        for (int x = tx; x < BLOCK + 2; x += BLOCK) {
            int r = CLAMP(top + y - 1, 0, rows - 1);
            int c = CLAMP(left + x - 1, 0, cols - 1);
            tile[y][x] = before[r * cols + c];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    int row = top + ty, col = left + tx;
    if (row < rows && col < cols) {
        int index = row * cols + col;
        float here = tile[ty + 1][tx + 1];
        float around = tile[ty][tx + 1] + tile[ty + 2][tx + 1] + tile[ty + 1][tx] + tile[ty + 1][tx + 2];
        after[index] = here + conduction * (around - 4.0f * here) + 0.01f * (ambient - here) + power[index];
    }
}
