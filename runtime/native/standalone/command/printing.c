/* Values as text: `42`, `true`, `1.5`, `[1, 2]`, `[(1, 2), (3, 4)]`, `Point(1, 2)`. */
#include "command.h"

static void put(const char *text) { fputs_unlocked(text, stdout); }

static void print_number(const gpuopt_view *leaf, const char *element) {
    gpuopt_number number = gpuopt_get(leaf, element);
    if (leaf->kind == 'b')
        put(number ? "true" : "false");
    else if (leaf->kind == 'f')
        put(gpuopt_spell(number, leaf->size == 4, (char[GPUOPT_LONGEST_FLOAT]){0}));
    else if (leaf->kind == 'i')
        printf("%" PRId64, (int64_t)number);
    else
        printf("%" PRIu64, (uint64_t)number);
}

/* In an array of text, rows are padded with NUL bytes. */
static void print_text(const gpuopt_view *leaf, int depth, int64_t *index) {
    int64_t length = leaf->shape[depth];
    index[depth] = 0;
    const char *text = length ? gpuopt_element(leaf, index) : "";
    while (depth && length && !text[length - 1]) length--;
    fwrite_unlocked(text, 1, length, stdout);
}

static void print_value(const gpuopt_type *type, int rank, int depth, int64_t *index,
                        const gpuopt_view *leaves) {
    type = gpuopt_peeled(type, &rank);
    if (rank) {
        put("[");
        for (index[depth] = 0; index[depth] < leaves->shape[depth]; index[depth]++) {
            if (index[depth]) put(", ");
            print_value(type, rank - 1, depth + 1, index, leaves);
        }
        put("]");
    } else if (type->sort == GPUOPT_TUPLE) {
        printf("%s(", type->name ? type->name : "");
        for (int i = 0; i < type->count; leaves += type->fields[i++]->leaves) {
            if (i) put(", ");
            print_value(type->fields[i], 0, depth, index, leaves);
        }
        put(")");
    } else if (type->sort == GPUOPT_STRING) {
        print_text(leaves, depth, index);
    } else if (type->sort == GPUOPT_CHAR) {
        putchar_unlocked(*gpuopt_element(leaves, index));
    } else {
        print_number(leaves, gpuopt_element(leaves, index));
    }
}

void gpuopt_print(const gpuopt_type *type, int rank, const gpuopt_view *leaves) {
    print_value(type, rank, 0, (int64_t[GPUOPT_MAX_RANK]){0}, leaves);
    put("\n");
}
