/* Polycute's examples in C with OpenMP. They check nothing, and allocate nothing. */
#include <omp.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVX512F__
#include <immintrin.h>
#pragma GCC target("prefer-vector-width=512")
#define LANES 16
#else
#define LANES 8
#endif

const char *compiler_version(void) { return __VERSION__; }

void use_threads(int64_t count) { omp_set_num_threads(count); }

/* ---- Fibonacci ---- */

static int64_t fibonacci_task(int n) {
    if (n < 2) return n;
    int64_t a, b;
#pragma omp task shared(a)
    a = fibonacci_task(n - 1);
    b = fibonacci_task(n - 2);
#pragma omp taskwait
    return a + b;
}

int64_t fibonacci(int64_t n) {
    int64_t result;
#pragma omp parallel
#pragma omp single
    result = fibonacci_task(n);
    return result;
}

/* ---- Mandelbrot ---- */

enum { LIMIT = 255 };

static int escape_time(float re, float im) {
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < LIMIT && x * x + y * y <= 4; steps++) {
        float next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
    }
    return steps;
}

/* No pragma makes gcc vectorise the loop above. */
void mandelbrot(int64_t width, int64_t height, int64_t factor, uint8_t *restrict image) {
    float dx = 3.0f / (width * factor), dy = 2.25f / (height * factor);
#pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < height; row++)
        for (int column = 0; column < width; column++) {
            int total = 0;
            for (int y = 0; y < factor; y++)
                for (int x = 0; x < factor; x++)
                    total += escape_time((column * factor + x) * dx - 2.25f,
                                         (row * factor + y) * dy - 1.125f);
            image[row * width + column] = total / (int)(factor * factor);
        }
}

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int ints __attribute__((vector_size(4 * LANES)));
enum { VECTORS = 32 / LANES };

/* Adds one to the totals of the lanes that are still inside, and says whether there are any. */
static inline bool count_inside(floats squares, ints *totals) {
#ifdef __AVX512F__
    __mmask16 inside = _mm512_cmp_ps_mask(squares, _mm512_set1_ps(4), _CMP_LE_OQ);
    *totals = (ints)_mm512_mask_add_epi32((__m512i)*totals, inside, (__m512i)*totals,
                                          _mm512_set1_epi32(1));
    return inside;
#else
    ints inside = squares <= 4;
    *totals -= inside;
    uint64_t words[4];
    memcpy(words, &inside, sizeof words);
    return words[0] | words[1] | words[2] | words[3];
#endif
}

/* A point that has left the circle never comes back, so no mask is carried. */
static inline void add_escape_times(const floats re[VECTORS], float im, ints totals[VECTORS]) {
    floats x[VECTORS] = {0}, y[VECTORS] = {0};
    bool any = true;
    for (int steps = 0; steps < LIMIT && any; steps++) {
        any = false;
        for (int k = 0; k < VECTORS; k++) {
            any |= count_inside(x[k] * x[k] + y[k] * y[k], &totals[k]);
            floats next = x[k] * x[k] - y[k] * y[k] + re[k];
            y[k] = 2 * x[k] * y[k] + im;
            x[k] = next;
        }
    }
}

/* What an expert would write instead: 32 pixels at a time. The width is a multiple of that. */
void mandelbrot_by_hand(int64_t width, int64_t height, int64_t factor, uint8_t *restrict image) {
    float dx = 3.0f / (width * factor), dy = 2.25f / (height * factor);
#pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < height; row++)
        for (int column = 0; column < width; column += 32) {
            ints totals[VECTORS] = {0};
            for (int x = 0; x < factor; x++) {
                floats re[VECTORS];
                for (int k = 0; k < 32; k++)
                    re[k / LANES][k % LANES] = ((column + k) * (int)factor + x) * dx - 2.25f;
                for (int y = 0; y < factor; y++)
                    add_escape_times(re, (row * factor + y) * dy - 1.125f, totals);
            }
            for (int k = 0; k < 32; k++)
                image[row * width + column + k] = totals[k / LANES][k % LANES] / (int)(factor * factor);
        }
}

/* ---- Merge sort ---- */

static void insertion_sort(int64_t n, int32_t *keys) {
    for (int64_t i = 1; i < n; i++) {
        int32_t key = keys[i];
        int64_t at = i;
        for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
        keys[at] = key;
    }
}

static void merge(int64_t n, int64_t middle, const int32_t *restrict from, int32_t *restrict into) {
    int64_t left = 0, right = middle;
    while (left < middle && right < n) {
        int32_t a = from[left], b = from[right];
        int64_t second = b < a;
        *into++ = b < a ? b : a;
        left += 1 - second;
        right += second;
    }
    while (left < middle) *into++ = from[left++];
    while (right < n) *into++ = from[right++];
}

static void sort_halves(int64_t n, int32_t *keys, int32_t *spare) {
    if (n <= 8) return insertion_sort(n, keys);
    int64_t half = n / 2;
    if (n > 10000) {
#pragma omp task
        sort_halves(half, spare, keys);
        sort_halves(n - half, spare + half, keys + half);
#pragma omp taskwait
    } else {
        sort_halves(half, spare, keys);
        sort_halves(n - half, spare + half, keys + half);
    }
    merge(n, half, spare, keys);
}

void merge_sort(const int32_t *given, int64_t n, int32_t *restrict spare, int32_t *restrict keys) {
#pragma omp parallel
    {
#pragma omp for simd schedule(static)
        for (int64_t i = 0; i < n; i++) keys[i] = spare[i] = given[i];
#pragma omp single
        sort_halves(n, keys, spare);
    }
}

/* ---- A restricted Boltzmann machine ----
 *
 * All training is one parallel region. Each thread keeps the same rows of the weights throughout,
 * and so in its cache, and works on four of them at a time. Both sizes are multiples of 16. */

#pragma omp declare simd notinbranch
float expf(float) __attribute__((const)); /* glibc's libmvec has it for vectors. */

typedef struct {
    int64_t visible, hidden;
    float *weights, *visible_biases, *hidden_biases;
    float *partial;    /* For each thread, the sums of its part of each column. */
    int64_t top, end; /* This thread's rows. */
} rbm;

static inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }

static void find_hidden(const rbm *m, const float *restrict visible, float *restrict hidden) {
    int64_t n = m->hidden, threads = omp_get_num_threads(), me = omp_get_thread_num();
    float *restrict sums = m->partial + me * n;
    memset(sums, 0, n * sizeof *sums);
    for (int64_t v = m->top; v < m->end; v += 4) {
        const float *restrict w = m->weights + v * n, *x = visible + v;
#pragma omp simd
        for (int64_t h = 0; h < n; h++)
            sums[h] += w[h] * x[0] + w[n + h] * x[1] + w[2 * n + h] * x[2] + w[3 * n + h] * x[3];
    }
#pragma omp barrier
    int64_t left = n / 16 * me / threads * 16, right = n / 16 * (me + 1) / threads * 16;
    memcpy(hidden + left, m->hidden_biases + left, (right - left) * sizeof *hidden);
    for (int64_t t = 0; t < threads; t++)
#pragma omp simd
        for (int64_t h = left; h < right; h++) hidden[h] += m->partial[t * n + h];
#pragma omp simd
    for (int64_t h = left; h < right; h++) hidden[h] = sigmoid(hidden[h]);
#pragma omp barrier
}

/* A thread only ever needs its own part of the result, so there is no barrier. */
static void find_visible(const rbm *m, const float *restrict hidden, float *restrict visible) {
    int64_t n = m->hidden;
    for (int64_t v = m->top; v < m->end; v += 4) {
        const float *restrict w = m->weights + v * n;
        float a = 0, b = 0, c = 0, d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
        for (int64_t h = 0; h < n; h++) {
            a += w[h] * hidden[h];
            b += w[n + h] * hidden[h];
            c += w[2 * n + h] * hidden[h];
            d += w[3 * n + h] * hidden[h];
        }
        memcpy(visible + v, (float[]){a, b, c, d}, 4 * sizeof *visible);
    }
#pragma omp simd
    for (int64_t v = m->top; v < m->end; v++)
        visible[v] = sigmoid(visible[v] + m->visible_biases[v]);
}

static void learn(const rbm *m, const float *restrict v0, float rate, float *restrict h0,
                  float *restrict v1, float *restrict h1) {
    find_hidden(m, v0, h0);
    find_visible(m, h0, v1);
    find_hidden(m, v1, h1);
    for (int64_t v = m->top; v < m->end; v++) {
        float *restrict w = m->weights + v * m->hidden;
#pragma omp simd
        for (int64_t h = 0; h < m->hidden; h++) w[h] += rate * (v0[v] * h0[h] - v1[v] * h1[h]);
        m->visible_biases[v] += rate * (v0[v] - v1[v]);
    }
#pragma omp for simd schedule(static) nowait
    for (int64_t h = 0; h < m->hidden; h++) m->hidden_biases[h] += rate * (h0[h] - h1[h]);
}

static inline float noise(uint32_t seed) {
    seed = (seed ^ (seed >> 16)) * 0x45d9f3b;
    seed = (seed ^ (seed >> 16)) * 0x45d9f3b;
    return (seed >> 8) / 16777216.0f - 0.5f;
}

/* `room` holds the weights, the biases, two hidden layers, and one more for each thread. */
void train(const float *samples, int64_t count, int64_t visible, int64_t hidden, float rate,
           float *room, float *recalled) {
    float *weights = (float *)(((uintptr_t)room + 63) & -64), *biases = weights + visible * hidden;
    float *h0 = biases + visible + hidden, *h1 = h0 + hidden;
    memset(biases, 0, (visible + hidden) * sizeof *biases);
#pragma omp parallel
    {
        int64_t threads = omp_get_num_threads(), me = omp_get_thread_num();
        rbm m = {visible, hidden, weights, biases, biases + visible, h1 + hidden,
                 visible / 16 * me / threads * 16, visible / 16 * (me + 1) / threads * 16};
#pragma omp simd
        for (int64_t i = m.top * hidden; i < m.end * hidden; i++) weights[i] = 0.1f * noise(i);
        for (int64_t k = 0; k < count; k++) learn(&m, samples + k * visible, rate, h0, recalled, h1);
        find_hidden(&m, samples + (count - 1) * visible, h0);
        find_visible(&m, h0, recalled);
    }
}
