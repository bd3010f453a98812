/* Calls a function of the image, on the device that has been chosen. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "standalone.h"

static const int64_t MOST_LOCAL_BYTES = 1 << 30;

/* Guards the devices and what is loaded on them. No program runs under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *chosen_name;

/* A fork cannot wait for the lock, since a driver may fork under it to run its compiler. */
static void forget_holder(void) { lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(NULL, NULL, forget_holder);
}

gpuopt_code gpuopt_use_device(const char *name) {
    char *copy = name ? strdup(name) : NULL;
    if (name && !copy) return gpuopt_out_of_memory();
    gpuopt_code code = GPUOPT_OK;
    gpuopt_target *unused;
    pthread_mutex_lock(&lock);
    for (int i = 0; !code && i < gpuopt_the_image.function_count; i++)
        code = gpuopt_choose_device(&gpuopt_the_image.functions[i], name, &unused);
    free(code ? copy : chosen_name);
    if (!code) chosen_name = copy;
    pthread_mutex_unlock(&lock);
    return code;
}

/* ---- Output goes through C's own stream, so it stays in order with the caller's ---- */

static bool is_interactive(void *unused) {
    (void)unused;
    return isatty(STDOUT_FILENO);
}

static bool write_output(void *unused, const char *bytes, size_t count) {
    (void)unused;
    return fwrite(bytes, 1, count, stdout) == count;
}

/* ---- Calls ---- */

/* Of a kernel's local arrays and pointers. */
static gpuopt_code check_sizes(const gpuopt_function *function, const gpuopt_value *arguments) {
    for (int i = 0; i < gpuopt_given_leaves(function); i++) {
        const char *name = function->facts[i].parameter;
        int64_t unit = function->facts[i].element_bytes, length = arguments[i].scalar;
        if (unit && function->parameters[i].rank && arguments[i].array.bytes % unit)
            return REFUSE("argument '%s': its %zu bytes are no whole number of elements, "
                          "which take %" PRId64,
                          name, arguments[i].array.bytes, unit);
        if (unit && !function->parameters[i].rank &&
            (length < 0 || length > MOST_LOCAL_BYTES / unit))
            return REFUSE("argument '%s': no device has local memory for %" PRId64 " elements",
                          name, length);
    }
    return GPUOPT_OK;
}

/* `*loaded` stays NULL if there is nothing to run. */
static gpuopt_code prepare(const gpuopt_function *function, const gpuopt_nd_range *range,
                           gpuopt_value *arguments, gpuopt_target **target,
                           const gpuopt_loaded **loaded) {
    gpuopt_groups groups;
    gpuopt_code code = gpuopt_choose_device(function, chosen_name, target);
    if (code || !function->range) return code ? code : gpuopt_load(function, *target, NULL, loaded);
    if (gpuopt_plan(function->range, *target, range, &groups) || check_sizes(function, arguments))
        return GPUOPT_INPUT_ERROR;
    gpuopt_value *next = arguments + gpuopt_given_leaves(function);
    for (int i = 0; i < function->range->address_count; i++) {
        const gpuopt_array *array = &arguments[function->range->addressed[i]].array;
        next++->scalar = (intptr_t)array->block.address + array->offset;
    }
    for (int i = 0; i < GPUOPT_RANGE_SLOTS; i++) next++->scalar = groups.slots[i];
    return groups.is_empty ? GPUOPT_OK : gpuopt_load(function, *target, &groups.variant, loaded);
}

gpuopt_code gpuopt_call_function(const gpuopt_function *function, gpuopt_value *arguments,
                                 gpuopt_value *results, const gpuopt_nd_range *range, bool kept) {
    gpuopt_target *target;
    const gpuopt_loaded *loaded = NULL;
    pthread_mutex_lock(&lock);
    gpuopt_code code = prepare(function, range, arguments, &target, &loaded);
    pthread_mutex_unlock(&lock);
    if (code || !loaded) return code;

    gpuopt_hooks hooks = {.is_interactive = is_interactive, .write = write_output};
    gpuopt_failure failure =
        gpuopt_invoke(&loaded->program, arguments, results, GPUOPT_TO_HOST, hooks);
    if (failure.kind)
        return gpuopt_explain(failure, loaded->version, target->name,
                              target->connection.largest_allocation);
    if (kept) code = gpuopt_keep_written(function, target, arguments, results);
    for (int i = 0; i < function->result_count; i++)
        if (code || function->results[i].written) gpuopt_free_array(&results[i].array, false);
    return code;
}
