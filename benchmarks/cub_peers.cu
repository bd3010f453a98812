// CUB's algorithms behind one C signature, for ctypes. Each returns a cudaError_t once its work is
// done. As in CUB, a call without `temp` only says how much of it is needed.

#include <algorithm>
#include <cstdint>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>

struct Call {
    void *temp;
    size_t temp_bytes;
    const void *in;
    void *out;
    void *scalar;       // On the device.
    void *host_scalar;  // Pinned.
    int count;          // CUB's kernels use 32-bit offsets when given a 32-bit count.
};

namespace {

// Aligned, so that it is loaded and stored in one piece.
struct alignas(8) Range {
    int32_t low, high;
};

struct ToRange {
    __host__ __device__ Range operator()(int32_t x) const { return {x, x}; }
};
struct Widen {
    __host__ __device__ Range operator()(Range a, Range b) const {
        return {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
    }
};
struct Positive {
    template <class T> __host__ __device__ bool operator()(T x) const { return x > 0; }
};

struct Odd {
    __host__ __device__ bool operator()(uint32_t x) const { return x & 1; }
};
struct Triple {
    __host__ __device__ uint32_t operator()(uint32_t x) const { return 3 * x; }
};
template <class T> struct Square {
    __host__ __device__ T operator()(T x) const { return x * x; }
};

// A pair as one word. CUB's scan is tuned for those, and takes twice as long on a struct.
__host__ __device__ uint64_t pack(uint32_t low, uint32_t high) { return (uint64_t)high << 32 | low; }
__host__ __device__ int32_t low(uint64_t pair) { return pair; }
__host__ __device__ int32_t high(uint64_t pair) { return pair >> 32; }

// A scale and an offset.
struct AndThen {
    __host__ __device__ uint64_t operator()(uint64_t f, uint64_t g) const {
        uint32_t scale = low(g);
        return pack(low(f) * scale, high(f) * scale + high(g));
    }
};

// Of some elements: their sum, and the largest sum of those at their end.
struct ToEnding {
    __host__ __device__ uint64_t operator()(int32_t x) const { return pack(x, x > 0 ? x : 0); }
};
struct Extend {
    __host__ __device__ uint64_t operator()(uint64_t a, uint64_t b) const {
        int32_t longer = high(a) + low(b);
        return pack(low(a) + low(b), longer > high(b) ? longer : high(b));
    }
};
struct EndOf {
    __host__ __device__ int32_t operator()(uint64_t ending) const { return high(ending); }
};

// Two calls that share their working memory.
template <class First, class Second> cudaError_t both(Call &c, First first, Second second) {
    size_t first_bytes = c.temp_bytes, second_bytes = c.temp_bytes;
    cudaError_t status = first(first_bytes);
    if (!status) status = second(second_bytes);
    c.temp_bytes = std::max(first_bytes, second_bytes);
    return status;
}

cudaError_t finish(const Call &c, cudaError_t status, size_t scalar_bytes = 0) {
    if (status || !c.temp) return status;
    if (scalar_bytes)
        status = cudaMemcpyAsync(c.host_scalar, c.scalar, scalar_bytes, cudaMemcpyDeviceToHost);
    return status ? status : cudaStreamSynchronize(0);
}

template <class T> cudaError_t reduce(Call &c) {
    auto status =
        cub::DeviceReduce::Sum(c.temp, c.temp_bytes, (const T *)c.in, (T *)c.scalar, c.count);
    return finish(c, status, sizeof(T));
}

template <class T> cudaError_t plow(Call &c) {
    return finish(c, cub::DeviceScan::InclusiveSum(c.temp, c.temp_bytes, (const T *)c.in,
                                                   (T *)c.out, c.count));
}

template <class T> cudaError_t filter(Call &c) {
    auto status = cub::DeviceSelect::If(c.temp, c.temp_bytes, (const T *)c.in, (T *)c.out,
                                        (int *)c.scalar, c.count, Positive{});
    return finish(c, status, sizeof(int));
}

}  // namespace

extern "C" {

int reduce_int32(Call *c) { return reduce<int32_t>(*c); }
int reduce_int64(Call *c) { return reduce<int64_t>(*c); }
int reduce_float32(Call *c) { return reduce<float>(*c); }

int plow_int32(Call *c) { return plow<int32_t>(*c); }
int plow_int64(Call *c) { return plow<int64_t>(*c); }
int plow_float32(Call *c) { return plow<float>(*c); }

int filter_int32(Call *c) { return filter<int32_t>(*c); }
int filter_int64(Call *c) { return filter<int64_t>(*c); }
int filter_float32(Call *c) { return filter<float>(*c); }

int min_max_int32(Call *c) {
    auto status = cub::DeviceReduce::TransformReduce(c->temp, c->temp_bytes, (const int32_t *)c->in,
                                                     (Range *)c->scalar, c->count, Widen{},
                                                     ToRange{}, Range{INT32_MAX, INT32_MIN});
    return finish(*c, status, sizeof(Range));
}

int affine_plow_int32(Call *c) {
    return finish(*c, cub::DeviceScan::InclusiveScan(c->temp, c->temp_bytes, (const uint64_t *)c->in,
                                                     (uint64_t *)c->out, AndThen{}, c->count));
}

int histogram_int32(Call *c) {
    return finish(*c, cub::DeviceHistogram::HistogramEven(c->temp, c->temp_bytes,
                                                          (const int32_t *)c->in, (int *)c->out,
                                                          257, 0, 256, c->count));
}

int map_int32(Call *c) {
    if (!c->temp) return cudaSuccess;
    return finish(*c, cub::DeviceTransform::Transform((const uint32_t *)c->in, (uint32_t *)c->out,
                                                      c->count, Triple{}));
}

// The pipelines. Each map goes into the call beside it, as CUB allows.

int filter_map_sum_int32(Call *c) {
    auto select = [&](size_t &bytes) {
        return finish(*c, cub::DeviceSelect::If(c->temp, bytes, (const int32_t *)c->in,
                                                (int32_t *)c->out, (int *)c->scalar, c->count,
                                                Positive{}), sizeof(int));
    };
    auto sum = [&](size_t &bytes) {
        return cub::DeviceReduce::TransformReduce(
            c->temp, bytes, (const uint32_t *)c->out, (uint32_t *)c->scalar,
            c->temp ? *(int *)c->host_scalar : c->count, cuda::std::plus<>{}, Square<uint32_t>{}, 0u);
    };
    return finish(*c, both(*c, select, sum), sizeof(int32_t));
}

// `out` has room for twice the elements.
int map_plow_filter_int32(Call *c) {
    uint32_t *kept = (uint32_t *)c->out, *sums = kept + c->count;
    auto triples = thrust::make_transform_iterator((const uint32_t *)c->in, Triple{});
    auto scan = [&](size_t &bytes) {
        return cub::DeviceScan::InclusiveSum(c->temp, bytes, triples, sums, c->count);
    };
    auto select = [&](size_t &bytes) {
        return cub::DeviceSelect::If(c->temp, bytes, sums, kept, (int *)c->scalar, c->count, Odd{});
    };
    return finish(*c, both(*c, scan, select), sizeof(int));
}

int moments_int32(Call *c) {
    auto xs = (const int32_t *)c->in;
    auto sums = (double *)c->scalar;
    auto plain = [&](size_t &bytes) {
        return cub::DeviceReduce::Sum(c->temp, bytes, xs, sums, c->count);
    };
    auto squares = [&](size_t &bytes) {
        return cub::DeviceReduce::TransformReduce(c->temp, bytes, xs, sums + 1, c->count,
                                                  cuda::std::plus<>{}, Square<double>{}, 0.0);
    };
    return finish(*c, both(*c, plain, squares), 2 * sizeof(double));
}

// CUB's reduce needs an operator that commutes, so this takes a scan.
int segment_sum_int32(Call *c) {
    auto endings = thrust::make_transform_iterator((const int32_t *)c->in, ToEnding{});
    auto ends = thrust::make_transform_output_iterator((int32_t *)c->out, EndOf{});
    auto scan = [&](size_t &bytes) {
        return cub::DeviceScan::InclusiveScan(c->temp, bytes, endings, ends, Extend{}, c->count);
    };
    auto largest = [&](size_t &bytes) {
        return cub::DeviceReduce::Max(c->temp, bytes, (const int32_t *)c->out,
                                      (int32_t *)c->scalar, c->count);
    };
    return finish(*c, both(*c, scan, largest), sizeof(int32_t));
}

int copy_int32(Call *c) {
    if (!c->temp) return cudaSuccess;
    return finish(*c, cudaMemcpyAsync(c->out, c->in, c->count * sizeof(int32_t),
                                      cudaMemcpyDeviceToDevice));
}

const char *describe_error(int status) { return cudaGetErrorString((cudaError_t)status); }

int cub_version() { return CUB_VERSION; }
}
