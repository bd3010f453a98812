// Four groups of 4 x 3 items. Each call's results go where no order of the items changes them.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define ITEMS 48

constant short SQUARES[] = {0, 1, 4, 9, 16, 25, 36, 49, 64};

void vectors(int i, global const float *floats, global const char *bytes, global float *out) {
    float own[9] = {0};
    vstore3(vload3(i, floats + 1), 1, own + 2);
    vstore8(vload8(0, own + 1), i, out + 1);
    vstore16(convert_float16(vload16(i, bytes + 3)), i, out + 9 * ITEMS);
    vstore2(convert_float2(vload2(i % 4, SQUARES + 1)), i, out + 25 * ITEMS);
    vstore4(fract(vload4(i, floats), (global float4 *)out + 7 * ITEMS + i), i, out + 32 * ITEMS);
}

// The olds of the updates that cancel or commute are summed, since their order is open.
#define UPDATES(add, sub, inc, dec, least, most, both, either, differ, swap, cas, p, x) { \
    add(p, x); sub(p + 1, x); least(p + 2, x); most(p + 3, x); \
    both(p + 4, x | 0x55); either(p + 5, x & 0x33); differ(p + 6, x); \
    add(p + 8, inc(p + 7)); add(p + 10, dec(p + 9)); \
    add(p + 12, swap(p + 11, 5)); add(p + 14, cas(p + 13, 13, 99)); }
#define ATOMIC(p, x) UPDATES(atomic_add, atomic_sub, atomic_inc, atomic_dec, atomic_min, \
    atomic_max, atomic_and, atomic_or, atomic_xor, atomic_xchg, atomic_cmpxchg, (p), (x))
#define ATOM(p, x) UPDATES(atom_add, atom_sub, atom_inc, atom_dec, atom_min, \
    atom_max, atom_and, atom_or, atom_xor, atom_xchg, atom_cmpxchg, (p), (x))

kernel void test(global const float *floats, global const char *bytes, global float *moved,
                 global int *ints, global ulong *longs, global float *swapped,
                 global float2 *copied) {
    local uint small[16];
    local long large[16];
    local float2 tile[17];
    local float strided[5];
    int me = get_local_id(1) * 4 + get_local_id(0), group = get_group_id(1) * 2 + get_group_id(0);
    int i = group * 12 + me, x = bytes[i] * 1000003;
    vectors(i, floats, bytes, moved);

    for (int k = me; k < 16; k += 12) small[k] = large[k] = k;
    barrier(CLK_LOCAL_MEM_FENCE);
    ATOMIC(ints, x)
    ATOMIC(small, (uint)x)
    ATOM(longs, x * 1000003UL)
    ATOM(large, x * 1000003L)
    atom_add(ints + 15, (int)atomic_xchg(swapped, 2.5f));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = me; k < 16; k += 12) {
        ints[16 * (group + 1) + k] = small[k];
        longs[16 * (group + 1) + k] = large[k];
    }

    prefetch(floats, 8);
    event_t events[2];
    events[0] = async_work_group_copy(tile, (global const float2 *)floats + group, 17, 0);
    events[1] = async_work_group_strided_copy(strided, floats + group, 5, 7, 0);
    wait_group_events(2, events);
    tile[me] *= strided[me % 5];
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_copy(copied + 17 * group, tile, 17, 0);
    done = async_work_group_strided_copy(copied + 68 + group, tile, 14, 4, done);
    wait_group_events(1, &done);
}
