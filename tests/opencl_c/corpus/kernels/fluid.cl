/* A step of a lattice-Boltzmann fluid, whose cells are reached through layers of macros. */
typedef enum { C = 0, N, S, E, W, FLAGS, ENTRIES } Entry;
enum { WALL = 1 << 0, PUMP = 1 << 1 };

#define MARGIN (NX * ENTRIES)
#define INDEX(x, y, e) ((e) + ENTRIES * ((x) + (y) * NX))
#define NEAR(g, dx, dy, e) ((g)[INDEX(x_ + (dx), y_ + (dy), e)])
#define FROM_C(g) NEAR(g, 0, 0, C)
#define FROM_N(g) NEAR(g, 0, -1, N)
#define FROM_S(g) NEAR(g, 0, +1, S)
#define FROM_E(g) NEAR(g, -1, 0, E)
#define FROM_W(g) NEAR(g, +1, 0, W)
#define HAS(g, flag) (*(__global unsigned int *)(__global void *)&NEAR(g, 0, 0, FLAGS) & (flag))
#define DIRECTIONS(X) X(C, 0) X(N, uy) X(S, -uy) X(E, ux) X(W, -ux)

void add_to(volatile __global float *total, const float part)
{
    union { unsigned int bits; float value; } seen, next;
    do {
        seen.value = *total;
        next.value = seen.value + part;
    } while (atomic_cmpxchg((volatile __global unsigned int *)total, seen.bits, next.bits)
             != seen.bits);
}

__kernel void collide(__global float *before, __global float *after, __global float *mass)
{
    const int x_ = get_local_id(0), y_ = get_group_id(0);
    float t, rho = 0;
    before += MARGIN, after += MARGIN;
#define LOAD(e, u) float f##e = FROM_##e(before); rho += f##e;
    DIRECTIONS(LOAD)
    if (HAS(before, WALL)) {
        t = fN; fN = fS; fS = t;
        t = fE; fE = fW; fW = t;
    } else {
        float ux = HAS(before, PUMP) ? 0.005 : (fE - fW) / rho, uy = (fN - fS) / rho;
#define RELAX(e, u) f##e += 1.2f * (rho * (e == C ? 1.0 / 3 : 1.0 / 6) * (1 + 3 * (u)) - f##e);
        DIRECTIONS(RELAX)
    }
#define STORE(e, u) NEAR(after, 0, 0, e) = f##e;
    DIRECTIONS(STORE)
    add_to(mass, rho);
}
