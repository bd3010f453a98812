#include "probe.h"

typedef union { int i; char c; struct { short lo, hi; }; } Word;
typedef struct { int x, y; } Pair;

int declared_again(int x) { int declared_again(int); return x; }
int no_result(int *count) { ++*count; }

PROBE {
    BEGIN;
    bool truth = x > 0;
    int4 v = 10;
    SHOW4(truth + v); SHOW4(v + truth); SHOW4(y > 0 ? truth : v); SHOW4((int4)truth);
    SHOW4(x < y == (int4)(0, 1, -1, 2));

    struct __attribute__((packed)) { char c; Word a, b; } packed = {1, {x}, {y}};
    Word chosen = truth ? packed.a : packed.b;
    SHOW(chosen.i);

    Word narrowed = {.i = -1, .c = x}, halves = {.i = -1, .lo = x}, both = {.lo = x, .hi = y};
    SHOW(narrowed.c); SHOW(halves.hi); SHOW(both.i);
    for (int turn = 0; turn < 2; turn++) {
        Pair pair = {x, y};
        struct { Pair p; int rest[1]; } again = {.p = pair, .p.y = 5};
        SHOW(again.p.y); SHOW(again.rest[0]);
        again.rest[0] = 9;
    }

    int count = 0;
    (void)no_result(&count);
    no_result(&count), no_result(&count);
    SHOW(count); SHOW(declared_again(x));
    SHOW(sizeof (int[]){[2] = 1}); SHOW(sizeof (Pair){1}.x);
}
