// Needleman-Wunsch and the cheapest path, by hand, on matrices of n x n and rows x columns. Each C
// function returns a cudaError_t.

#include <algorithm>
#include <cstdint>
#include <cuda_pipeline.h>

namespace {

cudaError_t finish() {
    cudaError_t status = cudaGetLastError();
    return status ? status : cudaStreamSynchronize(0);
}

// Calls launch(wave, first, count) for each antidiagonal, whose points start in row `first`.
template <typename Launch> cudaError_t for_each_wave(int down, int across, Launch launch) {
    for (int wave = 0; wave < down + across - 1; wave++) {
        int first = std::max(wave - across + 1, 0);
        launch(wave, first, std::min(wave, down - 1) - first + 1);
    }
    return finish();
}

__device__ int best(int diagonal, int score, int left, int up, int penalty) {
    return __viaddmax_s32(left, -penalty, __viaddmax_s32(up, -penalty, diagonal + score));
}

__global__ void diagonal(int *F, const int *__restrict__ S, int n, int penalty, int wave, int first,
                         int count) {
    int k = blockIdx.x * blockDim.x + threadIdx.x, at = (first + k + 1) * n + wave - first - k + 1;
    if (k < count) F[at] = best(F[at - n - 1], S[at], F[at - 1], F[at - n], penalty);
}

// A block brings a tile of S into shared memory, and one warp turns it into F there. Each lane has
// ROWS rows, takes four columns a step, and gets the row above from its neighbour by a shuffle.
template <int ROWS, int WIDTH, int THREADS>
__global__ __launch_bounds__(THREADS) void tile(int *F, const int *__restrict__ S, int n,
                                                int penalty, int wave, int first) {
    constexpr int HEIGHT = 32 * ROWS, PITCH = WIDTH + 4, AT_ONCE = THREADS / WIDTH;
    extern __shared__ int4 room[];
    auto cells = reinterpret_cast<int(*)[PITCH]>(reinterpret_cast<int *>(room) + PITCH + 4);
    int top = (first + blockIdx.x) * HEIGHT + 1, left = (wave - first - blockIdx.x) * WIDTH + 1;
    int height = min(n - top, HEIGHT), width = min(n - left, WIDTH);
    int lane = threadIdx.x, x = lane % WIDTH, y = lane / WIDTH;
    F += top * n + left, S += top * n + left;

#pragma unroll
    for (int r = y; r < y + HEIGHT; r += AT_ONCE)
        if (r < height && x < width) __pipeline_memcpy_async(&cells[r][x], S + r * n + x, 4);
    __pipeline_commit();
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    int above = lane < width ? F[lane - n] : 0;
    int beside = lane <= height ? F[(lane - 1) * n - 1] : 0;
    if (lane < WIDTH) cells[-1][lane] = above;
    if (lane <= HEIGHT) cells[lane - 1][-1] = beside;
    __pipeline_wait_prior(0);
    __syncthreads();

    if (lane < 32) {
        auto own = cells + lane * ROWS;
        auto four = [](int *cell) -> int4 & { return *reinterpret_cast<int4 *>(cell); };
        int corner = own[-1][-1], last[ROWS];
        int4 scores[ROWS], edge = four(cells[-1]), handed = {};
#pragma unroll
        for (int r = 0; r < ROWS; r++) last[r] = own[r][-1], scores[r] = four(own[r]);
#pragma unroll 2
        for (int c = -4 * lane; c < WIDTH + 4 * (31 - lane); c += 4) {
            int4 up = {__shfl_up_sync(~0u, handed.x, 1), __shfl_up_sync(~0u, handed.y, 1),
                       __shfl_up_sync(~0u, handed.z, 1), __shfl_up_sync(~0u, handed.w, 1)};
            if (lane == 0) up = edge;
            if (c < 0 || c >= WIDTH) continue;
            int before = corner;
            corner = up.w;
            edge = four(&cells[-1][c + 4]);
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                int4 row, score = scores[r];
                scores[r] = four(&own[r][c + 4]);
                row.x = best(before, score.x, last[r], up.x, penalty);
                row.y = best(up.x, score.y, row.x, up.y, penalty);
                row.z = best(up.y, score.z, row.y, up.z, penalty);
                row.w = best(up.z, score.w, row.z, up.w, penalty);
                before = last[r], last[r] = row.w;
                four(&own[r][c]) = up = row;
            }
            handed = up;
        }
    }
    __syncthreads();

#pragma unroll
    for (int r = y; r < y + HEIGHT; r += AT_ONCE)
        if (r < height && x < width) F[r * n + x] = cells[r][x];
}

// With `overlap`, a wave may start, and fetch S, while the one before is still running.
template <int ROWS, int WIDTH, int THREADS>
cudaError_t in_tiles(int *F, const int *S, int n, int penalty, bool overlap) {
    constexpr int HEIGHT = 32 * ROWS, BYTES = ((HEIGHT + 1) * (WIDTH + 4) + 4) * sizeof(int);
    auto kernel = tile<ROWS, WIDTH, THREADS>;
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, BYTES);
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    int down = (n - 2) / HEIGHT + 1, across = (n - 2) / WIDTH + 1;
    return for_each_wave(down, across, [&](int wave, int first, int count) {
        cudaLaunchConfig_t launch = {dim3(count), dim3(THREADS), BYTES, 0, &early, overlap};
        cudaLaunchKernelEx(&launch, kernel, F, S, n, penalty, wave, first);
    });
}

__global__ void next_row(int *row, const int *__restrict__ above, const int *__restrict__ weights,
                         int columns) {
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    int left = max(c - 1, 0), right = min(c + 1, columns - 1);
    if (c < columns) row[c] = weights[c] + min(above[c], min(above[left], above[right]));
}

} // namespace

extern "C" {

int compiler_version() { return __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__; }

const char *describe_error(int status) { return cudaGetErrorString(cudaError_t(status)); }

int align_by_diagonals(int64_t n, int64_t penalty, const int *S, int *F) {
    return for_each_wave(n - 1, n - 1, [&](int wave, int first, int count) {
        diagonal<<<(count + 127) / 128, 128>>>(F, S, n, penalty, wave, first, count);
    });
}

int align_in_tiles(int64_t overlap, int64_t n, int64_t penalty, const int *S, int *F) {
    return in_tiles<4, 128, 512>(F, S, n, penalty, overlap);
}

int cheapest_path(int64_t rows, int64_t columns, const int *weights, int *costs) {
    for (int64_t at = columns; at < rows * columns; at += columns)
        next_row<<<(columns + 255) / 256, 256>>>(costs + at, costs + at - columns, weights + at,
                                                 columns);
    return finish();
}
}
