// Ways of finding an index that `prove-ranges` must see through. Each comment gives a launch: the
// range, the group if it is given, a length for each array, and a value for each number.

// 60/12: 40 40 | 40 2
kernel void overlapping_tiles(global float *x, global float *y, int n, int steps) {
    local float tile[12];
    int me = get_local_id(0), first = (12 - 2 * steps) * (int)get_group_id(0) - steps;
    int left = first < 0 ? -first : 0, right = first + 11 >= n ? n - 1 - first : 11;
    bool mine = false;
    for (int step = 1; step <= steps; step++) {
        mine = me >= step && me < 12 - step && me >= left && me <= right;
        if (mine) tile[me] = x[first + me] + tile[max(me - 1, left)] + tile[min(me + 1, right)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (mine) y[first + me] = tile[me];
}

// 8/8: 40 8 | 8 5
kernel void tests_last(global float *x, global float *y, int pitch, int rows) {
    global float *p = x + get_global_id(0);
    int row = 0;
    do {
        y[get_global_id(0)] += *p;
        p += 3;
        p += pitch - 3;
    } while (++row < rows);
}

// 8,8/4,4: 49 25 49 | 7 2
kernel void running_weight(global float *x, global float *weights, global float *y, int n, int r) {
    int column = get_global_id(0), row = get_global_id(1), k = 0;
    if (column >= n || row >= n) return;
    for (int i = -r; i <= r; i++)
        for (int j = -r; j <= r; j++)
            y[row * n + column] +=
                weights[k++] * x[clamp(row + i, 0, n - 1) * n + clamp(column + j, 0, n - 1)];
}

// 24/8: 66 24 | 11
kernel void team_for_each_row(global float *x, global float *y, ulong width) {
    size_t row = get_global_id(0) / 4;
    for (size_t j = get_global_id(0) % 4; j < width; j += 4) y[get_global_id(0)] += x[row * width + j];
}

// 32/16: 30 30 | 6 5
kernel void flat_range(global float *x, global float *y, int width, int height) {
    int id = get_global_id(0), row = id / width;
    if (row >= height) return;
    for (int k = 0; k < width; k++) y[id] += x[row * width + (id + k) % width];
}

// 7,5/: 35 35 | 7
kernel void groups_past_the_range(global float *x, global float *y, int width) {
    for (int k = 0; k < width; k++)
        y[get_global_id(1) * width + get_global_id(0)] += x[get_global_id(1) * width + k];
}

// 8/4: 77 | 9 1
kernel void along_an_antidiagonal(global float *x, int pitch, int last) {
    int corner = 4 * pitch * (last - (int)get_group_id(0)) + 4 * get_group_id(0);
    for (int row = 1; row <= 4; row++) x[corner + row * pitch + get_local_id(0) + 1] += 1;
}

// 12/4: 4 9 12 |
kernel void loaded_bounds(global int *starts, global float *x, global float *y) {
    int row = get_group_id(0);
    int stop = starts[row + 1];
    for (int j = starts[row] + get_local_id(0); j < stop; j += 4) y[get_global_id(0)] += x[j];
}
