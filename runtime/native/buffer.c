/* The life of a buffer: making it, counting its references, and freeing it after a fault.
 *
 * Handles are boxes, so they last as long as the call, and each context lists all that it has made.
 * That list is the ledger which gpuopt_sweep reads. A freed handle stays on it and goes back to its
 * maker for reuse, so that neither making nor freeing a buffer takes a lock. */
#include "core.h"

static gpuopt_buffer *take_handle(gpuopt_context *context, gpuopt_site site) {
    if (!context->spare && atomic_load_explicit(&context->returned, memory_order_relaxed))
        context->spare = atomic_exchange(&context->returned, NULL);
    gpuopt_buffer *buffer = context->spare;
    if (buffer) {
        context->spare = buffer->next_spare;
    } else if ((buffer = gpuopt_box(context, site, sizeof *buffer))) {
        *buffer = (gpuopt_buffer){.maker = context, .next_made = context->made};
        context->made = buffer;
    }
    return buffer;
}

static void give_handle(gpuopt_context *context, gpuopt_buffer *buffer) {
    gpuopt_context *maker = buffer->maker;
    if (maker == context) {
        buffer->next_spare = maker->spare;
        maker->spare = buffer;
        return;
    }
    buffer->next_spare = maker->returned;
    while (!atomic_compare_exchange_weak(&maker->returned, &buffer->next_spare, buffer)) continue;
}

static void free_copies(gpuopt_context *context, gpuopt_buffer *buffer) {
    gpuopt_give(context, &buffer->copies[GPUOPT_HOST]);
    gpuopt_give(context, &buffer->copies[GPUOPT_DEVICE]);
}

gpuopt_status gpuopt_size_of(gpuopt_context *context, gpuopt_site site, int64_t length,
                             int64_t element_size, size_t *bytes) {
    int64_t product;
    if (length >= 0 && !__builtin_mul_overflow(length, element_size, &product)) {
        *bytes = product;
        return 0;
    }
    gpuopt_fail(context,
                (gpuopt_failure){GPUOPT_OUT_OF_MEMORY, site, {length, element_size}, NULL});
    return 1;
}

gpuopt_buffer *gpuopt_alloc(gpuopt_context *context, gpuopt_site site, int64_t length,
                            int64_t element_size, int32_t flags) {
    size_t bytes;
    if (gpuopt_size_of(context, site, length, element_size, &bytes)) return NULL;
    gpuopt_buffer *buffer = take_handle(context, site);
    if (!buffer) return NULL;
    atomic_store_explicit(&buffer->references, 1, memory_order_relaxed);
    atomic_store_explicit(&buffer->valid, 0, memory_order_relaxed);
    buffer->length = length;
    buffer->element_size = element_size;
    buffer->flags = flags;
    buffer->site = site;
    buffer->peeks = 0;
    return buffer;
}

gpuopt_buffer *gpuopt_borrow(gpuopt_context *context, const gpuopt_array *array,
                             int64_t element_size) {
    gpuopt_buffer *buffer = gpuopt_alloc(context, 0, array->bytes / element_size, element_size, 0);
    if (buffer && array->bytes) {
        int space = array->device ? GPUOPT_DEVICE : GPUOPT_HOST;
        buffer->copies[space].address = (char *)array->block.address + array->offset;
        atomic_store_explicit(&buffer->valid, 1u << space, memory_order_relaxed);
    }
    return buffer;
}

int64_t gpuopt_length(const gpuopt_buffer *buffer) { return buffer ? buffer->length : 0; }

void gpuopt_retain(gpuopt_buffer *buffer) {
    if (buffer) atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
}

void gpuopt_release(gpuopt_context *context, gpuopt_buffer *buffer) {
    if (!buffer) return;
    int64_t left = atomic_fetch_sub_explicit(&buffer->references, 1, memory_order_acq_rel) - 1;
    if (left < 0) gpuopt_fail_with(context, 0, GPUOPT_MISCOMPILED, "it released a buffer twice");
    if (left != 0) return;
    free_copies(context, buffer);
    give_handle(context, buffer);
}

int64_t gpuopt_sweep(gpuopt_context *maker) {
    int64_t held = 0;
    for (gpuopt_buffer *buffer = maker->made; buffer; buffer = buffer->next_made) {
        held += buffer->references > 0;
        free_copies(maker, buffer);
    }
    return held;
}
