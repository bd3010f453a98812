/* OpenCL's memory has handles where the core expects addresses. So each buffer gets a slot in a
 * table and a made-up address, whose high bits are the slot's number and the rest an offset. */
#include <stdlib.h>

#include "opencl_driver.h"

enum { OFFSET_BITS = 40, MOST_SLOTS = 1 << 22 };
enum { BLOCKING = 1, READ_WRITE = 1, ALLOC_HOST_PTR = 16, MAP_READ_WRITE = 3 };
enum { CONTENT_UNDEFINED = 2 };
enum { ALLOCATION_FAILURE = -4, OUT_OF_RESOURCES = -5, OUT_OF_HOST_MEMORY = -6 };
enum { INVALID_BUFFER_SIZE = -61 };

/* Slot 0 is never used, so that no address is NULL. */
typedef struct gpuopt_opencl_slot {
    void *buffer, *mapping;
    size_t bytes, next_free;
} slot;

/* ---- The table ---- */

static bool grow_table(gpuopt_opencl *cl) {
    size_t old = cl->slot_count ? cl->slot_count : 1, count = 2 * old;
    slot *slots = count <= MOST_SLOTS ? realloc(cl->slots, count * sizeof *slots) : NULL;
    if (!slots) return false;
    slots[0] = (slot){0};
    for (size_t n = old; n < count; n++) slots[n] = (slot){.next_free = (n + 1) % count};
    cl->slots = slots;
    cl->slot_count = count;
    cl->first_free_slot = old;
    return true;
}

/* The slot's number, or 0 if there is no room. Drivers promise more memory than they have. */
static size_t take_slot(gpuopt_opencl *cl, slot content) {
    if (content.bytes > cl->setup.memory_bytes - cl->used_bytes) return 0;
    if (!cl->first_free_slot && !grow_table(cl)) return 0;
    size_t number = cl->first_free_slot;
    cl->first_free_slot = cl->slots[number].next_free;
    cl->slots[number] = content;
    cl->used_bytes += content.bytes;
    return number;
}

static slot give_slot(gpuopt_opencl *cl, const void *memory, bool mapped) {
    size_t number = mapped ? 1 : (uintptr_t)memory >> OFFSET_BITS;
    while (mapped && cl->slots[number].mapping != memory) number++;
    slot content = cl->slots[number];
    cl->slots[number] = (slot){.next_free = cl->first_free_slot};
    cl->first_free_slot = number;
    cl->used_bytes -= content.bytes;
    return content;
}

gpuopt_opencl_place gpuopt_opencl_locate(const gpuopt_opencl *cl, const void *address) {
    size_t number = (uintptr_t)address >> OFFSET_BITS;
    void *buffer = number < cl->slot_count ? cl->slots[number].buffer : NULL;
    return (gpuopt_opencl_place){buffer, (uintptr_t)address - (number << OFFSET_BITS)};
}

/* ---- Allocating ---- */

static void release(gpuopt_opencl *cl, slot content) {
    void *queue = cl->setup.queue;
    if (content.mapping)
        cl->clEnqueueUnmapMemObject(queue, content.buffer, content.mapping, 0, NULL, NULL);
    cl->clFinish(queue);
    if (content.buffer) cl->clReleaseMemObject(content.buffer);
}

/* A driver takes the memory only at its first use. That is brought forward, to where having no room
 * can still be put right. */
static cl_int create(gpuopt_opencl *cl, size_t bytes, bool mapped, slot *made) {
    void *queue = cl->setup.queue;
    uint64_t flags = READ_WRITE | (mapped ? ALLOC_HOST_PTR : 0);
    cl_int code;
    made->buffer = cl->clCreateBuffer(cl->setup.context, flags, bytes, NULL, &code);
    if (code) return code;
    if (!mapped)
        return cl->clEnqueueMigrateMemObjects(queue, 1, &made->buffer, CONTENT_UNDEFINED, 0, NULL,
                                              NULL);
    made->mapping = cl->clEnqueueMapBuffer(queue, made->buffer, BLOCKING, MAP_READ_WRITE, 0, bytes,
                                           0, NULL, NULL, &code);
    return code;
}

gpuopt_error gpuopt_opencl_allocate(void *state, size_t bytes, bool mapped, void **memory) {
    *memory = NULL;
    if (bytes >> OFFSET_BITS) return NULL;
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    slot content = {.bytes = mapped ? 0 : bytes};
    cl_int code = create(cl, bytes, mapped, &content);
    size_t number = code ? 0 : take_slot(cl, content);
    if (number)
        *memory = mapped ? content.mapping : (void *)(number << OFFSET_BITS);
    else
        release(cl, content);
    bool no_room = code == ALLOCATION_FAILURE || code == OUT_OF_RESOURCES ||
                   code == OUT_OF_HOST_MEMORY || code == INVALID_BUFFER_SIZE;
    return gpuopt_opencl_leave(cl, no_room ? 0 : code);
}

void gpuopt_opencl_free(void *state, void *memory, bool mapped) {
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    release(cl, give_slot(cl, memory, mapped));
    gpuopt_opencl_leave(cl, 0);
}

/* ---- Moving bytes ---- */

gpuopt_error gpuopt_opencl_upload(void *state, void *to, size_t offset, const void *from,
                                  size_t bytes, void **timer) {
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    gpuopt_opencl_place target = gpuopt_opencl_locate(cl, (char *)to + offset);
    cl_int code = cl->clEnqueueWriteBuffer(cl->setup.queue, target.buffer, BLOCKING, target.offset,
                                           bytes, from, 0, NULL, timer);
    return gpuopt_opencl_leave(cl, code);
}

/* A wait follows anyway, and NVIDIA's driver hands a read that does not block to a slow thread.
 * But one that blocks keeps all other threads from the queue, which a timer is taken to avoid. */
gpuopt_error gpuopt_opencl_download(void *state, void *to, void *from, size_t offset, size_t bytes,
                                    void **timer) {
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    gpuopt_opencl_place source = gpuopt_opencl_locate(cl, (char *)from + offset);
    cl_int code = cl->clEnqueueReadBuffer(cl->setup.queue, source.buffer, !timer, source.offset,
                                          bytes, to, 0, NULL, timer);
    return gpuopt_opencl_leave(cl, code);
}

gpuopt_error gpuopt_opencl_copy(void *state, void *to, void *from, size_t offset, size_t bytes,
                                void **timer) {
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    gpuopt_opencl_place source = gpuopt_opencl_locate(cl, (char *)from + offset);
    gpuopt_opencl_place target = gpuopt_opencl_locate(cl, to);
    cl_int code = cl->clEnqueueCopyBuffer(cl->setup.queue, source.buffer, target.buffer,
                                          source.offset, target.offset, bytes, 0, NULL, timer);
    return gpuopt_opencl_leave(cl, code);
}

/* Drivers fill a pattern at a time, so the widest that divides the range is the fastest. */
gpuopt_error gpuopt_opencl_zero(void *state, void *memory, size_t offset, size_t bytes) {
    static const char zeros[16];
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    gpuopt_opencl_place target = gpuopt_opencl_locate(cl, (char *)memory + offset);
    size_t width = (size_t)1 << __builtin_ctzll(target.offset | bytes | sizeof zeros);
    cl_int code = cl->clEnqueueFillBuffer(cl->setup.queue, target.buffer, zeros, width,
                                          target.offset, bytes, 0, NULL, NULL);
    return gpuopt_opencl_leave(cl, code);
}
