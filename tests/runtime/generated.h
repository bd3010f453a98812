/* What the compiler makes of spawn, sync and atomic, for tests in C; and a way to run them. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core.h"

#define TASK(name) static gpuopt_status name(gpuopt_context *c, const uint64_t *in)
#define CHUNK(name) static gpuopt_status name(gpuopt_context *c, void *captures, int64_t i)
#define AT(type, slot) ((type *)(uintptr_t)in[slot])
#define P(pointer) ((uint64_t)(uintptr_t)(pointer))
#define COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))

/* Leaving a function that has no sync open needs no join, but one does no harm. */
#define TRY(status)                                                                                \
    do {                                                                                           \
        if (status) return gpuopt_join_all(c), 1;                                                  \
    } while (0)

#define CALL(task, ...) TRY(task(c, (uint64_t[]){__VA_ARGS__}))

/* The first `handles` of the captures are buffers. */
#define SPAWN_WITH(handles, task, ...)                                                             \
    do {                                                                                           \
        uint64_t slots[] = {__VA_ARGS__};                                                          \
        TRY(c->offers ? gpuopt_spawn(c, 1, task, slots, COUNT(slots), handles) : (task)(c, slots));\
    } while (0)
#define SPAWN(task, ...) SPAWN_WITH(0, task, __VA_ARGS__)

#define SYNC(...)                                                                                  \
    do {                                                                                           \
        gpuopt_group *outer = c->sync;                                                             \
        c->sync = NULL;                                                                            \
        __VA_ARGS__;                                                                               \
        if (c->sync) TRY(gpuopt_join(c));                                                          \
        c->sync = outer;                                                                           \
    } while (0)

#define HOLDING(begin, ...)                                                                        \
    do {                                                                                           \
        TRY(begin);                                                                                \
        gpuopt_group *outer = c->sync;                                                             \
        c->sync = (gpuopt_group *)GPUOPT_IN_ATOMIC;                                                \
        __VA_ARGS__;                                                                               \
        c->sync = outer;                                                                           \
        gpuopt_atomic_end(c);                                                                      \
    } while (0)

#define TAKE(role, statement, wants)                                                               \
    do {                                                                                           \
        int32_t outcome;                                                                           \
        TRY(gpuopt_take_begin(c, 1, role, statement));                                             \
        do (void)(wants);                                                                          \
        while ((outcome = gpuopt_take_end(c, 1)) == GPUOPT_AGAIN);                                 \
        TRY(outcome);                                                                              \
    } while (0)

/* The site of each wait is its line. */
#define WANT(address) gpuopt_want(c, __LINE__, NULL, P(address), 0, false)
#define LOCKED(address, ...)                                                                       \
    HOLDING(gpuopt_access_begin(c, __LINE__, NULL, P(address), 0), __VA_ARGS__)
#define ATOMIC(wants, ...)                                                                         \
    HOLDING(gpuopt_atomic_begin(c), TAKE(GPUOPT_JUST_TAKES, 0, wants); __VA_ARGS__)
#define REEVAL(statement, wants, ...)                                                              \
    HOLDING(gpuopt_atomic_begin(c), TAKE(GPUOPT_UNPARKS, statement, wants); __VA_ARGS__;           \
            TAKE(GPUOPT_PARKS, statement, wants))
#define RELEASE(...)                                                                               \
    do {                                                                                           \
        gpuopt_parking_begin(c);                                                                   \
        __VA_ARGS__;                                                                               \
        gpuopt_parking_end(c);                                                                     \
    } while (0)

enum { FAULT_SITE = 9999 };

TASK(fault) { return gpuopt_fault(c, FAULT_SITE, 0, 0), 1; }

TASK(count_up) {
    ++*AT(_Atomic int64_t, 0);
    return 0;
}

/* Returns once so many threads have come, so a test that gets too few of them hangs. */
static inline gpuopt_status meet(gpuopt_context *c, _Atomic int *arrived, int threads) {
    ++*arrived;
    for (int attempts = GPUOPT_SPINS; *arrived < threads; gpuopt_back_off(&attempts))
        if (gpuopt_check_in(c)) return 1;
    return 0;
}

static gpuopt_status start_task(gpuopt_context *c, const uint64_t *in, uint64_t *out) {
    return ((gpuopt_task_body *)in[0])(c, in + 1);
}

static inline gpuopt_failure run_with(gpuopt_hooks hooks, gpuopt_task_body *task, uint64_t number) {
    gpuopt_program program = {start_task, false, 2, 0, (gpuopt_leaf[]){{8, 0}, {8, 0}}};
    gpuopt_value arguments[] = {{.scalar = P(task)}, {.scalar = number}};
    return gpuopt_invoke(&program, arguments, NULL, GPUOPT_TO_HOST, hooks);
}

#define RUN(task, number) run_with((gpuopt_hooks){0}, task, number)
#define SUCCEEDS(task, number) assert(RUN(task, number).kind == GPUOPT_NO_FAILURE)
#define FAULTS(task, number) assert(RUN(task, number).site == FAULT_SITE)

static inline bool always(void *unused) { return true; }
#define IS_CANCELLED(task, number)                                                                 \
    assert(run_with((gpuopt_hooks){.should_stop = always}, task, number).kind == GPUOPT_CANCELLED)

/* Runs `rounds` as the only caller, then from several threads at once. */
static inline void run_alone_and_together(void *(*rounds)(void *)) {
    rounds(NULL);
    pthread_t callers[3];
    for (int i = 0; i < COUNT(callers); i++) pthread_create(&callers[i], NULL, rounds, NULL);
    for (int i = 0; i < COUNT(callers); i++) pthread_join(callers[i], NULL);
    assert(gpuopt_counts.live_blocks == 0 && gpuopt_counts.leaked_buffers == 0);
    gpuopt_trim(NULL);
    puts("ok");
}
