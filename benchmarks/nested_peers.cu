// N-body with its bodies staged in shared memory, as one writes it by hand.

#include <cstdint>

namespace {

constexpr int BLOCK = 128;

// `count` must be a multiple of BLOCK.
__global__ void pull_all(const float *x, const float *y, const float *z, const float *mass,
                         int count, float *ax, float *ay, float *az) {
    __shared__ float4 tile[BLOCK];
    int i = blockIdx.x * BLOCK + threadIdx.x;
    float3 own = {x[i], y[i], z[i]}, sum = {0, 0, 0};
    for (int first = 0; first < count; first += BLOCK) {
        int j = first + threadIdx.x;
        tile[threadIdx.x] = {x[j], y[j], z[j], mass[j]};
        __syncthreads();
#pragma unroll 16
        for (int k = 0; k < BLOCK; k++) {
            float4 other = tile[k];
            float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            float squared = 0.01f + dx * dx + dy * dy + dz * dz;
            float strength = other.w / (squared * sqrtf(squared));
            sum.x += dx * strength, sum.y += dy * strength, sum.z += dz * strength;
        }
        __syncthreads();
    }
    ax[i] = sum.x, ay[i] = sum.y, az[i] = sum.z;
}

}  // namespace

extern "C" {

int pulls(const float *x, const float *y, const float *z, const float *mass, int64_t count,
          float *const *out) {
    pull_all<<<count / BLOCK, BLOCK>>>(x, y, z, mass, count, out[0], out[1], out[2]);
    cudaError_t status = cudaGetLastError();
    return status ? status : cudaStreamSynchronize(0);
}

const char *describe_error(int status) { return cudaGetErrorString((cudaError_t)status); }

int compiler_version() { return __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__; }
}
