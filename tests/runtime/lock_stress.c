/* Locks in every pattern, deadlocks, and faults with locks held. It prints "ok" if all went well.
 *
 * What a lock guards is plain memory, so ThreadSanitizer sees any lapse of exclusion. */
#include "generated.h"

static uint64_t scramble(uint64_t n) { return (n + 1) * UINT64_C(0x9E3779B97F4A7C15) >> 40; }

/* ---- Exclusion ---- */

TASK(add_one) {
    ATOMIC(WANT(in[0]), ++*AT(int64_t, 0));
    return 0;
}

TASK(transfer) {
    int64_t *payer = AT(int64_t, 0), *payee = AT(int64_t, 1);
    ATOMIC((WANT(payer), WANT(payee)), {
        LOCKED(payer, *payer -= 3);
        if (in[2] % 64 == 0) sched_yield();
        for (int i = 0; i < 3; i++) SPAWN(add_one, P(payee));
    });
    return 0;
}

enum { ACCOUNTS = 4, TRANSFERS = 2000 };

CHUNK(transfer_some) {
    int64_t *accounts = captures;
    SPAWN(transfer, P(&accounts[i % ACCOUNTS]), P(&accounts[scramble(i) % ACCOUNTS]), i);
    return 0;
}

TASK(check_transfers) {
    int64_t accounts[ACCOUNTS] = {0};
    TRY(gpuopt_parallel(c, 1, transfer_some, accounts, TRANSFERS, false));
    for (int i = 0; i < TRANSFERS; i++)
        accounts[i % ACCOUNTS] += 3, accounts[scramble(i) % ACCOUNTS] -= 3;
    for (int i = 0; i < ACCOUNTS; i++) assert(accounts[i] == 0);
    return 0;
}

enum { MANY = 5000 };

static bool want_all(gpuopt_context *c, char *cells, bool backwards) {
    for (int i = 0; i < MANY; i++) WANT(&cells[backwards ? MANY - 1 - i : i]);
    return true;
}

CHUNK(add_to_all) {
    char *cells = captures;
    ATOMIC(want_all(c, cells, i % 2), for (int j = 0; j < MANY; j++) LOCKED(&cells[j], cells[j]++));
    return 0;
}

TASK(check_many_locks) {
    char cells[MANY] = {0};
    TRY(gpuopt_parallel(c, 1, add_to_all, cells, 4, false));
    for (int i = 0; i < MANY; i++) assert(cells[i] == 4);
    return 0;
}

/* ---- Names ---- */

TASK(want_kind) {
    ATOMIC(gpuopt_want(c, 1, NULL, in[0], in[1], false), );
    return 0;
}

/* Parks a lock in a buffer that nothing else keeps, and has a task want its address as `in[0]`. */
TASK(park_and_want_kind) {
    gpuopt_buffer *buffer = gpuopt_alloc(c, 1, 4, 8, GPUOPT_ZEROED);
    int64_t *cells = gpuopt_acquire(c, 1, buffer, GPUOPT_HOST, GPUOPT_READ);
    RELEASE({
        REEVAL(0, gpuopt_want(c, 1, buffer, 8, 0, false), );
        gpuopt_release(c, buffer);
        assert(buffer->counted.references == 1);
        SYNC(SPAWN(want_kind, P(&cells[2]), 0); SPAWN(want_kind, P(&cells[1]), in[0]));
    });
    return 0;
}

/* ---- Hand over hand, from any node of a list whose addresses are in no order ---- */

typedef struct node {
    int64_t key;
    struct node *next;
} node;

enum { STARTS = 8, NODES = 128 };

TASK(insert) {
    node *at = AT(node, 0), *new = AT(node, 1);
    RELEASE(while (at) REEVAL(0, at && WANT(at) && at->next && WANT(at->next), {
        if (at->next && at->next->key < new->key) {
            at = at->next;
        } else {
            new->next = at->next, at->next = new;
            at = NULL;
        }
    }));
    return 0;
}

TASK(insert_within_atomic) {
    ATOMIC(WANT(in[0]), CALL(insert, in[0], in[1]));
    return 0;
}

TASK(check_list) {
    node nodes[NODES], *starts[STARTS];
    for (int i = 0; i < NODES; i++) nodes[i] = (node){i * 37 % NODES};
    for (int i = 0; i < NODES; i++)
        if (nodes[i].key % 16 == 0) starts[nodes[i].key / 16] = &nodes[i];
    for (int i = 1; i < STARTS; i++) starts[i - 1]->next = starts[i];
    SYNC(for (int i = 0; i < NODES; i++) {
        node *start = starts[scramble(i + in[0]) % (nodes[i].key / 16 + 1)];
        if (nodes[i].key % 16) SPAWN(i % 8 ? insert : insert_within_atomic, P(start), P(&nodes[i]));
    });
    int64_t count = 0;
    for (node *at = starts[0]; at; at = at->next) assert(at->key == count++);
    assert(count == NODES);
    return 0;
}

/* ---- Lending ---- */

CHUNK(add_one_in_loop) { return add_one(c, captures); }

/* Adds 7 to the power `in[2]` to two counters, of which it knows only the first on entry. */
TASK(lend) {
    int64_t *known = AT(int64_t, 0), *found = AT(int64_t, 1), before, after;
    if (!in[2]) {
        ATOMIC(WANT(known), ++*known; CALL(add_one, P(found)));
        return 0;
    }
    ATOMIC(WANT(known), {
        before = *known;
        SYNC(for (int i = 0; i < 6; i++) SPAWN(lend, in[0], in[1], in[2] - 1);
             CALL(lend, in[0], in[1], in[2] - 1));
        /* Both are held again, and no outsider has got in between. */
        after = *known;
        assert(*found == after && after - before == (in[2] == 1 ? 7 : 49));
        TRY(gpuopt_parallel(c, 1, add_one_in_loop, (void *)in, 5, false));
        *known -= 5;
    });
    return 0;
}

TASK(check_lending) {
    int64_t known = 0, found = 0;
    SYNC(for (int i = 0; i < 8; i++) SPAWN(lend, P(&known), P(&found), 2));
    assert(known == 8 * 49 && found == known);
    return 0;
}

TASK(meet_holding) {
    ATOMIC(WANT(in[0]), TRY(meet(c, AT(_Atomic int, 1), 2)));
    return 0;
}

TASK(check_borrowers_run_together) {
    _Atomic int arrived = 0;
    char a, b;
    ATOMIC((WANT(&a), WANT(&b)), SYNC(SPAWN(meet_holding, P(&a), P(&arrived));
                                      SPAWN(meet_holding, P(&b), P(&arrived))));
    return 0;
}

/* ---- Parked locks ---- */

TASK(check_parking) {
    int64_t n = 0;
    SYNC(RELEASE({
        REEVAL(0, WANT(&n), n++);
        for (int i = 0; i < 300; i++) SPAWN(add_one, P(&n));
        REEVAL(1, WANT(&n), CALL(add_one, P(&n)); SYNC(SPAWN(add_one, P(&n))));
        RELEASE(REEVAL(0, WANT(&n), n++));
        LOCKED(&n, assert(n == 4));
    }));
    assert(n == 304);
    return 0;
}

TASK(check_bounded_while_parked) {
    _Atomic int64_t ended = 0;
    SYNC(RELEASE({
        REEVAL(0, WANT(&ended), );
        for (int i = 0; i < 70000; i++) SPAWN(count_up, P(&ended));
        assert(ended >= 70000 - (1 << 16) - gpuopt_thread_count());
    }));
    return 0;
}

/* ---- Deadlocks ---- */

CHUNK(want_in_loop) { return add_one(c, (uint64_t[]){P(captures)}); }

TASK(want_what_is_parked) {
    int64_t n = 0;
    RELEASE({
        REEVAL(0, WANT(&n), n++);
        if (in[0] == 0) CALL(add_one, P(&n));
        if (in[0] == 1) SYNC(SPAWN(add_one, P(&n)));
        if (in[0] == 2) TRY(gpuopt_parallel(c, 1, want_in_loop, &n, 4, false));
    });
    return 0;
}

TASK(poll_lock) {
    for (bool is_set = false; !is_set;) LOCKED(in[0], is_set = *AT(bool, 0));
    return 0;
}

/* Holds its own fork, and wants the next one: by itself, or through a task. */
TASK(dine) {
    int64_t *forks = AT(int64_t, 0), seat = in[1], seats = in[2];
    ATOMIC(WANT(&forks[seat]), {
        TRY(meet(c, AT(_Atomic int, 3), seats));
        if (seat % 2) SYNC(SPAWN(add_one, P(&forks[(seat + 1) % seats])));
        else CALL(add_one, P(&forks[(seat + 1) % seats]));
    });
    return 0;
}

/* One more thread keeps busy, so the call as a whole never stands still. */
TASK(dine_in_a_ring) {
    int64_t forks[8] = {0};
    _Atomic int arrived = 0;
    bool never = false;
    SYNC(for (uint64_t i = 0; i < in[0]; i++) SPAWN(dine, P(forks), i, in[0], P(&arrived));
         if (in[0] < (uint64_t)gpuopt_thread_count()) SPAWN(poll_lock, P(&never)));
    return 0;
}

/* Long enough for the waiters to sleep and look for a cycle. */
TASK(hold_for_long) {
    ATOMIC(WANT(in[0]), SYNC(SPAWN(add_one, in[0]); SPAWN(add_one, in[0] + 8); usleep(3000)));
    return 0;
}

TASK(check_long_waits) {
    int64_t n[3] = {0};
    SYNC(for (int i = 0; i < 6; i++) SPAWN(hold_for_long, P(&n[i % 2])));
    assert(n[0] == 3 && n[1] == 6 && n[2] == 3);
    return 0;
}

/* ---- Faults ---- */

TASK(fault_holding) {
    RELEASE(REEVAL(0, WANT(in[0] + 8), ); ATOMIC(WANT(in[0]), {
        usleep(2000);
        SYNC(SPAWN(add_one, in[0]); SPAWN(fault, 0));
    }));
    return 0;
}

TASK(fault_among_waiters) {
    int64_t n[2] = {0};
    bool never = false;
    SYNC(SPAWN(fault_holding, P(n)); for (int i = 0; i < 20; i++) SPAWN(add_one, P(&n[i % 2]));
         CALL(poll_lock, P(&never)));
    return 0;
}

static void *rounds(void *unused) {
    for (int round = 0; round < 4; round++) {
        SUCCEEDS(check_transfers, 0);
        SUCCEEDS(check_list, round);
        SUCCEEDS(check_lending, 0);
        SUCCEEDS(check_parking, 0);
        SUCCEEDS(check_long_waits, 0);
        SUCCEEDS(park_and_want_kind, 1);
        assert(RUN(park_and_want_kind, 0).kind == GPUOPT_DEADLOCK);
        assert(RUN(want_what_is_parked, round % 3).kind == GPUOPT_DEADLOCK);
    }
    return unused;
}

int main(void) {
    int threads = gpuopt_thread_count();
    bool never = false;
    SUCCEEDS(check_many_locks, 0);
    SUCCEEDS(check_bounded_while_parked, 0);
    IS_CANCELLED(poll_lock, P(&never));
    for (int round = 0; round < 8; round++) {
        FAULTS(fault_among_waiters, 0);
        if (threads == 1) continue;
        SUCCEEDS(check_borrowers_run_together, 0);
        gpuopt_failure failure = RUN(dine_in_a_ring, gpuopt_min(threads, 2 + round % 6));
        assert(failure.kind == GPUOPT_DEADLOCK && failure.site > 1);
    }
    run_alone_and_together(rounds);
}
