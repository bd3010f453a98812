#include "probe.h"

typedef struct { float x, y; } Point;
typedef struct Body { char tag; Point at; double mass; short links[3]; int2 cell; bool alive; } Body;
struct __attribute__((packed)) Wire { char kind; int value; short codes[2]; double scale; };
struct Padded { char c; int i __attribute__((aligned(16))); } __attribute__((aligned(32)));
union Word { float f; uint u; uchar bytes[4]; struct { short lo, hi; }; };
typedef struct { int count; int items[100]; } Bag;
struct Node { int value; struct Node *next; };

constant Body sun = {'s', {1, 2}, 1e30, {4, 5}, .alive = 1};
constant struct { int key; char name[4]; } table[] = {1, "one", 2, "two", [3].key = 9};
constant Point origin = {.y = 3};

Point moved(Point p, float by) { p.x += by; return p; }
Body heavier(Body b) { b.mass *= 2; b.links[1]++; return b; }
Bag filled(int n) { Bag b = {n}; for (int i = 0; i < n; i++) b.items[i] = i * n; return b; }
int total(Bag a, Bag b) { return a.items[a.count - 1] + b.items[1] + b.items[99]; }
void bump(Point *p, global Body *b) { p->y++; b->at = *p; }

PROBE {
    BEGIN;
    SHOW(sizeof(Body)); SHOW(sizeof(struct Wire)); SHOW(sizeof(struct Padded)); SHOW(sizeof(union Word));
    SHOW(sizeof table); SHOW((size_t)&((Body *)0)->cell); SHOW(__alignof__(Body));
    Point p = {x % 100, y % 100}, q = p, r;
    q.y = 4; r = moved(q, 1); SHOW(p.y + r.x * r.y); SHOW(moved(origin, 2).y);
    p = (Point){p.y, p.x}; SHOW(p.x - p.y); SHOW((x > 0 ? p : r).y); SHOW(((Point){.y = 2}).x);
    Body b = sun, c = {.at.y = 7, 2.5, .cell = (int2)(x, y), .links[2] = 8};
    b.links[me % 3] = x; c = heavier(y > 0 ? b : c);
    SHOW(c.tag + c.links[0] + c.links[1] + c.links[2] + c.alive); SHOW_FLOAT(c.mass); SHOW2(c.cell);
    SHOW(heavier(c).links[1]); SHOW(table[me & 3].key); SHOW(table[me & 1].name[1]);
    SHOW(total(filled(3 + me), filled(2))); 

    global Body *bodies = (global Body *)(scratch + 256 * me);
    bodies[0] = c; bodies[1] = bodies[0]; bodies[me & 1].links[1] -= 3; bump(&p, bodies + 1);
    SHOW(bodies[1].at.y); SHOW(bodies->links[1]); SHOW(bodies[1].cell.y); SHOW(p.y); SHOW(bodies[1].alive);
    global struct Wire *wires = (global struct Wire *)(scratch + 256 * me + 129);
    wires[0] = (struct Wire){1, x, {y, 3}, 0.25}; wires[1] = wires[0]; wires[me & 1].value ^= 0x01020304;
    SHOW(wires[0].value); SHOW(wires[1].codes[me & 1]); SHOW_FLOAT(wires[1].scale);
    SHOW(scratch[256 * me + 131]);

    union Word w = {.u = x}, v = {1.5f};
    w.bytes[me & 3] = 1; SHOW(w.u); SHOW(w.hi); SHOW(v.u); v = w; v.lo++; SHOW(v.u);
    int grid[2][3] = {{1, 2}, 4, 5, [0][2] = x}, cube[2][2][2] = {0}, over[2][2] = {1, 2, [0] = {9}};
    cube[me & 1][1][0] = 6;
    SHOW(grid[me & 1][me % 3]); SHOW(cube[1][1][0] + cube[0][0][1]); SHOW(sizeof grid[0]); SHOW(over[0][1]);
    struct Node last = {3, 0}, first = {x, &last};
    for (struct Node *n = &first; n; n = n->next) SHOW(n->value);
    local Body shared[4];
    local int leader;
    shared[get_local_id(0)] = c;
    if (get_local_id(0) == 2) leader = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    SHOW(shared[(get_local_id(0) + 1) % 4].links[1] ^ leader);
}
