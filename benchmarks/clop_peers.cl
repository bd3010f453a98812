// The fragments of examples/{backprop,matrices,heat}.py, by hand. Neighbouring items take
// neighbouring elements.

kernel void forward(global const float *weights, global const float *x, global float *y,
                    int inputs, int outputs, local float *sums)
{
    int item = get_local_id(0), group = get_local_size(0), j = get_global_id(1);
    float sum = 0;
    for (int i = item; i < inputs; i += group) sum += weights[j * inputs + i] * x[i];
    sums[item] = sum;
    for (int reach = group / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < reach) sums[item] += sums[item + reach];
    }
    if (item == 0) y[j] = 1 / (1 + exp(-sums[0]));
}

kernel void backward(global const float *weights, global const float *x, global const float *errors,
                     global float *earlier, int inputs, int outputs)
{
    int i = get_global_id(0);
    if (i >= inputs) return;
    float sum = 0;
    for (int j = 0; j < outputs; j++) sum += weights[j * inputs + i] * errors[j];
    earlier[i] = x[i] * (1 - x[i]) * sum;
}

kernel void adjust(global float *weights, global float *changes, global const float *x,
                   global const float *errors, float rate, float momentum, int inputs, int outputs)
{
    int i = get_global_id(0), j = get_global_id(1);
    if (i >= inputs || j >= outputs) return;
    float change = rate * errors[j] * x[i] + momentum * changes[j * inputs + i];
    weights[j * inputs + i] += change;
    changes[j * inputs + i] = change;
}

kernel void matrix_sum(global const float *A, global const float *B, global float *C,
                       int rows, int cols)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i < rows && j < cols) C[i * cols + j] = A[i * cols + j] + B[i * cols + j];
}

kernel void matrix_product(global const float *A, global const float *B, global float *C,
                           int rows, int cols, int inner)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i >= rows || j >= cols) return;
    float sum = 0;
    for (int k = 0; k < inner; k++) sum += A[i * inner + k] * B[k * cols + j];
    C[i * cols + j] = sum;
}

kernel void stencil(global const float *u, global float *v, float rate,
                    int depth, int height, int width)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x < 1 || y < 1 || z < 1 || x >= width - 1 || y >= height - 1 || z >= depth - 1) return;
    int plane = height * width, at = z * plane + y * width + x;
    float around = u[at - plane] + u[at + plane] + u[at - width] + u[at + width]
                 + u[at - 1] + u[at + 1];
    v[at] = u[at] + rate * (around - 6 * u[at]);
}
