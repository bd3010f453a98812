/* Numbers and text, laid out as Python's format() does. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "spelling.h"

/* The 309 digits of the largest float, and the largest precision of support/formats.py. */
enum { LONGEST_NUMBER = 1400 };

static locale_t c_locale;
static void make_c_locale(void) { c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

locale_t gpuopt_c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return c_locale;
}

/* ---- Digits ---- */

/* 0.digits times 10^point. */
typedef struct {
    char digits[LONGEST_NUMBER];
    int count, point;
} decimal;

static void round_to(decimal *d, double x, int count) {
    char *digits = d->digits;
    snprintf(digits, sizeof d->digits, "%#.*e", count - 1, x);
    d->count = count;
    d->point = atoi(digits + count + 2) + 1;
    memmove(digits + 1, digits + 2, count - 1);
}

static void drop_zeros(decimal *d) {
    while (d->count > 1 && d->digits[d->count - 1] == '0') d->count--;
}

static double read_back(const decimal *d, bool single) {
    char text[40];
    snprintf(text, sizeof text, ".%.*se%d", d->count, d->digits, d->point);
    return single ? strtof(text, NULL) : strtod(text, NULL);
}

/* At a power of two the gap above is the wider one, so the next decimal up may do instead. */
static bool suffices(decimal *d, double x, bool single, int count) {
    round_to(d, x, count);
    if (count == (single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG)) return true;
    double back = read_back(d, single);
    if (back >= x || frexp(x, &(int){0}) != 0.5 || d->digits[count - 1] == '9') return back == x;
    d->digits[count - 1]++;
    return read_back(d, single) == x;
}

/* If a normal float needs at most FLT_DIG or DBL_DIG digits, rounding to so many finds them. */
static void shortest(decimal *d, double x, bool single) {
    int count = x < (single ? FLT_MIN : DBL_MIN) ? 1 : single ? FLT_DIG : DBL_DIG;
    while (!suffices(d, x, single, count)) count++;
    drop_zeros(d);
}

/* The types 'g' and none, which have an exponent only if the number is large or small. */
static void spell_general(char *out, double x, const gpuopt_field *field) {
    decimal d;
    bool has_fraction = !field->type, is_shortest = !field->type && field->precision < 0;
    int precision = field->precision < 0 ? 6 : field->precision ? field->precision : 1;
    if (is_shortest)
        shortest(&d, x, field->kind == GPUOPT_F32);
    else
        round_to(&d, x, precision);
    if (!field->alternate) drop_zeros(&d);

    bool has_exponent = d.point < -3 || d.point > (is_shortest ? 16 : precision - has_fraction);
    int point = has_exponent ? 1 : d.point, least = point + (has_fraction && !has_exponent);
    int end = d.count > least ? d.count : least;
    for (int i = point > 0 ? 0 : point - 1; i < end; i++) {
        *out++ = i >= 0 && i < d.count ? d.digits[i] : '0';
        if (i + 1 == point && (point < end || field->alternate)) *out++ = '.';
    }
    *out = 0;
    if (has_exponent) sprintf(out, "e%+03d", d.point - 1);
}

/* Without its sign. Says whether that is a minus. */
static bool spell_float(char *out, double x, const gpuopt_field *field) {
    int type = tolower(field->type), precision = field->precision < 0 ? 6 : field->precision;
    double size = fabs(x) * (type == '%' ? 100 : 1);
    if (!isfinite(size))
        strcpy(out, isnan(x) ? "nan" : "inf");
    else if (type == 'e')
        sprintf(out, field->alternate ? "%#.*e" : "%.*e", precision, size);
    else if (type == 'f' || type == '%')
        sprintf(out, field->alternate ? "%#.*f" : "%.*f", precision, size);
    else
        spell_general(out, size, field);
    bool shows_zero = isfinite(size) && strspn(out, "0.") == strcspn(out, "e");
    if (type == '%') strcat(out, "%");
    return signbit(x) && !isnan(x) && !(shows_zero && field->unsigned_zero);
}

const char *gpuopt_spell(double x, bool single, char room[GPUOPT_LONGEST_FLOAT]) {
    gpuopt_field field = {.precision = -1, .kind = single ? GPUOPT_F32 : GPUOPT_F64};
    *room = '-';
    return spell_float(room + 1, x, &field) ? room : room + 1;
}

static void spell_integer(char *out, uint64_t size, unsigned base) {
    int count = 1;
    for (uint64_t rest = size / base; rest; rest /= base) count++;
    for (out[count] = 0; count--; size /= base) out[count] = "0123456789abcdef"[size % base];
}

/* ---- Laying out ---- */

/* Gathers bytes, so that a line is usually one write. */
typedef struct {
    gpuopt_context *context;
    gpuopt_site site;
    gpuopt_buffer *buffer; /* NULL for the output. */
    size_t used;
    char bytes[512];
} line;

static gpuopt_status send(line *to) {
    size_t count = to->used;
    to->used = 0;
    if (!to->buffer) return gpuopt_write(to->context, to->site, to->bytes, count);
    int64_t length = gpuopt_length(to->buffer);
    if (gpuopt_resize(to->context, to->site, to->buffer, length + count)) return 1;
    int32_t access = GPUOPT_READ | GPUOPT_WRITE;
    char *text = gpuopt_acquire(to->context, to->site, to->buffer, GPUOPT_HOST, access);
    if (text) memcpy(text + length, to->bytes, count);
    return gpuopt_status_of(to->context);
}

static void put(line *to, const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (to->used == sizeof to->bytes && send(to)) return;
        to->bytes[to->used++] = bytes[i];
    }
}

/* Puts the padding that goes at the left ('>'), after the sign ('=') or at the right ('<'). */
static void pad(line *to, const gpuopt_field *field, int64_t length, char where) {
    int64_t spare = field->width - length, count = field->align == where ? spare : 0;
    if (field->align == '^' && where != '=') count = (spare + (where == '<')) / 2;
    while (count-- > 0) put(to, field->fill, 1 + strnlen(field->fill + 1, sizeof field->fill - 1));
}

static void put_text(line *to, const gpuopt_field *field, const char *bytes, int64_t count) {
    int64_t used = 0, characters = 0;
    for (; used < count; used++) {
        bool starts_one = (bytes[used] & 0xC0) != 0x80;
        if (starts_one && characters == field->precision) break;
        characters += starts_one;
    }
    pad(to, field, characters, '>');
    put(to, bytes, used);
    pad(to, field, characters, '<');
}

/* `lead` is the sign and the prefix. Zeros that pad the digits are grouped with them. */
static void put_digits(line *to, const gpuopt_field *field, const char *lead, const char *text,
                       unsigned base) {
    int digits = base == 10 ? strspn(text, "0123456789") : strlen(text), shown = digits;
    int others = strlen(lead) + strlen(text + digits), group = base == 10 ? 3 : 4;
    bool grouped = field->grouping && digits;
    if (grouped && field->align == '=' && field->fill[0] == '0')
        while (others + shown + (shown - 1) / group < field->width) shown++;
    int length = others + shown + (grouped ? (shown - 1) / group : 0);

    pad(to, field, length, '>');
    put(to, lead, strlen(lead));
    pad(to, field, length, '=');
    for (int left = shown; left; left--) {
        put(to, left > digits ? "0" : text + digits - left, 1);
        if (grouped && left > 1 && (left - 1) % group == 0) put(to, &field->grouping, 1);
    }
    put(to, text + digits, strlen(text + digits));
    pad(to, field, length, '<');
}

static void put_number(line *to, const gpuopt_field *field, uint64_t bits) {
    char text[LONGEST_NUMBER], lead[4] = {0}, type = field->type;
    unsigned base = type == 'b' ? 2 : type == 'o' ? 8 : tolower(type) == 'x' ? 16 : 10;
    bool negative = field->kind == GPUOPT_SIGNED && (int64_t)bits < 0;
    if (field->kind == GPUOPT_F32 || field->kind == GPUOPT_F64) {
        double x;
        memcpy(&x, &bits, sizeof x);
        negative = spell_float(text, x, field);
    } else if (base == 10 && type && type != 'd') {
        negative = spell_float(text, negative ? (double)(int64_t)bits : (double)bits, field);
    } else {
        spell_integer(text, negative ? -bits : bits, base);
    }
    for (char *letter = text; isupper(type) && *letter; letter++) *letter = toupper(*letter);
    lead[0] = negative ? '-' : field->sign;
    if (field->alternate && base != 10) strcat(lead, (char[]){'0', type, 0});
    put_digits(to, field, lead, text, base);
}

static void put_scalar(line *to, const gpuopt_field *field, uint64_t bits) {
    if (field->kind == GPUOPT_TRUTH) {
        put_text(to, field, bits ? "true" : "false", bits ? 4 : 5);
    } else {
        locale_t users = uselocale(gpuopt_c_locale());
        put_number(to, field, bits);
        uselocale(users);
    }
}

/* As it would lie in a slot. */
static uint64_t widened(const gpuopt_field *field, const void *element) {
    uint64_t bits = 0, sign = (uint64_t)1 << (8 * field->element_size - 1);
    if (field->kind == GPUOPT_F32)
        memcpy(&bits, &(double){*(const float *)element}, sizeof bits);
    else
        memcpy(&bits, element, field->element_size);
    return field->kind == GPUOPT_SIGNED ? (bits ^ sign) - sign : bits;
}

static void put_list(line *to, const gpuopt_field *field, const char *elements, int64_t count) {
    put(to, "[", 1);
    for (int64_t i = 0; i < count && !gpuopt_poll_at_times(to->context); i++) {
        put(to, ", ", i ? 2 : 0);
        put_scalar(to, field, widened(field, elements + i * field->element_size));
    }
    put(to, "]", 1);
}

static gpuopt_status put_fields(line *to, const char *literals, const gpuopt_field *field,
                                const uint64_t *values) {
    for (;; literals += field++->before) {
        put(to, literals, field->before);
        if (field->kind == GPUOPT_NO_VALUE) return send(to);
        uint64_t value = *values++;
        if (field->element_size)
            put_list(to, field, (const char *)(uintptr_t)value, *values++);
        else if (field->kind == GPUOPT_TEXT)
            put_text(to, field, (const char *)(uintptr_t)value, *values++);
        else
            put_scalar(to, field, value);
    }
}

gpuopt_status gpuopt_show(gpuopt_context *context, gpuopt_site site, const char *literals,
                          const gpuopt_field *fields, const uint64_t *values) {
    return put_fields(&(line){.context = context, .site = site}, literals, fields, values);
}

gpuopt_buffer *gpuopt_render(gpuopt_context *context, gpuopt_site site, const char *literals,
                             const gpuopt_field *fields, const uint64_t *values) {
    line to = {.context = context, .site = site, .buffer = gpuopt_alloc(context, site, 0, 1, 0)};
    return !to.buffer || put_fields(&to, literals, fields, values) ? NULL : to.buffer;
}
