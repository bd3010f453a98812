// Polycute's Mandelbrot and RBM, by hand. The caller provides all the memory, and the sizes of an
// RBM are multiples of 4. Each C function returns a cudaError_t.

#include <cstdint>

namespace {

unsigned ceiling(int64_t count, unsigned each) { return (count + each - 1) / each; }

cudaError_t finish() {
    cudaError_t status = cudaGetLastError();
    return status ? status : cudaStreamSynchronize(0);
}

// Mandelbrot

__device__ int escape_time(float re, float im) {
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < 255 && x * x + y * y <= 4; steps++) {
        float next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
    }
    return steps;
}

__global__ void shade(uint8_t *image, int width, int height, int factor, float dx, float dy) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;
    int total = 0;
    for (int y = 0; y < factor; y++)
        for (int x = 0; x < factor; x++)
            total += escape_time((column * factor + x) * dx - 2.25f,
                                 (row * factor + y) * dy - 1.125f);
    image[row * width + column] = total / (factor * factor);
}

// RBM

struct Machine {
    int visible, hidden;
    float *weights, *visible_biases, *hidden_biases;
};

__device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

__device__ const float4 *by_four(const float *numbers) {
    return reinterpret_cast<const float4 *>(numbers);
}

// In the first STRIDE lanes, the sum of every STRIDE-th lane.
template <int STRIDE> __device__ float warp_sum(float x) {
    for (int distance = 16; distance >= STRIDE; distance /= 2)
        x += __shfl_down_sync(~0u, x, distance);
    return x;
}

__global__ void initialise(Machine m) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, seed = i;
    for (int round = 0; round < 2; round++) seed = (seed ^ seed >> 16) * 0x45d9f3b;
    if (i < m.visible * m.hidden) m.weights[i] = 0.1f * ((seed >> 8) / 16777216.0f - 0.5f);
    if (i < m.visible) m.visible_biases[i] = 0;
    if (i < m.hidden) m.hidden_biases[i] = 0;
}

// A block takes a strip of 4 * ACROSS columns, and splits its rows among its threads.
template <int THREADS, int ACROSS>
__global__ void __launch_bounds__(THREADS)
    sum_columns(Machine m, const float *__restrict__ visible, float *__restrict__ hidden) {
    __shared__ float4 sums[THREADS / 32][ACROSS];
    int t = threadIdx.x, column = 4 * (blockIdx.x * ACROSS + t % ACROSS);
    int own = 4 * ACROSS * blockIdx.x + t;
    bool finishes = t < 4 * ACROSS && own < m.hidden;
    float total = finishes ? m.hidden_biases[own] : 0;
    float4 sum = {};
    if (column < m.hidden) {
#pragma unroll 4
        for (int v = t / ACROSS; v < m.visible; v += THREADS / ACROSS) {
            float4 w = __ldg(by_four(m.weights + v * m.hidden + column));
            float x = visible[v];
            sum = {sum.x + w.x * x, sum.y + w.y * x, sum.z + w.z * x, sum.w + w.w * x};
        }
    }
    sum = {warp_sum<ACROSS>(sum.x), warp_sum<ACROSS>(sum.y), warp_sum<ACROSS>(sum.z),
           warp_sum<ACROSS>(sum.w)};
    if (t % 32 < ACROSS) sums[t / 32][t % 32] = sum;
    __syncthreads();
    if (!finishes) return;
    for (auto &warp : sums) total += reinterpret_cast<float *>(warp)[t];
    hidden[own] = sigmoid(total);
}

// A block takes a row.
template <int THREADS>
__global__ void __launch_bounds__(THREADS)
    sum_rows(Machine m, const float *__restrict__ hidden, float *__restrict__ visible) {
    __shared__ float sums[THREADS / 32];
    int t = threadIdx.x, v = blockIdx.x;
    float sum = t ? 0 : m.visible_biases[v];
#pragma unroll 4
    for (int h = t; h < m.hidden / 4; h += THREADS) {
        float4 w = __ldg(by_four(m.weights + v * m.hidden) + h), x = by_four(hidden)[h];
        sum += w.x * x.x + w.y * x.y + w.z * x.z + w.w * x.w;
    }
    sum = warp_sum<1>(sum);
    if (t % 32 == 0) sums[t / 32] = sum;
    __syncthreads();
    if (t) return;
    for (int warp = 1; warp < THREADS / 32; warp++) sum += sums[warp];
    visible[v] = sigmoid(sum);
}

__device__ void add_scaled(float *to, float rate, float a, float4 x, float b, float4 y) {
    float4 &sum = *reinterpret_cast<float4 *>(to);
    sum = {sum.x + rate * (a * x.x - b * y.x), sum.y + rate * (a * x.y - b * y.y),
           sum.z + rate * (a * x.z - b * y.z), sum.w + rate * (a * x.w - b * y.w)};
}

// The weights, and with the first row and column of them, the biases.
__global__ void learn(Machine m, float rate, const float *__restrict__ v0,
                      const float *__restrict__ h0, const float *__restrict__ v1,
                      const float *__restrict__ h1) {
    int v = blockIdx.y, h = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (h >= m.hidden) return;
    float before = v0[v], after = v1[v];
    float4 first = *by_four(h0 + h), second = *by_four(h1 + h);
    add_scaled(m.weights + v * m.hidden + h, rate, before, first, after, second);
    if (v == 0) add_scaled(m.hidden_biases + h, rate, 1, first, 1, second);
    if (h == 0) m.visible_biases[v] += rate * (before - after);
}

// The shapes of the blocks are the best of a sweep at the sizes that are timed.
constexpr int LARGE = 2048;

void to_hidden(Machine m, const float *visible, float *hidden) {
    if (m.hidden >= LARGE)
        sum_columns<1024, 8><<<ceiling(m.hidden, 32), 1024>>>(m, visible, hidden);
    else
        sum_columns<256, 2><<<ceiling(m.hidden, 8), 256>>>(m, visible, hidden);
}

void to_visible(Machine m, const float *hidden, float *visible) {
    if (m.hidden >= LARGE)
        sum_rows<32><<<m.visible, 32>>>(m, hidden, visible);
    else
        sum_rows<64><<<m.visible, 64>>>(m, hidden, visible);
}

}  // namespace

extern "C" {

int pin(void *memory, int64_t bytes) { return cudaHostRegister(memory, bytes, 0); }

int unpin(void *memory) { return cudaHostUnregister(memory); }

int mandelbrot(int64_t width, int64_t height, int64_t factor, uint8_t *image, uint8_t *on_host) {
    const dim3 block(8, 16), grid(ceiling(width, block.x), ceiling(height, block.y));
    shade<<<grid, block>>>(image, width, height, factor, 3.0f / (width * factor),
                           2.25f / (height * factor));
    cudaMemcpyAsync(on_host, image, width * height, cudaMemcpyDeviceToHost);
    return finish();
}

// `room` holds the weights, the visible and the hidden biases, and two hidden layers.
int rbm(const float *samples, int64_t count, int64_t visible, int64_t hidden, float rate,
        float *const room[5], float *v1) {
    const Machine m = {int(visible), int(hidden), room[0], room[1], room[2]};
    const unsigned threads = hidden >= LARGE ? 256 : 128;
    float *h0 = room[3], *h1 = room[4];
    initialise<<<ceiling(visible * hidden, 256), 256>>>(m);
    for (const float *v0 = samples; v0 < samples + count * visible; v0 += visible) {
        to_hidden(m, v0, h0);
        to_visible(m, h0, v1);
        to_hidden(m, v1, h1);
        learn<<<dim3(ceiling(hidden, 4 * threads), visible), threads>>>(m, rate, v0, h0, v1, h1);
    }
    to_hidden(m, samples + (count - 1) * visible, h0);
    to_visible(m, h0, v1);
    return finish();
}

const char *describe_error(int status) { return cudaGetErrorString(cudaError_t(status)); }

int compiler_version() { return __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__; }
}
