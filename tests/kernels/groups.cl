// Kernels that use what a device must provide for work-groups.

kernel void ids(global long *out) {
    size_t at = get_global_id(0)
              + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
    out[at] = get_local_id(0) + 10 * get_local_id(1) + 100 * get_local_id(2)
            + 1000 * (get_group_id(0) + 10 * (get_group_id(1) + 100000 * get_group_id(2)));
}

// Odd lengths come first, so the vectors are aligned only if the arrays are padded.
kernel void locals(global float4 *out, local char *bytes, local float4 *quads, local double *wide,
                   int last) {
    local short fixed[3];
    int me = get_local_id(0), other = get_local_size(0) - 1 - me;
    if (me < 3) fixed[me] = 1000 * me;
    bytes[me] = me;
    quads[me] = (float4)(me, 1, 2, 3);
    wide[last - me] = 0.5 * me;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] =
        quads[other] + (float4)(0, bytes[other], (float)wide[last - other], fixed[me % 3]);
}

#define LARGE 15000
kernel void large(global int *out) {
    local int t[LARGE];
    for (int i = get_local_id(0); i < LARGE; i += get_local_size(0)) t[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = t[LARGE - 1 - get_global_id(0)];
}

kernel void enormous(global int *out) {
    local int t[1 << 26];
    t[get_local_id(0) << 20] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = t[out[0]];
}

constant float WEIGHTS[] = {0.5f, -0.0f, 1e-40f, INFINITY};
constant uchar BYTES[] = {1, 2, 254, 255, 5, 6, 7, 8};

// Each store is followed by a load of the same bytes as another type.
kernel void puns(global float *x, global uint *out) {
    local float shared[4];
    int me = get_local_id(0);
    float own[2] = {1.0f, 2.0f};
    ((private uint *)own)[me & 1] ^= 0x80000000;
    x[me] = own[me & 1];
    ((global ushort *)x)[2 * me] = 7;
    shared[me] = x[me];
    ((local uchar *)shared)[4 * me + 1] = BYTES[me];
    out[me] = as_uint(shared[me]);
    out[4 + me] = ((constant uint *)WEIGHTS)[me];
    out[8 + me] = ((constant ushort *)BYTES)[me];
}

// The last group to finish adds up what all have left.
kernel void last_sums(global const int *x, volatile global int *parts, global int *counter,
                      global float *total) {
    local int sum, is_last;
    if (get_local_id(0) == 0) sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int seen = 0, found; (found = atomic_cmpxchg(&sum, seen, seen + x[get_global_id(0)])) != seen;)
        seen = found;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_xchg(&parts[get_group_id(0)], sum);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(counter) == get_num_groups(0) - 1;
        sum = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last) {
        for (int i = get_local_id(0); i < get_num_groups(0); i += get_local_size(0))
            atomic_add(&sum, parts[i]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) total[0] = sum;
    }
}

// If item 0 faults, it never lowers the flag that the others wait for.
kernel void waits_for_flag(global const int *x, global const int *at, global int *out) {
    local int flag;
    int me = get_local_id(0), turns = 0;
    if (me == 1) flag = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (flag) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me == 0 && x[at[turns]] == 0) flag = 0;
        turns++;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = turns;
}

// If an item faults, it leaves a link to itself, which its neighbour would follow for ever.
kernel void follows_links(global const int *x, global const int *at, global int *out) {
    local int links[64];
    int me = get_local_id(0), steps = 0;
    links[me] = me;
    links[me] = x[at[me]];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int link = me; link >= 0; link = links[link]) steps++;
    out[get_global_id(0)] = steps;
}

// Only a fault ends it.
kernel void runs_off(global int *out) {
    for (uint i = get_num_groups(0); ; i--) {
        out[i * get_local_size(0) + get_local_id(0)] = i;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
