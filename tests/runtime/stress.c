/* Calls from several threads at once, with nested loops, shared buffers, faults and a device. It is
 * built with the core under a sanitizer, and prints "ok" if every answer was right. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

#include "embed.h"

extern const gpuopt_device_table mock_table;
gpuopt_entry scan, divide, sum;

enum { CALLERS = 3, ROUNDS = 40, LENGTH = 20011, OUTER = 6, INNER = 50 };

typedef struct {
    gpuopt_buffer *cells[INNER];
    int64_t faulty;
} row;

static gpuopt_status fill_cell(gpuopt_context *c, void *captures, int64_t i) {
    row *r = captures;
    if (!(r->cells[i] = gpuopt_alloc(c, 1, 1 + i * i * 8, 8, GPUOPT_ZEROED))) return 1;
    int64_t *cell = gpuopt_acquire(c, 1, r->cells[i], GPUOPT_HOST, GPUOPT_READ | GPUOPT_WRITE);
    int64_t *box = gpuopt_box(c, 1, sizeof *box);
    if (!cell || !box) return 1;
    *cell += *box = i;
    return i == r->faulty ? gpuopt_fault(c, 2, i, 0), 1 : 0;
}

/* Buffers are made by whoever runs the inner chunk, and released by the owner of the inner loop. */
static gpuopt_status sum_row(gpuopt_context *c, void *captures, int64_t i) {
    int64_t *state = captures, total = 0, value;
    row r = {.faulty = i == OUTER / 2 ? state[0] : -1};
    if (gpuopt_parallel(c, fill_cell, &r, INNER)) return 1;
    for (int cell = 0; cell < INNER; cell++) {
        if (gpuopt_peek(c, 1, r.cells[cell], 0, &value)) return 1;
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
    gpuopt_status status = gpuopt_parallel(c, sum_row, state, OUTER);
    out[0] = state[1];
    return status;
}

static gpuopt_leaf scalar = {8, 0}, array_then_scalar[] = {{4, 1}, {8, 0}};
static gpuopt_program on_device = {.parameters = array_then_scalar, .result_count = 1};

static void check_nested(int64_t faulty) {
    gpuopt_program program = {nested, false, 1, 1, &scalar, &scalar};
    gpuopt_value argument = {.scalar = faulty}, result;
    gpuopt_failure failure =
        gpuopt_invoke(&program, &argument, &result, GPUOPT_TO_HOST, (gpuopt_canceller){0});
    uint64_t expected = 0;
    for (int i = 0; i < OUTER; i++) expected = 2 * expected + INNER * (INNER - 1) / 2 + i;
    assert(faulty < 0 ? !failure.kind && result.scalar == expected : failure.details[0] == faulty);
}

static gpuopt_failure call(gpuopt_entry *entry, gpuopt_leaf leaf, gpuopt_array xs, int64_t number,
                           gpuopt_value *result) {
    gpuopt_program program = on_device;
    program.entry = entry, program.parameter_count = 2, program.results = &leaf;
    gpuopt_value arguments[] = {{.array = xs, .extents = {LENGTH}}, {.scalar = number}};
    return gpuopt_invoke(&program, arguments, result, GPUOPT_TO_HOST, (gpuopt_canceller){0});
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

static void *keep_calling(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        check_nested(round % 3 ? -1 : round);
        check_device(round % 4 == 1);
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
