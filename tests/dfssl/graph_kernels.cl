kernel void blend(int n, long key, global const long *from, global long *to) {
    int i = get_global_id(0);
    if (i < n) to[i] = (3 * to[i] + from[i] + key) % 1009;
}

kernel void stamp(int n, long key, global long *to) {
    int i = get_global_id(0);
    if (i < n && i % 3 != key % 4) to[i] = key + i;
}
