/* Values written the way that they print: `5`, `[1, 2]`, `[(1, 2.0)]`, `Point(1, 2)`.
 *
 * The text is read twice by recursive descent: for the shape of each leaf, and then to fill them.
 */
#include <ctype.h>

#include "command.h"

enum { UNKNOWN = -1, LONGEST_SHOWN = 60 };
static const char MARKS[] = "[](),", SPACES[] = " \t\n\r\f\v";

typedef struct {
    const char *text;
    gpuopt_bytes token;
    bool fills;
    int64_t index[GPUOPT_MAX_RANK + 1];
} reader;

/* ---- Tokens ---- */

/* 0 unless the text starts with a quotation that is closed. */
static size_t quoted_length(const char *text) {
    if (*text != '"' && *text != '\'') return 0;
    for (const char *at = text + 1; *at; at += at[0] == '\\' && at[1] ? 2 : 1)
        if (*at == *text) return at + 1 - text;
    return 0;
}

static void advance(reader *r) {
    char *start = r->token.data + r->token.count;
    start += strspn(start, SPACES);
    size_t length = *start && strchr(MARKS, *start) ? 1 : quoted_length(start);
    r->token = (gpuopt_bytes){start, length ? length : strcspn(start, "[](), \t\n\r\f\v")};
}

static bool is_at(const reader *r, const char *token) {
    return r->token.count == strlen(token) && !memcmp(r->token.data, token, r->token.count);
}

static bool accept(reader *r, const char *token) { return is_at(r, token) && (advance(r), true); }

static int shown_length(const reader *r) {
    return r->token.count < LONGEST_SHOWN ? r->token.count : LONGEST_SHOWN;
}

static _Noreturn void unexpected(const reader *r, const char *what, const char *of) {
    const char *found = gpuopt_format("found '%.*s'", shown_length(r), r->token.data);
    gpuopt_quit_at(r->text, r->token.data, "expected %s%s, but %s", what, of,
                   r->token.count ? found : "the text ends");
}

static bool is_quoted(const reader *r) {
    return r->token.count && quoted_length(r->token.data) == r->token.count;
}

static _Noreturn void refuse(const reader *r, const char *problem) {
    const char *quote = is_quoted(r) ? "" : "'";
    gpuopt_quit_at(r->text, r->token.data, "%s%.*s%s %s", quote, shown_length(r), r->token.data,
                   quote, problem);
}

/* ---- Values ---- */

/* Gives the length of the text that the token stands for, which goes to `out` unless it is NULL. */
static int64_t unquote(const reader *r, char *out) {
    static const char letters[] = "ntr0\\'\"", meanings[] = "\n\t\r\0\\'\"";
    bool quoted = is_quoted(r);
    int64_t length = 0;
    const char *at = r->token.data + quoted, *end = r->token.data + r->token.count - quoted;
    for (; at < end; at++, length++) {
        char byte = *at;
        if (quoted && byte == '\\') {
            const char *letter = strchr(letters, *++at);
            if (*at == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]))
                byte = strtol((char[]){at[1], at[2], 0}, NULL, 16), at += 2;
            else if (letter)
                byte = meanings[letter - letters];
            else
                refuse(r, "has an unknown escape; write a backslash as \\\\");
        }
        if (out) out[length] = byte;
    }
    return length;
}

static void read_leaf(reader *r, const gpuopt_type *type, int depth, gpuopt_view *leaf) {
    if (type->sort == GPUOPT_STRING) r->index[depth] = 0;
    char *element = r->fills ? gpuopt_element(leaf, r->index) : NULL;
    if (type->sort == GPUOPT_NUMBER) {
        const char *problem = element ? gpuopt_parse_number(r->token, leaf, element) : NULL;
        if (problem) refuse(r, problem);
        return;
    }
    int64_t length = unquote(r, element);
    if (type->sort == GPUOPT_CHAR && length != 1) refuse(r, "is not a character of one byte");
    if (type->sort == GPUOPT_STRING && length > leaf->shape[depth]) leaf->shape[depth] = length;
}

static void read_value(reader *, const gpuopt_type *, int rank, int depth, gpuopt_view *);

static void read_list(reader *r, const gpuopt_type *element, int rank, int depth,
                      gpuopt_view *leaves) {
    const char *start = r->token.data;
    if (!accept(r, "[")) {
        const char *shown = element->shown;
        for (int level = 0; level <= rank; level++) shown = gpuopt_format("[%s]", shown);
        unexpected(r, "'[' to start a list of type ", shown);
    }
    for (r->index[depth] = 0; !accept(r, "]"); r->index[depth]++) {
        read_value(r, element, rank, depth + 1, leaves);
        if (!is_at(r, "]") && !accept(r, ",")) unexpected(r, "',' or ']'", "");
    }
    if (leaves->shape[depth] != UNKNOWN && leaves->shape[depth] != r->index[depth])
        gpuopt_quit_at(r->text, start, "the lists in this list differ in length");
    for (int i = 0; i < element->leaves; i++) leaves[i].shape[depth] = r->index[depth];
}

/* JSON has no tuples, and writes them as lists. */
static void read_tuple(reader *r, const gpuopt_type *type, int depth, gpuopt_view *leaves) {
    if (type->name && *type->name) accept(r, type->name);
    bool is_list = accept(r, "[");
    if (!is_list && !accept(r, "(")) unexpected(r, "'(' to start a tuple of type ", type->shown);
    for (int i = 0; i < type->count; leaves += type->fields[i++]->leaves) {
        if (i && !accept(r, ",")) unexpected(r, "',' and the next field of ", type->shown);
        read_value(r, type->fields[i], 0, depth, leaves);
    }
    if (!accept(r, is_list ? "]" : ")"))
        unexpected(r, is_list ? "']' to end a tuple of type " : "')' to end a tuple of type ",
                   type->shown);
}

static void read_value(reader *r, const gpuopt_type *type, int rank, int depth,
                       gpuopt_view *leaves) {
    type = gpuopt_peeled(type, &rank);
    if (rank) return read_list(r, type, rank - 1, depth, leaves);
    if (type->sort == GPUOPT_TUPLE) return read_tuple(r, type, depth, leaves);
    if (!r->token.count || strchr(MARKS, *r->token.data))
        unexpected(r, "a value of type ", type->shown);
    read_leaf(r, type, depth, leaves);
    advance(r);
}

static void declare(const gpuopt_type *type, int rank, gpuopt_view *leaves) {
    type = gpuopt_peeled(type, &rank);
    for (int i = 0; i < type->count; leaves += type->fields[i++]->leaves)
        declare(type->fields[i], rank, leaves);
    if (!gpuopt_is_leaf(type)) return;
    *leaves = (gpuopt_view){.kind = type->kind, .size = type->size};
    for (rank += type->sort == GPUOPT_STRING; rank--;) gpuopt_add_axis(leaves, UNKNOWN, 0);
}

/* Text that stands alone may hold anything. */
static void read_all(reader *r, const gpuopt_type *type, int rank, gpuopt_view *leaves) {
    bool is_bare = !rank && (type->sort == GPUOPT_CHAR || type->sort == GPUOPT_STRING);
    r->token = (gpuopt_bytes){(char *)r->text, is_bare ? strlen(r->text) : 0};
    if (is_bare) return read_leaf(r, type, 0, leaves);
    advance(r);
    read_value(r, type, rank, 0, leaves);
    if (r->token.count) unexpected(r, "the end of the value", "");
}

void gpuopt_read_literal(const char *text, const gpuopt_type *type, int rank, gpuopt_view *leaves) {
    declare(type, rank, leaves);
    read_all(&(reader){.text = text}, type, rank, leaves);
    for (gpuopt_view *leaf = leaves; leaf < leaves + type->leaves; leaf++) {
        for (int axis = 0; axis < leaf->rank; axis++)
            leaf->shape[axis] += leaf->shape[axis] == UNKNOWN;
        *leaf = gpuopt_dense(leaf->kind, leaf->size, leaf->rank, leaf->shape, NULL);
    }
    read_all(&(reader){.text = text, .fills = true}, type, rank, leaves);
}

int gpuopt_depth_of(const char *text) {
    int depth = 0;
    for (; *text && (*text == '[' || strchr(SPACES, *text)); text++) depth += *text == '[';
    return depth;
}
