// CUB's algorithms behind one C signature, for ctypes. Each returns a cudaError_t once its work is
// done. As in CUB, a call without `temp` only says how much of it is needed.

#include <cstdint>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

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

// Aligned, so that each is loaded and stored in one piece.
struct alignas(8) Range {
    int32_t low, high;
};
struct alignas(8) Affine {
    uint32_t scale, offset;
};

struct ToRange {
    __host__ __device__ Range operator()(int32_t x) const { return {x, x}; }
};
struct Widen {
    __host__ __device__ Range operator()(Range a, Range b) const {
        return {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
    }
};
struct AndThen {
    __host__ __device__ Affine operator()(Affine f, Affine g) const {
        return {f.scale * g.scale, f.offset * g.scale + g.offset};
    }
};
struct Positive {
    template <class T> __host__ __device__ bool operator()(T x) const { return x > 0; }
};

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
    return finish(*c, cub::DeviceScan::InclusiveScan(c->temp, c->temp_bytes, (const Affine *)c->in,
                                                     (Affine *)c->out, AndThen{}, c->count));
}

int histogram_int32(Call *c) {
    return finish(*c, cub::DeviceHistogram::HistogramEven(c->temp, c->temp_bytes,
                                                          (const int32_t *)c->in, (int *)c->out,
                                                          257, 0, 256, c->count));
}

int copy_int32(Call *c) {
    if (!c->temp) return cudaSuccess;
    return finish(*c, cudaMemcpyAsync(c->out, c->in, c->count * sizeof(int32_t),
                                      cudaMemcpyDeviceToDevice));
}

const char *describe_error(int status) { return cudaGetErrorString((cudaError_t)status); }

int cub_version() { return CUB_VERSION; }
}
