/* NumPy's .npy format: a header that is a Python dict, and then the elements. */
#include <ctype.h>

#include "command.h"

enum { MAGIC_BYTES = 6, HEADER_ALIGNMENT = 64, DEEPEST_STRUCT = 256 };
static const char MAGIC[] = "\x93NUMPY";

static _Noreturn void refuse(const char *reason) {
    gpuopt_quit("cannot read '%s': %s", gpuopt_reading_file, reason);
}

/* ---- Python's literals ---- */

static bool accept(const char **at, const char *token) {
    *at += strspn(*at, " \n");
    bool found = !strncmp(*at, token, strlen(token));
    *at += found ? strlen(token) : 0;
    return found;
}

static void require(bool holds) {
    if (!holds) refuse("its header is damaged");
}

/* Goes over a comma too. */
static bool ends_with(const char **at, const char *closer) {
    accept(at, ",");
    return accept(at, closer);
}

static const char *read_string(const char **at) {
    require(accept(at, "'") || accept(at, "\""));
    const char quote = (*at)[-1], *start = *at;
    for (; **at != quote; ++*at) {
        if (**at == '\\') ++*at;
        require(**at);
    }
    const char *end = (*at)++;
    char *text = gpuopt_room(end - start + 1, 1), *out = text;
    for (; start < end; start++) *out++ = *start == '\\' ? *++start : *start;
    return text;
}

static int64_t read_count(const char **at) {
    size_t digits = strspn(*at, "0123456789");
    require(0 < digits && digits < 19);
    return strtoll(*at, (char **)at, 10);
}

static void read_shape(const char **at, gpuopt_view *view) {
    require(accept(at, "("));
    while (!ends_with(at, ")")) {
        gpuopt_add_axis(view, read_count(at), 0);
        accept(at, "L"); /* As Python 2 wrote. */
    }
}

/* ---- Types ---- */

static gpuopt_view scalar_type(const char *code) {
    const char *rest = code + (*code && strchr("<>|=", *code));
    gpuopt_view view = {.kind = *rest, .swapped = *code == '>'};
    bool is_known = view.kind && strchr("biufSUV", view.kind) && isdigit((unsigned char)*++rest);
    if (is_known) view.size = read_count(&rest) * (view.kind == 'U' ? 4 : 1);
    if (is_known && strchr("biuf", view.kind))
        is_known = view.size == 2 || view.size == 4 || view.size == 8
                       ? view.kind != 'b'
                       : view.size == 1 && view.kind != 'f';
    if (!is_known || *rest) refuse(gpuopt_format("a program takes no elements of type '%s'", code));
    return view;
}

/* Gives the view strides for its shape, and says how many bytes it takes. */
static int64_t lay_out(gpuopt_view *view, bool is_fortran) {
    gpuopt_view dense = gpuopt_dense(view->kind, view->size, view->rank, view->shape, "");
    for (int64_t axis = 0, bytes = view->size; axis < view->rank; bytes *= view->shape[axis++])
        view->strides[axis] = is_fortran ? bytes : dense.strides[axis];
    return gpuopt_count(view) * view->size;
}

/* A struct is a list of tuples: a name, a type and perhaps a shape. Padding has no name. */
static gpuopt_dtype *read_dtype(const char **at, int depth) {
    gpuopt_dtype *dtype = gpuopt_room(1, sizeof *dtype), **link = &dtype->fields;
    if (!(dtype->is_struct = accept(at, "["))) {
        dtype->view = scalar_type(read_string(at));
        return dtype;
    }
    dtype->view.kind = 'V';
    while (!ends_with(at, "]")) {
        require(accept(at, "(") && depth < DEEPEST_STRUCT);
        const char *name = read_string(at);
        require(accept(at, ","));
        gpuopt_dtype *field = read_dtype(at, depth + 1);
        if (!ends_with(at, ")")) {
            read_shape(at, &field->view);
            require(ends_with(at, ")"));
        }
        field->name = name, field->offset = dtype->view.size;
        require(!__builtin_add_overflow(field->offset, lay_out(&field->view, false),
                                        &dtype->view.size));
        if (*name) *link = field, link = &field->next;
    }
    return dtype;
}

/* ---- Files ---- */

bool gpuopt_is_npy(gpuopt_bytes file) {
    return file.count >= MAGIC_BYTES && !memcmp(file.data, MAGIC, MAGIC_BYTES);
}

/* As UTF-8. Before version 3 it is Latin-1. */
static const char *take_header(gpuopt_bytes *file) {
    require(gpuopt_is_npy(*file) && file->count >= MAGIC_BYTES + 6);
    int version = file->data[MAGIC_BYTES];
    size_t length = 0, start = MAGIC_BYTES + (version == 1 ? 4 : 6);
    memcpy(&length, file->data + MAGIC_BYTES + 2, version == 1 ? 2 : 4);
    require(1 <= version && version <= 3 && length <= file->count - start);
    char *header = gpuopt_room(length, 2), *out = header;
    for (size_t i = start; i < start + length; i++) {
        unsigned char byte = file->data[i];
        if (version < 3 && byte >= 0x80) {
            *out++ = 0xC0 | byte >> 6;
            byte = 0x80 | (byte & 0x3F);
        }
        *out++ = byte;
    }
    file->data += start + length, file->count -= start + length;
    return header;
}

gpuopt_stored *gpuopt_read_npy(gpuopt_bytes file) {
    gpuopt_stored *array = gpuopt_room(1, sizeof *array);
    const char *at = take_header(&file);
    bool is_fortran = false, has_order = false, has_shape = false;
    require(accept(&at, "{"));
    while (!ends_with(&at, "}")) {
        const char *key = read_string(&at);
        require(accept(&at, ":"));
        if (!strcmp(key, "descr")) {
            array->dtype = read_dtype(&at, 0);
        } else if (!strcmp(key, "shape") && !has_shape) {
            read_shape(&at, &array->view);
            has_shape = true;
        } else {
            is_fortran = accept(&at, "True");
            require(!strcmp(key, "fortran_order") && (is_fortran || accept(&at, "False")));
            has_order = true;
        }
    }
    require(array->dtype && has_order && has_shape);
    gpuopt_view *view = &array->view;
    const gpuopt_view *element = &array->dtype->view;
    view->kind = element->kind, view->size = element->size, view->swapped = element->swapped;
    view->data = file.data;
    if ((size_t)lay_out(view, is_fortran) > file.count) refuse("it ends before its last element");
    return array;
}

gpuopt_stored *gpuopt_new_stored(const char *descr, int rank, const int64_t *shape, void *data) {
    gpuopt_stored *array = gpuopt_room(1, sizeof *array);
    array->descr = descr;
    array->dtype = read_dtype(&descr, 0);
    array->view = gpuopt_dense(array->dtype->view.kind, array->dtype->view.size, rank, shape, data);
    return array;
}

gpuopt_bytes gpuopt_npy_header(const gpuopt_stored *array) {
    const char *shape = "";
    for (int axis = 0; axis < array->view.rank; axis++)
        shape = gpuopt_format("%s%" PRId64 ", ", shape, array->view.shape[axis]);
    const char *dict =
        gpuopt_format("{'descr': %s, 'fortran_order': False, 'shape': (%s)}", array->descr, shape);
    int version = strlen(dict) < UINT16_MAX - HEADER_ALIGNMENT ? 1 : 2;
    for (const char *at = dict; *at; at++) version = *at & 0x80 ? 3 : version;
    size_t start = MAGIC_BYTES + (version == 1 ? 4 : 6);
    size_t end = (start + strlen(dict)) / HEADER_ALIGNMENT * HEADER_ALIGNMENT + HEADER_ALIGNMENT;
    char *header = gpuopt_room(end, 1);
    sprintf(header, "%s%c", MAGIC, version);
    memcpy(header + MAGIC_BYTES + 2, &(uint32_t){end - start}, sizeof(uint32_t));
    sprintf(header + start, "%-*s\n", (int)(end - start - 1), dict);
    return (gpuopt_bytes){header, end};
}
