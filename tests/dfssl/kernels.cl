kernel void fill(global float *a, float x) { a[get_global_id(0)] = x + get_global_id(0); }

kernel void add(global const float *a, global const float *b, global float *sum) {
    int i = get_global_id(0);
    sum[i] = a[i] + b[i]; // reaches
}

kernel void twice(global float *first, global float *second, global const float *source) {
    int i = get_global_id(0);
    first[i] = source[i] + 1;
    second[i] = source[i] * 2;
}

kernel void place(global int *ids, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    ids[(z * height + y) * width + x] = get_group_id(0) + 10 * get_local_id(1) + 100 * z;
}

kernel void group_sums(global const int *x, global int *sums, local int *part) {
    uint me = get_local_id(0);
    part[me] = x[get_global_id(0)];
    for (uint gap = get_local_size(0) / 2; gap > 0; gap /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < gap) part[me] += part[me + gap];
    }
    if (me == 0) sums[get_group_id(0)] = part[0];
}

kernel void drift(uint n, float4 step, global float4 *points) {
    uint i = get_global_id(0);
    if (i < n) points[i] += step;
}

kernel void shout(global const int *x) {
    if (get_global_id(0) == 1) printf("x = %d\n", x[1]);
}

__attribute__((reqd_work_group_size(4, 1, 1))) kernel void by_fours(global int *x) {
    x[get_global_id(0)] = get_local_id(0);
}
