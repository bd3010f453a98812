kernel void scale(int n, float a, global const float *x, global float *y) {
    int i = get_global_id(0);
    if (i < n) y[i] = a * x[i];
}

kernel void shift(int n, float b, global const float *x, global float *y) {
    int i = get_global_id(0);
    if (i < n) y[i] = x[i] + b;
}

kernel void square(int n, global const float *x, global float *y) {
    int i = get_global_id(0);
    if (i < n) y[i] = x[i] * x[i];
}

kernel void scale_shift_square(int n, float a, float b, global const float *x, global float *y) {
    int i = get_global_id(0);
    if (i < n) {
        float u = a * x[i] + b;
        y[i] = u * u;
    }
}

kernel void multiply(int n, float a, global float *y) {
    int i = get_global_id(0);
    if (i < n) y[i] *= a;
}

kernel void add(int n, float b, global float *y) {
    int i = get_global_id(0);
    if (i < n) y[i] += b;
}

kernel void multiply_add_multiply(int n, float a, float b, float c, global float *y) {
    int i = get_global_id(0);
    if (i < n) y[i] = (y[i] * a + b) * c;
}
