/* NumPy's strings. A byte that is not UTF-8 is a lone surrogate there, as in runtime/text.py. */
#include "command.h"

enum { ESCAPES = 0xDC00, SURROGATES = 0xD800, AFTER_SURROGATES = 0xE000, CODE_POINTS = 0x110000 };

static const uint32_t LEAST_OF_LENGTH[] = {0, 0, 0x80, 0x800, 0x10000};

static bool is_character(uint32_t code) {
    return code < SURROGATES || (AFTER_SURROGATES <= code && code < CODE_POINTS);
}

static int encode(uint32_t code, unsigned char *out) {
    if (code < 0x80 || (ESCAPES + 0x80 <= code && code <= ESCAPES + 0xFF)) return *out = code, 1;
    if (!is_character(code)) gpuopt_quit("UTF-8 has no character U+%04" PRIX32, code);
    int length = 2 + (code >= LEAST_OF_LENGTH[3]) + (code >= LEAST_OF_LENGTH[4]);
    for (int i = length - 1; i; i--, code >>= 6) out[i] = 0x80 | (code & 0x3F);
    *out = 0xF00 >> length | code;
    return length;
}

static int decode(const unsigned char *bytes, int64_t left, uint32_t *code) {
    int length = *bytes < 0xC0 ? 1 : *bytes < 0xE0 ? 2 : *bytes < 0xF0 ? 3 : 4, used = 1;
    *code = *bytes & 0xFF >> length;
    for (; used < length && used < left && (bytes[used] & 0xC0) == 0x80; used++)
        *code = *code << 6 | (bytes[used] & 0x3F);
    if (length > 1 && used == length && *code >= LEAST_OF_LENGTH[length] && is_character(*code))
        return length;
    *code = *bytes < 0x80 ? *bytes : ESCAPES + *bytes;
    return 1;
}

bool gpuopt_is_utf8(gpuopt_bytes text) {
    uint32_t code = 0;
    for (size_t used = 0; used < text.count && is_character(code);)
        used += decode((unsigned char *)text.data + used, text.count - used, &code);
    return is_character(code);
}

gpuopt_view gpuopt_encoded(const gpuopt_view *strings) {
    gpuopt_view rows = *strings, unit = {.kind = 'u', .size = 4, .swapped = strings->swapped};
    gpuopt_add_axis(&rows, strings->size, 0);
    rows = gpuopt_dense('u', 1, rows.rank, rows.shape, NULL);
    int64_t index[GPUOPT_MAX_RANK] = {0}, widest = 0;
    for (bool more = gpuopt_count(&rows); more;
         more = gpuopt_advance(strings, strings->rank, index)) {
        char *string = gpuopt_element(strings, index), *row = gpuopt_element(&rows, index);
        int64_t width = strings->kind == 'S' ? strings->size : 0;
        memcpy(row, string, width);
        for (int64_t at = 0; strings->kind == 'U' && at < strings->size; at += unit.size)
            width += encode(gpuopt_get(&unit, string + at), (unsigned char *)row + width);
        while (width > widest && !row[width - 1]) width--;
        if (width > widest) widest = width;
    }
    rows.shape[rows.rank - 1] = widest;
    return gpuopt_converted(&rows, 'u', 1);
}

gpuopt_view gpuopt_decoded(const gpuopt_view *rows) {
    int rank = rows->rank - 1;
    int64_t width = rows->shape[rank], index[GPUOPT_MAX_RANK] = {0}, longest = 1;
    gpuopt_view strings = gpuopt_dense('U', 4 * (width ? width : 1), rank, rows->shape, NULL);
    for (bool more = gpuopt_count(rows); more; more = gpuopt_advance(rows, rank, index)) {
        const unsigned char *row = (unsigned char *)gpuopt_element(rows, index);
        uint32_t *codes = (uint32_t *)gpuopt_element(&strings, index);
        for (int64_t used = 0, count = 1; used < width; count++) {
            used += decode(row + used, width - used, &codes[count - 1]);
            if (codes[count - 1] && count > longest) longest = count;
        }
    }
    strings.size = 4 * longest;
    return strings;
}
