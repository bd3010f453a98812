// The kernels of kernels.ptx, for OpenCL.

kernel void divide(global long *fault, global char *ys, ulong ys_offset, global char *xs,
                   ulong xs_offset, long n) {
    long i = get_global_id(0);
    if (i >= n) return;
    int x = ((global int *)(xs + xs_offset))[i];
    if (x) {
        ((global int *)(ys + ys_offset))[i] = 100 / x;
    } else if (!atomic_cmpxchg((global int *)fault, 0, 2)) {
        fault[1] = i;
        fault[2] = -1;
    }
}

kernel void sum(global long *fault, global char *total, ulong total_offset, global char *xs,
                ulong xs_offset, long n) {
    for (long i = 0; i < n; i++)
        *(global int *)(total + total_offset) += ((global int *)(xs + xs_offset))[i];
}
