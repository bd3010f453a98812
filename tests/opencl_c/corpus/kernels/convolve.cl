// A 3 x 3 x 3 convolution over a range of three dimensions, with a constant table of weights.
#define AT(z, y, x) [((z) * ny + (y)) * nx + (x)]
enum { RADIUS = 1, WIDTH = 2 * RADIUS + 1 };

__constant float taps[WIDTH][WIDTH] = {{0.5f, -1, 0.25f}, {2, 3}, {[2] = 1.5f}};

__kernel void convolve(__global const float *restrict in, __global float *restrict out,
                       __constant float *depth, int nx, int ny, int nz) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= nx || y >= ny || z >= nz) return;
    if (x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1) {
        out AT(z, y, x) = get_work_dim();
        return;
    }
    float sum = 0;
    for (int k = -RADIUS; k <= RADIUS; ++k)
#pragma unroll
        for (int j = -RADIUS; j <= RADIUS; ++j)
#pragma unroll WIDTH
            for (int i = -RADIUS; i <= RADIUS; ++i)
                sum = mad(depth[k + RADIUS] * taps[j + RADIUS][i + RADIUS], in AT(z + k, y + j, x + i), sum);
    out AT(z, y, x) = sum;
}
