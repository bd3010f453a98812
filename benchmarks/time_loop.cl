kernel void relax(int n, global const float *from, global float *to) {
    int i = get_global_id(0);
    if (i >= n) return;
    float left = from[i > 0 ? i - 1 : n - 1], right = from[i + 1 < n ? i + 1 : 0];
    to[i] = 0.5f * from[i] + 0.25f * (left + right);
}
