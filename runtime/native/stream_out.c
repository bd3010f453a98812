/* Stores that bypass the caches, and so spare memory the read of each line that they overwrite. */
#include <string.h>

#include "core.h"

#if defined(__x86_64__)
#include <immintrin.h>

/* Each of these copies whole cache lines, to an aligned address. */

__attribute__((target("avx512f"))) static void stream_512(char *to, const char *from,
                                                          size_t bytes) {
    for (size_t i = 0; i < bytes; i += sizeof(__m512i))
        _mm512_stream_si512((void *)(to + i), _mm512_loadu_si512(from + i));
}

__attribute__((target("avx"))) static void stream_256(char *to, const char *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i += sizeof(__m256i))
        _mm256_stream_si256((void *)(to + i), _mm256_loadu_si256((const void *)(from + i)));
}

static void stream_128(char *to, const char *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i += sizeof(__m128i))
        _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
}

void gpuopt_stream_out(void *to, const void *from, int64_t bytes) {
    if (bytes <= 0) return;
    size_t head = gpuopt_min(-(uintptr_t)to % GPUOPT_CACHE_LINE, bytes);
    size_t lines = (bytes - head) / GPUOPT_CACHE_LINE * GPUOPT_CACHE_LINE;
    char *middle = (char *)to + head;
    const char *source = (const char *)from + head;

    memcpy(to, from, head);
    if (__builtin_cpu_supports("avx512f"))
        stream_512(middle, source, lines);
    else if (__builtin_cpu_supports("avx"))
        stream_256(middle, source, lines);
    else
        stream_128(middle, source, lines);
    memcpy(middle + lines, source + lines, bytes - head - lines);
}

void gpuopt_stream_fence(void) { _mm_sfence(); }

#else

void gpuopt_stream_out(void *to, const void *from, int64_t bytes) {
    if (bytes > 0) memcpy(to, from, bytes);
}

void gpuopt_stream_fence(void) {}

#endif
