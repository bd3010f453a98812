/* Ending with an error, and memory that is held until the end. */
#include <stdarg.h>

#include "command.h"

enum { ALIGNMENT = 64 };

const char *gpuopt_reading_argument, *gpuopt_reading_file;

static _Noreturn void finish(const char *format, va_list values) {
    if (gpuopt_reading_argument) fprintf(stderr, "argument '%s': ", gpuopt_reading_argument);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    exit(1);
}

void gpuopt_quit(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fflush(stdout);
    fputs("error: ", stderr);
    finish(format, values);
}

void gpuopt_quit_at(const char *text, const char *place, const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t line = 1, column = 1;
    for (; text < place; text++) {
        line += *text == '\n';
        column = *text == '\n' ? 1 : column + ((*text & 0xC0) != 0x80);
    }
    if (gpuopt_reading_file) fprintf(stderr, "%s:%zu:%zu: ", gpuopt_reading_file, line, column);
    fputs("error: ", stderr);
    finish(format, values);
}

/* The blocks are chained, so that a leak checker can tell them from what was lost. */
void *gpuopt_room(size_t count, size_t size) {
    static void *volatile newest;
    size_t bytes;
    bool is_size = !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2;
    void **block = is_size ? calloc(bytes + 2 * ALIGNMENT, 1) : NULL;
    if (!block)
        gpuopt_quit(gpuopt_reading_argument ? "it does not fit in memory" : "out of memory");
    *block = newest, newest = block;
    return (char *)block + ALIGNMENT - (uintptr_t)block % ALIGNMENT;
}

char *gpuopt_format(const char *format, ...) {
    va_list values, again;
    va_start(values, format);
    va_copy(again, values);
    int length = vsnprintf(NULL, 0, format, values);
    char *text = gpuopt_room(length, 1);
    vsnprintf(text, length + 1, format, again);
    va_end(again);
    va_end(values);
    return text;
}
