/* Reads numbers from text files, a word at a time. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core.h"

/* A file of up to the larger size is read at once, and so holds no descriptor. */
#define SMALLEST_CHUNK (4 * KiB)
#define LARGEST_CHUNK (16 * MiB)

/* As in dialects/text.py. */
enum { LONGEST_WORD = 4096, LONGEST_QUOTE = 40 };
enum { LONGEST_MESSAGE = 1024, END = -1 };

/* It lives as long as the call, which closes it if its reader has not. */
struct gpuopt_file {
    int descriptor;
    struct gpuopt_file *next;
};

/* The content of a reader's buffer. The path and the chunk follow it. */
typedef struct {
    struct gpuopt_file *file; /* NULL once all has been read. */
    char *chunk;
    size_t capacity, position, end;
    int64_t line;
    int previous; /* The byte before the position, or END at the start. */
    char path[];
} reader;

__attribute__((format(printf, 3, 4))) static gpuopt_status
complain(gpuopt_context *context, gpuopt_site site, const char *format, ...) {
    char *message = gpuopt_reserve(context, site, LONGEST_MESSAGE);
    if (!message) return 1;
    va_list details;
    va_start(details, format);
    vsnprintf(message, LONGEST_MESSAGE, format, details);
    va_end(details);
    gpuopt_await_earlier(context);
    return gpuopt_fail_with(context, site, GPUOPT_BAD_INPUT, message);
}

static gpuopt_status cannot_read(gpuopt_context *context, gpuopt_site site, const char *path) {
    return complain(context, site, "cannot read '%.800s': %m", path);
}

/* ---- Bytes ---- */

/* Whether a system call should be made again: a signal broke it off, but not Ctrl-C. */
static bool was_interrupted(gpuopt_context *context, ssize_t result) {
    if (result >= 0 || errno != EINTR) return false;
    if (context == &context->call->caller) context->call->next_poll = 1;
    return !gpuopt_poll(context);
}

/* Appends to the chunk, which must have room. */
static gpuopt_status fill(gpuopt_context *context, gpuopt_site site, reader *r) {
    ssize_t count;
    do count = read(r->file->descriptor, r->chunk + r->end, r->capacity - r->end);
    while (was_interrupted(context, count));
    if (count < 0) return cannot_read(context, site, r->path);
    r->end += count;
    if (!count) {
        close(r->file->descriptor);
        r->file->descriptor = -1;
        r->file = NULL;
    }
    return 0;
}

/* END after a fault too. */
static int next_byte(gpuopt_context *context, gpuopt_site site, reader *r) {
    if (r->position == r->end) {
        r->position = r->end = 0;
        if (!r->file || gpuopt_poll(context) || fill(context, site, r) || !r->end) return END;
    }
    int byte = (unsigned char)r->chunk[r->position++];
    r->line += r->previous == '\n' || (r->previous == '\r' && byte != '\n');
    return r->previous = byte;
}

gpuopt_buffer *gpuopt_open_text(gpuopt_context *context, gpuopt_site site, const char *name,
                                int64_t length) {
    struct gpuopt_file *file = gpuopt_reserve(context, site, sizeof *file + length + 1);
    if (!file || gpuopt_await_faults(context, site)) return NULL;
    char *path = memcpy(file + 1, name, length);
    path[length] = 0;
    if (memchr(path, 0, length)) return complain(context, site, "a path cannot hold a zero"), NULL;

    do file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    while (was_interrupted(context, file->descriptor));
    if (file->descriptor < 0) return cannot_read(context, site, path), NULL;
    file->next = atomic_exchange(&context->call->files, file);
    struct stat facts;
    if (fstat(file->descriptor, &facts)) return cannot_read(context, site, path), NULL;

    size_t capacity = gpuopt_min(gpuopt_max(facts.st_size + 1, SMALLEST_CHUNK), LARGEST_CHUNK);
    size_t bytes = sizeof(reader) + length + 1 + capacity;
    gpuopt_buffer *buffer = gpuopt_alloc(context, site, bytes, 1, 0);
    reader *r = buffer ? gpuopt_acquire(context, site, buffer, GPUOPT_HOST, GPUOPT_WRITE) : NULL;
    if (!r) return NULL;
    *r = (reader){file, r->path + length + 1, capacity, .line = 1, .previous = END};
    strcpy(r->path, path);
    /* A pipe or a terminal is read only when a word is wanted. */
    while ((S_ISREG(facts.st_mode) || S_ISDIR(facts.st_mode)) && r->file && r->end < capacity)
        if (fill(context, site, r)) return NULL;
    return buffer;
}

void gpuopt_finish_input(gpuopt_call *call) {
    for (struct gpuopt_file *file = call->files; file; file = file->next)
        if (file->descriptor >= 0) close(file->descriptor);
    if (call->failure.kind == GPUOPT_BAD_INPUT) {
        static _Thread_local char kept[LONGEST_MESSAGE];
        call->failure.text = strcpy(kept, call->failure.text);
    }
}

/* ---- Words ---- */

static bool is_space(int byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/* The length, which is 0 at the end of the file and beyond LONGEST_WORD if it was cut short. */
static size_t next_word(gpuopt_context *context, gpuopt_site site, reader *r, char *word) {
    bool may_be_mark = r->previous == END;
    size_t length = 0;
    for (int byte; length <= LONGEST_WORD && (byte = next_byte(context, site, r)) != END;) {
        if (!is_space(byte))
            word[length++] = byte;
        else if (length)
            break;
        else
            may_be_mark = false;
        if (may_be_mark && length == 3 && !memcmp(word, "\xEF\xBB\xBF", 3))
            length = 0, may_be_mark = false;
    }
    word[length] = 0;
    return length;
}

typedef enum { FITS, MALFORMED, TOO_LARGE } verdict;

static verdict parse_integer(const char *word, bool is_signed, int bits, uint64_t *out) {
    bool negative = *word == '-';
    word += negative || *word == '+';
    if (!*word || word[strspn(word, "0123456789")]) return MALFORMED;
    uint64_t size = 0, most = UINT64_MAX >> (64 - bits + is_signed);
    for (; *word; word++)
        if (__builtin_mul_overflow(size, 10, &size) ||
            __builtin_add_overflow(size, *word - '0', &size))
            return TOO_LARGE;
    *out = negative ? -size : size;
    return size > (!negative ? most : is_signed ? most + 1 : 0) ? TOO_LARGE : FITS;
}

static verdict parse_float(const char *word, bool single, uint64_t *out) {
    char *end;
    locale_t c = gpuopt_c_locale();
    double x = single ? strtof_l(word, &end, c) : strtod_l(word, &end, c);
    memcpy(out, &x, sizeof x);
    if (*end || strpbrk(word, "xX(")) return MALFORMED;
    return isinf(x) && !strpbrk(word, "iI") ? TOO_LARGE : FITS;
}

static const char *quote(char *out, const char *word, size_t length) {
    char *end = out;
    for (size_t i = 0; i < gpuopt_min(length, LONGEST_QUOTE); i++) {
        unsigned char byte = word[i];
        end += sprintf(end, byte > ' ' && byte < 0x7F ? "%c" : "\\x%02x", byte);
    }
    strcpy(end, length > LONGEST_QUOTE ? "..." : "");
    return out;
}

gpuopt_status gpuopt_read_number(gpuopt_context *context, gpuopt_site site, gpuopt_buffer *buffer,
                                 int32_t kind, int32_t bits, uint64_t *out) {
    reader *r = buffer->copies[GPUOPT_HOST].address;
    char word[LONGEST_WORD + 2], quoted[4 * LONGEST_QUOTE + 4];
    size_t length = next_word(context, site, r, word);
    if (gpuopt_status_of(context)) return 1;

    char letter = kind == GPUOPT_SIGNED ? 'i' : kind == GPUOPT_UNSIGNED ? 'u' : 'f';
    if (!length)
        return complain(context, site, "expected a number of type %c%d, but '%.800s' has ended",
                        letter, bits, r->path);
    verdict found = length > LONGEST_WORD || strlen(word) < length ? MALFORMED
                    : letter == 'f' ? parse_float(word, kind == GPUOPT_F32, out)
                                    : parse_integer(word, kind == GPUOPT_SIGNED, bits, out);
    if (found == FITS) return 0;
    return complain(context, site, "'%s' on line %lld of '%.700s' %s %c%d",
                    quote(quoted, word, length), (long long)r->line, r->path,
                    found == MALFORMED ? "is not a number of type" : "does not fit", letter, bits);
}
