/* From a kernel's range to the groups that are launched, as runtime/launches/ranges.py has it. */
#include <string.h>

#include "standalone.h"

enum { DIMENSIONS = 3, USUAL_ITEMS = 256, USUAL_WIDTH = 32, DEEPEST_GROUP = 64 };
enum { MOST_ON_A_DEVICE = 1024, MOST_ON_THE_HOST = 4096 };
static const int64_t MOST_ITEMS = INT64_C(1) << 62;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* Or INT64_MAX. */
static int64_t product(const int64_t *numbers, int count) {
    int64_t result = 1;
    for (int d = 0; d < count; d++)
        if (__builtin_mul_overflow(result, numbers[d], &result)) result = INT64_MAX;
    return result;
}

/* Or `most`. */
static int64_t power_above(int64_t number, int64_t most) {
    int64_t power = 1;
    while (power < number && power < most) power *= 2;
    return least(power, most);
}

/* Groups of up to `room` items. Where nothing can tell, the last may reach past the range. */
static void choose(const int64_t *limits, int rank, int64_t room, bool must_divide,
                   int64_t *sizes) {
    for (int d = 0; d < rank; room /= sizes[d++]) {
        int64_t most = room;
        for (int later = 1; !d && later < rank; later++) most /= power_above(limits[later], room);
        if (most < least(room, USUAL_WIDTH)) most = least(room, USUAL_WIDTH);
        if (d == DIMENSIONS - 1) most = least(most, DEEPEST_GROUP);
        sizes[d] = must_divide ? most : power_above(limits[d], most);
        while (must_divide && limits[d] % sizes[d]) sizes[d]--;
    }
}

static gpuopt_code take_given(const gpuopt_kernel_range *kernel, const gpuopt_nd_range *range,
                              bool has_sizes, int64_t *sizes) {
    int rank = range->rank;
    const int64_t *required = kernel->required_size, *limits = range->global_size;
    memcpy(sizes, has_sizes ? range->local_size : required, rank * sizeof *sizes);
    const char *name = has_sizes ? "local_size" : "the kernel's reqd_work_group_size";
    for (int d = 0; d < rank; d++)
        if (sizes[d] < 1)
            return REFUSE("%s %s has a number below 1", name, gpuopt_shown(sizes, rank).text);
    if (required[0] && memcmp(required, sizes, sizeof kernel->required_size))
        return REFUSE("%s %s does not fit reqd_work_group_size%s", has_sizes ? name : "global_size",
                      gpuopt_shown(has_sizes ? sizes : limits, rank).text,
                      gpuopt_shown(required, DIMENSIONS).text);
    for (int d = 0; d < rank; d++)
        if (limits[d] % sizes[d])
            return REFUSE("%s %s does not divide global_size %s", name,
                          gpuopt_shown(sizes, rank).text, gpuopt_shown(limits, rank).text);
    return GPUOPT_OK;
}

static gpuopt_code check_range(const gpuopt_nd_range *range) {
    if (!range || range->rank < 1 || range->rank > DIMENSIONS)
        return REFUSE("a kernel needs a range of one to three dimensions");
    int rank = range->rank;
    bool is_too_large = product(range->global_size, rank) > MOST_ITEMS;
    for (int d = 0; d < rank; d++) {
        bool is_size = range->global_size[d] < 0;
        if (is_size || range->global_offset[d] < 0)
            return REFUSE(
                "%s %s has a number below 0", is_size ? "global_size" : "global_offset",
                gpuopt_shown(is_size ? range->global_size : range->global_offset, rank).text);
        is_too_large |= range->global_offset[d] > MOST_ITEMS / 2;
    }
    if (!is_too_large) return GPUOPT_OK;
    return REFUSE("global_size %s or its offset is too large",
                  gpuopt_shown(range->global_size, rank).text);
}

gpuopt_code gpuopt_plan(const gpuopt_kernel_range *kernel, const gpuopt_target *target,
                        const gpuopt_nd_range *range, gpuopt_groups *groups) {
    if (check_range(range)) return GPUOPT_INPUT_ERROR;
    int rank = range->rank;
    *groups = (gpuopt_groups){.variant = {rank, {1, 1, 1}, false, false}};
    int64_t *sizes = groups->variant.sizes;
    int64_t most =
        target->driver ? least(target->facts.threads, MOST_ON_A_DEVICE) : MOST_ON_THE_HOST;

    bool has_sizes = false;
    for (int d = 0; d < rank; d++) has_sizes |= range->local_size[d] != 0;
    if (!has_sizes && !kernel->required_size[0])
        choose(range->global_size, rank, least(most, USUAL_ITEMS), kernel->tells_groups, sizes);
    else if (take_given(kernel, range, has_sizes, sizes))
        return GPUOPT_INPUT_ERROR;
    if (product(sizes, rank) > most)
        return REFUSE("local_size %s makes groups of %" PRId64
                      " work-items, but %s takes at most %" PRId64,
                      gpuopt_shown(sizes, rank).text, product(sizes, rank), target->name, most);
    if (target->driver == &gpuopt_cuda_driver && sizes[DIMENSIONS - 1] > DEEPEST_GROUP)
        return REFUSE("local_size %s is deeper than the %d work-items that %s takes in the third "
                      "dimension",
                      gpuopt_shown(sizes, rank).text, DEEPEST_GROUP, target->name);

    for (int d = 0; d < DIMENSIONS; d++) {
        int64_t limit = d < rank ? range->global_size[d] : 1,
                offset = d < rank ? range->global_offset[d] : 0;
        int64_t row[] = {limit / sizes[d] + (limit % sizes[d] != 0), sizes[d], offset, limit};
        for (int i = 0; i < 4; i++) groups->slots[i * DIMENSIONS + d] = row[i];
        groups->variant.ragged |= limit % sizes[d] != 0;
        groups->variant.offset |= offset != 0;
        groups->is_empty |= !limit;
    }
    groups->slots[4 * DIMENSIONS] = rank;
    groups->slots[4 * DIMENSIONS + 1] = groups->variant.ragged;
    return GPUOPT_OK;
}
