/* Calls from several threads at once, with nested loops, shared buffers, boxes, output, faults and
 * a device. It is built with the core under a sanitizer, and prints "ok" if all went well. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

#include "embed.h"

extern const gpuopt_device_table mock_table;
gpuopt_entry scan, divide, sum, chain, dirty_slots, shelve, print_lines;
gpuopt_entry constant, divide_in_place, swap;

enum { CALLERS = 3, ROUNDS = 40, LENGTH = 20011, OUTER = 6, INNER = 50 };

typedef struct {
    gpuopt_buffer *cells[INNER];
    int64_t faulty;
} row;

static gpuopt_status fill_cell(gpuopt_context *c, void *captures, int64_t i) {
    row *r = captures;
    if (!(r->cells[i] = gpuopt_alloc(c, 1, 1 + i * i * 8, 8, GPUOPT_ZEROED))) return 1;
    int64_t *cell = gpuopt_acquire(c, 1, r->cells[i], GPUOPT_HOST, GPUOPT_READ | GPUOPT_WRITE);
    if (!cell) return 1;
    *cell += i;
    return i == r->faulty ? gpuopt_fault(c, 2, i, 0), 1 : 0;
}

/* Buffers are made by whoever runs the inner chunk, and released by the owner of the inner loop. */
static gpuopt_status sum_row(gpuopt_context *c, void *captures, int64_t i) {
    int64_t *state = captures, total = 0, value;
    row r = {.faulty = i == OUTER / 2 ? state[0] : -1};
    if (gpuopt_parallel(c, 1, fill_cell, &r, INNER, false)) return 1;
    for (int cell = 0; cell < INNER; cell++) {
        if (gpuopt_peek(c, 1, r.cells[cell], 0, sizeof value, &value)) return 1;
        total += value;
        gpuopt_release(c, r.cells[cell]);
    }
    if (gpuopt_ordered_begin(c)) return 1;
    state[1] = 2 * state[1] + total + i;
    gpuopt_ordered_end(c);
    return 0;
}

static gpuopt_status nested(gpuopt_context *c, const uint64_t *in, uint64_t *out) {
    int64_t state[] = {in[0], 0};
    gpuopt_status status = gpuopt_parallel(c, 1, sum_row, state, OUTER, true);
    out[0] = state[1];
    return status;
}

/* Each chunk copies a shared shelf to add a box. Any thread may free that copy later. */
static gpuopt_status extend_shelf(gpuopt_context *c, void *captures, int64_t i) {
    gpuopt_buffer **shelves = captures;
    gpuopt_retain(shelves[INNER]);
    gpuopt_buffer *mine = gpuopt_own(c, 1, shelves[INNER], 0, 1, 8, GPUOPT_HANDLES);
    if (!mine || gpuopt_resize(c, 1, mine, 2)) return 1;
    gpuopt_buffer **boxes = gpuopt_acquire(c, 1, mine, GPUOPT_HOST, GPUOPT_READ | GPUOPT_WRITE);
    if (!boxes || !(boxes[1] = gpuopt_box(c, 1, 1 + i, 1))) return 1;
    gpuopt_retain(boxes[0]);
    gpuopt_slots(boxes[1])[0] = (uintptr_t)boxes[0];
    shelves[i] = mine;
    return 0;
}

static gpuopt_status free_shelf(gpuopt_context *c, void *captures, int64_t i) {
    gpuopt_release(c, ((gpuopt_buffer **)captures)[INNER - i]);
    return 0;
}

static gpuopt_status share_shelves(gpuopt_context *c, const uint64_t *in, uint64_t *out) {
    for (uint64_t time = 0; time < in[0]; time++) {
        gpuopt_buffer *shelves[INNER + 1] = {[INNER] = gpuopt_alloc(c, 1, 1, 8, GPUOPT_HANDLES)};
        gpuopt_buffer **boxes = gpuopt_acquire(c, 1, shelves[INNER], GPUOPT_HOST, GPUOPT_WRITE);
        if (!boxes || !(boxes[0] = gpuopt_box(c, 1, 0, 0)) ||
            gpuopt_parallel(c, 1, extend_shelf, shelves, INNER, false) ||
            gpuopt_parallel(c, 1, free_shelf, shelves, INNER + 1, false))
            return 1;
    }
    return 0;
}

/* A record of a table owns a row and shares a token. */
static const struct {
    int64_t count, owned, offsets[2];
} ROW_AND_TOKEN = {2, 1, {0, 8}};

static gpuopt_buffer **handles_of(gpuopt_buffer *table) {
    return *(gpuopt_buffer ***)((char *)table + GPUOPT_HOST_ADDRESS_AT);
}

/* Changes a copy of the table, tries to free the token, and prints a byte if that worked. */
static gpuopt_status copy_table(gpuopt_context *c, void *captures, int64_t i) {
    gpuopt_buffer *table = captures;
    gpuopt_retain(table);
    if (gpuopt_copy(c, 1, &table)) return 1;
    gpuopt_buffer **handles = handles_of(table);
    int64_t *row;
    bool done;
    if (gpuopt_pin(c, 1, handles[2 * i], (void **)&row) || gpuopt_free(c, 1, handles[1], &done))
        return 1;
    assert(row[10 * i] == i && handles[1] == handles_of(captures)[1]);
    row[10 * i] = -1;
    gpuopt_release(c, table);
    gpuopt_begin_text(c);
    return gpuopt_write(c, 1, "!", done) || gpuopt_end_text(c, 1);
}

static gpuopt_status share_table(gpuopt_context *c, const uint64_t *in, uint64_t *out) {
    int32_t flags = in[0];
    flags |= GPUOPT_ZEROED;
    gpuopt_buffer *table = gpuopt_new(c, 1, INNER, 16, (void *)&ROW_AND_TOKEN, flags);
    gpuopt_buffer **handles = handles_of(table);
    handles[1] = gpuopt_new(c, 1, 1, 1, NULL, flags | GPUOPT_FREEABLE);
    for (int i = 0; i < INNER; i++) {
        handles[2 * i] = gpuopt_new(c, 1, 10 * i + 1, 8, NULL, flags);
        ((int64_t *)gpuopt_acquire(c, 1, handles[2 * i], GPUOPT_HOST, GPUOPT_READ))[10 * i] = i;
    }
    if (gpuopt_parallel(c, 1, copy_table, table, INNER, false)) return 1;
    /* With the last reference, a copy is the original. */
    gpuopt_buffer *moved = table, *last_row = handles[2 * INNER - 2];
    if (gpuopt_copy(c, 1, &moved)) return 1;
    out[0] = moved == table && handles[2 * INNER - 2] == last_row;
    if (in[1]) return gpuopt_fault(c, 2, 0, 0), 1;
    gpuopt_release(c, table);
    return 0;
}

static gpuopt_leaf scalar = {8, 0}, array_then_scalar[] = {{4, 1}, {8, 0}};
static gpuopt_program on_device = {.parameters = array_then_scalar, .result_count = 1};

static void check_nested(int64_t faulty) {
    gpuopt_program program = {nested, false, 1, 1, &scalar, &scalar};
    gpuopt_value argument = {.scalar = faulty}, result;
    gpuopt_failure failure =
        gpuopt_invoke(&program, &argument, &result, GPUOPT_TO_HOST, (gpuopt_hooks){0});
    uint64_t expected = 0;
    for (int i = 0; i < OUTER; i++) expected = 2 * expected + INNER * (INNER - 1) / 2 + i;
    assert(faulty < 0 ? !failure.kind && result.scalar == expected : failure.details[0] == faulty);
}

static bool count_bytes(void *total, const char *bytes, size_t count) {
    return (*(size_t *)total += count) < 200000;
}

/* The result of an entry point that takes two numbers, plus the number of bytes that it prints. */
static uint64_t total_of(gpuopt_entry *entry, int64_t first, int64_t second, bool fails) {
    gpuopt_program program = {entry, false, 2, 1, (gpuopt_leaf[]){scalar, scalar}, &scalar};
    gpuopt_value arguments[] = {{.scalar = first}, {.scalar = second}}, result = {0};
    size_t printed = 0;
    gpuopt_hooks hooks = {.write = count_bytes, .state = &printed};
    assert(fails == !!gpuopt_invoke(&program, arguments, &result, GPUOPT_TO_HOST, hooks).kind);
    return result.scalar + printed;
}

static void check_handles_and_output(void) {
    total_of(chain, 500, 0, false);
    total_of(chain, 500, 2, true);
    total_of(share_shelves, 3, 0, false);
    assert(total_of(share_table, 0, 0, false) == 2);
    assert(total_of(share_table, GPUOPT_AT_HOME, 0, false) == 2);
    total_of(share_table, GPUOPT_AT_HOME, 1, true);
    assert(total_of(dirty_slots, 70, 0, false) == 0);
    assert(total_of(shelve, 200, 0, false) == 5050);
    assert(total_of(print_lines, 1000, 0, false) == 100000);
    total_of(print_lines, 1000000, 0, true);
}

static gpuopt_failure call(gpuopt_entry *entry, gpuopt_leaf leaf, gpuopt_array xs, int64_t number,
                           gpuopt_value *result) {
    gpuopt_program program = on_device;
    program.entry = entry, program.parameter_count = 2, program.results = &leaf;
    gpuopt_value arguments[] = {{.array = xs, .extents = {LENGTH}}, {.scalar = number}};
    return gpuopt_invoke(&program, arguments, result, GPUOPT_TO_HOST, (gpuopt_hooks){0});
}

/* The chunks of `scan` all acquire one buffer that starts on the device. */
static void check_device(bool faulty) {
    int32_t xs[LENGTH];
    for (int i = 0; i < LENGTH; i++) xs[i] = faulty && i == LENGTH / 2 ? 0 : 25;
    gpuopt_array host = {.block.address = xs, .bytes = sizeof xs}, resident;
    assert(!gpuopt_new_array(on_device.device, sizeof xs, false, &resident).kind);
    assert(!gpuopt_copy_array(&resident, &host).kind);

    gpuopt_value result;
    gpuopt_entry *entries[] = {scan, divide};
    int32_t last[] = {4 * LENGTH, 4};
    for (int i = 0; i < 2; i++) {
        assert(call(entries[i], array_then_scalar[0], resident, 3, &result).site == 2 * faulty);
        assert(faulty || ((int32_t *)result.array.block.address)[LENGTH - 1] == last[i]);
        gpuopt_free_array(&result.array, false);
    }
    assert(!call(sum, scalar, resident, 7, &result).kind);
    assert(result.scalar == 7u + 25 * (LENGTH - faulty));
    gpuopt_free_array(&resident, false);
}

/* Lent memory is written on the device and comes home, and is then swapped with other data. */
static void check_lending(void) {
    int32_t xs[] = {50, 25, 20, 10};
    gpuopt_leaf written = {4, 1, true}, leaves[] = {array_then_scalar[0], written, written};
    gpuopt_array host = {.block.address = xs, .bytes = sizeof xs};
    gpuopt_value arguments[2] = {{.array = host, .extents = {4}}};
    gpuopt_value numbers[] = {{.scalar = 1}, {.scalar = 1}}, results[3];
    gpuopt_program program = on_device;
    gpuopt_hooks none = {0};

    program.entry = constant, program.parameter_count = 2;
    program.parameters = (gpuopt_leaf[]){scalar, scalar}, program.results = leaves;
    assert(!gpuopt_invoke(&program, numbers, &arguments[1], GPUOPT_TO_DEVICE, none).kind);

    program.entry = divide_in_place, program.parameter_count = 1;
    program.parameters = program.results = &leaves[1];
    assert(!gpuopt_invoke(&program, arguments, results, GPUOPT_TO_HOST, none).kind);
    assert(results[0].in_place && xs[3] == 10 && xs[0] == 2);

    program.entry = swap, program.parameter_count = 2;
    program.results = leaves, program.result_count = 3;
    assert(!gpuopt_invoke(&program, arguments, results, GPUOPT_TO_HOST, none).kind);
    assert(!gpuopt_copy_array(&arguments[0].array, &results[1].array).kind && xs[0] == 3);
    for (int i = 0; i < 3; i++) gpuopt_free_array(&results[i].array, false);
    gpuopt_free_array(&arguments[1].array, false);
}

static void *keep_calling(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        check_nested(round % 3 ? -1 : round);
        check_device(round % 4 == 1);
        check_lending();
        if (round % 4 == 0) check_handles_and_output();
        if (round % 16 == 0) gpuopt_trim(on_device.device);
    }
    return unused;
}

int main(void) {
    void *kernels[2];
    on_device.device = gpuopt_open_device(&mock_table, NULL, 1, 1 << 20, 0);
    on_device.kernels = kernels, on_device.kernel_count = 2;
    gpuopt_kernel_name names[] = {{"divide", ""}, {"sum", ""}};
    assert(!gpuopt_load_kernels(&on_device, ".entry", 6, names, 0, 0));

    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) pthread_create(&callers[i], NULL, keep_calling, NULL);
    for (int i = 0; i < CALLERS; i++) pthread_join(callers[i], NULL);
    assert(gpuopt_counts.live_blocks == 0 && gpuopt_counts.leaked_buffers == 0);
    gpuopt_trim(on_device.device);
    puts("ok");
}
