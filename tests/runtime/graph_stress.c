/* Tasks with dependences: order, overlap, output, faults and bounds. It prints "ok" if all is well.
 *
 * Tasks share plain memory, so ThreadSanitizer sees any two that conflict and are not ordered. */
#include <string.h>

#include "claims.h"
#include "generated.h"

enum { SIZE = 96, MOST_RANGES = 3, TRAITS = GPUOPT_PRINTS };

#define SUBMIT(number, ranges, count, task, ...)                                                   \
    do {                                                                                           \
        uint64_t slots[] = {__VA_ARGS__};                                                          \
        TRY(gpuopt_submit(c, 1, task, slots, COUNT(slots), 0, ranges, count, number, TRAITS));     \
    } while (0)
#define AWAIT(buffer, start, length, writes)                                                       \
    TRY(c->children.pending && gpuopt_await(c, buffer, start, length, writes))
#define RUN_OF(buffer, start, length, writes) (&(gpuopt_range){buffer, start, length, 1, 0, writes})

static uint64_t draw(uint64_t *state, uint64_t below) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state >> 33) % below;
}

static void linger(int64_t nanoseconds) {
    int64_t end = gpuopt_nanoseconds(CLOCK_MONOTONIC) + nanoseconds;
    while (gpuopt_nanoseconds(CLOCK_MONOTONIC) < end) continue;
}

static gpuopt_range random_range(uint64_t *state, gpuopt_buffer *const *buffers) {
    gpuopt_range range = {buffers[draw(state, 2)], draw(state, SIZE + 2), 0, 1, 0, 0};
    range.length = draw(state, draw(state, 8) ? 5 : SIZE);
    range.writes = draw(state, 2);
    if (draw(state, 2)) range.rows = draw(state, 7);
    range.stride = draw(state, 2) ? 12 : draw(state, 20);
    return range;
}

static bool has(const gpuopt_range *range, int64_t index) {
    for (int64_t row = 0, at = range->start; row < range->rows; row++, at += range->stride)
        if (at <= index && index < at + range->length) return true;
    return false;
}

/* ---- Claims conflict exactly where their elements do ---- */

static bool conflict(const gpuopt_range *a, const gpuopt_range *b) {
    for (int64_t i = 0; a->buffer == b->buffer && (a->writes || b->writes) && i < SIZE; i++)
        if (has(a, i) && has(b, i)) return true;
    return false;
}

TASK(check_claims) {
    enum { CLAIMS = 40 };
    uint64_t state = in[0];
    gpuopt_buffer *buffers[] = {gpuopt_alloc(c, 1, SIZE, 8, 0), gpuopt_alloc(c, 1, SIZE, 8, 0)};
    gpuopt_claims index = {0};
    gpuopt_claim claims[CLAIMS] = {0};
    gpuopt_range ranges[CLAIMS] = {0};
    for (int turn = 0; turn < 300; turn++) {
        gpuopt_range probe = random_range(&state, buffers);
        bool found[CLAIMS] = {0};
        for (gpuopt_claim *k = gpuopt_find_conflicts(&index, &probe, 1); k; k = k->next_found) {
            found[k - claims] = true;
            for (int64_t i = 0; k->is_covered && i < SIZE; i++)
                assert(probe.writes && has(&probe, i) >= has(&ranges[k - claims], i));
        }
        for (int i = 0; i < CLAIMS; i++) assert(found[i] == conflict(&ranges[i], &probe));
        int place = draw(&state, CLAIMS);
        gpuopt_remove_claim(&index, &claims[place]);
        claims[place] = (gpuopt_claim){0};
        ranges[place] = probe;
        gpuopt_add_claim(&index, &claims[place], &probe, NULL);
    }
    gpuopt_release(c, buffers[0]), gpuopt_release(c, buffers[1]);
    return 0;
}

/* ---- A random graph gives the values and the output of running in order ---- */

typedef struct {
    gpuopt_buffer *buffers[2];
    uint64_t values[2][SIZE];
    bool in_order;
    uint64_t faults_at; /* And in every second turn after that. */
} world;

static int choose_ranges(const world *w, uint64_t seed, gpuopt_range *ranges) {
    int count = 1 + draw(&seed, MOST_RANGES);
    for (int i = 0; i < count; i++) ranges[i] = random_range(&seed, w->buffers);
    return count;
}

static gpuopt_status say(gpuopt_context *c, uint64_t number) {
    char line[24];
    return gpuopt_write(c, 1, line, sprintf(line, "%d\n", (int)(number % 1000)));
}

TASK(stir_one) {
    *AT(uint64_t, 0) = *AT(uint64_t, 0) * 31 + in[1];
    return in[1] % 64 ? 0 : say(c, *AT(uint64_t, 0));
}

static gpuopt_status fault_at(gpuopt_context *c, int64_t turn) {
    gpuopt_await_earlier(c);
    return gpuopt_fault(c, FAULT_SITE, turn, 0), 1;
}

TASK(fault_in_task) { return fault_at(c, in[0]); }

CHUNK(fault_in_chunk) { return i % 2 ? fault_at(c, *(const uint64_t *)captures) : 0; }

/* Directly, in a loop, or in a task of its own. */
static gpuopt_status fault_somehow(gpuopt_context *c, uint64_t seed, uint64_t turn) {
    if (seed % 3 == 0) return fault_at(c, turn);
    if (seed % 3 == 1) return gpuopt_parallel(c, 0, fault_in_chunk, &turn, 6, false);
    SUBMIT(3, NULL, 0, fault_in_task, turn);
    return 0;
}

/* Some of these change each element in a task of its own. */
TASK(stir) {
    world *w = AT(world, 0);
    uint64_t sum = in[1];
    if (in[2] >= w->faults_at && (in[2] - w->faults_at) % 2 == 0)
        return fault_somehow(c, in[1], in[2]) || gpuopt_join_all(c);
    if (in[1] % 3 == 0 && !w->in_order) linger(5000);
    gpuopt_range ranges[MOST_RANGES];
    for (int n = 0, count = choose_ranges(w, in[1], ranges); n < count; n++) {
        for (int64_t i = 0; i < SIZE; i++) {
            if (!has(&ranges[n], i)) continue;
            uint64_t *value = &w->values[ranges[n].buffer == w->buffers[1]][i];
            AWAIT(ranges[n].buffer, i, 1, ranges[n].writes);
            sum = sum * 7 + *value;
            if (ranges[n].writes && in[1] % 5 == 0 && !w->in_order)
                SUBMIT(2, RUN_OF(ranges[n].buffer, i, 1, true), 1, stir_one, P(value), sum);
            else if (ranges[n].writes)
                CALL(stir_one, P(value), sum);
        }
    }
    return in[1] % 4 ? 0 : say(c, sum);
}

static gpuopt_status stir_all(gpuopt_context *c, world *w, uint64_t state) {
    for (int64_t turn = 0; turn < 300; turn++) {
        uint64_t seed = draw(&state, 1 << 30), place = draw(&state, SIZE);
        gpuopt_range ranges[MOST_RANGES];
        int count = choose_ranges(w, seed, ranges);
        if (w->in_order)
            CALL(stir, P(w), seed, turn);
        else
            SUBMIT(seed % 3 == 0, ranges, count, stir, P(w), seed, turn);
        if (draw(&state, 16)) continue;
        AWAIT(w->buffers[0], place, 1, true);
        TRY(say(c, w->values[0][place]++));
    }
    return gpuopt_join_all(c);
}

TASK(run_world) {
    world *w = AT(world, 0);
    for (int i = 0; i < 2; i++) w->buffers[i] = gpuopt_alloc(c, 1, SIZE, 8, 0);
    TRY(stir_all(c, w, w->values[0][0]));
    for (int i = 0; i < 2; i++) gpuopt_release(c, w->buffers[i]);
    return 0;
}

typedef struct {
    char bytes[1 << 14];
    size_t used;
} page;

static bool write_down(void *state, const char *bytes, size_t count) {
    page *p = state;
    assert(p->used + count <= sizeof p->bytes);
    memcpy(p->bytes + p->used, bytes, count);
    p->used += count;
    return true;
}

/* The first fault in the program is kept, with all the output before it and no more. */
static void check_world(uint64_t seed, int64_t faults_at) {
    world worlds[2] = {{.values = {{seed}}, .faults_at = faults_at, .in_order = true},
                       {.values = {{seed}}, .faults_at = faults_at}};
    page pages[2] = {0};
    for (int i = 0; i < 2; i++) {
        gpuopt_hooks hooks = {.write = write_down, .state = &pages[i]};
        gpuopt_failure failure = run_with(hooks, run_world, P(&worlds[i]));
        assert((failure.kind ? failure.details[0] : -1) == faults_at);
    }
    assert(pages[1].used == pages[0].used);
    assert(!memcmp(pages[0].bytes, pages[1].bytes, pages[1].used));
    if (faults_at >= 0) return;
    assert(pages[0].used > 100);
    assert(!memcmp(worlds[0].values, worlds[1].values, sizeof worlds[0].values));
}

/* ---- What does not conflict runs at the same time ---- */

TASK(meet_another) { return meet(c, AT(_Atomic int, 0), 2); }

TASK(check_overlap) {
    gpuopt_buffer *buffer = gpuopt_alloc(c, 1, SIZE, 8, 0);
    gpuopt_range pairs[][2] = {
        {{buffer, 0, SIZE, 1, 0, false}, {buffer, 0, SIZE, 1, 0, false}},
        {{buffer, 0, 9, 1, 0, true}, {buffer, 9, 9, 1, 0, true}},
        {{buffer, 0, 4, 8, 8, true}, {buffer, 4, 4, 8, 8, true}},
    };
    _Atomic int arrived[COUNT(pairs) + 1] = {0};
    for (int i = 0; i < COUNT(pairs); i++)
        for (int side = 0; side < 2; side++)
            SUBMIT(i, &pairs[i][side], 1, meet_another, P(&arrived[i]));
    AWAIT(buffer, 0, SIZE, true);

    /* The parent waits only for what it touches. */
    SUBMIT(COUNT(pairs), RUN_OF(buffer, 1, 1, true), 1, meet_another, P(&arrived[COUNT(pairs)]));
    AWAIT(buffer, 0, 1, true);
    CALL(meet_another, P(&arrived[COUNT(pairs)]));
    TRY(gpuopt_join_all(c));
    gpuopt_release(c, buffer);
    return 0;
}

TASK(print_one) { return say(c, 1); }

/* While a worker is idle, the parent does not tie itself up in a task that it is not waiting for.
 * Before it calls C, it waits only for the tasks that print. */
TASK(check_parent_stays_free) {
    gpuopt_buffer *buffer = gpuopt_alloc(c, 1, SIZE, 8, 0);
    _Atomic int arrived = 0;
    SUBMIT(0, RUN_OF(buffer, 0, 1, true), 1, print_one, 0);
    TRY(gpuopt_submit(c, 1, meet_another, (uint64_t[]){P(&arrived)}, 1, 0, NULL, 0, 1, 0));
    if (in[0] % 2)
        AWAIT(buffer, 0, 1, false);
    else
        TRY(gpuopt_before_c(c, 1));
    CALL(meet_another, P(&arrived));
    TRY(gpuopt_join_all(c));
    gpuopt_release(c, buffer);
    return 0;
}

/* ---- Tasks beside spawns, loops and locks ---- */

TASK(say_late) {
    linger(200000);
    *AT(uint64_t, 0) = 1;
    return say(c, 0);
}

TASK(say_value) { return say(c, *AT(uint64_t, 0)); }

CHUNK(say_in_task) {
    SUBMIT(2, NULL, 0, say_value, P(captures));
    return 0;
}

TASK(say_four_times) {
    if (in[1]) return gpuopt_parallel(c, 1, say_in_task, AT(void, 0), 4, false);
    SYNC(for (int i = 0; i < 4; i++) SPAWN(say_value, in[0]));
    return 0;
}

TASK(share_work) {
    uint64_t value = 0, one = 1;
    SUBMIT(0, NULL, 0, say_late, P(&value));
    SUBMIT(1, NULL, 0, say_four_times, P(&one), in[0]);
    CALL(say_four_times, P(&value), in[0]);
    return gpuopt_join_all(c);
}

static void check_shared_work(bool in_loop) {
    page printed = {0};
    gpuopt_hooks hooks = {.write = write_down, .state = &printed};
    assert(!run_with(hooks, share_work, in_loop).kind);
    assert(!strcmp(printed.bytes, "0\n1\n1\n1\n1\n1\n1\n1\n1\n"));
}

TASK(count_under_lock) {
    linger(100000);
    LOCKED(in[0], ++*AT(int64_t, 0));
    return 0;
}

TASK(check_locks) {
    gpuopt_buffer *buffer = gpuopt_alloc(c, 1, SIZE, 8, 0);
    int64_t count = 0;
    SUBMIT(0, RUN_OF(buffer, 0, 1, true), 1, count_under_lock, P(&count));
    LOCKED(&count, AWAIT(buffer, 0, 1, true); assert(count == 1));
    gpuopt_release(c, buffer);
    return 0;
}

/* ---- Only so many are pending, and they keep their buffers ---- */

TASK(count_slowly) {
    linger(2500);
    assert(gpuopt_length(AT(gpuopt_buffer, 0)) == 3);
    ++*AT(int64_t, 1);
    return 0;
}

TASK(check_bound) {
    int64_t done = 0;
    gpuopt_buffer *shared = gpuopt_alloc(c, 1, 1, 8, 0);
    for (uint64_t turn = 0; turn < in[0]; turn++) {
        gpuopt_buffer *own = gpuopt_alloc(c, 1, 3, 8, 0);
        uint64_t slots[] = {P(own), P(&done)};
        TRY(gpuopt_submit(c, 1, count_slowly, slots, 2, 1, RUN_OF(shared, 0, 1, true), 1, 0, 0));
        gpuopt_release(c, own);
        assert(c->children.pending <= 4096);
    }
    TRY(gpuopt_join_all(c));
    assert(done == (int64_t)in[0]);
    gpuopt_release(c, shared);
    return 0;
}

TASK(take_a_while) { return linger(in[0]), 0; }

/* Each buffer outlives the first task that has it. None is used, so none takes memory. */
TASK(check_memory_bound) {
    gpuopt_buffer *shared = gpuopt_alloc(c, 1, 1, 8, 0);
    for (int turn = 0; turn < 100; turn++) {
        gpuopt_buffer *large = gpuopt_alloc(c, 1, gpuopt_memory_limit() / 16, 1, 0);
        gpuopt_range ranges[] = {*RUN_OF(large, 0, 1, true), *RUN_OF(shared, 0, 1, true)};
        for (int n = 1; n <= 2; n++) {
            uint64_t slots[] = {n == 1 ? 5000 : 200000};
            TRY(gpuopt_submit(c, 1, take_a_while, slots, 1, 0, ranges, n, n, 0));
        }
        gpuopt_release(c, large);
        assert(c->children.pending <= 2 * 5);
    }
    TRY(gpuopt_join_all(c));
    gpuopt_release(c, shared);
    return 0;
}

TASK(print_much) {
    static const char spaces[1 << 16];
    return gpuopt_write(c, 1, spaces, sizeof spaces);
}

TASK(check_output_bound) {
    SUBMIT(0, NULL, 0, take_a_while, 30000000);
    for (int turn = 0; turn < 100; turn++) {
        uint64_t unused;
        TRY(gpuopt_submit(c, 1, print_much, &unused, 0, 0, NULL, 0, 1, TRAITS | GPUOPT_BRIEF));
        assert(!c->children.pending || c->children.held->used <= MiB);
    }
    return 0;
}

static bool discard(void *unused, const char *bytes, size_t count) { return true; }

static void *rounds(void *unused) {
    for (uint64_t seed = 1; seed <= 6; seed++) {
        SUCCEEDS(check_claims, seed);
        check_shared_work(seed % 2);
        check_world(seed, -1);
        for (int64_t turn = 45 * seed; turn < 45 * seed + 4; turn++) check_world(seed, turn);
    }
    SUCCEEDS(check_bound, 10000);
    SUCCEEDS(check_memory_bound, 0);
    SUCCEEDS(check_locks, 0);
    assert(!run_with((gpuopt_hooks){.write = discard}, check_output_bound, 0).kind);
    return NULL;
}

int main(void) {
    if (gpuopt_thread_count() > 1) SUCCEEDS(check_overlap, 0);
    for (int turn = 0; gpuopt_thread_count() > 8 && turn < 40; turn++)
        SUCCEEDS(check_parent_stays_free, turn);
    IS_CANCELLED(check_bound, -1);
    run_alone_and_together(rounds);
}
