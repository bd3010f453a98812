// Transforms of 16 points, as two rounds of four in private arrays, with a transpose between.
#include <precision.h>
#define cmplx_mul(a, b) (real2)((a).x * (b).x - (a).y * (b).y, (a).x * (b).y + (a).y * (b).x)
#define FFT2(a, b) { real2 c = *(a); *(a) = c + *(b); *(b) = c - *(b); }
#define FFT4(v) { FFT2(&v[0], &v[2]); FFT2(&v[1], &v[3]); v[3] = v[3].yx * (real2)(1, -1); \
                  FFT2(&v[0], &v[1]); FFT2(&v[2], &v[3]); }

inline real2 exp_i(real phi) { return (real2)(cos(phi), sin(phi)); }

static void load(real2 *v, __global const real2 *from, int stride) {
    for (int i = 0; i < 4; i++, from += stride) *v++ = *from;
}

__kernel void transform(__global real2 *work) {
    const int reversed[] = {0, 2, 1, 3};
    int t = get_local_id(0);
    __local real2 exchange[4 * 5];
    real2 v[4];
    work = work + get_group_id(0) * 16 + t;

    load(v, work, 4);
    FFT4(v);
    for (int j = 0; j < sizeof reversed / sizeof(int); j++) {
        real2 turn = exp_i(-2 * M_PI_F * reversed[j] * t / 16);
        exchange[reversed[j] * 5 + t] = cmplx_mul(v[j], turn);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int j = 0; j < 4; j++) v[j] = exchange[t * 5 + j];
    FFT4(v);
    for (int j = 0; j < 4; j++) work[4 * reversed[j]] = v[j];
}
