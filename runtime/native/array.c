/* Arrays that live outside calls. Making or copying one is itself a small call. */
#include "core.h"

static gpuopt_place place_of(const gpuopt_array *array) {
    gpuopt_memory memory = array->device ? GPUOPT_DEVICE_MEMORY : GPUOPT_HOST_MEMORY;
    return (gpuopt_place){memory, (char *)array->block.address + array->offset, 0, 0};
}

static gpuopt_failure run_on(gpuopt_device *device, gpuopt_job *job, void *data) {
    return gpuopt_run(&(gpuopt_program){.device = device}, (gpuopt_hooks){0}, job, data);
}

static gpuopt_status make_empty(gpuopt_context *context, void *data) {
    gpuopt_array *array = data;
    gpuopt_memory memory = array->device ? GPUOPT_DEVICE_MEMORY : GPUOPT_HOST_MEMORY;
    if (gpuopt_take(context, 0, memory, array->bytes, &array->block)) return 1;
    /* Another library may use the array at once, so the last owner's kernels have to end first. */
    if (!array->device) return 0;
    return gpuopt_queued(context, 0, gpuopt_queue_of(context, 0), NULL, NULL, false);
}

static gpuopt_status make_zeros(gpuopt_context *context, void *data) {
    gpuopt_array *array = data;
    return make_empty(context, array) || gpuopt_clear(context, 0, place_of(array), array->bytes);
}

gpuopt_failure gpuopt_new_array(gpuopt_device *device, size_t bytes, bool zeroed,
                                gpuopt_array *array) {
    *array = (gpuopt_array){.device = device, .bytes = bytes};
    if (!bytes) return (gpuopt_failure){0};
    gpuopt_failure failure = run_on(device, zeroed ? make_zeros : make_empty, array);
    if (failure.kind) gpuopt_free_array(array, false);
    return failure;
}

static gpuopt_status copy_pair(gpuopt_context *context, void *data) {
    const gpuopt_array **pair = data;
    return gpuopt_transfer(context, 0, place_of(pair[0]), place_of(pair[1]), pair[1]->bytes);
}

gpuopt_failure gpuopt_copy_array(const gpuopt_array *to, const gpuopt_array *from) {
    if (!from->bytes) return (gpuopt_failure){0};
    const gpuopt_array *pair[] = {to, from};
    return run_on(to->device ? to->device : from->device, copy_pair, pair);
}

void gpuopt_free_array(gpuopt_array *array, bool shared) {
    /* An error here is one that lasts, so the next call on the device reports it. */
    if (shared && array->device && array->block.capacity && !gpuopt_unusable(array->device))
        array->device->table->wait_for_all(array->device->state);
    gpuopt_give(NULL, &array->block);
}
