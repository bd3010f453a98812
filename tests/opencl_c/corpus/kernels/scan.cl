// Prefix sums of blocks, four values an item, between two local arrays that swap their roles.
#include "common.h"
#include "common.h"

inline uint scan_group(uint value, __local uint *from, __local uint *to) {
    uint me = get_local_id(0);
    from[me] = value;
    SYNC();
    for (uint gap = 1; gap < get_local_size(0); gap <<= 1) {
        to[me] = from[me] + (me >= gap ? from[me - gap] : 0);
        SYNC();
        SWAP(__local uint *, from, to);
    }
    return from[me] - value;
}

__kernel void scan(__global const uint *in, __global uint *out, __global uint *totals,
                   __local uint *ping, __local uint *pong) {
    uint4 v = ((__global const uint4 *)in)[get_global_id(0)];
    v.y += v.x; v.z += v.y; v.w += v.z;
    v += scan_group(v.w, ping, pong);
    vstore4(v, get_global_id(0), out);
    if (get_local_id(0) == get_local_size(0) - 1) totals[get_group_id(0)] = v.s3;
}
