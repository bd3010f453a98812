// Each group sorts its keys, and carries their values along.
typedef unsigned int uint;

inline void order(__local uint *keyA, __local ushort *valueA, __local uint *keyB,
                  __local ushort *valueB, uint up) {
    if ((*keyA > *keyB) == up) {
        uint t;
        t = *keyA; *keyA = *keyB; *keyB = t;
        t = *valueA; *valueA = *valueB; *valueB = t;
    }
}

__kernel void sort(__global uint *outKeys, __global ushort *outValues, __global uint *inKeys,
                   __global ushort *inValues) {
    __local uint keys[LIMIT];
    __local ushort values[LIMIT];
    const size_t me = get_local_id(0), start = get_group_id(0) * LIMIT + me;
    for (int k = 0; k < LIMIT; k += LIMIT / 2) {
        keys[me + k] = inKeys[start + k];
        values[me + k] = inValues[start + k];
    }
    for (uint size = 2; size <= LIMIT; size <<= 1) {
        uint up = size == LIMIT || (me & (size / 2)) == 0;
        for (uint stride = size / 2; stride > 0; stride >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint at = 2 * me - (me & (stride - 1));
            order(&keys[at], &values[at], &keys[at + stride], &values[at + stride], up);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < LIMIT; k += LIMIT / 2) {
        outKeys[start + k] = keys[me + k];
        outValues[start + k] = values[me + k];
    }
}
