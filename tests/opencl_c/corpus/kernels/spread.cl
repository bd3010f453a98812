// Labels spread along a row until a group agrees that nothing changes. Some groups leave at once.
__kernel void spread(__global const char *walls, __global int *labels, __global int *rounds, int rows) {
    __local int row[WIDTH + 2];
    __local int changed;
    const int me = get_local_id(0), y = get_group_id(1);
    if (y >= rows) return;

    __local int *mine = &row[me + 1];
    const bool open = !walls[y * WIDTH + me];
    if (me < 2) row[me ? WIDTH + 1 : 0] = INT_MAX;
    *mine = open ? labels[y * WIDTH + me] : INT_MAX;
    int round = 0;
    while (true) {
        if (me == 0) changed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        int least = min(mine[-1], mine[1]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (open && least < *mine) {
            *mine = least;
            atomic_xchg(&changed, 1);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!changed) break;
        round++;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (open) labels[y * WIDTH + me] = *mine;
    if (me == 0) rounds[y] = round;
}
