/* DFSSL's examples in C with OpenMP. They check nothing, and the caller provides all memory. */
#include <float.h>
#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVX512F__
#pragma GCC target("prefer-vector-width=512")
#define LANES 16
#else
#define LANES 8
#endif

const char *compiler_version(void) { return __VERSION__; }

void use_threads(int64_t count) { omp_set_num_threads(count); }

/* ---- N-body: a body in each lane. `n` is a multiple of the lanes. ---- */

static void advance(float dt, int64_t n, const float *masses, const float *x, float *new_x,
                    float *v, int64_t first) {
    float me[3][LANES], pull[3][LANES] = {0};
    for (int l = 0; l < LANES; l++)
        for (int axis = 0; axis < 3; axis++) me[axis][l] = x[4 * (first + l) + axis];
    for (int64_t j = 0; j < n; j++) {
#pragma omp simd
        for (int l = 0; l < LANES; l++) {
            float dx = x[4 * j] - me[0][l], dy = x[4 * j + 1] - me[1][l];
            float dz = x[4 * j + 2] - me[2][l];
            float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float strength = masses[j] * inverse * inverse * inverse;
            pull[0][l] += strength * dx, pull[1][l] += strength * dy, pull[2][l] += strength * dz;
        }
    }
    for (int l = 0; l < LANES; l++)
        for (int axis = 0; axis < 3; axis++) {
            int64_t at = 4 * (first + l) + axis;
            new_x[at] = x[at] + dt * (v[at] += dt * pull[axis][l]);
        }
}

void simulate(const float *masses, int64_t n, float dt, int64_t steps, float *spare, float *x,
              float *v) {
    float *xs[] = {x, spare};
    if (n <= 64) { /* Too few to be worth a barrier. */
        for (int64_t step = 0; step < steps; step++)
            for (int64_t i = 0; i < n; i += LANES)
                advance(dt, n, masses, xs[step & 1], xs[~step & 1], v, i);
        return;
    }
#pragma omp parallel
    for (int64_t step = 0; step < steps; step++) {
#pragma omp for schedule(static)
        for (int64_t i = 0; i < n; i += LANES)
            advance(dt, n, masses, xs[step & 1], xs[~step & 1], v, i);
    }
}

/* ---- K-means, in the example's two steps. `n` is a multiple of the lanes. ---- */

static void find_nearest(const float *points, const float *centres, int64_t n, int64_t k,
                         int64_t features, int32_t *nearest) {
#pragma omp parallel for schedule(static)
    for (int64_t first = 0; first < n; first += LANES) {
        typedef float floats __attribute__((vector_size(4 * LANES), aligned(4)));
        typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(4)));
        floats least = (floats){0} + FLT_MAX;
        ints best = {0};
        for (int32_t c = 0; c < k; c++) {
            floats distance = {0};
            for (int64_t f = 0; f < features; f++) {
                floats d = *(const floats *)(points + f * n + first) - centres[c * features + f];
                distance += d * d;
            }
            ints nearer = distance < least;
            least = (floats)(((ints)distance & nearer) | ((ints)least & ~nearer));
            best = (c & nearer) | (best & ~nearer);
        }
        *(ints *)(nearest + first) = best;
    }
}

void move_centres(const float *points, float *centres, int64_t n, int64_t k, int64_t features,
                  const int32_t *nearest) {
    int64_t width = features + 1;
    double table[k * width];
    memset(table, 0, sizeof table);
#pragma omp parallel for schedule(static) reduction(+ : table[ : k * width])
    for (int64_t p = 0; p < n; p++) {
        double *row = table + nearest[p] * width;
        for (int64_t f = 0; f < features; f++) row[f] += points[f * n + p];
        row[features]++;
    }
    for (int64_t c = 0; c < k; c++)
        for (int64_t f = 0; f < features && table[c * width + features]; f++)
            centres[c * features + f] = table[c * width + f] / table[c * width + features];
}

void cluster(const float *points, int64_t n, int64_t k, int64_t features, int64_t rounds,
             float *centres, int32_t *nearest) {
    while (rounds--) {
        find_nearest(points, centres, n, k, features, nearest);
        move_centres(points, centres, n, k, features, nearest);
    }
}
