/* Plain tables of numbers. gpu-run reads more kinds, and reads these as they are read here. */
#include <ctype.h>
#include <strings.h>

#include "command.h"

static const char ADVICE[] = "only gpu-run reads tables that are not plain";

typedef struct {
    const char *text;
    char separator;
    gpuopt_bytes header, first;
    int64_t rows, columns;
} table;

/* ---- Lines and cells ---- */

static gpuopt_bytes trimmed(gpuopt_bytes part) {
    while (part.count && *part.data == ' ') part.data++, part.count--;
    while (part.count && part.data[part.count - 1] == ' ') part.count--;
    return part;
}

static gpuopt_bytes line_at(const char *start) {
    return (gpuopt_bytes){(char *)start, strcspn(start, "\n")};
}

static const char *after(gpuopt_bytes line) {
    return line.data + line.count + (line.data[line.count] == '\n');
}

/* The next that is neither blank nor a comment, or else an empty one. "#N/A" is no comment. */
static gpuopt_bytes next_line(gpuopt_bytes line) {
    for (const char *at = line.data + line.count; *at; at = line.data + line.count) {
        line = line_at(at + (*at == '\n'));
        if (trimmed(line).count && strncmp(line.data, "# ", 2)) return line;
    }
    return (gpuopt_bytes){line.data + line.count, 0};
}

/* Takes the first cell off a line, whose `data` is NULL after the last. */
static gpuopt_bytes next_cell(const table *t, gpuopt_bytes *line) {
    gpuopt_bytes cell = trimmed(*line);
    char *end = memchr(cell.data, t->separator, cell.count);
    *line = (gpuopt_bytes){end ? end + 1 : NULL, end ? cell.data + cell.count - end - 1 : 0};
    return trimmed((gpuopt_bytes){cell.data, end ? (size_t)(end - cell.data) : cell.count});
}

static int64_t width_of(const table *t, gpuopt_bytes line) {
    int64_t width = 0;
    for (; line.data; width++) next_cell(t, &line);
    return width;
}

/* In UTF-8 too: Latin, Greek, Cyrillic and their neighbours, and ideographs. */
static bool starts_a_letter(unsigned char byte) {
    return isalpha(byte) || (0xC3 <= byte && byte < 0xD8) || (0xE4 <= byte && byte < 0xEA);
}

/* Whether it is plainly a word, and not a value with a mistake in it, such as "N/A" or "l0". */
static bool is_title(gpuopt_bytes cell) {
    static const char *const spoilt[] = {"na",  "n/a",     "n.a.", "null",  "none",
                                         "nil", "missing", "true", "false", NULL};
    for (const char *const *word = spoilt; *word; word++)
        if (cell.count == strlen(*word) && !strncasecmp(cell.data, *word, cell.count)) return false;
    return cell.count && starts_a_letter(*cell.data) && !gpuopt_is_number(cell) &&
           strspn(cell.data, "OolI0123456789+-.") < cell.count && strncasecmp(cell.data, "sep=", 4);
}

static bool is_header(const table *t, gpuopt_bytes line) {
    bool is_so = is_title(next_cell(t, &line));
    while (is_so && line.data) {
        gpuopt_bytes cell = next_cell(t, &line);
        is_so = cell.count && !gpuopt_is_number(cell) && !strchr("\"'#0123456789", *cell.data);
    }
    return is_so;
}

static char separator_in(gpuopt_bytes line) {
    return memchr(line.data, '\t', line.count)  ? '\t'
           : memchr(line.data, ',', line.count) ? ','
                                                : ' ';
}

/* Truth values are words, so a table of them has no header but the names of a record's fields. */
static table measure(const char *text, const gpuopt_type *row) {
    table t = {.text = text, .first = next_line((gpuopt_bytes){(char *)text, 0})};
    bool has_words = row->kind == 'b';
    for (int i = 0; i < row->count && !row->names; i++) has_words |= row->fields[i]->kind == 'b';
    gpuopt_bytes second = next_line(t.first);
    t.separator = separator_in(second.count ? second : t.first);
    if (!has_words && second.count && separator_in(t.first) == t.separator &&
        is_header(&t, t.first))
        t.header = t.first, t.first = second;
    if (!t.first.count)
        gpuopt_quit_at(text, text, "the file holds no data; for an empty list, write []");
    t.columns = width_of(&t, t.first);
    bool is_long_title = t.columns == 1 && t.separator == ' ';
    for (gpuopt_bytes line = t.header.count && !is_long_title ? t.header : t.first; line.count;
         line = next_line(line)) {
        if (width_of(&t, line) != t.columns)
            gpuopt_quit_at(text, line.data,
                           "expected %" PRId64 " values, but this line has %" PRId64 "; %s",
                           t.columns, width_of(&t, line), ADVICE);
        t.rows += line.data != t.header.data;
    }
    return t;
}

/* ---- Values ---- */

/* "1.000" is a thousand in some countries, and only the whole of a file could show which. */
static void read_cell(const table *t, gpuopt_bytes cell, const gpuopt_view *leaf, int64_t number) {
    const char *problem = gpuopt_parse_number(cell, leaf, leaf->data + number * leaf->size);
    const char *point = memchr(cell.data, '.', cell.count);
    if (!problem && leaf->kind != 'f' && point && strspn(point + 1, "0") == 3)
        problem = "could mean a fraction or thousands";
    if (problem)
        gpuopt_quit_at(t->text, cell.data, "'%.*s' %s; %s", cell.count < 60 ? (int)cell.count : 60,
                       cell.data, problem, ADVICE);
}

/* -1 if there is none. Case counts only where it must. */
static int field_named(const gpuopt_type *row, gpuopt_bytes title) {
    const char *name = gpuopt_format("%.*s", (int)title.count, title.data);
    int found = -1;
    for (int i = 0; row->names && i < row->count; i++) {
        if (!strcmp(row->names[i], name)) return i;
        if (!strcasecmp(row->names[i], name)) found = i;
    }
    return found;
}

static bool is_ascii(gpuopt_bytes text) {
    while (text.count && !(text.data[text.count - 1] & 0x80)) text.count--;
    return !text.count;
}

static bool is_in_word(unsigned char byte) {
    return isalnum(byte) || byte == '_' || byte == '.' || byte >= 0x80;
}

/* Takes the first word off a line. It is empty if there is none. */
static gpuopt_bytes next_word(gpuopt_bytes *line) {
    while (line->count && !is_in_word(*line->data)) line->data++, line->count--;
    gpuopt_bytes word = {line->data, 0};
    while (line->count && is_in_word(*line->data)) line->data++, line->count--, word.count++;
    return word;
}

typedef enum { PROSE, HEADER, DOUBTFUL } comment_kind;

/* A header is one such as numpy.savetxt writes, "# y,x", and gives the `order`. Any other comment
 * that has the fields in an order of its own leaves the true one in doubt. */
static comment_kind judge_comment(gpuopt_bytes comment, const gpuopt_type *row, int *order) {
    int64_t words = 0;
    int named = 0;
    bool is_misplaced = !is_ascii(comment), is_reordered = false;
    for (gpuopt_bytes word; (word = next_word(&comment)).count; words++) {
        int field = field_named(row, word), earlier = 0;
        while (earlier < named && order[earlier] != field) earlier++;
        is_misplaced |= field >= 0 && field != words;
        if (field >= 0 && earlier == named) is_reordered |= field != named, order[named++] = field;
    }
    if (words == row->count) return named == words ? HEADER : is_misplaced ? DOUBTFUL : PROSE;
    return named == row->count && is_reordered ? DOUBTFUL : PROSE;
}

static bool arrange_by_comments(const table *t, const gpuopt_type *row, int *order) {
    const char *doubt = NULL;
    for (gpuopt_bytes line = line_at(t->text); line.data < t->first.data;
         line = line_at(after(line))) {
        comment_kind kind = *line.data == '#' ? judge_comment(line, row, order) : PROSE;
        if (kind == HEADER) return true;
        if (kind == DOUBTFUL && !doubt) doubt = line.data;
    }
    if (doubt)
        gpuopt_quit_at(t->text, doubt,
                       "this comment suggests that the columns are not in the order of %s; add a "
                       "header that names each",
                       row->shown);
    return false;
}

/* The field of each column: by name if the header names any, else in order. The case of other
 * letters than ASCII's is not known here, so a header with those may be naming fields. */
static int *arrange(const table *t, const gpuopt_type *row) {
    int *order = gpuopt_room(row->count, sizeof *order);
    bool *is_named = gpuopt_room(row->count, sizeof *is_named);
    int named = 0;
    gpuopt_bytes titles = t->header;
    for (int column = 0; titles.data && column < row->count; column++) {
        int field = order[column] = field_named(row, next_cell(t, &titles));
        if (field >= 0 && !is_named[field]) is_named[field] = true, named++;
    }
    if (named < row->count && (named || (row->names && !is_ascii(t->header))))
        gpuopt_quit_at(t->text, t->header.data, "the header must name each field of %s once",
                       row->shown);
    if (named || (row->names && arrange_by_comments(t, row, order))) return order;
    for (int column = 0; column < row->count; column++) order[column] = column;
    return order;
}

static void require_fit(const table *t, const gpuopt_type *row, int rank) {
    const char *wanted = NULL;
    if (row->count && (t->columns != row->count || (!rank && t->rows != 1)))
        wanted = gpuopt_format(rank ? "%d columns" : "one row of %d values", row->count);
    if (!row->count && rank < 2 &&
        (rank ? t->rows > 1 && t->columns > 1 : t->rows * t->columns > 1))
        wanted = rank ? "one row or one column" : "one value";
    if (wanted)
        gpuopt_quit_at(t->text, t->first.data,
                       "expected %s, but the table has %" PRId64 " rows of %" PRId64 "; %s", wanted,
                       t->rows, t->columns, ADVICE);
}

void gpuopt_read_table(const char *text, const gpuopt_type *type, int rank, gpuopt_view *leaves) {
    const gpuopt_type *row = gpuopt_peeled(type, &rank);
    bool is_plain = row->count ? rank <= 1 : rank <= 2 && row->sort == GPUOPT_NUMBER;
    for (int i = 0; i < row->count; i++) is_plain &= row->fields[i]->sort == GPUOPT_NUMBER;
    if (!is_plain)
        gpuopt_quit("a plain table cannot hold a %s; write '%s' as a literal, .npy or .npz",
                    type->shown, gpuopt_reading_file);
    table t = measure(text, row);
    require_fit(&t, row, rank);

    int64_t shape[] = {row->count || rank == 2 ? t.rows : t.rows * t.columns, t.columns},
            number = 0;
    for (int i = 0; i < row->leaves; i++) {
        const gpuopt_type *field = row->count ? row->fields[i] : row;
        leaves[i] = gpuopt_dense(field->kind, field->size, rank, shape, NULL);
    }
    int *order = arrange(&t, row);
    for (gpuopt_bytes line = t.first; line.count; line = next_line(line))
        for (gpuopt_bytes rest = line; rest.data; number++)
            read_cell(&t, next_cell(&t, &rest),
                      row->count ? &leaves[order[number % t.columns]] : leaves,
                      row->count ? number / t.columns : number);
}

void gpuopt_read_lines(const char *text, gpuopt_view *leaf) {
    int64_t rows = 0, width = 0;
    for (gpuopt_bytes line = line_at(text); *line.data; line = line_at(after(line))) {
        if ((int64_t)line.count > width) width = line.count;
        rows++;
    }
    *leaf = gpuopt_dense('u', 1, 2, (int64_t[]){rows, width}, NULL);
    char *row = leaf->data;
    for (gpuopt_bytes line = line_at(text); *line.data; line = line_at(after(line))) {
        memcpy(row, line.data, line.count);
        row += width;
    }
}
