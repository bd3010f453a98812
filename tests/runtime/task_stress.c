/* Stealing, syncs, loops, bounded memory and faults. It prints "ok" if all went well.
 *
 * Results pass through plain memory, so ThreadSanitizer sees any sync that ends too early. */
#include "generated.h"

/* ---- Every task runs once, before its sync ends ---- */

TASK(fibonacci) {
    uint64_t n = in[0], a = n, b = 0;
    if (n >= 2) SYNC(SPAWN(fibonacci, n - 1, P(&a)); CALL(fibonacci, n - 2, P(&b)));
    *AT(uint64_t, 1) = a + b;
    return 0;
}

TASK(check_fibonacci) {
    uint64_t result;
    CALL(fibonacci, 20, P(&result));
    assert(result == 6765);
    return 0;
}

/* Its tasks outlive both their function and their parent. */
TASK(mark_tree) {
    uint64_t half = in[1] / 2;
    if (!half) return ++*AT(char, 0), 0;
    SPAWN(mark_tree, in[0], half);
    SPAWN(mark_tree, in[0] + half, in[1] - half);
    return 0;
}

static bool are_all(const char *marks, int64_t count, char value) {
    while (count && marks[count - 1] == value) count--;
    return !count;
}

enum { FAN = 5, LEAVES = 7, MIXED = FAN * FAN * FAN * LEAVES };

/* Marks with a loop of tasks, each of which has a sync around a loop, and so on. */
TASK(mark_mixed);

CHUNK(spawn_part) {
    const uint64_t *in = captures;
    SPAWN(mark_mixed, in[0] + i * in[1] / FAN, in[1] / FAN);
    return 0;
}

TASK(mark_mixed) {
    if (in[1] == LEAVES) return mark_tree(c, in);
    SYNC(TRY(gpuopt_parallel(c, 1, spawn_part, (void *)in, FAN, in[1] % 2)));
    assert(are_all(AT(char, 0), in[1], 1));
    return 0;
}

TASK(check_marks) {
    char marks[MIXED] = {0};
    CALL(mark_mixed, P(marks), MIXED);
    SYNC(CALL(mark_tree, P(marks), MIXED));
    assert(are_all(marks, MIXED, 2));
    return 0;
}

/* More loops are open at once than a thread shares. */
CHUNK(descend) {
    int64_t *levels = captures;
    if (i || !*levels) return 0;
    int64_t below = *levels - 1;
    TRY(gpuopt_parallel(c, 1, descend, &below, 2, false));
    *levels = below;
    return 0;
}

TASK(check_deep_loops) {
    int64_t levels = 200;
    TRY(descend(c, &levels, 0));
    assert(levels == 0);
    return 0;
}

TASK(add_box) {
    *AT(_Atomic uint64_t, 1) += gpuopt_slots(AT(gpuopt_buffer, 0))[0];
    return 0;
}

/* Only the tasks keep the boxes alive, and only the end of the call waits for them. */
TASK(spawn_boxes) {
    for (uint64_t i = 1; i <= 1000; i++) {
        gpuopt_buffer *box = gpuopt_box(c, 1, 1, 0);
        gpuopt_slots(box)[0] = i;
        SPAWN_WITH(1, add_box, P(box), in[0]);
        gpuopt_release(c, box);
    }
    return 0;
}

/* ---- All threads get work ---- */

TASK(meet_all) { return meet(c, AT(_Atomic int, 0), gpuopt_thread_count()); }

TASK(check_flat_loop) {
    _Atomic int arrived = 0;
    if (in[0]) CALL(check_fibonacci, 0);
    SYNC(for (int i = 0; i < gpuopt_thread_count(); i++) SPAWN(meet_all, P(&arrived)));
    return 0;
}

CHUNK(meet_at_home) {
    assert(i % 3 || c->number == i / 3);
    return i % 3 ? 0 : meet(c, captures, gpuopt_thread_count());
}

TASK(check_affinity) {
    _Atomic int arrived = 0;
    return gpuopt_parallel(c, 1, meet_at_home, &arrived, 3 * gpuopt_thread_count(), false);
}

/* ---- Memory ---- */

static _Atomic int64_t allocations;

void *__real_malloc(size_t), *__real_aligned_alloc(size_t, size_t);

void *__wrap_malloc(size_t bytes) {
    allocations++;
    return __real_malloc(bytes);
}

void *__wrap_aligned_alloc(size_t unit, size_t bytes) {
    allocations++;
    return __real_aligned_alloc(unit, bytes);
}

TASK(check_memory) {
    _Atomic int64_t ended = 0;
    int64_t before = allocations, most_waiting = 64 + 5 * gpuopt_thread_count();
    SYNC(for (int64_t i = 1; i <= 100000; i++) {
        SPAWN(count_up, P(&ended));
        assert(i - ended <= most_waiting);
    });
    for (int i = 0; i < 20000; i++) SYNC(SPAWN(count_up, P(&ended)));
    /* Arenas double from 1 KiB, so these hold far fewer tasks than have run. */
    assert(ended == 120000 && c->blocks <= 6 && allocations - before <= 8);
    assert(allocations > 0);
    return 0;
}

/* ---- Faults ---- */

TASK(nothing) { return 0; }

TASK(spawn_for_ever) {
    for (;;) SPAWN(nothing, 0);
}

TASK(fault_beside_endless_spawns) {
    SYNC(SPAWN(fault, 0); CALL(spawn_for_ever, 0));
    return 0;
}

TASK(scribble) {
    for (int i = 0; i < 100; i++) AT(volatile char, 0)[i] = i;
    return 0;
}

/* Each frame has tasks that write to it when the deepest one faults. */
TASK(fault_under_tasks) {
    char frame[2][100];
    gpuopt_buffer *box = gpuopt_box(c, 1, 1, 0);
    _Atomic uint64_t total = 0;
    SYNC(SPAWN(scribble, P(frame[0])); SPAWN(scribble, P(frame[1]));
         SPAWN_WITH(1, add_box, P(box), P(&total));
         if (in[0]) SPAWN(fault_under_tasks, in[0] - 1); else CALL(fault, 0));
    return 0;
}

CHUNK(fault_in_one) {
    SPAWN(i == 11 ? fault_under_tasks : check_fibonacci, 3);
    return 0;
}

TASK(fault_in_loop) { return gpuopt_parallel(c, 1, fault_in_one, NULL, 20, in[0]); }

/* ---- Being alone ---- */

CHUNK(is_in_company) { return assert(!gpuopt_alone(c, true)), 0; }

TASK(wait_for_flag) { return meet(c, AT(_Atomic int, 0), 2); }

TASK(check_alone) {
    char marks[50] = {0};
    _Atomic int arrived = 0;
    assert(gpuopt_alone(c, false));
    TRY(gpuopt_parallel(c, 1, is_in_company, NULL, 3, false));
    if (gpuopt_thread_count() > 1) {
        SPAWN(wait_for_flag, P(&arrived));
        SYNC(assert(!gpuopt_alone(c, false)));
        ATOMIC(WANT(marks), assert(!gpuopt_alone(c, true)));
        arrived++;
    }
    CALL(mark_tree, P(marks), 25);
    SYNC(CALL(mark_tree, P(marks + 25), 25);
         assert(gpuopt_alone(c, true) && are_all(marks, 50, 1) && gpuopt_alone(c, false)));
    return 0;
}

static void *rounds(void *unused) {
    for (int round = 0; round < 10; round++) {
        _Atomic uint64_t total = 0;
        SUCCEEDS(spawn_boxes, P(&total));
        assert(total == 500500);
        SUCCEEDS(check_fibonacci, 0);
        SUCCEEDS(check_marks, 0);
        SUCCEEDS(check_deep_loops, 0);
        SUCCEEDS(check_alone, 0);
        FAULTS(fault_beside_endless_spawns, 0);
        FAULTS(fault_under_tasks, 3 * round);
        FAULTS(fault_in_loop, round % 2);
    }
    return unused;
}

int main(void) {
    for (int round = 0; round < 6; round++) {
        if (round % 3 == 1) usleep(50000); /* The workers fall asleep. */
        SUCCEEDS(check_flat_loop, round % 2);
        SUCCEEDS(check_affinity, 0);
    }
    SUCCEEDS(check_memory, 0);
    if (gpuopt_thread_count() > 1) IS_CANCELLED(spawn_for_ever, 0);
    run_alone_and_together(rounds);
}
