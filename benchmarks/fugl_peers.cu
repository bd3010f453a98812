// The kernels of FuGL's examples, by hand. The caller provides all the memory, and an array of
// records is one array a field. Each C function returns a cudaError_t.

#include <cstdint>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

// In the namespace, it would keep nvcc from exporting the function that takes it.
struct Bodies {
    float *x, *y, *z, *vx, *vy, *vz, *mass;
};

namespace {

constexpr unsigned BLOCK = 256;

unsigned ceiling(int64_t count, unsigned each) { return (count + each - 1) / each; }

cudaError_t finish(cudaError_t status = cudaSuccess) {
    if (!status) status = cudaGetLastError();
    return status ? status : cudaStreamSynchronize(0);
}

// Permutation search

__device__ uint64_t mix(uint64_t hash, uint32_t letter) { return (hash ^ letter) * 0x100000001b3; }

__global__ void try_prefixes(const uint8_t *__restrict__ alphabet, unsigned base, unsigned letters,
                             uint64_t wanted, unsigned prefixes, long long *found) {
    __shared__ __align__(16) uint32_t codes[BLOCK];  // Widened, so that one load fetches four.
    if (threadIdx.x < base) codes[threadIdx.x] = alphabet[threadIdx.x];
    __syncthreads();
    unsigned prefix = blockIdx.x * BLOCK + threadIdx.x;
    if (prefix >= prefixes) return;

    uint64_t start = 0xcbf29ce484222325;
    for (unsigned place = 2, rest = prefix; place < letters; place++, rest /= base)
        start = mix(start, codes[rest % base]);
    int ending = -1;
    for (unsigned i = 0; i < base; i++) {
        uint64_t hash = mix(start, codes[i]);
#pragma unroll 4
        for (unsigned j = 0; j < base; j++)
            if (mix(hash, codes[j]) == wanted) ending = i + base * j;
    }
    if (ending >= 0) atomicMax(found, prefix + (long long)prefixes * ending);
}

// K-means

constexpr unsigned CLUSTERS = 16, TALLY_BLOCK = 128;

// `totals` holds each cluster's sum of x, then of y, then its count.
__global__ void __launch_bounds__(TALLY_BLOCK, 8)
    tally_points(const float *__restrict__ xs, const float *__restrict__ ys, unsigned count,
                 const float *__restrict__ centre_x, const float *__restrict__ centre_y,
                 double *totals) {
    // A column for each thread, so that no choice of rows makes a bank conflict.
    __shared__ float tallies[3 * CLUSTERS][TALLY_BLOCK];
    const unsigned t = threadIdx.x;
    float cx[CLUSTERS], cy[CLUSTERS];
#pragma unroll
    for (unsigned c = 0; c < CLUSTERS; c++) cx[c] = centre_x[c], cy[c] = centre_y[c];
#pragma unroll
    for (unsigned row = 0; row < 3 * CLUSTERS; row++) tallies[row][t] = 0;

    auto tally = [&](float x, float y) {
        unsigned best = 0;
        float least = 0;
#pragma unroll
        for (unsigned c = 0; c < CLUSTERS; c++) {
            float dx = cx[c] - x, dy = cy[c] - y, distance = dx * dx + dy * dy;
            if (c == 0 || distance < least) best = c, least = distance;
        }
        tallies[best][t] += x;
        tallies[CLUSTERS + best][t] += y;
        tallies[2 * CLUSTERS + best][t] += 1;
    };
    const unsigned thread = blockIdx.x * TALLY_BLOCK + t;
    for (unsigned i = thread; i < count / 4; i += gridDim.x * TALLY_BLOCK) {
        float4 x = ((const float4 *)xs)[i], y = ((const float4 *)ys)[i];
        tally(x.x, y.x), tally(x.y, y.y), tally(x.z, y.z), tally(x.w, y.w);
    }
    if (unsigned i = count / 4 * 4 + thread; i < count) tally(xs[i], ys[i]);

    __syncthreads();
    if (t >= 3 * CLUSTERS) return;
    double total = 0;
    for (unsigned i = 0; i < TALLY_BLOCK; i++) total += tallies[t][(t + i) % TALLY_BLOCK];
    atomicAdd(&totals[t], total);
}

__global__ void move_centres(double *totals, const float *old_x, const float *old_y, float *new_x,
                             float *new_y) {
    const unsigned c = threadIdx.x;
    double &x = totals[c], &y = totals[CLUSTERS + c], &count = totals[2 * CLUSTERS + c];
    new_x[c] = count ? float(x / count) : old_x[c];
    new_y[c] = count ? float(y / count) : old_y[c];
    x = y = count = 0;
}

// Radix sort

constexpr unsigned BUCKETS = 16, RUN = 16;

__device__ unsigned digit(uint32_t key, unsigned shift) {
    return (key ^ 1u << 31) >> shift & (BUCKETS - 1);
}

// Gives each of a thread's keys to `visit`, from the last to the first, and then each with its
// result to `finish`. Stores that are made there leave together, and merge in the cache.
template <class Visit, class Finish>
__device__ void for_run(const uint32_t *__restrict__ keys, unsigned count, unsigned thread,
                        Visit visit, Finish finish) {
    const unsigned start = thread * RUN;
    if (start + RUN > count) {
        for (unsigned i = count; i > start; i--) finish(keys[i - 1], visit(keys[i - 1]));
        return;
    }
    __align__(16) uint32_t held[RUN], results[RUN];
#pragma unroll
    for (unsigned i = 0; i < RUN; i += 4) *(uint4 *)&held[i] = *(const uint4 *)&keys[start + i];
#pragma unroll
    for (int i = RUN - 1; i >= 0; i--) results[i] = visit(held[i]);
    __syncwarp(__activemask());  // Or ptxas moves each store back up.
#pragma unroll
    for (int i = RUN - 1; i >= 0; i--) finish(held[i], results[i]);
}

__global__ void count_digits(const uint32_t *__restrict__ keys, unsigned count, unsigned shift,
                             unsigned threads, uint32_t *__restrict__ counts) {
    __shared__ uint32_t own[BUCKETS][BLOCK];
    const unsigned t = threadIdx.x, thread = blockIdx.x * BLOCK + t;
    if (thread >= threads) return;
#pragma unroll
    for (unsigned d = 0; d < BUCKETS; d++) own[d][t] = 0;
    for_run(
        keys, count, thread, [&](uint32_t key) { return own[digit(key, shift)][t]++; },
        [](uint32_t, uint32_t) {});
#pragma unroll
    for (unsigned d = 0; d < BUCKETS; d++) counts[d * threads + thread] = own[d][t];
}

__global__ void scatter(const uint32_t *__restrict__ keys, unsigned count, unsigned shift,
                        unsigned threads, const uint32_t *__restrict__ ends,
                        uint32_t *__restrict__ sorted) {
    __shared__ uint32_t own[BUCKETS][BLOCK];
    const unsigned t = threadIdx.x, thread = blockIdx.x * BLOCK + t;
    if (thread >= threads) return;
#pragma unroll
    for (unsigned d = 0; d < BUCKETS; d++) own[d][t] = ends[d * threads + thread];
    for_run(
        keys, count, thread, [&](uint32_t key) { return --own[digit(key, shift)][t]; },
        [&](uint32_t key, uint32_t place) { sorted[place] = key; });
}

// N-body

__global__ void move_bodies(Bodies bodies, unsigned count, float dt, Bodies moved) {
    __shared__ float4 tile[BLOCK];
    // A thread beyond the end repeats the last body, as it must help to load the tiles.
    const unsigned thread = blockIdx.x * BLOCK + threadIdx.x, i = min(thread, count - 1);
    const float x = bodies.x[i], y = bodies.y[i], z = bodies.z[i];
    float px = 0, py = 0, pz = 0;
    for (unsigned start = 0; start < count; start += BLOCK) {
        unsigned j = start + threadIdx.x;
        tile[threadIdx.x] = j < count
                                ? float4{bodies.x[j], bodies.y[j], bodies.z[j], bodies.mass[j]}
                                : float4{};
        __syncthreads();
#pragma unroll 8
        for (unsigned k = 0; k < BLOCK; k++) {
            float4 other = tile[k];
            float dx = other.x - x, dy = other.y - y, dz = other.z - z;
            float squared = 0.01f + dx * dx + dy * dy + dz * dz;
            float strength = other.w / (squared * sqrtf(squared));
            px += dx * strength, py += dy * strength, pz += dz * strength;
        }
        __syncthreads();
    }
    if (thread >= count) return;
    float vx = bodies.vx[i] + px * dt, vy = bodies.vy[i] + py * dt, vz = bodies.vz[i] + pz * dt;
    moved.x[i] = x + vx * dt, moved.y[i] = y + vy * dt, moved.z[i] = z + vz * dt;
    moved.vx[i] = vx, moved.vy[i] = vy, moved.vz[i] = vz;
    moved.mass[i] = bodies.mass[i];
}

}  // namespace

extern "C" {

int permutations(const uint8_t *alphabet, int64_t base, int64_t letters, uint64_t wanted,
                 long long *found, long long *on_host) {
    unsigned prefixes = 1;
    for (int place = 2; place < letters; place++) prefixes *= base;
    cudaMemsetAsync(found, 255, sizeof *found);
    try_prefixes<<<ceiling(prefixes, BLOCK), BLOCK>>>(alphabet, base, letters, wanted, prefixes,
                                                      found);
    return finish(cudaMemcpyAsync(on_host, found, sizeof *found, cudaMemcpyDeviceToHost));
}

// `totals` is zero before and after.
int kmeans(float *const points[2], int64_t count, float *const guesses[2], int64_t rounds,
           int64_t threads, double *totals, float *const centres[2]) {
    for (auto old = guesses; rounds--; old = centres) {
        tally_points<<<ceiling(threads, TALLY_BLOCK), TALLY_BLOCK>>>(points[0], points[1], count,
                                                                     old[0], old[1], totals);
        move_centres<<<1, CLUSTERS>>>(totals, old[0], old[1], centres[0], centres[1]);
    }
    return finish();
}

// In place, and without waiting. Numba has no scan, so its radix sort uses this one too.
int scan(uint32_t *counts, int64_t count, void *temp, size_t temp_bytes) {
    return cub::DeviceScan::InclusiveSum(temp, temp_bytes, counts, counts, int(count));
}

int radix_sort(const uint32_t *keys, int64_t count, uint32_t *counts, void *temp, size_t temp_bytes,
               uint32_t *spare, uint32_t *sorted) {
    const unsigned threads = ceiling(count, RUN), blocks = ceiling(threads, BLOCK);
    for (unsigned shift = 0; shift < 32; shift += 4) {
        uint32_t *to = shift % 8 ? sorted : spare;
        count_digits<<<blocks, BLOCK>>>(keys, count, shift, threads, counts);
        if (int status = scan(counts, BUCKETS * threads, temp, temp_bytes)) return status;
        scatter<<<blocks, BLOCK>>>(keys, count, shift, threads, counts, to);
        keys = to;
    }
    return finish();
}

int library_sort(const int32_t *keys, int64_t count, void *temp, size_t temp_bytes,
                 int32_t *sorted) {
    return finish(cub::DeviceRadixSort::SortKeys(temp, temp_bytes, keys, sorted, int(count)));
}

// Enough for a scan or a sort of `count` elements.
int measure_temp(int64_t count, size_t *bytes) {
    size_t for_scan = 0, for_sort = 0;
    uint32_t *counts = nullptr;
    int32_t *keys = nullptr;
    auto status = cub::DeviceScan::InclusiveSum(nullptr, for_scan, counts, counts, int(count));
    if (!status)
        status = cub::DeviceRadixSort::SortKeys(nullptr, for_sort, (const int32_t *)keys, keys,
                                                int(count));
    *bytes = for_scan > for_sort ? for_scan : for_sort;
    return status;
}

int nbody(const Bodies *bodies, int64_t count, float dt, const Bodies *moved) {
    move_bodies<<<ceiling(count, BLOCK), BLOCK>>>(*bodies, count, dt, *moved);
    return finish();
}

const char *describe_error(int status) { return cudaGetErrorString((cudaError_t)status); }

int compiler_version() { return __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__; }
}
