#if defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#elif defined(cl_amd_fp64)
#pragma OPENCL EXTENSION cl_amd_fp64 : enable
#endif

typedef float DATA_TYPE;

__kernel void standardise(__global DATA_TYPE *data, DATA_TYPE count, DATA_TYPE eps, int m, int n) {
    int j = get_global_id(0);
    if (j < m) {
        DATA_TYPE mean = 0.0, deviation = 0.0;
        int i;
        for (i = 0; i < n; i++) mean += data[i * m + j];
        mean /= (DATA_TYPE)count;
        for (i = 0; i < n; i++) deviation += (data[i * m + j] - mean) * (data[i * m + j] - mean);
        deviation = sqrt(deviation / count);
        if (deviation <= eps) deviation = 1.0;
        for (i = 0; i < n; i++) data[i * m + j] = (data[i * m + j] - mean) / (sqrt(count) * deviation);
    }
}

__kernel void correlate(__global DATA_TYPE *result, __global DATA_TYPE *data, int m, int n) {
    int j1 = get_global_id(0), i, j2;
    if (j1 < (m - 1)) {
        result[j1 * m + j1] = 1.0;
        for (j2 = (j1 + 1); j2 < m; j2++) {
            for (i = 0; i < n; i++) result[j1 * m + j2] += data[i * m + j1] * data[i * m + j2];
            result[j2 * m + j1] = result[j1 * m + j2];
        }
    }
}
