/* One number or truth value, from its text or from another type: exactly, or not at all. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <strings.h>

#include "command.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a gpuopt_number must hold any integer");

enum { LONGEST_INTEGER = 20 };

const char *gpuopt_name_of(char kind, int64_t size) {
    if (kind == 'S' || kind == 'U') return "text";
    if (!strchr("iuf", kind)) return kind == 'b' ? "bool" : "records";
    return gpuopt_format("%s%d",
                         kind == 'f'   ? "float"
                         : kind == 'i' ? "int"
                                       : "uint",
                         8 * (int)size);
}

/* ---- In memory ---- */

static gpuopt_number from_half(uint64_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

gpuopt_number gpuopt_get(const gpuopt_view *view, const char *element) {
    union {
        uint64_t bits;
        float single;
        double wide;
    } as = {0};
    int spare = 64 - 8 * view->size;
    memcpy(&as, element, view->size);
    if (view->swapped) as.bits = __builtin_bswap64(as.bits) >> spare;
    switch (view->kind) {
    case 'b': return as.bits != 0;
    case 'u': return as.bits;
    case 'i': return (int64_t)(as.bits << spare) >> spare;
    default: return view->size == 8 ? as.wide : view->size == 4 ? as.single : from_half(as.bits);
    }
}

void gpuopt_set(const gpuopt_view *view, char *element, gpuopt_number number) {
    if (view->kind != 'f')
        memcpy(element, &(uint64_t){number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number},
               view->size);
    else if (view->size == 4)
        memcpy(element, &(float){number}, sizeof(float));
    else
        memcpy(element, &(double){number}, sizeof(double));
}

const char *gpuopt_misfit(gpuopt_number number, bool is_float, char kind, int64_t size) {
    if (kind == 'f') {
        gpuopt_number rounded = size == 4 ? (float)number : (double)number;
        if (is_float ? !isinf(rounded) || isinf(number) : rounded == number) return NULL;
        return gpuopt_format("is %s %s", is_float ? "out of range for" : "not exact in",
                             gpuopt_name_of(kind, size));
    }
    gpuopt_number highest = kind == 'b' ? 1 : UINT64_MAX >> (64 - 8 * size + (kind == 'i'));
    gpuopt_number lowest = kind == 'i' ? -highest - 1 : 0;
    if (lowest <= number && number <= highest) return NULL;
    return gpuopt_format("is out of range for %s (%.0Lf to %.0Lf)", gpuopt_name_of(kind, size),
                         lowest, highest);
}

/* ---- As text ---- */

static bool is_word(gpuopt_bytes word, const char *wanted) {
    return word.count == strlen(wanted) && !strncasecmp(word.data, wanted, word.count);
}

static bool skip(gpuopt_bytes *rest, const char *any_of) {
    bool found = rest->count && strchr(any_of, *rest->data);
    rest->data += found, rest->count -= found;
    return found;
}

static bool skip_digits(gpuopt_bytes *rest) {
    bool any = false;
    while (skip(rest, "0123456789")) any = true;
    return any;
}

bool gpuopt_is_number(gpuopt_bytes word) {
    skip(&word, "+-");
    if (is_word(word, "inf") || is_word(word, "infinity") || is_word(word, "nan")) return true;
    bool has_digits = skip_digits(&word);
    if (skip(&word, ".")) has_digits |= skip_digits(&word);
    if (has_digits && skip(&word, "eE")) {
        skip(&word, "+-");
        has_digits = skip_digits(&word);
    }
    return has_digits && !word.count;
}

/* The value of "3.0" or "1e3", infinity if it is huge, or NaN if it is not whole. Its digits are
 * taken one by one, since a float would lose some. */
static gpuopt_number whole_number(gpuopt_bytes word) {
    int sign = *word.data == '-' ? -1 : 1;
    skip(&word, "+-");
    if (isalpha((unsigned char)*word.data)) return NAN;
    gpuopt_number value = 0;
    double zeros = 0, digits = 0, exponent = 0;
    for (bool in_fraction = false; word.count && !skip(&word, "eE"); word.data++, word.count--) {
        if (*word.data == '.') {
            in_fraction = true;
            continue;
        }
        exponent -= in_fraction;
        zeros += value != 0 || *word.data != '0';
        if (*word.data == '0') continue;
        if ((digits += zeros) <= LONGEST_INTEGER)
            value = value * powl(10, zeros) + (*word.data - '0');
        zeros = 0;
    }
    if (!digits) return 0;
    zeros += exponent + (word.count ? strtod(word.data, NULL) : 0);
    if (zeros < 0) return NAN;
    return sign * (digits + zeros > LONGEST_INTEGER ? INFINITY : value * powl(10, zeros));
}

const char *gpuopt_parse_number(gpuopt_bytes word, const gpuopt_view *view, char *element) {
    gpuopt_number number;
    if (view->kind == 'b') {
        number = is_word(word, "true") || is_word(word, "yes") || is_word(word, "1");
        if (!number && !is_word(word, "false") && !is_word(word, "no") && !is_word(word, "0"))
            return "is not true or false";
    } else if (!gpuopt_is_number(word)) {
        return "is not a number";
    } else if (view->kind == 'f') {
        number = view->size == 4 ? strtof(word.data, NULL) : strtod(word.data, NULL);
        /* Digits that overflow stand for a number that no type holds. */
        if (isinf(number) && !isalpha((unsigned char)word.data[word.count - 1])) number = LDBL_MAX;
    } else if (isnan(number = whole_number(word))) {
        return "is not an integer";
    }
    const char *misfit = gpuopt_misfit(number, true, view->kind, view->size);
    if (!misfit) gpuopt_set(view, element, number);
    return misfit;
}
