/* The sequential functions of FuGL's examples, by hand. The caller provides all the memory, and an
 * array of records is one array a field. */

#include <math.h>
#include <stdint.h>
#include <string.h>

const char *compiler_version(void) { return __VERSION__; }

static uint64_t mix(uint64_t hash, uint64_t letter) { return (hash ^ letter) * 0x100000001b3; }

int64_t permutations(const uint8_t *alphabet, int64_t size, int64_t letters, uint64_t wanted) {
    const uint32_t base = size;
    uint32_t prefixes = 1;
    for (int place = 2; place < letters; place++) prefixes *= base;

    uint64_t codes[256]; /* Widened, or gcc would make vectors of bytes, too long for this loop. */
    for (uint32_t i = 0; i < base; i++) codes[i] = alphabet[i];

    int64_t found = -1;
    for (uint32_t prefix = 0; prefix < prefixes; prefix++) {
        uint64_t start = 0xcbf29ce484222325;
        for (uint32_t place = 2, rest = prefix; place < letters; place++, rest /= base)
            start = mix(start, codes[rest % base]);
        for (uint32_t i = 0; i < base; i++) {
            uint64_t hash = mix(start, codes[i]), hits = 0;
            for (int64_t j = 0; j < size; j++) hits += mix(hash, codes[j]) == wanted;
            for (uint32_t j = 0; hits && j < base; j++)
                if (mix(hash, codes[j]) == wanted)
                    found = prefix + (int64_t)prefixes * (i + base * j);
        }
    }
    return found;
}

enum { CLUSTERS = 16 };

static void label(const float *restrict x, const float *restrict y, int64_t count,
                  const float *restrict cx, const float *restrict cy, int32_t *restrict labels) {
    for (int64_t i = 0; i < count; i++) {
        int32_t best = 0;
        float least = 0;
#pragma GCC unroll 16
        for (int c = 0; c < CLUSTERS; c++) {
            float dx = cx[c] - x[i], dy = cy[c] - y[i], distance = dx * dx + dy * dy;
            int nearer = c == 0 || distance < least;
            best = nearer ? c : best;
            least = nearer ? distance : least;
        }
        labels[i] = best;
    }
}

void kmeans(float *const points[2], int64_t count, float *const guesses[2], int64_t rounds,
            int32_t *labels, float *const centres[2]) {
    const float *x = points[0], *y = points[1];
    float *cx = centres[0], *cy = centres[1];
    memcpy(cx, guesses[0], CLUSTERS * sizeof(float));
    memcpy(cy, guesses[1], CLUSTERS * sizeof(float));
    while (rounds--) {
        label(x, y, count, cx, cy, labels);
        struct {
            double x, y;
            int32_t count;
        } totals[CLUSTERS] = {0};
        for (int64_t i = 0; i < count; i++) {
            totals[labels[i]].x += x[i];
            totals[labels[i]].y += y[i];
            totals[labels[i]].count++;
        }
        for (int c = 0; c < CLUSTERS; c++) {
            if (!totals[c].count) continue;
            cx[c] = totals[c].x / totals[c].count;
            cy[c] = totals[c].y / totals[c].count;
        }
    }
}

static inline uint32_t digit(uint32_t key, int shift) { return (key ^ 1u << 31) >> shift & 255; }

static inline void sort_by_byte(const uint32_t *restrict keys, int64_t count, int shift,
                                uint32_t *restrict sorted) {
    uint32_t places[256] = {0};
    for (int64_t i = 0; i < count; i++) places[digit(keys[i], shift)]++;
    for (uint32_t d = 0, total = 0; d < 256; d++) {
        uint32_t size = places[d];
        places[d] = total;
        total += size;
    }
    for (int64_t i = 0; i < count; i++) sorted[places[digit(keys[i], shift)]++] = keys[i];
}

void radix_sort(const uint32_t *keys, int64_t count, uint32_t *spare, uint32_t *sorted) {
    sort_by_byte(keys, count, 0, spare);
    sort_by_byte(spare, count, 8, sorted);
    sort_by_byte(sorted, count, 16, spare);
    sort_by_byte(spare, count, 24, sorted);
}

enum { POSITION = 0, VELOCITY = 3, MASS = 6, FIELDS };

static void add_pulls(const float *restrict x, const float *restrict y, const float *restrict z,
                      const float *restrict mass, int64_t count, float *restrict px,
                      float *restrict py, float *restrict pz) {
    for (int64_t j = 0; j < count; j++) {
        for (int64_t i = 0; i < count; i++) {
            float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            float squared = 0.01f + dx * dx + dy * dy + dz * dz;
            float strength = mass[j] / (squared * sqrtf(squared));
            px[i] += dx * strength;
            py[i] += dy * strength;
            pz[i] += dz * strength;
        }
    }
}

void nbody(float *const bodies[FIELDS], int64_t count, float dt, float *const pulls[3],
           float *const moved[FIELDS]) {
    for (int axis = 0; axis < 3; axis++) memset(pulls[axis], 0, count * sizeof(float));
    add_pulls(bodies[0], bodies[1], bodies[2], bodies[MASS], count, pulls[0], pulls[1], pulls[2]);
    for (int axis = 0; axis < 3; axis++) {
        for (int64_t i = 0; i < count; i++) {
            float velocity = bodies[VELOCITY + axis][i] + pulls[axis][i] * dt;
            moved[VELOCITY + axis][i] = velocity;
            moved[POSITION + axis][i] = bodies[POSITION + axis][i] + velocity * dt;
        }
    }
    memcpy(moved[MASS], bodies[MASS], count * sizeof(float));
}
