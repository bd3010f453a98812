/* The life of buffers and boxes: making them, counting references, and freeing them after a fault.
 *
 * Both lie in their maker's arena, so they last as long as the call. A freed one goes back to its
 * maker for reuse, so that neither making nor freeing takes a lock. A box holds no other memory.
 * Buffers do, so each context lists all that it has made: the ledger which gpuopt_sweep reads. */
#include <string.h>

#include "coherence.h"

typedef struct {
    gpuopt_counted counted;
    uint64_t slots[];
} box;

LIES_AT(box, slots, GPUOPT_SLOTS_AT);
LIES_AT(gpuopt_buffer, counted.references, GPUOPT_REFERENCES_AT);
LIES_AT(gpuopt_buffer, length, GPUOPT_LENGTH_AT);
LIES_AT(gpuopt_buffer, element_size, GPUOPT_ELEMENT_SIZE_AT);
LIES_AT(gpuopt_buffer, flags, GPUOPT_FLAGS_AT);
LIES_AT(gpuopt_buffer, valid, GPUOPT_VALID_AT);
LIES_AT(gpuopt_buffer, copies[GPUOPT_HOST].address, GPUOPT_HOST_ADDRESS_AT);
LIES_AT(gpuopt_buffer, copies[GPUOPT_HOST].capacity, GPUOPT_HOST_CAPACITY_AT);
LIES_AT(gpuopt_buffer, copies[GPUOPT_DEVICE].address, GPUOPT_DEVICE_ADDRESS_AT);

/* ---- Reuse ---- */

static void keep_spare(gpuopt_context *maker, gpuopt_counted *freed) {
    freed->next = maker->spare[freed->size_class];
    maker->spare[freed->size_class] = freed;
}

static gpuopt_counted *take_spare(gpuopt_context *context, int size_class) {
    if (!context->spare[size_class] &&
        atomic_load_explicit(&context->returned, memory_order_relaxed)) {
        for (gpuopt_counted *freed = atomic_exchange(&context->returned, NULL), *next; freed;
             freed = next) {
            next = freed->next;
            keep_spare(context, freed);
        }
    }
    gpuopt_counted *spare = context->spare[size_class];
    if (spare) context->spare[size_class] = spare->next;
    return spare;
}

static void give_back(gpuopt_context *context, gpuopt_counted *freed) {
    gpuopt_context *maker = freed->maker;
    context->held--;
    if (maker == context) {
        keep_spare(maker, freed);
        return;
    }
    freed->next = maker->returned;
    while (!atomic_compare_exchange_weak(&maker->returned, &freed->next, freed)) continue;
}

/* ---- Buffers ---- */

/* The room behind a small one is its copy on the host for good. A bare one holds no other memory,
 * so it stays out of the ledger. */
static __attribute__((noinline)) gpuopt_buffer *reserve(gpuopt_context *context, gpuopt_site site,
                                                        int size_class) {
    bool bare = size_class > GPUOPT_MOST_UNITS;
    size_t header = bare ? GPUOPT_HOST_CAPACITY_AT : sizeof(gpuopt_buffer);
    size_t room = (size_class - bare * GPUOPT_MOST_UNITS) * GPUOPT_UNIT;
    gpuopt_buffer *buffer = gpuopt_reserve(context, site, header + room);
    if (!buffer) return NULL;
    if (bare) {
        atomic_init(&buffer->lock, false);
    } else {
        *buffer = (gpuopt_buffer){.next_made = context->made};
        context->made = buffer;
    }
    buffer->counted.maker = context;
    buffer->counted.size_class = size_class;
    buffer->copies[GPUOPT_HOST].address = room ? (char *)buffer + header : NULL;
    return buffer;
}

static inline gpuopt_buffer *make(gpuopt_context *context, gpuopt_site site, int size_class,
                                  int64_t length, int64_t element_size, int32_t flags) {
    gpuopt_buffer *buffer = (gpuopt_buffer *)take_spare(context, size_class);
    if (!buffer && !(buffer = reserve(context, site, size_class))) return NULL;
    context->held++;
    atomic_store_explicit(&buffer->counted.references, 1, memory_order_relaxed);
    atomic_store_explicit(&buffer->valid, size_class ? 1u << GPUOPT_HOST : 0, memory_order_relaxed);
    atomic_store_explicit(&buffer->flags, flags, memory_order_relaxed);
    buffer->length = length;
    buffer->element_size = element_size;
    buffer->site = site;
    buffer->handles = NULL;
    buffer->peeks = 0;
    return buffer;
}

gpuopt_buffer *gpuopt_alloc(gpuopt_context *context, gpuopt_site site, int64_t length,
                            int64_t element_size, int32_t flags) {
    size_t bytes;
    if (gpuopt_size_of(context, site, length, element_size, &bytes)) return NULL;
    if (flags & GPUOPT_HANDLES) flags |= GPUOPT_ZEROED;
    context->allocated += bytes;
    return make(context, site, 0, length, element_size, flags);
}

gpuopt_buffer *gpuopt_alloc_records(gpuopt_context *context, gpuopt_site site, int64_t count,
                                    int64_t size, const gpuopt_handles *handles, int32_t flags) {
    size_t bytes;
    if (gpuopt_size_of(context, site, count, size, &bytes)) return NULL;
    size_t units = (gpuopt_max(bytes, 1) - 1) / GPUOPT_UNIT + 1;
    size_t first = flags & GPUOPT_AT_HOME ? GPUOPT_MOST_UNITS : 0;
    int size_class = units <= GPUOPT_MOST_UNITS ? first + units : 0;
    gpuopt_buffer *buffer = make(context, site, size_class, count, size, flags);
    if (buffer) buffer->handles = handles;
    return buffer;
}

gpuopt_buffer *gpuopt_borrow(gpuopt_context *context, gpuopt_site site, const gpuopt_array *array,
                             int64_t element_size, int32_t flags) {
    int64_t length = array->bytes / element_size;
    gpuopt_buffer *buffer = gpuopt_alloc(context, site, length, element_size, flags);
    if (buffer && array->bytes) {
        int space = array->device ? GPUOPT_DEVICE : GPUOPT_HOST;
        buffer->copies[space].address = (char *)array->block.address + array->offset;
        atomic_store_explicit(&buffer->valid, 1u << space, memory_order_relaxed);
    }
    return buffer;
}

gpuopt_buffer *gpuopt_constant(gpuopt_context *context, gpuopt_site site, const void *data,
                               int64_t bytes) {
    gpuopt_array array = {.block.address = (void *)data, .bytes = bytes};
    return gpuopt_borrow(context, site, &array, 1, GPUOPT_READ_ONLY);
}

int64_t gpuopt_length(const gpuopt_buffer *buffer) { return buffer ? buffer->length : 0; }

/* ---- Boxes ---- */

/* Small boxes have a class for each size, and the others one for each power of two. */
static int class_of(int64_t slots, int64_t *room) {
    *room = slots ? slots : 1;
    if (*room <= GPUOPT_EXACT_CLASSES) return *room;
    int doublings = 64 - __builtin_clzll((slots - 1) / GPUOPT_EXACT_CLASSES);
    *room = (int64_t)GPUOPT_EXACT_CLASSES << doublings;
    return GPUOPT_EXACT_CLASSES + doublings;
}

gpuopt_buffer *gpuopt_box(gpuopt_context *context, gpuopt_site site, int64_t slots,
                          int64_t handles) {
    if (slots < 0 || slots > (int64_t)GPUOPT_EXACT_CLASSES << GPUOPT_DOUBLING_CLASSES) {
        gpuopt_fail(context, (gpuopt_failure){GPUOPT_OUT_OF_MEMORY, site, .details = {slots, 8}});
        return NULL;
    }
    int64_t room;
    int size_class = GPUOPT_BUFFER_CLASSES - 1 + class_of(slots, &room);
    box *made = (box *)take_spare(context, size_class);
    if (!made && !(made = gpuopt_reserve(context, site, sizeof *made + 8 * room))) return NULL;
    context->held++;
    made->counted = (gpuopt_counted){1, context, NULL, size_class, handles};
    memset(made->slots, 0, 8 * slots);
    return (gpuopt_buffer *)made;
}

/* ---- References ---- */

void gpuopt_retain(gpuopt_buffer *handle) {
    gpuopt_counted *counted = (gpuopt_counted *)handle;
    if (counted) atomic_fetch_add_explicit(&counted->references, 1, memory_order_relaxed);
}

/* Drops a reference. If it was the last, the handle joins the list of the `dead`. */
static gpuopt_counted *drop(gpuopt_context *context, gpuopt_buffer *handle, gpuopt_counted *dead) {
    gpuopt_counted *counted = (gpuopt_counted *)handle;
    if (!counted) return dead;
    /* Nobody can race with the only holder, which saves a locked instruction. */
    int64_t had = atomic_load_explicit(&counted->references, memory_order_acquire);
    if (had == 1)
        atomic_store_explicit(&counted->references, 0, memory_order_relaxed);
    else
        had = atomic_fetch_sub_explicit(&counted->references, 1, memory_order_acq_rel);
    if (had < 1) gpuopt_fail_with(context, 0, GPUOPT_MISCOMPILED, "it released a buffer twice");
    if (had != 1) return dead;
    counted->next = dead;
    return counted;
}

inline void gpuopt_free_copies(gpuopt_context *context, gpuopt_buffer *buffer) {
    if (gpuopt_is_bare(buffer)) return;
    gpuopt_block *host = &buffer->copies[GPUOPT_HOST], *device = &buffer->copies[GPUOPT_DEVICE];
    if (host->address && !gpuopt_is_small(buffer)) gpuopt_give(context, host);
    if (device->address) gpuopt_give(context, device);
    if (buffer->parts) gpuopt_drop_parts(context, buffer);
}

static gpuopt_counted *drop_contents(gpuopt_context *context, gpuopt_buffer *buffer,
                                     gpuopt_counted *dead) {
    gpuopt_buffer **elements = gpuopt_handles_in(buffer);
    for (int64_t i = 0; elements && i < buffer->length; i++)
        dead = drop(context, elements[i], dead);
    /* Going backwards frees a tree in the usual order of making it, so its nodes stay in a row. */
    for (int64_t record = buffer->handles ? buffer->length : 0; record--;)
        for (int64_t i = buffer->handles->count; i--;)
            dead = drop(context, *gpuopt_handle_at(buffer, record, i), dead);
    return dead;
}

void gpuopt_release(gpuopt_context *context, gpuopt_buffer *handle) {
    for (gpuopt_counted *dead = drop(context, handle, NULL), *rest; dead; dead = rest) {
        rest = dead->next;
        if (dead->size_class < GPUOPT_BUFFER_CLASSES) {
            rest = drop_contents(context, (gpuopt_buffer *)dead, rest);
            gpuopt_free_copies(context, (gpuopt_buffer *)dead);
        } else {
            for (int32_t i = 0; i < dead->handles; i++)
                rest = drop(context, (gpuopt_buffer *)(uintptr_t)((box *)dead)->slots[i], rest);
        }
        give_back(context, dead);
    }
}

void gpuopt_sweep(gpuopt_context *maker) {
    for (gpuopt_buffer *buffer = maker->made; buffer; buffer = buffer->next_made)
        gpuopt_free_copies(maker, buffer);
}
