#include "probe.h"

constant int primes[] = {2, 3, 5, 7, 11, 13};
constant int *constant third = primes + 2;
constant char *constant words[] = {"one", "\x80\xfe"};
typedef struct { global int *data; int length; } Span;

void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }
void exchange(global int **a, global int **b) { global int *t = *a; *a = *b; *b = t; }
int sum(const int values[], int n) { int s = 0; while (n--) s += *values++; return s; }
int trace(int m[][3]) { return m[0][0] + m[1][1]; }
global int *larger(global int *a, global int *b) { if (*a > *b) return a; return b; }
global int *find(Span s, int what) {
    for (global int *p = s.data; p < s.data + s.length; ++p)
        if (*p == what) return p;
    return 0;
}
kernel void inner(global int *to, int value) { if (value < 0) return; *to = value; }

PROBE {
    BEGIN;
    int a = x % 50, b = y % 50, row[6] = {1, 2, 3, a, b}, m[2][3] = {a, 2, 3, 4, b, 6};
    swap(&a, &b); swap(row + 1, &row[me % 6]); SHOW(a - b); SHOW(sum(row, 5)); SHOW(sum(&a, 1));
    SHOW(trace(m)); SHOW(sum(m[1], 3)); SHOW(sum(&m[0][0], 6)); SHOW(*(*(m + 1) + 2));
    int *p = x > 0 ? &a : row + 2, *end = &row[6], (*line)[3] = m;
    *p += 100; line++; SHOW(a + row[2]); SHOW(end[-1 - me % 6]); SHOW(end - row); SHOW((*line)[1]);
    SHOW(p == &a); SHOW(p != row + 2); SHOW(end > row + me % 7); SHOW(!p); SHOW(0 == p); SHOW(*(1 + row));
    int *several[3] = {&a, &b, row};
    *several[me % 3] = -5; SHOW(a + b + row[0]); SHOW(third[me & 1]); SHOW(third - primes);
    constant int *const starts[] = {primes, third + 1, 0};
    SHOW(starts[me % 3] ? starts[me % 3][1] : -1); SHOW(words[me & 1][1]);

    global int *mine = (global int *)(scratch + 256 * me), *other = mine + 16;
    for (int i = 0; i < 32; i++) mine[i] = i * i + a;
    global int *from = mine, *to = other;
    for (int turn = 0; turn < me % 4; turn++) { to[1] = from[1] + from[2]; exchange(&from, &to); }
    SHOW(from[1]); SHOW(to - from); SHOW(*larger(mine + 3, lines + me * ROOM));
    Span span = {other, 8};
    global int *found = find(span, 17 * 17 + x % 2 + a);
    SHOW(found ? found - mine : -1); SHOW(found == NULL);
    global uchar *bytes = (global uchar *)mine;
    global void *any = bytes + 4 * (me & 7);
    bytes[5] = x; SHOW(mine[1]); SHOW(*(global int *)any); SHOW(((global short *)any)[1]);
    SHOW(((global ulong *)mine)[1]); SHOW((size_t)any % 4); SHOW((size_t)other - (size_t)mine);
    *(global float *)(bytes + 64) = 1.5f; SHOW(*other); SHOW(*(global int *)((size_t)mine + 8));
    float f = 2; SHOW(*(int *)&f); ((uchar *)&a)[1] = 3; SHOW(a);
    volatile global int *watched = mine; volatile int own = 4;
    *watched = x; *watched += own; SHOW(*watched); inner(mine, y); SHOW(*mine);

    local int left[4], right[4];
    local int *old = left, *new = right, *spare;
    const int id = get_local_id(0);
    old[id] = a;
    for (int step = 1; step < 4; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        new[id] = old[id] + (id >= step ? old[id - step] : 0);
        spare = old, old = new, new = spare;
    }
    SHOW(old[id]);
}
