#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* WHICH tells apart the libraries that are built from this file. */
int32_t which(void) { return WHICH; }
int32_t rand(void) { return -WHICH; }

/* Declared as wide, to show how the arguments were widened. */
int64_t widened(int32_t a, int32_t b, int32_t c, int32_t d, uint32_t e, int32_t f) {
    return (int64_t)a + b + c + d + e + f;
}
uint64_t same(uint64_t x) { return x; }
float half(float x) { return x / 2; }

void add(int64_t n, const float *from, float *to) {
    for (int64_t i = 0; i < n; i++) to[i] += from ? from[i] : 0.5f;
}
const char *after(const char *text, char letter) { return text ? strchr(text, letter) : "none"; }
