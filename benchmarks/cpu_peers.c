/* The Hywar programs in C with OpenMP. They check nothing, and allocate next to nothing. Like ours,
   each learns its sizes when it runs, and has a way of its own for a few long rows. */
#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __AVX512F__
#pragma GCC target("prefer-vector-width=512")
#endif

#pragma omp declare simd notinbranch
float expf(float) __attribute__((const));

enum { MOST_THREADS = 1024, FEW_ROWS = 64, BLOCK = 32, STRIP = 4096 };

const char *compiler_version(void) { return __VERSION__; }

void use_threads(int64_t count) { omp_set_num_threads(count); }

/* Where a thread's share of `n` elements starts. */
static int64_t edge(int64_t n, int thread) { return n * thread / omp_get_num_threads(); }

#define OWN_SHARE(n) \
    int me = omp_get_thread_num(); \
    int64_t start = edge(n, me), stop = edge(n, me + 1)

static uint32_t sum_before(const uint32_t *parts, int count) {
    uint32_t total = 0;
    for (int k = 0; k < count; k++) total += parts[k];
    return total;
}

static int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

/* ---- Flat arrays ---- */

void triple(const uint32_t *xs, int64_t n, uint32_t *out) {
#pragma omp parallel for simd
    for (int64_t i = 0; i < n; i++) out[i] = 3 * xs[i];
}

int32_t total(const uint32_t *xs, int64_t n) {
    uint32_t sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int64_t i = 0; i < n; i++) sum += xs[i];
    return sum;
}

int32_t total_of_positive_squares(const int32_t *xs, int64_t n) {
    uint32_t sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int64_t i = 0; i < n; i++) sum += (uint32_t)larger(xs[i], 0) * larger(xs[i], 0);
    return sum;
}

void running_total(const uint32_t *xs, int64_t n, uint32_t *out) {
    uint32_t parts[MOST_THREADS];
#pragma omp parallel
    {
        OWN_SHARE(n);
        uint32_t sum = 0;
        for (int64_t i = start; i < stop; i++) sum += xs[i];
        parts[me] = sum;
#pragma omp barrier
        sum = sum_before(parts, me);
#pragma omp simd reduction(inscan, + : sum)
        for (int64_t i = start; i < stop; i++) {
            sum += xs[i];
#pragma omp scan inclusive(sum)
            out[i] = sum;
        }
    }
}

/* Storing every element avoids a branch. Stopping when its place is full keeps that inside it. */
int32_t positives(const int32_t *xs, int64_t n, int32_t *out) {
    uint32_t counts[MOST_THREADS];
#pragma omp parallel
    {
        OWN_SHARE(n);
        uint32_t count = 0;
        for (int64_t i = start; i < stop; i++) count += xs[i] > 0;
        counts[me] = count;
#pragma omp barrier
        int32_t *next = out + sum_before(counts, me), *end = next + count;
        for (int64_t i = start; next < end; i++) *next = xs[i], next += xs[i] > 0;
    }
    return sum_before(counts, omp_get_max_threads());
}

/* A share's parities follow from its own and from that of its start, so two passes will do. */
int32_t odd_running_triples(const uint32_t *xs, int64_t n, uint32_t *out) {
    uint32_t parts[MOST_THREADS], counts[MOST_THREADS];
#pragma omp parallel
    {
        OWN_SHARE(n);
        uint32_t sum = 0, count = 0;
        for (int64_t i = start; i < stop; i++) sum += 3 * xs[i], count += sum & 1;
        parts[me] = sum;
#pragma omp barrier
        sum = sum_before(parts, me);
        counts[me] = count = sum & 1 ? stop - start - count : count;
#pragma omp barrier
        uint32_t *next = out + sum_before(counts, me), *end = next + count;
        for (int64_t i = start; next < end; i++) *next = sum += 3 * xs[i], next += sum & 1;
    }
    return sum_before(counts, omp_get_max_threads());
}

void histogram(const uint32_t *xs, int64_t n, int32_t *out) {
    memset(out, 0, 256 * sizeof *out);
#pragma omp parallel for reduction(+ : out[:256])
    for (int64_t i = 0; i < n; i++)
        if (xs[i] < 256) out[xs[i]]++;
}

void mean_and_variance(const int32_t *xs, int64_t n, double *out) {
    double sum = 0, squares = 0;
#pragma omp parallel for simd reduction(+ : sum, squares)
    for (int64_t i = 0; i < n; i++) sum += xs[i], squares += (double)xs[i] * xs[i];
    out[0] = sum / n, out[1] = squares / n - out[0] * out[0];
}

int32_t maximum_segment_sum(const int32_t *xs, int64_t n) {
    struct { int32_t best, start, end, all; } parts[MOST_THREADS];
#pragma omp parallel
    {
        OWN_SHARE(n);
        int32_t best = 0, highest = 0, end = 0, all = 0;
        for (int64_t i = start; i < stop; i++) {
            best = larger(best, end = larger(end + xs[i], 0));
            highest = larger(highest, all += xs[i]);
        }
        parts[me].best = best, parts[me].start = highest, parts[me].end = end, parts[me].all = all;
    }
    int32_t best = 0, end = 0;
    for (int k = 0; k < omp_get_max_threads(); k++) {
        best = larger(larger(best, parts[k].best), end + parts[k].start);
        end = larger(parts[k].end, end + parts[k].all);
    }
    return best;
}

/* ---- Matrices ---- */

#define EACH_ROW_SUM(term) \
    if (rows < FEW_ROWS) { \
        for (int64_t i = 0; i < rows; i++) { \
            float sum = 0; \
            _Pragma("omp parallel for simd reduction(+ : sum)") \
            for (int64_t j = 0; j < n; j++) sum += term; \
            out[i] = sum; \
        } \
        return; \
    } \
    _Pragma("omp parallel for") for (int64_t i = 0; i < rows; i++) { \
        float sum = 0; \
        if (n < 16) { \
            for (int64_t j = 0; j < n; j++) sum += term; \
        } else { \
            _Pragma("omp simd reduction(+ : sum)") for (int64_t j = 0; j < n; j++) sum += term; \
        } \
        out[i] = sum; \
    }

void row_sums(const float *m, int64_t rows, int64_t n, float *out) { EACH_ROW_SUM(m[i * n + j]) }

void matrix_vector(const float *m, const float *v, int64_t rows, int64_t n, float *out) {
    EACH_ROW_SUM(m[i * n + j] * v[j])
}

void column_sums(const float *restrict m, int64_t rows, int64_t n, float *restrict out) {
    if (rows < FEW_ROWS) {
#pragma omp parallel for
        for (int64_t left = 0; left < n; left += STRIP) {
            int64_t right = left + STRIP < n ? left + STRIP : n;
            memcpy(out + left, m + left, (right - left) * sizeof *out);
            for (int64_t i = 1; i < rows; i++)
                for (int64_t j = left; j < right; j++) out[j] += m[i * n + j];
        }
        return;
    }
    memset(out, 0, n * sizeof *out);
#pragma omp parallel for reduction(+ : out[:n])
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < n; j++) out[j] += m[i * n + j];
}

#define SOFTMAX(each_max, each_sum, each) \
    { \
        const float *xs = m + i * n; \
        float *ys = out + i * n, top = -INFINITY, sum = 0; \
        each_max for (int64_t j = 0; j < n; j++) top = xs[j] > top ? xs[j] : top; \
        each_sum for (int64_t j = 0; j < n; j++) sum += ys[j] = expf(xs[j] - top); \
        each for (int64_t j = 0; j < n; j++) ys[j] /= sum; \
    }

void softmax(const float *restrict m, int64_t rows, int64_t n, float *restrict out) {
    if (rows < FEW_ROWS) {
        for (int64_t i = 0; i < rows; i++)
            SOFTMAX(_Pragma("omp parallel for simd reduction(max : top)"),
                    _Pragma("omp parallel for simd reduction(+ : sum)"),
                    _Pragma("omp parallel for simd"))
    } else if (n < 16) {
#pragma omp parallel for
        for (int64_t i = 0; i < rows; i++) SOFTMAX(, , )
    } else {
#pragma omp parallel for
        for (int64_t i = 0; i < rows; i++)
            SOFTMAX(_Pragma("omp simd reduction(max : top)"), _Pragma("omp simd reduction(+ : sum)"), )
    }
}

static void scan(const float *restrict xs, int64_t n, float sum, float *restrict ys) {
#pragma omp simd reduction(inscan, + : sum)
    for (int64_t j = 0; j < n; j++) {
        sum += xs[j];
#pragma omp scan inclusive(sum)
        ys[j] = sum;
    }
}

void row_scans(const float *restrict m, int64_t rows, int64_t n, float *restrict out) {
    if (rows >= omp_get_max_threads()) {
#pragma omp parallel for
        for (int64_t i = 0; i < rows; i++) {
            float sum = 0;
            if (n >= 16) scan(m + i * n, n, 0, out + i * n);
            else for (int64_t j = 0; j < n; j++) out[i * n + j] = sum += m[i * n + j];
        }
        return;
    }
    float parts[MOST_THREADS];
    for (int64_t i = 0; i < rows; i++) {
#pragma omp parallel
        {
            OWN_SHARE(n);
            float sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int64_t j = start; j < stop; j++) sum += m[i * n + j];
            parts[me] = sum;
#pragma omp barrier
            sum = 0;
            for (int k = 0; k < me; k++) sum += parts[k];
            scan(m + i * n + start, stop - start, sum, out + i * n + start);
        }
    }
}

void transpose(const float *restrict m, int64_t rows, int64_t n, float *restrict out) {
#pragma omp parallel for collapse(2)
    for (int64_t left = 0; left < n; left += BLOCK)
        for (int64_t top = 0; top < rows; top += BLOCK) {
            int64_t right = left + BLOCK < n ? left + BLOCK : n;
            int64_t bottom = top + BLOCK < rows ? top + BLOCK : rows;
            for (int64_t j = left; j < right; j++)
                for (int64_t i = top; i < bottom; i++) out[j * rows + i] = m[i * n + j];
        }
}

void pulls(const float *x, const float *y, const float *z, const float *mass, int64_t n,
           float *const *out) {
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
        for (int64_t j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            float squared = 0.01f + dx * dx + dy * dy + dz * dz;
            float strength = mass[j] / (squared * sqrtf(squared));
            ax += dx * strength, ay += dy * strength, az += dz * strength;
        }
        out[0][i] = ax, out[1][i] = ay, out[2][i] = az;
    }
}
