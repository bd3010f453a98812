// Sums, prefix sums and histograms within work-groups, whose size is a power of two.

#define BINS 256

// Each group leaves one partial sum. `scratch` has an element for each item.
__kernel void reduce(__global const float *in, __global float *sums, __local float *scratch,
                     const unsigned int n)
{
    const unsigned int tid = get_local_id(0);
    const unsigned int size = get_local_size(0);
    const unsigned int stride = size * 2 * get_num_groups(0);
    unsigned int i = get_group_id(0) * size * 2 + tid;

    float sum = 0.0f;
    while (i < n) {
        sum += in[i] + in[i + size];
        i += stride;
    }
    scratch[tid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (unsigned int s = size / 2; s > 0; s >>= 1) {
        if (tid < s)
            scratch[tid] += scratch[tid + s];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (tid == 0)
        sums[get_group_id(0)] = scratch[0];
}

// The inclusive prefix sums of each group's elements. `scratch` has an element for each item.
__kernel void scan(__global const int *in, __global int *out, __local int *scratch)
{
    int gid = get_global_id(0);
    int lid = get_local_id(0);
    int size = get_local_size(0);

    scratch[lid] = in[gid];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int offset = 1; offset < size; offset *= 2) {
        int earlier = lid >= offset ? scratch[lid - offset] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        scratch[lid] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[gid] = scratch[lid];
}

// Each group counts the bytes of its share of the words, into BINS elements of `counts`.
__kernel void histogram(__global const uint *words, __global uint *counts, uint n)
{
    __local uint bins[BINS];

    for (uint b = get_local_id(0); b < BINS; b += get_local_size(0))
        bins[b] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) {
        uint word = words[i];
        atomic_inc(&bins[word & 0xFF]);
        atomic_inc(&bins[(word >> 8) & 0xFF]);
        atomic_inc(&bins[(word >> 16) & 0xFF]);
        atomic_inc(&bins[word >> 24]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint b = get_local_id(0); b < BINS; b += get_local_size(0))
        counts[get_group_id(0) * BINS + b] = bins[b];
}
