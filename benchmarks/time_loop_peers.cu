// The time loop of time_loop.cl, by hand. It returns a cudaError_t.

#include <cstdint>
#include <utility>

static __global__ void relax(int n, const float *__restrict__ from, float *__restrict__ to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float left = from[i > 0 ? i - 1 : n - 1], right = from[i + 1 < n ? i + 1 : 0];
    to[i] = 0.5f * from[i] + 0.25f * (left + right);
}

extern "C" {
int compiler_version() { return 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__; }

const char *describe_error(int status) { return cudaGetErrorString(cudaError_t(status)); }

// `steps` is even.
int time_loop(int64_t n, int64_t steps, const float *start, float *u, float *v, float *end) {
    cudaMemcpy(u, start, n * sizeof(float), cudaMemcpyHostToDevice);
    for (int64_t step = 0; step < steps; step++, std::swap(u, v))
        relax<<<n / 128 + 1, 128>>>(n, u, v);
    cudaError_t status = cudaGetLastError();
    return status ? status : cudaMemcpy(end, u, n * sizeof(float), cudaMemcpyDeviceToHost);
}
}
