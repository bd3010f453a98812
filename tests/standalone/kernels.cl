typedef struct { short x; float y; int near[2]; } Point;

kernel void saxpy(global float *ys, global const float *xs, float a) {
    ys[get_global_id(0)] += a * xs[get_global_id(0)];
}

kernel void scale(global const float2 *xs, global float2 *ys, float3 by) {
    ys[get_global_id(0)] = xs[get_global_id(0)] * by.xy + by.z;
}

kernel void move(global Point *points, Point by, global uint *file, local int *spare) {
    size_t i = get_global_id(0);
    points[i].x += by.x, points[i].y += by.y, points[i].near[1] += by.near[0];
    file[i] = spare[get_local_id(0)] = get_group_id(0);
}

kernel void sizes(global long *seen) {
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0)
        for (int d = 0; d < 3; d++) seen[d] = get_local_size(d), seen[3 + d] = get_num_groups(d);
}

__attribute__((reqd_work_group_size(4, 2, 1)))
kernel void fixed(global int *grid) {
    grid[get_global_id(1) * get_global_size(0) + get_global_id(0)] = get_local_id(0) + 4 * get_local_id(1);
}

kernel void count(global int *total) { atomic_add(total, get_global_id(0) + 1); }

typedef union { int bits; float value; } Word;

kernel void raw(global int *out, global const void *any, global const Word *words) {
    out[0] = *(global const int *)any + words[1].bits;
}
