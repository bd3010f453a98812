/* Opens devices, and loads and launches kernels through their tables. */
#include <stdlib.h>

#include "core.h"

/* ---- Forks. A driver's threads do not survive one, so a child that called it would hang. ---- */

static int forks;

static void count_fork(void) { forks++; }

__attribute__((constructor)) static void notice_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

gpuopt_error gpuopt_unusable(const gpuopt_device *device) {
    if (device->forks == forks) return NULL;
    return "it was opened before this process was forked; start processes by 'spawn' instead";
}

/* ---- Devices and their pools ---- */

static gpuopt_error obtain_memory(void *owner, size_t bytes, void **address) {
    gpuopt_device *device = owner;
    return device->table->allocate(device->state, bytes, false, address);
}

static gpuopt_error obtain_mapped(void *owner, size_t bytes, void **address) {
    gpuopt_device *device = owner;
    return device->table->allocate(device->state, bytes, true, address);
}

static gpuopt_error obtain_scratch(void *owner, size_t bytes, void **address) {
    gpuopt_device *device = owner;
    gpuopt_error error = obtain_memory(device, bytes, address);
    if (!error && !*address) gpuopt_pool_trim(&device->memory); /* The pool will ask again. */
    if (error || !*address) return error;
    return device->table->zero(device->state, *address, 0, bytes);
}

static void dispose(void *owner, gpuopt_block block) {
    gpuopt_device *device = owner;
    if (gpuopt_unusable(device)) return;
    device->table->free(device->state, block.address, block.pool == &device->mapped);
}

gpuopt_device *gpuopt_open_device(const gpuopt_device_table *table, void *state,
                                  int64_t compute_units, size_t memory_bytes,
                                  size_t largest_allocation) {
    gpuopt_device *device = malloc(sizeof *device);
    if (!device) return NULL;
    *device = (gpuopt_device){
        .table = table,
        .state = state,
        .compute_units = compute_units,
        .forks = forks,
        /* Other libraries in the process cannot reclaim what is idle here. */
        .memory = {obtain_memory, dispose, device, .largest = largest_allocation,
                   .idle_limit = memory_bytes / 4},
        .mapped = {obtain_mapped, dispose, device, .idle_limit = 64 * MiB},
        .scratch = {obtain_scratch, dispose, device, .idle_limit = 1 * MiB},
    };
    return device;
}

int64_t gpuopt_compute_units(gpuopt_context *context) {
    if (!gpuopt_device_of(context)) return gpuopt_thread_count();
    return gpuopt_queue_of(context, gpuopt_chosen_device(context))->device->compute_units;
}

/* ---- Kernels ---- */

/* Whether to try again: a driver cannot reclaim the memory that lies idle in our pool. */
static bool make_room(gpuopt_device *device, gpuopt_error error) {
    if (!gpuopt_is_no_room(error)) return false;
    gpuopt_pool_trim(&device->memory);
    return true;
}

static gpuopt_error load_kernels(gpuopt_program *program, const char *code, size_t bytes,
                                 const gpuopt_kernel_name *names, char *log, size_t log_bytes) {
    const gpuopt_device_table *table = program->device->table;
    void *state = program->device->state;
    gpuopt_error error = gpuopt_unusable(program->device);
    if (!error) error = table->load(state, code, bytes, log, log_bytes, &program->module);
    for (int i = 0; i < program->kernel_count && !error; i++)
        error = table->find_kernel(state, program->module, names[i], &program->kernels[i]);
    return error;
}

gpuopt_error gpuopt_load_kernels(gpuopt_program *program, const char *code, size_t bytes,
                                 const gpuopt_kernel_name *names, char *log, size_t log_bytes) {
    gpuopt_error error = load_kernels(program, code, bytes, names, log, log_bytes);
    if (!make_room(program->device, error)) return error;
    gpuopt_unload_kernels(program);
    return load_kernels(program, code, bytes, names, log, log_bytes);
}

void gpuopt_unload_kernels(gpuopt_program *program) {
    if (program->module && !gpuopt_unusable(program->device))
        program->device->table->unload(program->device->state, program->module);
    program->module = NULL;
}

/* ---- Launches ---- */

/* Whether it is safe to show the grid to a driver, which takes narrower numbers. */
static bool is_moderate(const gpuopt_grid *grid) {
    bool fits = grid->local_bytes < INT32_MAX;
    for (int d = 0; d < 3; d++) fits &= grid->groups[d] <= INT32_MAX && grid->threads[d] <= 1 << 20;
    return fits;
}

/* Fails with the first limit that the grid is beyond, if there is one. */
static void explain_refusal(gpuopt_context *context, gpuopt_site site, const gpuopt_device *device,
                            void *kernel, const gpuopt_grid *grid) {
    gpuopt_limits most;
    if (device->table->read_limits(device->state, kernel, &most)) return;
    const int64_t *groups = grid->groups, *sides = grid->threads;
    int64_t threads = 1;
    for (int d = 0; d < 3; d++)
        if (__builtin_mul_overflow(threads, sides[d], &threads)) threads = INT64_MAX;
    const struct {
        int64_t asked, most;
        const char *text;
    } limits[] = {
        {threads, most.threads, "a work-group has {0} items, but can have at most {1}"},
        {sides[0], most.sides[0], "a work-group is {0} items wide, but can be at most {1}"},
        {sides[1], most.sides[1], "a work-group is {0} items high, but can be at most {1}"},
        {sides[2], most.sides[2], "a work-group is {0} items deep, but can be at most {1}"},
        {groups[0], INT32_MAX, "there are {0} work-groups in a row, but can be at most {1}"},
        {grid->local_bytes == INT32_MAX ? INT64_MAX : 0, most.local_bytes,
         "a work-group needs 2 GiB or more of local memory, but can have at most {1} bytes"},
        {most.declared_bytes + grid->local_bytes, most.local_bytes,
         "a work-group needs {0} bytes of local memory, but can have at most {1}"},
        {threads, most.kernel_threads,
         "a work-group has {0} items, but this kernel's registers allow at most {1}"},
    };
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        gpuopt_failure failure = {GPUOPT_BEYOND_LIMIT, site, {limits[i].asked, limits[i].most},
                                  limits[i].text, gpuopt_chosen_device(context)};
        if (limits[i].asked > limits[i].most) gpuopt_fail(context, failure);
    }
}

gpuopt_status gpuopt_launch(gpuopt_context *context, gpuopt_site site, int32_t kernel,
                            const gpuopt_grid *grid, const uint64_t *arguments, int32_t count,
                            int32_t can_fault) {
    const gpuopt_program *program = context->call->program;
    if (kernel < 0 || kernel >= program->kernel_count)
        return gpuopt_fail_with(context, site, GPUOPT_MISCOMPILED, "it launched an unknown kernel");
    if (gpuopt_poll(context)) return 1;
    for (int d = 0; d < 3; d++)
        if (grid->groups[d] <= 0) return 0;

    gpuopt_queue *queue = gpuopt_queue_of(context, gpuopt_chosen_device(context));
    gpuopt_device *device = queue->device;
    void *pointers[1 + count];
    pointers[0] = &queue->scratch.address;
    for (int i = 0; i < count; i++) pointers[1 + i] = (void *)&arguments[i];

    gpuopt_timer timer;
    void **handle = gpuopt_start_timer(context, &timer, GPUOPT_TRACED_KERNEL, site, kernel);
    gpuopt_error error = "a kernel's grid is too large for it";
    void *code = queue->kernels[kernel];
    if (is_moderate(grid))
        error = device->table->launch(device->state, code, grid, pointers, handle);
    if (make_room(device, error))
        error = device->table->launch(device->state, code, grid, pointers, handle);
    if (!error)
        gpuopt_counts.launches++;
    else if (!gpuopt_is_no_room(error))
        explain_refusal(context, site, device, code, grid);
    return gpuopt_queued(context, site, queue, error, &timer, can_fault);
}
