/* From the words of a command line to the arguments of the entry point. */
#include <ctype.h>

#include "command.h"

enum { ANY_RANK = -1, MOST_SIZES = 8 };

/* ---- Words ---- */

/* -1 unless the word starts with its name and '='. */
static int parameter_named_by(const char *word) {
    for (int i = 0; i < gpuopt_the_command.parameter_count; i++) {
        const char *name = gpuopt_the_command.parameters[i].name;
        if (!strncmp(word, name, strlen(name)) && word[strlen(name)] == '=') return i;
    }
    return -1;
}

static void refuse_unknown_name(const char *word) {
    const char *end = word;
    while (isalnum((unsigned char)*end) || *end == '_' || *end == '\'') end++;
    if (*end == '=' && (isalpha((unsigned char)*word) || *word == '_'))
        gpuopt_quit("%s has no parameter '%.*s'", gpuopt_the_command.signature, (int)(end - word),
                    word);
}

const char **gpuopt_match_words(const char *const *words, int count) {
    const gpuopt_command *command = &gpuopt_the_command;
    const char **given = gpuopt_room(command->parameter_count + 1, sizeof *given), *missing = "";
    for (int i = 0; i < count; i++) {
        int place = parameter_named_by(words[i]);
        if (place < 0) continue;
        const char *name = command->parameters[place].name;
        if (given[place]) gpuopt_quit("'%s' is given twice", name);
        given[place] = words[i] + strlen(name) + 1;
    }
    for (int i = 0, place = 0; i < count; i++) {
        if (parameter_named_by(words[i]) >= 0) continue;
        refuse_unknown_name(words[i]);
        while (given[place]) place++;
        if (place == command->parameter_count)
            gpuopt_quit("too many arguments for %s", command->signature);
        given[place] = words[i];
    }
    for (int i = 0; i < command->parameter_count; i++)
        if (!given[i])
            missing = gpuopt_format("%s%s'%s'", missing, *missing ? ", " : "",
                                    command->parameters[i].name);
    if (*missing) gpuopt_quit("%s needs a value for %s", command->signature, missing);
    return given;
}

/* Whether it is such as `zeros:4,8`, whose sizes then become the view's shape. */
static bool is_zeros(const char *word, gpuopt_view *view) {
    *view = (gpuopt_view){0};
    if (strncmp(word, "zeros:", strlen("zeros:"))) return false;
    for (word += strlen("zeros"); *word == (view->rank ? ',' : ':') && view->rank < MOST_SIZES;) {
        size_t digits = strspn(++word, "0123456789");
        if (!digits || digits > 18) return false;
        gpuopt_add_axis(view, strtoll(word, (char **)&word, 10), 0);
    }
    return !*word;
}

/* ---- Values. With ANY_RANK, the argument says how many lists lie around the type. ---- */

static const char *as_text(gpuopt_bytes file) {
    if (memchr(file.data, 0, file.count) || !gpuopt_is_utf8(file))
        gpuopt_quit("'%s' is neither UTF-8 nor a NumPy file", gpuopt_reading_file);
    size_t mark = file.count >= 3 && !memcmp(file.data, "\xEF\xBB\xBF", 3) ? 3 : 0;
    char *text = gpuopt_room(file.count, 1), *out = text;
    for (size_t i = mark; i < file.count; i++)
        if (file.data[i] != '\n' || !i || file.data[i - 1] != '\r')
            *out++ = file.data[i] == '\r' ? '\n' : file.data[i];
    return text;
}

static bool is_literal(const char *text, const gpuopt_type *type) {
    const char *start = text + strspn(text, " \t\n"), *end = start + strlen(start);
    while (end > start && isspace((unsigned char)end[-1])) end--;
    bool is_named = type->name && *type->name && !strncmp(start, type->name, strlen(type->name));
    return *start && (strchr("[(", *start) || is_named) && strchr("])", end[-1]);
}

static void read_literal(const char *text, const gpuopt_type *type, int rank, gpuopt_view *leaves) {
    if (rank == ANY_RANK) rank = type->count || !gpuopt_depth_of(text) ? 1 : gpuopt_depth_of(text);
    gpuopt_read_literal(text, type, rank, leaves);
}

static void read_text(const char *text, const gpuopt_type *type, int rank, gpuopt_view *leaves) {
    size_t length = strlen(text);
    if (type->sort == GPUOPT_CHAR)
        read_literal(
            gpuopt_format("%.*s", (int)length - (length > 1 && text[length - 1] == '\n'), text),
            type, rank, leaves);
    else if (is_literal(text, type))
        read_literal(text, type, rank, leaves);
    else if (type->sort == GPUOPT_LIST && type->fields[0]->sort == GPUOPT_STRING)
        gpuopt_read_lines(text, leaves);
    else
        gpuopt_read_table(text, type, rank != ANY_RANK ? rank : type->count ? 1 : 2, leaves);
}

/* With `any_number`, the numbers of a NumPy file keep their type. */
static void read_word(const char *word, const gpuopt_type *type, int rank, bool any_number,
                      gpuopt_view *leaves) {
    if (*word != '@') return read_literal(word, type, rank, leaves);
    gpuopt_bytes file = gpuopt_read_file(++word);
    gpuopt_reading_file = strcmp(word, "-") ? word : "<stdin>";
    if (gpuopt_is_npy(file) || gpuopt_is_npz(file)) {
        gpuopt_stored *arrays = gpuopt_is_npy(file) ? gpuopt_read_npy(file) : gpuopt_read_npz(file);
        gpuopt_find_leaves(arrays, type, leaves);
        gpuopt_type own = *type;
        if (any_number && strchr("biuf", leaves->kind))
            own.kind = leaves->kind, own.size = leaves->size;
        gpuopt_fit_leaves(&own, rank == ANY_RANK ? arrays->view.rank : rank, leaves);
    } else if (type->sort == GPUOPT_STRING) {
        *leaves = gpuopt_dense('u', 1, 1, (int64_t[]){file.count}, file.data);
    } else {
        read_text(as_text(file), type, rank, leaves);
    }
    gpuopt_reading_file = NULL;
}

static void set_value(gpuopt_value *value, const gpuopt_view *dense) {
    gpuopt_bytes content = gpuopt_content(dense);
    if (!dense->rank) memcpy(&value->scalar, content.data, content.count);
    value->array = (gpuopt_array){.block.address = content.data, .bytes = content.count};
    memcpy(value->extents, dense->shape, dense->rank * sizeof *dense->shape);
}

/* ---- A kernel's parameters, which are laid out as in C ---- */

static void require_room(const gpuopt_view *room, const gpuopt_view *given, bool has_triples) {
    for (int axis = 0; axis < room->rank && room->shape[axis]; axis++) {
        bool is_triple = has_triples && given->shape[axis] == 3 && room->shape[axis] == 4;
        if (given->shape[axis] != room->shape[axis] && !is_triple)
            gpuopt_quit("expected %" PRId64 " values in a row, got %" PRId64, room->shape[axis],
                        given->shape[axis]);
    }
}

/* The leaves start with the `shape`, and go on with the dimensions of their fields. */
static gpuopt_stored *pack(const gpuopt_parameter *parameter, const gpuopt_view *leaves, int rank,
                           const int64_t *shape) {
    const gpuopt_type *type = parameter->type;
    gpuopt_stored *whole = gpuopt_new_stored(parameter->layout->descr, rank, shape, NULL);
    gpuopt_view *fields = gpuopt_room(type->leaves, sizeof *fields);
    gpuopt_find_leaves(whole, type, fields);
    for (int i = 0; i < type->leaves; i++) {
        require_room(&fields[i], &leaves[i], parameter->layout->has_triples);
        gpuopt_copy_view(&fields[i], &leaves[i]);
    }
    return whole;
}

static gpuopt_stored *read_pointer(const gpuopt_parameter *parameter, const char *word,
                                   gpuopt_view *leaves) {
    const gpuopt_c_layout *layout = parameter->layout;
    const gpuopt_type *type = parameter->type;
    if (is_zeros(word, leaves)) {
        for (int axis = 0; axis < layout->rank; axis++)
            gpuopt_add_axis(leaves, layout->shape[axis], 0);
        return gpuopt_new_stored(layout->descr, leaves->rank, leaves->shape, NULL);
    }
    read_word(word, type, ANY_RANK, layout->is_void, leaves);
    int rank = leaves->rank;
    for (const gpuopt_type *first = type; first->count; first = first->fields[0])
        rank -= first->sort == GPUOPT_LIST;
    if (type->count) return pack(parameter, leaves, rank, leaves->shape);
    if (layout->has_triples && rank > 1 && leaves->shape[rank - 1] == 3)
        gpuopt_quit("a vector of three takes the room of four, so give it four columns");
    return gpuopt_store(type, leaves, false);
}

int gpuopt_read_argument(const gpuopt_parameter *parameter, const char *word,
                         const gpuopt_leaf *wanted, gpuopt_value *values, gpuopt_stored **whole) {
    const gpuopt_c_layout *layout = parameter->layout;
    const gpuopt_type *type = parameter->type;
    gpuopt_view *leaves = gpuopt_room(type->leaves, sizeof *leaves);
    gpuopt_reading_argument = parameter->name;
    int count = type->leaves, rank = 0;
    bool is_plain_array = gpuopt_peeled(type, &rank)->sort == GPUOPT_NUMBER && rank;
    if (layout && layout->is_pointer) {
        gpuopt_bytes content =
            gpuopt_content(&(*whole = read_pointer(parameter, word, leaves))->view);
        values->array = (gpuopt_array){.block.address = content.data, .bytes = content.count};
        values->extents[0] = content.count / wanted->element_size;
        count = 1;
    } else if (layout) {
        read_word(word, type, layout->rank, false, leaves);
        const char *packed = pack(parameter, leaves, layout->rank, layout->shape)->view.data;
        for (count = 0; count < layout->scalar_count; count++)
            memcpy(&values[count].scalar, packed + layout->offsets[count],
                   wanted[count].element_size);
    } else {
        if (is_plain_array && is_zeros(word, leaves)) {
            const gpuopt_type *number = gpuopt_peeled(type, &(int){0});
            *leaves = gpuopt_dense(number->kind, number->size, leaves->rank, leaves->shape, NULL);
            gpuopt_fit_leaves(type, 0, leaves);
        } else {
            read_word(word, type, 0, false, leaves);
        }
        for (int i = 0; i < count; i++) set_value(&values[i], &leaves[i]);
        if (is_plain_array) *whole = gpuopt_store(type, leaves, false);
    }
    gpuopt_reading_argument = NULL;
    return count;
}
