/* Takes a caller's arrays as they lie, and lends it the memory of results. */
#include "library.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* ---- Results that the caller holds. They return to the pool, where they stay warm. ---- */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *lent; /* A tree of arrays. */

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void leave_lock(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(take_lock, leave_lock, leave_lock);
}

static int by_address(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)gpuopt_elements_of(a), second = (uintptr_t)gpuopt_elements_of(b);
    return (first > second) - (first < second);
}

static bool lend(const gpuopt_array *array) {
    gpuopt_array *record = malloc(sizeof *record);
    if (!record) return false;
    *record = *array;
    take_lock();
    bool is_kept = tsearch(record, &lent, by_address);
    leave_lock();
    if (!is_kept) free(record);
    return is_kept;
}

void gpuopt_free_result(const void *elements) {
    gpuopt_array key = {.block.address = (void *)elements, .bytes = 1};
    take_lock();
    gpuopt_array **node = tfind(&key, &lent, by_address), *record = node ? *node : NULL;
    if (record) tdelete(&key, &lent, by_address);
    leave_lock();
    if (record) gpuopt_free_array(record, false);
    free(record);
}

static gpuopt_code hand_over(const gpuopt_function *function, gpuopt_value *values,
                             const gpuopt_operand *results) {
    int count = 0, failed = -1;
    for (; count < function->result_count && !function->results[count].written; count++) {
        gpuopt_array *array = &values[count].array;
        bool is_wanted = array->bytes && results[count].data && failed < 0;
        if (is_wanted && lend(array)) continue;
        if (is_wanted) failed = count;
        gpuopt_free_array(array, false);
        array->bytes = 0;
    }
    for (int i = 0; i < failed; i++) gpuopt_free_result(gpuopt_elements_of(&values[i].array));
    if (failed >= 0) return gpuopt_out_of_memory();

    for (int i = 0; i < count; i++) {
        gpuopt_leaf leaf = function->results[i];
        void *elements = gpuopt_elements_of(&values[i].array);
        if (leaf.rank) memcpy(results[i].shape, values[i].extents, leaf.rank * sizeof(int64_t));
        if (results[i].data && leaf.rank) memcpy(results[i].data, &elements, sizeof elements);
        if (results[i].data && !leaf.rank)
            memcpy(results[i].data, &values[i].scalar, leaf.element_size);
    }
    return GPUOPT_OK;
}

/* ---- Arguments ---- */

/* The extent of a kernel's pointer to anything but numbers is given in bytes. */
static gpuopt_code take(gpuopt_leaf leaf, gpuopt_leaf_facts facts, gpuopt_operand given,
                        gpuopt_value *value) {
    value->scalar = 0;
    value->array = (gpuopt_array){0};
    if (!leaf.rank) return memcpy(&value->scalar, given.data, leaf.element_size), GPUOPT_OK;
    int64_t bytes = facts.in_bytes ? 1 : leaf.element_size;
    for (int axis = 0; axis < leaf.rank; axis++)
        if ((value->extents[axis] = given.shape[axis]) < 0 ||
            __builtin_mul_overflow(bytes, given.shape[axis], &bytes))
            return REFUSE("argument '%s': no array has the shape %s", facts.parameter,
                          gpuopt_shown(given.shape, leaf.rank).text);
    if (facts.in_bytes) value->extents[0] /= leaf.element_size;
    if (bytes && !given.data)
        return REFUSE("argument '%s' is NULL, but not empty", facts.parameter);
    if (bytes && (uintptr_t)given.data % leaf.element_size)
        return REFUSE("argument '%s' is not aligned to %d bytes", facts.parameter,
                      leaf.element_size);
    value->array = (gpuopt_array){.block.address = given.data, .bytes = bytes};
    return GPUOPT_OK;
}

static bool overlap(const gpuopt_array *a, const gpuopt_array *b) {
    uintptr_t first = (uintptr_t)gpuopt_elements_of(a), second = (uintptr_t)gpuopt_elements_of(b);
    return first && second && first < second + b->bytes && second < first + a->bytes;
}

static gpuopt_code replace_by_copy(gpuopt_array *array) {
    gpuopt_array copy;
    gpuopt_failure failure = gpuopt_new_array(NULL, array->bytes, false, &copy);
    if (failure.kind) return gpuopt_explain(failure, NULL, "cpu", 0);
    memcpy(gpuopt_elements_of(&copy), gpuopt_elements_of(array), array->bytes);
    *array = copy;
    return GPUOPT_OK;
}

/* Makes sure that a write shows through no other argument. Through a kernel's pointers it should,
 * but their code was compiled for arrays that lie apart. */
static gpuopt_code separate(const gpuopt_function *function, gpuopt_value *values) {
    int count = gpuopt_given_leaves(function);
    for (int w = 0; w < count; w++) {
        for (int other = 0; function->parameters[w].written && other < count; other++) {
            if (other == w || !overlap(&values[w].array, &values[other].array)) continue;
            if (function->parameters[other].written || function->range)
                return REFUSE("arguments '%s' and '%s' overlap, and %s written; copy one",
                              function->facts[w].parameter, function->facts[other].parameter,
                              function->parameters[other].written ? "both are" : "the first is");
            if (replace_by_copy(&values[other].array)) return GPUOPT_RUN_ERROR;
        }
    }
    return GPUOPT_OK;
}

gpuopt_code gpuopt_call_from_c(int number, const gpuopt_operand *arguments,
                               const gpuopt_operand *results, const gpuopt_nd_range *range) {
    const gpuopt_function *function = &gpuopt_the_image.functions[number];
    gpuopt_value *values =
        malloc((function->parameter_count + function->result_count + 1) * sizeof *values);
    if (!values) return gpuopt_out_of_memory();
    gpuopt_value *returned = values + function->parameter_count;
    gpuopt_code code = GPUOPT_OK;
    int taken = 0;
    for (; !code && taken < gpuopt_given_leaves(function); taken++)
        code = take(function->parameters[taken], function->facts[taken], arguments[taken],
                    &values[taken]);
    if (!code) code = separate(function, values);
    if (!code) code = gpuopt_call_function(function, values, returned, range, true);
    if (!code) code = hand_over(function, returned, results);
    while (taken--) gpuopt_free_array(&values[taken].array, false);
    free(values);
    return code;
}
