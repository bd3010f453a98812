/* Strided arrays, and copies between them that keep every value. */
#include "command.h"

void gpuopt_add_axis(gpuopt_view *view, int64_t extent, int64_t stride) {
    if (view->rank == GPUOPT_MAX_RANK)
        gpuopt_quit("an array has more than %d dimensions", GPUOPT_MAX_RANK);
    view->shape[view->rank] = extent;
    view->strides[view->rank++] = stride;
}

gpuopt_view gpuopt_dense(char kind, int64_t size, int rank, const int64_t *shape, void *data) {
    gpuopt_view view = {.kind = kind, .size = size};
    for (int axis = 0; axis < rank; axis++) gpuopt_add_axis(&view, shape[axis], 0);
    /* An extent of 0 must not hide that the others are too large to count. */
    int64_t bytes = size, bound = size ? size : 1;
    for (int axis = rank; axis--; bytes *= shape[axis]) {
        view.strides[axis] = bytes;
        if (__builtin_mul_overflow(bound, shape[axis] ? shape[axis] : 1, &bound))
            gpuopt_quit("it does not fit in memory");
    }
    view.data = data ? data : gpuopt_room(bytes, 1);
    return view;
}

int64_t gpuopt_count(const gpuopt_view *view) {
    uint64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++) count *= view->shape[axis];
    return count;
}

char *gpuopt_element(const gpuopt_view *view, const int64_t *index) {
    char *element = view->data;
    for (int axis = 0; axis < view->rank; axis++) element += index[axis] * view->strides[axis];
    return element;
}

bool gpuopt_advance(const gpuopt_view *view, int rank, int64_t *index) {
    while (rank-- && ++index[rank] == view->shape[rank]) index[rank] = 0;
    return rank >= 0;
}

static bool is_alike(const gpuopt_view *view, char kind, int64_t size) {
    return view->kind == kind && view->size == size && !view->swapped;
}

static void convert(const gpuopt_view *to, char *target, const gpuopt_view *from,
                    const char *source) {
    gpuopt_number number = gpuopt_get(from, source);
    const char *misfit = gpuopt_misfit(number, from->kind == 'f', to->kind, to->size);
    if (misfit) gpuopt_quit(from->kind == 'f' ? "%Lg %s" : "%.0Lf %s", number, misfit);
    gpuopt_set(to, target, number);
}

void gpuopt_copy_view(const gpuopt_view *to, const gpuopt_view *from) {
    if (!gpuopt_count(from)) return;
    bool is_same = is_alike(from, to->kind, to->size);
    if (!is_same && (!strchr("biuf", from->kind) || (from->kind == 'f' && to->kind != 'f')))
        gpuopt_quit("expected %s, got %s", gpuopt_name_of(to->kind, to->size),
                    gpuopt_name_of(from->kind, from->size));
    int64_t index[GPUOPT_MAX_RANK] = {0};
    do {
        char *target = gpuopt_element(to, index), *source = gpuopt_element(from, index);
        if (is_same)
            memcpy(target, source, to->size);
        else if (from->kind == to->kind && from->size == to->size)
            for (int64_t i = 0; i < to->size; i++) target[i] = source[to->size - 1 - i];
        else
            convert(to, target, from, source);
    } while (gpuopt_advance(from, from->rank, index));
}

gpuopt_view gpuopt_converted(const gpuopt_view *view, char kind, int size) {
    gpuopt_view dense = gpuopt_dense(kind, size, view->rank, view->shape, view->data);
    /* Any byte but 0 is true in a file, and only 1 in a program. */
    bool is_ready = kind != 'b' && is_alike(view, kind, size) && (uintptr_t)view->data % size == 0;
    if (is_ready && !memcmp(dense.strides, view->strides, view->rank * sizeof(int64_t)))
        return dense;
    dense = gpuopt_dense(kind, size, view->rank, view->shape, NULL);
    gpuopt_copy_view(&dense, view);
    for (int64_t i = 0, count = kind == 'b' ? gpuopt_count(view) : 0; i < count; i++)
        dense.data[i] = dense.data[i] != 0;
    return dense;
}
