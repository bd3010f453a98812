/* Calls an entry point: lays its arguments out in slots, and turns its results into arrays. */
#include <string.h>

#include "core.h"

typedef struct {
    const gpuopt_program *program;
    const gpuopt_value *arguments;
    gpuopt_value *results;
    gpuopt_destination destination;
} invocation;

/* An array takes `header` slots before its extents. */
static uint64_t *make_slots(gpuopt_context *context, const gpuopt_leaf *leaves, int count,
                            int header) {
    size_t slots = 0;
    for (int i = 0; i < count; i++) slots += leaves[i].rank ? header + leaves[i].rank : 1;
    uint64_t *row = gpuopt_reserve(context, 0, slots * sizeof *row);
    return row ? memset(row, 0, slots * sizeof *row) : NULL;
}

static gpuopt_buffer *buffer_in(const uint64_t *slot) { return (gpuopt_buffer *)(uintptr_t)*slot; }

static gpuopt_status pack_arguments(gpuopt_context *context, const invocation *job,
                                    uint64_t *slot) {
    for (int i = 0; i < job->program->parameter_count; i++) {
        gpuopt_leaf leaf = job->program->parameters[i];
        const gpuopt_value *value = &job->arguments[i];
        if (!leaf.rank) {
            *slot++ = value->scalar;
            continue;
        }
        int32_t flags = leaf.written ? 0 : GPUOPT_READ_ONLY;
        gpuopt_buffer *buffer = gpuopt_borrow(context, 0, &value->array, leaf.element_size, flags);
        if (!buffer) return 1;
        *slot++ = (uintptr_t)buffer;
        for (int axis = 0; axis < leaf.rank; axis++) *slot++ = value->extents[axis];
    }
    return 0;
}

static void release_arguments(gpuopt_context *context, const invocation *job,
                              const uint64_t *slot) {
    for (int i = 0; i < job->program->parameter_count; i++) {
        gpuopt_leaf leaf = job->program->parameters[i];
        if (leaf.rank && !leaf.written) gpuopt_release(context, buffer_in(slot));
        slot += 1 + leaf.rank;
    }
}

/* `home` is the argument whose final value this is, or NULL. */
static gpuopt_status unpack_array(gpuopt_context *context, const invocation *job, gpuopt_leaf leaf,
                                  const uint64_t *slot, const gpuopt_value *home,
                                  gpuopt_value *value) {
    size_t bytes = leaf.element_size;
    for (int axis = 0; axis < leaf.rank; axis++) {
        value->extents[axis] = slot[2 + axis];
        if (gpuopt_size_of(context, 0, value->extents[axis], bytes, &bytes)) return 1;
    }
    size_t offset = slot[1] * leaf.element_size;
    gpuopt_buffer *buffer = buffer_in(slot);
    /* If it was not sent, a kernel that faulted has left elements that are neither old nor new. */
    if (home && !home->array.device && gpuopt_await_faults(context, 0)) return 1;
    value->in_place = home && !memcmp(home->extents, value->extents, leaf.rank * sizeof(int64_t)) &&
                      gpuopt_bring_home(context, buffer, offset, &home->array);
    gpuopt_destination destination = home ? GPUOPT_TO_EITHER : job->destination;
    if (!value->in_place &&
        gpuopt_detach(context, buffer, offset, bytes, destination, &value->array))
        return 1;
    gpuopt_release(context, buffer);
    return gpuopt_status_of(context);
}

static gpuopt_status unpack_results(gpuopt_context *context, const invocation *job,
                                    const uint64_t *slot) {
    for (int i = 0, parameter = 0; i < job->program->result_count; i++) {
        gpuopt_leaf leaf = job->program->results[i];
        if (!leaf.rank) {
            job->results[i].scalar = *slot++;
            continue;
        }
        while (leaf.written && !job->program->parameters[parameter].written) parameter++;
        const gpuopt_value *home = leaf.written ? &job->arguments[parameter++] : NULL;
        if (unpack_array(context, job, leaf, slot, home, &job->results[i])) return 1;
        slot += 2 + leaf.rank;
    }
    return 0;
}

static gpuopt_status run_entry(gpuopt_context *context, void *data) {
    const invocation *job = data;
    const gpuopt_program *program = job->program;
    uint64_t *arguments = make_slots(context, program->parameters, program->parameter_count, 1);
    uint64_t *results = make_slots(context, program->results, program->result_count, 2);
    if (!arguments || !results || pack_arguments(context, job, arguments)) return 1;
    gpuopt_returned(context, program->entry(context, arguments, results));
    if (gpuopt_join_all(context) || unpack_results(context, job, results)) return 1;
    release_arguments(context, job, arguments);
    return 0;
}

gpuopt_failure gpuopt_invoke(const gpuopt_program *program, const gpuopt_value *arguments,
                             gpuopt_value *results, gpuopt_destination destination,
                             gpuopt_hooks hooks) {
    for (int i = 0; i < program->result_count; i++) results[i].array = (gpuopt_array){0};
    invocation job = {program, arguments, results, destination};
    gpuopt_failure failure = gpuopt_run(program, hooks, run_entry, &job);
    /* A kernel's fault may show only at the last wait, when the results have been made. */
    if (failure.kind)
        for (int i = 0; i < program->result_count; i++) gpuopt_free_array(&results[i].array, false);
    return failure;
}
