// Forces between the particles of neighbouring boxes: nested structs, and a struct by value.
#include <precision.h>
#define PER_BOX 6
#define DOT(A, B) ((A.x) * (B.x) + (A.y) * (B.y) + (A.z) * (B.z))

typedef struct { real x, y, z; } Three;
typedef struct { real v, x, y, z; } Four;
typedef struct neighbour { char side; int number; long offset; } Neighbour;
typedef struct box { long offset; int count; Neighbour near[3]; } Box;
typedef struct { int boxes; real alpha; } Settings;

__kernel void forces(Settings settings, __global Box *boxes, __global Four *places,
                     __global real *charges, __global Four *sums) {
    int bx = get_group_id(0), tx = get_local_id(0);
    __local Four home[PER_BOX], away[PER_BOX];
    __local real charge[PER_BOX];
    if (bx < settings.boxes) {
        real a2 = 2 * settings.alpha * settings.alpha;
        int first = boxes[bx].offset, w;
        for (w = tx; w < PER_BOX; w += get_local_size(0)) home[w] = places[first + w];

        for (int k = 0; k < 1 + boxes[bx].count; k++) {
            __global Box *other = &boxes[k == 0 ? bx : boxes[bx].near[k - 1].number];
            for (w = tx; w < PER_BOX; w += get_local_size(0)) {
                away[w] = places[other->offset + w];
                charge[w] = charges[other->offset + w];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            for (w = tx; w < PER_BOX; w += get_local_size(0))
                for (int j = 0; j < PER_BOX; j++) {
                    real strength = exp(-a2 * (home[w].v + away[j].v - DOT(home[w], away[j])));
                    Three d = {home[w].x - away[j].x, home[w].y - away[j].y, home[w].z - away[j].z};
                    sums[first + w].v += charge[j] * strength;
                    sums[first + w].x += charge[j] * 2 * strength * d.x;
                    sums[first + w].y += charge[j] * 2 * strength * d.y;
                    sums[first + w].z += charge[j] * 2 * strength * d.z;
                }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
}
