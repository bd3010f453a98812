// One digit of a radix sort within each group: four keys an item, and scans in helper functions.
inline uint scan_group(uint value, __local volatile uint *cells)
{
    int at = get_local_id(0);
    cells[at] = 0;
    at += get_local_size(0);
    cells[at] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = 1; gap < get_local_size(0); gap *= 2) {
        uint t = cells[at - gap]; barrier(CLK_LOCAL_MEM_FENCE);
        cells[at] += t;           barrier(CLK_LOCAL_MEM_FENCE);
    }
    return cells[at - 1];
}

uint4 ranks_of(uint4 flags, __local uint *cells, __local uint *total)
{
    uint4 before = (uint4)(0, flags.x, flags.x + flags.y, flags.x + flags.y + flags.z);
    before += scan_group(before.w + flags.w, cells);
    if (get_local_id(0) == get_local_size(0) - 1) *total = before.w + flags.w;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint4 own = (uint4)(get_local_id(0) << 2) + (uint4)(0, 1, 2, 3);
    return flags != 0 ? before : *total + own - before;
}

__kernel void split(__global uint4 *keys, uint first_bit, __local uint *cells)
{
    __local uint total;
    uint4 key = keys[get_global_id(0)];
    for (uint bit = first_bit; bit < first_bit + 3; ++bit) {
        uint4 rank = ranks_of(~key >> bit & 1, cells, &total);
#define PLACE(c) cells[rank.c] = key.c
        PLACE(x); PLACE(y); PLACE(z); PLACE(w);
        barrier(CLK_LOCAL_MEM_FENCE);
        key = ((__local uint4 *)cells)[get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    keys[get_global_id(0)] = key;
}
