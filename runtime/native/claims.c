/* Claims lie in interval trees: treaps in the order of their starts, in which each node knows the
 * last end below it. A search passes over the subtrees that end too early or start too late, and
 * then tests tiles exactly. Readers have a tree of their own, which other readers never search. */
#include "claims.h"

enum { LEFT, RIGHT };

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* ---- Shapes ---- */

/* Whether it has any element. */
static bool shape_of(const gpuopt_range *range, gpuopt_shape *shape) {
    int64_t start = range->start, room = gpuopt_length(range->buffer) - start;
    if (range->length <= 0 || range->rows <= 0 || room <= 0) return false;
    int64_t length = least(range->length, room), span = length, stride = 0;
    if (range->rows > 1 && range->stride > 0) {
        int64_t steps = least(range->rows - 1, (room - 1) / range->stride);
        span = least(steps * range->stride + length, room);
        stride = steps && length < range->stride ? range->stride : 0;
    }
    *shape = (gpuopt_shape){(uintptr_t)range->buffer, start, start + span, stride ? length : span,
                            stride};
    return true;
}

/* Whether it has an element from `start` to below `end`. */
static bool meets_run(const gpuopt_shape *shape, int64_t start, int64_t end) {
    start = start > shape->start ? start : shape->start;
    end = least(end, shape->end);
    if (start >= end || !shape->stride) return start < end;
    int64_t column = (start - shape->start) % shape->stride;
    return column < shape->length || start + shape->stride - column < end;
}

/* They lie in one buffer. */
static bool meet(const gpuopt_shape *a, const gpuopt_shape *b) {
    if (!a->stride) return meets_run(b, a->start, a->end);
    if (!b->stride) return meets_run(a, b->start, b->end);
    if (b->start < a->start) return meet(b, a);
    for (int64_t row = b->start; row < least(a->end, b->end); row += b->stride) {
        if (meets_run(a, row, least(row + b->length, b->end))) return true;
        if (a->stride == b->stride) break; /* Each further row lies as this one does. */
    }
    return false;
}

/* It may miss a tile that lies within one of another stride. */
static bool covers(const gpuopt_shape *a, const gpuopt_shape *b) {
    if (b->start < a->start || b->end > a->end) return false;
    if (!a->stride) return true;
    return (!b->stride || b->stride == a->stride) &&
           (b->start - a->start) % a->stride + b->length <= a->length;
}

static gpuopt_point start_of(const gpuopt_shape *s) { return (gpuopt_point){s->buffer, s->start}; }
static gpuopt_point end_of(const gpuopt_shape *s) { return (gpuopt_point){s->buffer, s->end}; }

static bool precedes(gpuopt_point a, gpuopt_point b) {
    return a.buffer != b.buffer ? a.buffer < b.buffer : a.index < b.index;
}

/* ---- Treaps ---- */

/* Whether its reach has changed. */
static bool measure(gpuopt_claim *node) {
    gpuopt_point old = node->reach;
    node->reach = end_of(&node->shape);
    for (int side = LEFT; side <= RIGHT; side++)
        if (node->below[side] && precedes(node->reach, node->below[side]->reach))
            node->reach = node->below[side]->reach;
    return old.buffer != node->reach.buffer || old.index != node->reach.index;
}

static gpuopt_claim **link_to(gpuopt_claims *claims, gpuopt_claim *node) {
    gpuopt_claim *above = node->above;
    return above ? &above->below[above->below[RIGHT] == node] : &claims->trees[node->writes];
}

/* Rotates it into its parent's place. */
static void lift(gpuopt_claims *claims, gpuopt_claim *node) {
    gpuopt_claim *parent = node->above;
    int side = parent->below[RIGHT] == node;
    *link_to(claims, parent) = node;
    node->above = parent->above;
    if ((parent->below[side] = node->below[!side])) parent->below[side]->above = parent;
    node->below[!side] = parent;
    parent->above = node;
    node->reach = parent->reach;
    measure(parent);
}

void gpuopt_add_claim(gpuopt_claims *claims, gpuopt_claim *claim, const gpuopt_range *range,
                      void *owner) {
    if (!shape_of(range, &claim->shape)) return;
    claims->random = claims->random * 1664525 + 1013904223;
    claim->priority = claims->random;
    claim->owner = owner;
    claim->writes = range->writes;
    claim->is_listed = true;
    claim->reach = end_of(&claim->shape);

    gpuopt_claim **link = &claims->trees[claim->writes];
    for (gpuopt_claim *node; (node = *link);) {
        if (precedes(node->reach, claim->reach)) node->reach = claim->reach;
        link = &node->below[!precedes(start_of(&claim->shape), start_of(&node->shape))];
        claim->above = node;
    }
    *link = claim;
    while (claim->above && claim->above->priority < claim->priority) lift(claims, claim);
}

void gpuopt_remove_claim(gpuopt_claims *claims, gpuopt_claim *claim) {
    if (!claim->is_listed) return;
    gpuopt_claim **below = claim->below;
    while (below[LEFT] && below[RIGHT])
        lift(claims, below[below[RIGHT]->priority > below[LEFT]->priority]);
    gpuopt_claim *heir = *link_to(claims, claim) = below[!below[LEFT]];
    if (heir) heir->above = claim->above;
    for (gpuopt_claim *node = claim->above; node && measure(node);) node = node->above;
    claim->is_listed = false;
}

/* ---- Searching ---- */

typedef struct {
    gpuopt_shape shape;
    bool writes;
    uint64_t number;
    gpuopt_claim *found;
} search;

static void note(search *self, gpuopt_claim *claim) {
    if (claim->search != self->number) {
        claim->search = self->number;
        claim->is_covered = false;
        claim->next_found = self->found;
        self->found = claim;
    }
    claim->is_covered |= self->writes && covers(&self->shape, &claim->shape);
}

static void visit(search *self, gpuopt_claim *tree) {
    for (; tree && precedes(start_of(&self->shape), tree->reach); tree = tree->below[RIGHT]) {
        visit(self, tree->below[LEFT]);
        if (!precedes(start_of(&tree->shape), end_of(&self->shape))) return;
        if (tree->shape.buffer == self->shape.buffer && meet(&tree->shape, &self->shape))
            note(self, tree);
    }
}

gpuopt_claim *gpuopt_find_conflicts(gpuopt_claims *claims, const gpuopt_range *ranges,
                                    int64_t count) {
    search self = {.number = ++claims->searches};
    for (const gpuopt_range *range = ranges; range < ranges + count; range++) {
        if (!shape_of(range, &self.shape)) continue;
        self.writes = range->writes;
        visit(&self, claims->trees[true]);
        if (self.writes) visit(&self, claims->trees[false]);
    }
    return self.found;
}
