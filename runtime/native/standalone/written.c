/* Leaves the final values of written parameters in the caller's arrays. */
#include <string.h>

#include "standalone.h"

/* The dimensions inside an empty one mean nothing. Text may have become shorter. */
static bool fits(const gpuopt_value *home, const gpuopt_value *final, int rank, bool is_text) {
    for (int axis = 0; axis < rank; axis++) {
        if (is_text && axis == rank - 1) return final->extents[axis] <= home->extents[axis];
        if (final->extents[axis] != home->extents[axis]) return false;
        if (!home->extents[axis]) break;
    }
    return true;
}

/* Spreads rows that lie at the start of the array over all of it, and pads them. */
static void pad_rows(gpuopt_value *home, int64_t width, int64_t room) {
    char *text = gpuopt_elements_of(&home->array);
    for (int64_t row = home->array.bytes / room; row--;) {
        memmove(text + row * room, text + row * width, width);
        memset(text + row * room + width, 0, room - width);
    }
}

static gpuopt_code store(const gpuopt_target *target, gpuopt_value *home, const gpuopt_value *final,
                         int rank) {
    gpuopt_array start = home->array;
    start.bytes = final->array.bytes;
    gpuopt_failure failure = gpuopt_copy_array(&start, &final->array);
    if (failure.kind)
        return gpuopt_explain(failure, NULL, target->name, target->connection.largest_allocation);
    if (start.bytes < home->array.bytes)
        pad_rows(home, final->extents[rank - 1], home->extents[rank - 1]);
    return GPUOPT_OK;
}

/* The parameter whose final value a result is, or -1 if there is nothing to copy there. */
static int home_of(const gpuopt_function *function, const gpuopt_value *results, int result) {
    if (!function->results[result].written || results[result].in_place) return -1;
    int parameter = -1;
    for (int r = 0; r <= result; r++)
        while (function->results[r].written && !function->parameters[++parameter].written) continue;
    return parameter;
}

gpuopt_code gpuopt_keep_written(const gpuopt_function *function, const gpuopt_target *target,
                                gpuopt_value *arguments, const gpuopt_value *results) {
    for (int r = 0; r < function->result_count; r++) {
        int p = home_of(function, results, r), rank = function->results[r].rank;
        if (p >= 0 && !fits(&arguments[p], &results[r], rank, function->facts[p].is_text))
            return gpuopt_complain(GPUOPT_RUN_ERROR,
                                   "argument '%s' cannot take its final value: it has shape %s, "
                                   "but the program gives shape %s",
                                   function->facts[p].parameter,
                                   gpuopt_shown(arguments[p].extents, rank).text,
                                   gpuopt_shown(results[r].extents, rank).text);
    }
    gpuopt_code code = GPUOPT_OK;
    for (int r = 0; !code && r < function->result_count; r++) {
        int p = home_of(function, results, r);
        if (p >= 0) code = store(target, &arguments[p], &results[r], function->results[r].rank);
    }
    return code;
}
