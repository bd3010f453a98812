/* The leaves of a value, in NumPy's arrays: one for each, or as the fields of a structured array.
 */
#include "command.h"

/* ---- Finding leaves ---- */

static gpuopt_view field_in(const gpuopt_view *outer, const gpuopt_dtype *field) {
    gpuopt_view view = *outer;
    const gpuopt_view *own = &field->view;
    view.kind = own->kind, view.size = own->size, view.swapped = own->swapped;
    view.data += field->offset;
    for (int axis = 0; axis < own->rank; axis++)
        gpuopt_add_axis(&view, own->shape[axis], own->strides[axis]);
    return view;
}

static bool has_records(const gpuopt_type *type) {
    bool found = type->names;
    for (int i = 0; i < type->count; i++) found |= has_records(type->fields[i]);
    return found;
}

/* A record's fields go by name, and a tuple's in order. */
static void match(const gpuopt_view *view, const gpuopt_dtype *dtype, const gpuopt_type *type,
                  gpuopt_view *leaves) {
    type = gpuopt_peeled(type, &(int){0});
    if (gpuopt_is_leaf(type)) {
        *leaves = *view;
        return;
    }
    int count = 0;
    for (const gpuopt_dtype *field = dtype->fields; field; field = field->next) count++;
    for (int i = 0; i < type->count; leaves += type->fields[i++]->leaves) {
        const gpuopt_dtype *field = dtype->fields;
        for (int place = 0;
             field && (type->names ? strcmp(field->name, type->names[i]) : place != i); place++)
            field = field->next;
        if (!field && type->names)
            gpuopt_quit("expected %s: the field '%s' is missing", type->shown, type->names[i]);
        if (!field || count > type->count)
            gpuopt_quit("expected %s, got %d fields", type->shown, count);
        gpuopt_view inner = field_in(view, field);
        match(&inner, field, type->fields[i], leaves);
    }
}

/* Counts the scalar fields from `count` on, and keeps as many as there is `room` for. */
static int flatten(const gpuopt_view *view, const gpuopt_dtype *dtype, gpuopt_view *leaves,
                   int count, int room) {
    if (!dtype->fields && count < room) leaves[count] = *view;
    for (const gpuopt_dtype *field = dtype->fields; field; field = field->next) {
        gpuopt_view inner = field_in(view, field);
        count = flatten(&inner, field, leaves, count, room);
    }
    return count + !dtype->fields;
}

static int rank_of_first_leaf(const gpuopt_type *type) {
    int rank = 0;
    for (; !gpuopt_is_leaf(type); type = type->fields[0]) rank += type->sort == GPUOPT_LIST;
    return rank;
}

/* Arrays that are named as a record's fields are those fields. */
static const gpuopt_stored *in_order(const gpuopt_stored *arrays, const gpuopt_type *type) {
    type = gpuopt_peeled(type, &(int){0});
    int count = 0;
    for (const gpuopt_stored *each = arrays; each; each = each->next) count++;
    if (!type->names || !arrays->name || count != type->count) return arrays;
    gpuopt_stored *sorted = gpuopt_room(count, sizeof *sorted);
    for (int i = 0; i < count; i++) {
        const gpuopt_stored *named = arrays;
        while (named && strcmp(named->name, type->names[i])) named = named->next;
        if (!named) return arrays;
        sorted[i] = *named;
        sorted[i].next = i + 1 < count ? &sorted[i + 1] : NULL;
    }
    return sorted;
}

void gpuopt_find_leaves(const gpuopt_stored *arrays, const gpuopt_type *type, gpuopt_view *leaves) {
    if (!arrays->next && arrays->dtype->fields && has_records(type))
        return match(&arrays->view, arrays->dtype, type, leaves);
    int count = 0, wanted = type->leaves, rank = rank_of_first_leaf(type);
    for (arrays = in_order(arrays, type); arrays; arrays = arrays->next)
        count = flatten(&arrays->view, arrays->dtype, leaves, count, wanted);
    /* A plain array may have a column for each. */
    if (count == 1 && wanted > 1 && leaves->rank == rank + 1 && leaves->shape[rank] == wanted)
        for (leaves->rank--; count < wanted; count++)
            leaves[count] = *leaves, leaves[count].data += count * leaves->strides[rank];
    if (count != wanted)
        gpuopt_quit("a %s takes %d array(s), but '%s' holds %d", type->shown, wanted,
                    gpuopt_reading_file, count);
}

/* ---- Converting them ---- */

static gpuopt_view as_characters(const gpuopt_view *strings) {
    gpuopt_view rows = gpuopt_encoded(strings);
    if (rows.shape[strings->rank] > 1)
        gpuopt_quit("expected characters of one byte, got longer text");
    return gpuopt_dense('u', 1, strings->rank, strings->shape,
                        rows.shape[strings->rank] ? rows.data : NULL);
}

static void fit_leaf(const gpuopt_type *type, int rank, gpuopt_view *leaf) {
    bool has_strings = leaf->kind == 'S' || leaf->kind == 'U';
    int wanted = rank + (type->sort == GPUOPT_STRING && !has_strings);
    if (leaf->rank != wanted)
        gpuopt_quit("expected %s, got an array of shape %s",
                    wanted
                        ? gpuopt_format("an array of %d dimension%s", wanted, wanted > 1 ? "s" : "")
                        : gpuopt_format("a single %s", type->shown),
                    gpuopt_shown(leaf->shape, leaf->rank).text);
    if (type->sort == GPUOPT_TUPLE)
        *leaf = gpuopt_dense(type->kind, type->size, rank, leaf->shape, NULL);
    else if (has_strings && type->sort != GPUOPT_NUMBER)
        *leaf = type->sort == GPUOPT_CHAR ? as_characters(leaf) : gpuopt_encoded(leaf);
    else
        *leaf = gpuopt_converted(leaf, type->kind, type->size);
}

void gpuopt_fit_leaves(const gpuopt_type *type, int rank, gpuopt_view *leaves) {
    type = gpuopt_peeled(type, &rank);
    if (gpuopt_is_leaf(type)) return fit_leaf(type, rank, leaves);
    gpuopt_view *field = leaves;
    for (int i = 0; i < type->count; field += type->fields[i++]->leaves) {
        gpuopt_fit_leaves(type->fields[i], rank, field);
        if (memcmp(field->shape, leaves->shape, rank * sizeof *field->shape))
            gpuopt_quit("the fields of an array of tuples differ in shape: %s and %s",
                        gpuopt_shown(leaves->shape, rank).text,
                        gpuopt_shown(field->shape, rank).text);
    }
}

/* ---- Storing them ---- */

static void decode_text(const gpuopt_type *type, gpuopt_view *leaves) {
    if (type->sort == GPUOPT_CHAR) gpuopt_add_axis(leaves, 1, 1);
    if (type->sort == GPUOPT_CHAR || type->sort == GPUOPT_STRING) *leaves = gpuopt_decoded(leaves);
    for (int i = 0; i < type->count; leaves += type->fields[i++]->leaves)
        decode_text(type->fields[i], leaves);
}

static const char *descr_of_leaf(const gpuopt_view *leaf) {
    return gpuopt_format("'%c%c%" PRId64 "'", leaf->size == 1 ? '|' : '<', leaf->kind,
                         leaf->size / (leaf->kind == 'U' ? 4 : 1));
}

static const char *quoted(const char *name) {
    char *text = gpuopt_room(strlen(name), 2);
    for (char *out = text; *name; *out++ = *name++)
        if (*name == '\\' || *name == '\'') *out++ = '\\';
    return gpuopt_format("'%s'", text);
}

/* Of a type that is no list, and lies within `rank` of them. */
static const char *descr_of(const gpuopt_type *type, int rank, const gpuopt_view *leaves) {
    if (gpuopt_is_leaf(type)) return descr_of_leaf(leaves);
    const char *fields = "";
    for (int i = 0; i < type->count; leaves += type->fields[i++]->leaves) {
        int inner = rank;
        const gpuopt_type *field = gpuopt_peeled(type->fields[i], &inner);
        const char *shape = "";
        for (int axis = rank; axis < inner; axis++)
            shape = gpuopt_format("%s%" PRId64 ",", shape, leaves->shape[axis]);
        fields = gpuopt_format("%s(%s, %s%s), ", fields,
                               type->names ? quoted(type->names[i]) : gpuopt_format("'f%d'", i),
                               descr_of(field, inner, leaves),
                               *shape ? gpuopt_format(", (%s)", shape) : "");
    }
    return gpuopt_format("[%s]", fields);
}

/* Strings are the only leaves that may not be dense. */
static gpuopt_stored *store_leaf(const gpuopt_view *leaf) {
    bool is_dense = leaf->kind != 'U';
    gpuopt_stored *array = gpuopt_new_stored(descr_of_leaf(leaf), leaf->rank, leaf->shape,
                                             is_dense ? leaf->data : NULL);
    if (!is_dense) gpuopt_copy_view(&array->view, leaf);
    return array;
}

static gpuopt_stored *store_each(const gpuopt_view *leaves, int count) {
    gpuopt_stored *first = NULL;
    while (count--) {
        gpuopt_stored *array = store_leaf(&leaves[count]);
        array->name = gpuopt_format("arr_%d", count);
        array->next = first;
        first = array;
    }
    return first;
}

gpuopt_stored *gpuopt_store(const gpuopt_type *type, const gpuopt_view *given, bool each_leaf) {
    int count = type->leaves, rank = 0;
    gpuopt_view *leaves =
        memcpy(gpuopt_room(2 * count, sizeof *given), given, count * sizeof *given);
    decode_text(type, leaves);
    type = gpuopt_peeled(type, &rank);
    if (each_leaf || gpuopt_is_leaf(type)) return store_each(leaves, count);

    gpuopt_stored *whole =
        gpuopt_new_stored(descr_of(type, rank, leaves), rank, leaves->shape, NULL);
    gpuopt_view *fields = leaves + count;
    flatten(&whole->view, whole->dtype, fields, 0, count);
    for (int i = 0; i < count; i++) gpuopt_copy_view(&fields[i], &leaves[i]);
    return whole;
}
