/* Coherence by parts, on one mock device and on three, against a model that is a plain array.
 *
 * Each round cuts two buffers into pieces, and gives each piece to a host task or to a kernel. They
 * all run at once, and the host's acquires reach into their neighbours. */
#include <string.h>

#include "coherence.h"
#include "generated.h"

extern const gpuopt_device_table mock_table;

enum { DEVICES = 3, LENGTH = 6000, MOST_PIECES = 12, ROUNDS = 30, SEEDS = 8 };
enum { READ = GPUOPT_READ, WRITE = GPUOPT_WRITE, UPDATE = READ | WRITE };
enum { MIX, DIVIDE };

static gpuopt_program programs[DEVICES];

static int64_t below(uint64_t *seed, int64_t limit) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (*seed >> 33) % limit;
}

static uint32_t *part(gpuopt_context *c, gpuopt_buffer *buffer, int space, int access,
                      int64_t start, int64_t length) {
    uint32_t *elements = gpuopt_acquire_part(c, 1, buffer, space, access, start, length);
    assert(elements || gpuopt_status_of(c));
    return elements;
}

static gpuopt_buffer *zeros(gpuopt_context *c, int64_t length) {
    return gpuopt_alloc(c, 1, length, 4, GPUOPT_ZEROED);
}

static void launch(gpuopt_context *c, int kernel, uint32_t *ys, uint32_t *xs, int64_t length) {
    static const gpuopt_grid grid = {{1, 1, 1}, {1, 1, 1}};
    gpuopt_launch(c, 1, kernel, &grid, (uint64_t[]){P(ys), P(xs), length}, 3, kernel == DIVIDE);
}

/* A task that runs one kernel. It says on which device. */
static int run_kernel(gpuopt_context *c, int kernel, gpuopt_buffer *ys, int64_t y,
                      gpuopt_buffer *xs, int64_t x, int64_t length) {
    gpuopt_range ranges[] = {{ys, y, length, 1, 0, true}, {xs, x, length, 1, 0, false}};
    gpuopt_begin_launches(c, ranges, 2);
    int device = gpuopt_chosen_device(c);
    uint32_t *to = part(c, ys, GPUOPT_DEVICE, UPDATE, y, length);
    uint32_t *from = part(c, xs, GPUOPT_DEVICE, READ, x, length);
    sched_yield();
    launch(c, kernel, to + y, from + x, length);
    gpuopt_end_launches(c, ranges, 2);
    return device;
}

/* ---- Against the model ---- */

typedef struct {
    gpuopt_buffer *buffer;
    uint32_t model[LENGTH];
} modelled;

/* One buffer is only read in a round, so any task may read any of it. */
typedef struct {
    modelled *written, *read;
    int64_t cuts[MOST_PIECES + 1];
    uint64_t seed;
} round_of_tasks;

typedef struct {
    gpuopt_buffer *buffer;
    const uint32_t *model;
    int64_t start;
} inspection;

CHUNK(inspect) {
    const inspection *what = captures;
    int64_t at = what->start + i;
    assert(part(c, what->buffer, GPUOPT_HOST, READ, at, 1)[at] == what->model[at]);
    return 0;
}

static void mix(uint32_t *ys, const uint32_t *xs, int64_t length) {
    for (int64_t i = 0; i < length; i++) ys[i] = 3 * ys[i] + xs[i] + 1;
}

/* A task that launches twice, and reads its own results in between, on any thread. */
static void launch_and_look(gpuopt_context *c, modelled *ys, modelled *xs, int64_t start,
                            int64_t length) {
    gpuopt_range range = {ys->buffer, start, length, 1, 0, true};
    gpuopt_begin_launches(c, &range, 1);
    for (int time = 0; time < 2; time++) {
        uint32_t *to = part(c, ys->buffer, GPUOPT_DEVICE, UPDATE, start, length);
        launch(c, MIX, to + start, part(c, xs->buffer, GPUOPT_DEVICE, READ, 0, length), length);
        mix(ys->model + start, xs->model, length);
        inspection what = {ys->buffer, ys->model, start};
        gpuopt_parallel(c, 1, inspect, &what, gpuopt_min(length, 8), false);
    }
    gpuopt_end_launches(c, &range, 1);
}

CHUNK(run_piece) {
    const round_of_tasks *round = captures;
    gpuopt_buffer *ys = round->written->buffer, *xs = round->read->buffer;
    uint32_t *model = round->written->model, *elements, value;
    uint64_t seed = round->seed + i * 7919;
    int64_t start = round->cuts[i], end = round->cuts[i + 1], length = end - start;
    int64_t x = below(&seed, LENGTH - length + 1), slack = below(&seed, LENGTH);
    switch (below(&seed, 9)) {
    case 0: /* As for a tile, whose span may also reach beyond the buffer. */
        elements = part(c, ys, GPUOPT_HOST, UPDATE, start - slack, length + 2 * slack);
        for (int64_t at = start; at < end; at++) assert(elements[at]++ == model[at]++);
        break;
    case 1:
        elements = part(c, ys, GPUOPT_HOST, READ, start - slack, length + 2 * slack);
        assert(!memcmp(elements + start, model + start, 4 * length));
        break;
    case 2:
        for (int64_t at = start; at < end; at += 1 + slack % 50)
            part(c, ys, GPUOPT_HOST, WRITE, at, 1)[at] = model[at] = seed + at;
        break;
    case 3:
        for (int64_t at = x; at < x + length; at += 1 + slack % 50)
            assert(!gpuopt_peek(c, 1, xs, at, 4, &value) && value == round->read->model[at]);
        break;
    case 4: launch_and_look(c, round->written, round->read, start, length); break;
    case 5: break;
    default:
        run_kernel(c, MIX, ys, start, xs, x, length);
        mix(model + start, round->read->model + x, length);
    }
    return gpuopt_status_of(c);
}

/* What knows nothing of parts. */
static void use_whole(gpuopt_context *c, modelled *it, uint64_t *seed) {
    int64_t kept = below(seed, LENGTH);
    gpuopt_buffer *original = it->buffer;
    switch (below(seed, 8)) {
    case 0:
        assert(!memcmp(gpuopt_acquire(c, 1, original, GPUOPT_HOST, READ), it->model, 4 * LENGTH));
        assert(original->valid & bit(GPUOPT_HOST));
        break;
    case 1:
        assert(gpuopt_acquire(c, 1, original, below(seed, 2), UPDATE));
        assert(!(original->valid & IN_PARTS));
        break;
    case 2:
        assert(!gpuopt_resize(c, 1, original, kept) && !gpuopt_resize(c, 1, original, LENGTH));
        memset(it->model + kept, 0, 4 * (LENGTH - kept));
        break;
    case 3:
        gpuopt_retain(original);
        it->buffer = gpuopt_own(c, 1, original, 0, LENGTH, 4, 0);
        it->buffer->flags |= GPUOPT_ZEROED;
        gpuopt_release(c, original);
    }
}

static _Thread_local modelled pair[2];

/* The result is a part of the first buffer. */
static gpuopt_status run_rounds(gpuopt_context *c, const uint64_t *in, uint64_t *out) {
    uint64_t seed = in[0];
    for (int i = 0; i < 2; i++) pair[i] = (modelled){zeros(c, LENGTH)};
    for (int n = 0; n < ROUNDS; n++) {
        int64_t which = below(&seed, 2), pieces = 1 + below(&seed, MOST_PIECES);
        round_of_tasks round = {&pair[which], &pair[!which], .seed = below(&seed, 1 << 30)};
        for (int64_t i = 1; i < pieces; i++)
            round.cuts[i] = round.cuts[i - 1] + below(&seed, (LENGTH - round.cuts[i - 1]) / 2 + 1);
        round.cuts[pieces] = LENGTH;
        if (gpuopt_parallel(c, 1, run_piece, &round, pieces, false)) return 1;
        use_whole(c, &pair[which], &seed);
    }
    gpuopt_release(c, pair[1].buffer);
    out[0] = P(pair[0].buffer), out[1] = 5, out[2] = LENGTH - 10;
    return 0;
}

static gpuopt_program program_for(gpuopt_entry *entry, int devices) {
    static gpuopt_leaf number = {8, 0}, array = {4, 1};
    gpuopt_program program = programs[0];
    program.entry = entry, program.launching_tasks = true;
    program.parameters = &number, program.parameter_count = 1, program.results = &array;
    program.peers = &programs[1], program.peer_count = devices - 1;
    return program;
}

static void *check_against_model(void *unused) {
    static _Atomic uint64_t seeds;
    for (int n = 0; n < SEEDS; n++) {
        gpuopt_program program = program_for(run_rounds, n % 2 ? DEVICES : 1);
        program.result_count = 1;
        gpuopt_value seed = {.scalar = seeds++}, result;
        assert(!gpuopt_invoke(&program, &seed, &result, n % 3, (gpuopt_hooks){0}).kind);
        uint32_t elements[LENGTH - 10];
        gpuopt_array host = {.block.address = elements, .bytes = sizeof elements};
        assert(!gpuopt_copy_array(&host, &result.array).kind);
        assert(!memcmp(elements, pair[0].model + 5, sizeof elements));
        gpuopt_free_array(&result.array, false);
    }
    return unused;
}

/* ---- What moves, and where kernels go ---- */

/* Since it was last asked. */
static bool has_moved(int64_t elements_to_device, int64_t elements_to_host) {
    int64_t up = atomic_exchange(&gpuopt_counts.bytes_to_device, 0);
    int64_t down = atomic_exchange(&gpuopt_counts.bytes_to_host, 0);
    return up == 4 * elements_to_device && down == 4 * elements_to_host;
}

static gpuopt_status count_bytes(gpuopt_context *c, const uint64_t *in, uint64_t *out) {
    enum { LARGE = 3 << 20 };
    gpuopt_buffer *ys = zeros(c, LARGE), *xs = zeros(c, LARGE);
    part(c, xs, GPUOPT_HOST, UPDATE, 7, 1)[7] = 10;
    run_kernel(c, MIX, ys, 0, xs, 0, LARGE);
    assert(has_moved(1, 0));
    for (int step = 0; step < 3; step++) run_kernel(c, MIX, ys, 100, xs, 0, 50);
    assert(has_moved(0, 0) && ys->valid == bit(GPUOPT_DEVICE));
    assert(part(c, ys, GPUOPT_HOST, UPDATE, 5, 2000)[7] == 11 && has_moved(0, 2000));
    assert(part(c, ys, GPUOPT_HOST, READ, 1000, 3000)[3999] == 1 && has_moved(0, 1995));
    run_kernel(c, MIX, ys, 1000, xs, 0, 9000);
    assert(has_moved(1005, 0));

    /* A large part is staged in pieces, and one element at a time is soon many at a time. */
    assert(part(c, ys, GPUOPT_HOST, UPDATE, 500000, LARGE)[LARGE - 1] == 1);
    run_kernel(c, MIX, ys, 600000, xs, 0, LARGE - 600000);
    assert(has_moved(LARGE - 600000, LARGE - 500000));
    int copies = 0;
    for (int64_t at = 600000; at < 900000; at++) {
        assert(part(c, ys, GPUOPT_HOST, READ, at, 1)[at] == (at == 600007 ? 14 : 4));
        copies += gpuopt_counts.bytes_to_host && !has_moved(0, 0);
    }
    assert(copies < 50);
    gpuopt_release(c, ys), gpuopt_release(c, xs);
    return 0;
}

static gpuopt_status spread(gpuopt_context *c, const uint64_t *in, uint64_t *out) {
    gpuopt_buffer *ys = zeros(c, 3000), *xs = zeros(c, 1000), *next = zeros(c, 1000);
    part(c, xs, GPUOPT_HOST, UPDATE, 0, 1000);
    for (int step = 0; step < 4; step++)
        for (int i = 0; i < DEVICES; i++)
            assert(run_kernel(c, MIX, ys, 1000 * i, xs, 0, 1000) == i);
    assert(run_kernel(c, MIX, next, 0, ys, 1000, 1000) == 1 && has_moved(3000, 0));
    assert(run_kernel(c, MIX, ys, 1900, ys, 2400, 500) == 2 && has_moved(100, 100));
    /* The last device faults, and nothing but the end of the call waits for it. */
    run_kernel(c, DIVIDE, ys, 2000, xs, 0, 1000);
    gpuopt_release(c, ys), gpuopt_release(c, xs), gpuopt_release(c, next);
    return 0;
}

/* A buffer can have memory, and yet no element that has been used. */
static gpuopt_status outgrow(gpuopt_context *c, const uint64_t *in, uint64_t *out) {
    for (int space = GPUOPT_HOST; space <= GPUOPT_DEVICE; space++) {
        gpuopt_buffer *xs = zeros(c, 10);
        part(c, xs, space, UPDATE, 8, 2);
        assert(!gpuopt_resize(c, 1, xs, 5) && !gpuopt_resize(c, 1, xs, LENGTH));
        assert(gpuopt_acquire(c, 1, xs, space, UPDATE) && xs->copies[space].capacity >= 4 * LENGTH);
        const uint32_t *elements = gpuopt_acquire(c, 1, xs, GPUOPT_HOST, READ);
        for (int64_t at = 0; at < LENGTH; at++) assert(!elements[at]);
        gpuopt_release(c, xs);
    }
    return 0;
}

static gpuopt_failure run_on(int devices, gpuopt_entry *entry) {
    gpuopt_program program = program_for(entry, devices);
    return gpuopt_invoke(&program, &(gpuopt_value){0}, NULL, GPUOPT_TO_HOST, (gpuopt_hooks){0});
}

static void count_span(void *kernels, const gpuopt_span *span) {
    *(int64_t *)kernels += span->kind == GPUOPT_TRACED_KERNEL;
}

static void *check_with_trace(void *unused) {
    int64_t kernels = 0, first = gpuopt_start_tracing();
    check_against_model(NULL);
    assert(!gpuopt_stop_tracing(first, count_span, &kernels) && kernels >= SEEDS * ROUNDS);
    return check_against_model(unused);
}

int main(void) {
    static void *kernels[DEVICES][2];
    for (uintptr_t i = 0; i < DEVICES; i++) {
        programs[i].device = gpuopt_open_device(&mock_table, (void *)i, 1, 0, 0);
        programs[i].kernels = kernels[i], programs[i].kernel_count = 2;
        gpuopt_kernel_name names[] = {[MIX] = {"mix", ""}, [DIVIDE] = {"divide", ""}};
        assert(!gpuopt_load_kernels(&programs[i], ".entry", 6, names, 0, 0));
    }
    assert(!run_on(1, count_bytes).kind);
    assert(run_on(DEVICES, spread).site == 2);
    assert(!run_on(1, outgrow).kind);
    run_alone_and_together(check_with_trace);
    for (int i = 0; i < DEVICES; i++) gpuopt_trim(programs[i].device);
}
