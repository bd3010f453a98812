// Statistics of an image, by atomics of every kind.
#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_local_int32_base_atomics : enable
#define BINS (1 << BITS)

struct summary { int darkest, brightest; uint seen; float total; };

void add_float(volatile __global float *sum, float value) {
    union { unsigned int bits; float number; } old, fresh;
    do {
        old.number = *sum;
        fresh.number = old.number + value;
    } while (atomic_cmpxchg((volatile __global unsigned int *)sum, old.bits, fresh.bits) != old.bits);
}

__kernel void tally(__global const uchar4 *pixels, uint n, __global uint *bins,
                    __global struct summary *summary) {
    __local uint mine[BINS];
    for (uint b = get_local_id(0); b < BINS; b += get_local_size(0)) mine[b] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) {
        uchar4 p = pixels[i];
        if (p.w < 32) continue;
        int grey = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
        atomic_inc(mine + (grey >> (8 - BITS)));
        atomic_min(&summary->darkest, grey);
        atomic_max(&summary->brightest, grey);
        atomic_or(&summary->seen, 1u << (grey >> 3));
        add_float(&summary->total, grey);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint b = get_local_id(0); b < BINS; b += get_local_size(0))
        if (mine[b]) atom_add(&bins[b], mine[b]);
}
