/* Uses three libraries at once. Its argument names the device. */
#undef NDEBUG
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"
#include "quotients.h"
#include "values.h"

enum { N = 100000, THREADS = 4 };

static void *scan_and_fault(void *seed) {
    int32_t *xs = malloc(N * sizeof *xs), *sums = NULL, total = 0, k = 1000 + (intptr_t)seed;
    for (int i = 0; i < N; i++) xs[i] = 1 + (i + k) % 7;
    for (int round = 0; round < 3; round++) {
        int64_t length = -1, kept = 0;
        assert(quotients_program(xs, N, k, &sums, &length, &total) == GPUOPT_OK);
        for (int i = 0, sum = 0; i < N; total -= xs[i++])
            if (xs[i] != 1) assert(sums[kept++] == (sum += k / xs[i]));
        assert(kept == length && total == 0);
        quotients_free(sums);

        int32_t *untouched = xs;
        assert(quotients_program((int32_t[]){2, 0}, 2, k, &untouched, &length, &total) ==
               GPUOPT_RUN_ERROR);
        assert(untouched == xs &&
               strstr(quotients_error(), "quotients.hywar:2:29: error: division by zero"));
    }
    free(xs);
    return NULL;
}

static void arrays(void) {
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, scan_and_fault, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

    int32_t *sums = (int32_t[]){0}, total;
    int64_t length;
    assert(!quotients_program(NULL, 0, 1, &sums, &length, &total) && !sums && !length && !total);
    assert(!quotients_program((int32_t[]){2, 3}, 2, 6, NULL, NULL, &total) && total == 5);
    assert(quotients_program(NULL, 1, 1, &sums, &length, &total) == GPUOPT_INPUT_ERROR);
    assert(!strcmp(quotients_error(), "error: argument 'xs' is NULL, but not empty"));
    assert(quotients_program(&total, -1, 1, &sums, &length, &total) == GPUOPT_INPUT_ERROR);
    assert(quotients_program(&total, INT64_MAX, 1, &sums, &length, &total) == GPUOPT_INPUT_ERROR);
}

static void values(void) {
    double *copy, matrix[] = {1, 2, 3, 4, 5, 6};
    int64_t rows, columns, *sizes, count;
    assert(!values_matrix(matrix, 2, 3, &copy, &rows, &columns) && rows == 2 && columns == 3);
    assert(copy != matrix && !memcmp(copy, matrix, sizeof matrix));
    values_free(copy);

    float *xs;
    assert(!values_points((float[]){1, 2}, (int64_t[]){3, 4}, 2, &xs, &sizes, &count));
    assert(count == 2 && xs[1] == 2 && sizes[0] == 3);
    values_free(xs), values_free(sizes), values_free(NULL);

    int32_t numbers[] = {1, 2, 4}, first;
    assert(!values_addReversed(numbers, 3, numbers, 3, &first) && first == 5);
    assert(numbers[0] == 5 && numbers[1] == 4 && numbers[2] == 5);
    assert(values_lengthen(numbers, 3) == GPUOPT_RUN_ERROR && strstr(values_error(), "shape (4,)"));

    assert(!values_free_(7, 2, &first) && first == 3);
    assert(!values_depth(1000000, &first) && first == 1000000);
    assert(values_depth(-1, &first) == GPUOPT_RUN_ERROR &&
           strstr(values_error(), "stack exhausted"));
    assert(strstr(quotients_error(), "no array has the shape"));
    printf("before\n");
    assert(!values_greet("C", 1));
    printf("after\n");
}

static void kernels(void) {
    float ys[] = {1, 2, 3}, xs[] = {10, 20, 30};
    gpuopt_nd_range range = {.rank = 1, .global_size = {3}};
    assert(!kernels_saxpy(ys, 3, xs, 3, 2, &range) && ys[0] == 21 && ys[2] == 63);
    assert(kernels_saxpy(ys, 3, ys, 3, 2, &range) == GPUOPT_INPUT_ERROR &&
           strstr(kernels_error(), "overlap"));
    assert(kernels_saxpy(ys, 3, xs, 2, 2, &range) == GPUOPT_RUN_ERROR &&
           strstr(kernels_error(), "kernels.cl:4:"));
    assert(kernels_saxpy(ys, 3, xs, 3, 2, NULL) == GPUOPT_INPUT_ERROR);

    float pairs[] = {1, 2, 3, 4}, scaled[4];
    range.global_size[0] = 2;
    assert(!kernels_scale(pairs, sizeof pairs, scaled, sizeof scaled, 10, 100, 0.5f, &range));
    assert(scaled[0] == 10.5f && scaled[3] == 400.5f);
    assert(kernels_scale(pairs, 12, scaled, sizeof scaled, 1, 1, 1, &range) == GPUOPT_INPUT_ERROR);
}

int main(int count, char **words) {
    assert(count == 2 && quotients_use_device("tpu") == GPUOPT_DEVICE_ERROR);
    assert(values_use_device("cuda:99") == GPUOPT_DEVICE_ERROR);
    assert(!quotients_use_device(words[1]) && !kernels_use_device(words[1]));
    arrays();
    values();
    kernels();
    return 0;
}
