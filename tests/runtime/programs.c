/* Entry points written as the compiler would write them. Arrays hold int32 unless a comment says
 * otherwise, and conftest.py has the signatures. */
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "gpuopt.h"

#define ENTRY(name) gpuopt_status name(gpuopt_context *c, const uint64_t *in, uint64_t *out)
#define BUFFER(slot) ((gpuopt_buffer *)(slot))
#define TRY(succeeded) if (!(succeeded)) return 1

enum { ALLOCATION = 1, DIVISION, RECURSION };
enum { DIVIDE_KERNEL, SUM_KERNEL };
enum { UPDATE = GPUOPT_READ | GPUOPT_WRITE };
enum { CHUNK = 1000, THREADS = 128 };

static gpuopt_status give(uint64_t *out, gpuopt_buffer *buffer, int64_t offset, int64_t length) {
    out[0] = (uint64_t)buffer, out[1] = offset, out[2] = length;
    return 0;
}

static int32_t *on_host(gpuopt_context *c, gpuopt_buffer *buffer, int access) {
    return buffer ? gpuopt_acquire(c, ALLOCATION, buffer, GPUOPT_HOST, access) : NULL;
}

static uint64_t on_device(gpuopt_context *c, gpuopt_buffer *buffer, int access) {
    return buffer ? (uint64_t)gpuopt_acquire(c, ALLOCATION, buffer, GPUOPT_DEVICE, access) : 0;
}

/* ---- On the host ---- */

ENTRY(nothing) { return 0; }

ENTRY(subtract) { return out[0] = in[0] - in[1], 0; }

ENTRY(exponential) {
    double x;
    memcpy(&x, in, sizeof x);
    x = exp(x) + sinf(x);
    memcpy(out, &x, sizeof x);
    return 0;
}

ENTRY(zeros) {
    gpuopt_buffer *buffer = gpuopt_alloc(c, ALLOCATION, in[0], 4, GPUOPT_ZEROED);
    TRY(buffer);
    return give(out, buffer, 0, in[0]);
}

ENTRY(null_result) { return give(out, NULL, 0, 0); }

ENTRY(leak) { return !on_host(c, gpuopt_alloc(c, ALLOCATION, 100, 4, 0), GPUOPT_WRITE); }

/* Elements `start` to `start + count` of 0 to n-1, twice. */
ENTRY(window) {
    gpuopt_buffer *buffer = gpuopt_alloc(c, ALLOCATION, in[0], 4, 0);
    int32_t *xs = on_host(c, buffer, GPUOPT_WRITE);
    TRY(xs);
    for (uint64_t i = 0; i < in[0]; i++) xs[i] = i;
    gpuopt_retain(buffer);
    return give(out, buffer, in[1], in[2]) || give(out + 3, buffer, in[1], in[2]);
}

/* 0 to n-1, appended one at a time. */
ENTRY(append) {
    gpuopt_buffer *buffer = gpuopt_alloc(c, ALLOCATION, 0, 4, 0);
    TRY(buffer);
    for (uint64_t i = 0; i < in[0]; i++) {
        TRY(!gpuopt_resize(c, ALLOCATION, buffer, i + 1));
        int32_t *xs = on_host(c, buffer, GPUOPT_READ | GPUOPT_WRITE);
        TRY(xs);
        xs[i] = i;
    }
    return give(out, buffer, 0, gpuopt_length(buffer));
}

typedef struct {
    gpuopt_buffer *input;
    int32_t *output;
    int32_t carry;
} scan_state;

static gpuopt_status scan_chunk(gpuopt_context *c, void *captures, int64_t chunk) {
    scan_state *scan = captures;
    int64_t start = chunk * CHUNK, left = gpuopt_length(scan->input) - start;
    int64_t count = left < CHUNK ? left : CHUNK;
    const int32_t *xs = on_host(c, scan->input, GPUOPT_READ);
    gpuopt_buffer *scratch = gpuopt_alloc(c, ALLOCATION, count, 4, 0);
    int32_t *sums = on_host(c, scratch, GPUOPT_WRITE), sum = 0;
    TRY(xs && sums);
    for (int64_t i = 0; i < count; i++) {
        if (!xs[start + i]) return gpuopt_fault(c, DIVISION, start + i, -1), 1;
        sums[i] = sum += 100 / xs[start + i];
    }
    TRY(!gpuopt_ordered_begin(c));
    int32_t carry = scan->carry;
    scan->carry += sum;
    gpuopt_ordered_end(c);
    for (int64_t i = 0; i < count; i++) sums[i] += carry;
    gpuopt_stream_out(scan->output + start, sums, count * 4);
    gpuopt_release(c, scratch);
    return 0;
}

/* The running sum of 100 / x. */
ENTRY(scan) {
    gpuopt_buffer *result = gpuopt_alloc(c, ALLOCATION, in[1], 4, 0);
    scan_state state = {BUFFER(in[0]), on_host(c, result, GPUOPT_WRITE), 0};
    int64_t chunks = (in[1] + CHUNK - 1) / CHUNK;
    TRY(state.output && !gpuopt_parallel(c, 1, scan_chunk, &state, chunks, true));
    return give(out, result, 0, in[1]);
}

static gpuopt_status descend(gpuopt_context *c, int64_t levels, int64_t *depth) {
    volatile char frame[1024];
    if ((uintptr_t)frame < *(uintptr_t *)c) return gpuopt_stack_exhausted(c, RECURSION), 1;
    frame[0] = 1;
    if (!levels) return 0;
    TRY(!descend(c, levels - 1, depth));
    *depth += frame[0];
    return 0;
}

static gpuopt_status descend_chunk(gpuopt_context *c, void *captures, int64_t chunk) {
    uint64_t *state = captures;
    int64_t depth = 0;
    TRY(!descend(c, state[0], &depth));
    __atomic_fetch_add(&state[1], depth, __ATOMIC_RELAXED);
    return 0;
}

/* Recurses through `levels` frames of 1 KiB in each of `chunks`, and counts them. */
ENTRY(recurse) {
    uint64_t state[] = {in[0], 0};
    TRY(!gpuopt_parallel(c, 1, descend_chunk, state, in[1], false));
    return out[0] = state[1], 0;
}

static gpuopt_status hungry_chunk(gpuopt_context *c, void *captures, int64_t chunk) {
    volatile char frame[512 * 1024];
    for (int i = sizeof frame - 1; i >= 0; i -= 1024) frame[i] = 1;
    return 0;
}

ENTRY(use_stack) { return gpuopt_parallel(c, 1, hungry_chunk, NULL, in[0], false); }

/* Takes a buffer, sets the flag at the given address, and never ends by itself. */
ENTRY(forever) {
    TRY(on_host(c, gpuopt_alloc(c, ALLOCATION, 100, 4, 0), GPUOPT_WRITE));
    *(volatile int64_t *)in[0] = 1;
    return gpuopt_parallel(c, 1, hungry_chunk, NULL, INT64_MAX / 2, false);
}

/* ---- With kernels ---- */

#define ROW(groups, threads) (&(gpuopt_grid){{groups, 1, 1}, {threads, 1, 1}, 0, 0})

/* A new buffer that holds 100 / x, or NULL. */
static gpuopt_buffer *divide_all(gpuopt_context *c, gpuopt_buffer *xs) {
    int64_t n = gpuopt_length(xs);
    gpuopt_buffer *ys = gpuopt_alloc(c, ALLOCATION, n, 4, 0);
    uint64_t arguments[] = {on_device(c, ys, GPUOPT_WRITE), on_device(c, xs, GPUOPT_READ), n};
    if (!arguments[0] || !arguments[1]) return NULL;
    int64_t groups = (n + THREADS - 1) / THREADS;
    return gpuopt_launch(c, 0, DIVIDE_KERNEL, ROW(groups, THREADS), arguments, 3, 1) ? NULL : ys;
}

/* Divides `times` times over, and releases each temporary while its kernels are still queued. */
ENTRY(divide) {
    gpuopt_buffer *xs = BUFFER(in[0]);
    gpuopt_retain(xs);
    for (uint64_t time = 0; time < in[2]; time++) {
        gpuopt_buffer *ys = divide_all(c, xs);
        TRY(ys);
        gpuopt_release(c, xs);
        xs = ys;
    }
    return give(out, xs, 0, in[1]);
}

/* The kernel adds to what the mapped buffer holds: zero, or `start` if that is not 0. */
ENTRY(sum) {
    gpuopt_buffer *total = gpuopt_alloc(c, ALLOCATION, 1, 4, GPUOPT_MAPPED | GPUOPT_ZEROED);
    if (in[2]) {
        int32_t *start = on_host(c, total, GPUOPT_WRITE);
        TRY(start);
        *start = in[2];
    }
    uint64_t arguments[] = {on_device(c, total, GPUOPT_READ | GPUOPT_WRITE),
                            on_device(c, BUFFER(in[0]), GPUOPT_READ), in[1]};
    TRY(arguments[0] && arguments[1]);
    TRY(!gpuopt_launch(c, 0, SUM_KERNEL, ROW(1, 1), arguments, 3, 0));
    TRY(!gpuopt_peek(c, 0, total, 0, sizeof(int32_t), out));
    gpuopt_release(c, total);
    return 0;
}

/* Sums the first `count` quotients, fetching them one by one. */
ENTRY(peek) {
    gpuopt_buffer *ys = divide_all(c, BUFFER(in[0]));
    TRY(ys);
    for (uint64_t i = 0; i < in[2]; i++) {
        int32_t y;
        TRY(!gpuopt_peek(c, 0, ys, i, sizeof y, &y));
        out[0] += y;
    }
    gpuopt_release(c, ys);
    return 0;
}

/* Divides on the device, adds 1 on the host, and divides on the device again. */
ENTRY(ping_pong) {
    gpuopt_buffer *ys = divide_all(c, BUFFER(in[0]));
    int32_t *elements = on_host(c, ys, GPUOPT_READ | GPUOPT_WRITE);
    TRY(elements);
    for (uint64_t i = 0; i < in[1]; i++) elements[i]++;
    gpuopt_buffer *zs = divide_all(c, ys);
    TRY(zs);
    gpuopt_release(c, ys);
    return give(out, zs, 0, in[1]);
}

/* Zeros made on the device, and lengthened there. */
ENTRY(grow_zeros) {
    gpuopt_buffer *buffer = gpuopt_alloc(c, ALLOCATION, in[0], 4, GPUOPT_ZEROED);
    TRY(on_device(c, buffer, GPUOPT_READ) && !gpuopt_resize(c, ALLOCATION, buffer, in[1]));
    return give(out, buffer, 0, in[1]);
}

/* ---- Handles and boxes ---- */

/* The last of a chain of `n` links, which are boxes and buffers of handles in turn. */
static gpuopt_buffer *link_up(gpuopt_context *c, gpuopt_buffer *last, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        bool is_box = i % 16;
        gpuopt_buffer *link = is_box ? gpuopt_box(c, ALLOCATION, 2, 1)
                                     : gpuopt_alloc(c, ALLOCATION, 1, 8, GPUOPT_HANDLES);
        if (!link) return NULL;
        uint64_t *slots = is_box ? gpuopt_slots(link) : (uint64_t *)on_host(c, link, UPDATE);
        if (!slots || slots[0]) return NULL;
        slots[0] = (uint64_t)last;
        if (is_box) slots[1] = i;
        last = link;
    }
    return last;
}

/* Makes a chain and releases it: as it is (0), as a cycle (1), or not at all for a fault (2). */
ENTRY(chain) {
    gpuopt_buffer *first = gpuopt_box(c, ALLOCATION, 1, 1), *last = link_up(c, first, in[0]);
    TRY(first && last);
    if (in[1] == 2) return gpuopt_fault(c, DIVISION, 0, 0), 1;
    if (in[1] == 1) gpuopt_retain(last), gpuopt_slots(first)[0] = (uint64_t)last;
    gpuopt_release(c, last);
    return 0;
}

/* Fills and frees boxes of every size below `n`, twice. Counts the slots that start dirty. */
ENTRY(dirty_slots) {
    for (uint64_t i = 0; i < 2 * in[0]; i++) {
        gpuopt_buffer *box = gpuopt_box(c, ALLOCATION, i % in[0], 0);
        TRY(box);
        uint64_t *slots = gpuopt_slots(box);
        for (uint64_t slot = 0; slot < i % in[0]; slot++) out[0] += slots[slot]++ != 0;
        gpuopt_release(c, box);
    }
    return 0;
}

/* Appends boxes of 0 to n-1, and owns all but the first while the buffer is shared. Then halves
 * that copy and lengthens it again, and sums the boxes that it still has. */
ENTRY(shelve) {
    int64_t n = in[0];
    gpuopt_buffer *shelf = gpuopt_own(c, ALLOCATION, NULL, 0, 0, 8, GPUOPT_HANDLES), **boxes;
    for (int64_t i = 0; i < n; i++) {
        TRY(shelf && !gpuopt_resize(c, ALLOCATION, shelf, i + 1));
        TRY((boxes = (gpuopt_buffer **)on_host(c, shelf, UPDATE)) && !boxes[i]);
        TRY(boxes[i] = gpuopt_box(c, ALLOCATION, 1, 0));
        *gpuopt_slots(boxes[i]) = i;
    }
    gpuopt_retain(shelf);
    gpuopt_buffer *copy = gpuopt_own(c, ALLOCATION, shelf, 1, n - 1, 8, GPUOPT_HANDLES);
    gpuopt_release(c, shelf);
    TRY(copy && !gpuopt_resize(c, ALLOCATION, copy, n / 2));
    TRY(!gpuopt_resize(c, ALLOCATION, copy, n));
    TRY(boxes = (gpuopt_buffer **)on_host(c, copy, GPUOPT_READ));
    for (int64_t i = 0; i < n; i++) out[0] += boxes[i] ? *gpuopt_slots(boxes[i]) : 0;
    gpuopt_release(c, copy);
    return 0;
}

/* ---- Copy on write ---- */

/* The quotients, and a part of them that is owned while they are shared, and divided again. */
ENTRY(own_shared) {
    gpuopt_buffer *ys = divide_all(c, BUFFER(in[0]));
    TRY(ys && (!in[4] || on_host(c, ys, GPUOPT_READ)));
    gpuopt_retain(ys);
    gpuopt_buffer *part = gpuopt_own(c, ALLOCATION, ys, in[2], in[3], 4, 0);
    TRY(part && part != ys && gpuopt_own(c, ALLOCATION, part, 0, in[3], 4, 0) == part);
    gpuopt_buffer *zs = divide_all(c, part);
    TRY(zs);
    gpuopt_release(c, part);
    return give(out, ys, 0, in[1]) || give(out + 3, zs, 0, in[3]);
}

/* Static data as it is, or with its first element raised by `step`. */
ENTRY(constant) {
    static const int32_t primes[] = {2, 3, 5, 7};
    gpuopt_buffer *buffer = gpuopt_constant(c, ALLOCATION, primes, sizeof primes);
    TRY(buffer && (!in[1] || on_device(c, buffer, GPUOPT_READ)));
    if (in[0]) {
        int32_t *xs = on_host(c, buffer = gpuopt_own(c, ALLOCATION, buffer, 0, 4, 4, 0), UPDATE);
        TRY(xs);
        xs[0] += in[0];
    }
    return give(out, buffer, 0, 4);
}

/* ---- Output ---- */

/* Prints the bytes `times` times over, one at a time, and then faults if asked to. */
ENTRY(print) {
    const char *bytes = gpuopt_acquire(c, ALLOCATION, BUFFER(in[0]), GPUOPT_HOST, GPUOPT_READ);
    for (uint64_t i = 0; i < in[1] * in[2]; i++) TRY(!gpuopt_write(c, 0, bytes + i % in[1], 1));
    return in[3] ? gpuopt_fault(c, DIVISION, 0, 0), 1 : 0;
}

static gpuopt_status print_chunk(gpuopt_context *c, void *captures, int64_t chunk) {
    char line[100] = {[99] = '\n'};
    return gpuopt_write(c, 0, memset(line, 'a' + chunk % 26, 99), sizeof line);
}

ENTRY(print_lines) { return gpuopt_parallel(c, 1, print_chunk, NULL, in[0], false); }

ENTRY(print_around_kernel) {
    TRY(!gpuopt_write(c, 0, "before\n", 7));
    gpuopt_buffer *ys = divide_all(c, BUFFER(in[0]));
    TRY(ys && !gpuopt_write(c, 0, "after\n", 6));
    gpuopt_release(c, ys);
    return 0;
}

/* ---- Written parameters ---- */

/* Adds `ys`, reversed, to `xs` on the host. Returns the address that it wrote to. */
ENTRY(add_reversed) {
    gpuopt_buffer *buffer = gpuopt_own(c, ALLOCATION, BUFFER(in[0]), 0, in[1], 4, 0);
    int32_t *xs = on_host(c, buffer, UPDATE), *ys = on_host(c, BUFFER(in[2]), GPUOPT_READ);
    TRY(xs && ys);
    for (uint64_t i = 0; i < in[1]; i++) xs[i] += ys[in[3] - 1 - i];
    return out[0] = (uint64_t)xs, give(out + 1, buffer, 0, in[1]);
}

/* Replaces each element by 100 / x on the device. */
ENTRY(divide_in_place) {
    gpuopt_buffer *buffer = gpuopt_own(c, ALLOCATION, BUFFER(in[0]), 0, in[1], 4, 0);
    uint64_t xs = on_device(c, buffer, UPDATE), arguments[] = {xs, xs, in[1]};
    int64_t groups = 1 + in[1] / THREADS;
    TRY(xs && !gpuopt_launch(c, 0, DIVIDE_KERNEL, ROW(groups, THREADS), arguments, 3, 1));
    return give(out, buffer, 0, in[1]);
}

/* Swaps its arguments, and returns what the first one was. */
ENTRY(swap) {
    gpuopt_retain(BUFFER(in[0]));
    return give(out, BUFFER(in[0]), 0, in[1]) || give(out + 3, BUFFER(in[2]), 0, in[3]) ||
           give(out + 6, BUFFER(in[0]), 0, in[1]);
}
