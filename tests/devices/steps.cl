kernel void mix(global const uint *xs, global uint *ys, int n)
{
    int i = get_global_id(0);
    if (i < n) ys[i] = 3 * ys[i] + xs[n - 1 - i] + 1;
}

kernel void fill(global uint *ys, uint first)
{
    ys[get_global_id(0)] = first + get_global_id(0);
}

kernel void add(global const uint *xs, global const uint *ys, global uint *sums)
{
    int i = get_global_id(0);
    sums[i] = xs[i] + ys[i];
}

kernel void divide(global uint *ys, uint divisor)
{
    ys[get_global_id(0)] /= divisor;
}
