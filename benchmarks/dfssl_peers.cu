// DFSSL's examples in CUDA C++. N-body stages tiles in shared memory. The data starts and ends on
// the host, and the caller provides the device's memory. Each C function returns a cudaError_t.

#include <cfloat>
#include <cstdint>

namespace {

constexpr int TILE = 128;

__global__ void advance(float dt, int n, const float *__restrict__ masses,
                        const float4 *__restrict__ x, float4 *__restrict__ new_x,
                        const float4 *__restrict__ v, float4 *__restrict__ new_v) {
    __shared__ float4 tile[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    float4 me = x[min(i, n - 1)];
    float3 pull = {};
    for (int first = 0; first < n; first += TILE) {
        int own = min(first + (int)threadIdx.x, n - 1), count = min(TILE, n - first);
        tile[threadIdx.x] = {x[own].x, x[own].y, x[own].z, masses[own]};
        __syncthreads();
#pragma unroll 16
        for (int j = 0; j < count; j++) {
            float4 other = tile[j];
            float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float strength = other.w * inverse * inverse * inverse;
            pull.x += strength * dx, pull.y += strength * dy, pull.z += strength * dz;
        }
        __syncthreads();
    }
    if (i >= n) return;
    float4 velocity = v[i];
    velocity.x += dt * pull.x, velocity.y += dt * pull.y, velocity.z += dt * pull.z;
    new_v[i] = velocity;
    new_x[i] = {me.x + dt * velocity.x, me.y + dt * velocity.y, me.z + dt * velocity.z, me.w};
}

__global__ void nearest_centre(const float *__restrict__ points, const float *__restrict__ centres,
                               int *__restrict__ nearest, int n, int k, int features) {
    int p = blockIdx.x * blockDim.x + threadIdx.x, best = 0;
    if (p >= n) return;
    float least = FLT_MAX;
    for (int c = 0; c < k; c++) {
        float distance = 0;
        for (int f = 0; f < features; f++) {
            float d = points[f * n + p] - centres[c * features + f];
            distance += d * d;
        }
        if (distance < least) least = distance, best = c;
    }
    nearest[p] = best;
}

// Errors are gathered at the end.
template <typename T> void copy(void *to, const T *from, int64_t count) {
    cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyDefault);
}

} // namespace

extern "C" {

// `room` has 17 floats for each body.
int simulate(const float *masses, int64_t n, float dt, int64_t steps, float4 *room, float4 *x,
             float4 *v) {
    float4 *x1 = room, *x2 = room + n, *v1 = room + 2 * n, *v2 = room + 3 * n;
    float *m = (float *)(room + 4 * n);
    copy(m, masses, n), copy(x1, x, n), copy(v1, v, n);
    for (int64_t step = 0; step < steps; step += 2) {
        advance<<<(n + TILE - 1) / TILE, TILE>>>(dt, n, m, x1, x2, v1, v2);
        advance<<<(n + TILE - 1) / TILE, TILE>>>(dt, n, m, x2, x1, v2, v1);
    }
    copy(x, x1, n), copy(v, v1, n);
    return cudaGetLastError();
}

using Mover = void(const float *, float *, int64_t, int64_t, int64_t, const int32_t *);

// `room` holds the points, the centres and `nearest`. The host moves the centres.
int cluster(const float *points, int64_t n, int64_t k, int64_t features, int64_t rounds,
            Mover *move_centres, float *room, float *centres, int32_t *nearest) {
    float *centres_there = room + n * features;
    int32_t *nearest_there = (int32_t *)(centres_there + k * features);
    copy(room, points, n * features);
    while (rounds--) {
        copy(centres_there, centres, k * features);
        nearest_centre<<<(n + 63) / 64, 64>>>(room, centres_there, nearest_there, n, k, features);
        copy(nearest, nearest_there, n);
        move_centres(points, centres, n, k, features, nearest);
    }
    return cudaGetLastError();
}

int allocate_pinned(int64_t bytes, void **address) { return cudaMallocHost(address, bytes); }

const char *describe_error(int status) { return cudaGetErrorString((cudaError_t)status); }

int compiler_version() { return __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__; }
}
