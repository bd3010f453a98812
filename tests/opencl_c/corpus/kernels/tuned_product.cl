// A matrix product that a tuner configures by macros: tiles in local memory and in registers.
#if PRECISION == 32
  typedef float real;
  typedef float2 real2;
  typedef float4 real4;
  #define ZERO 0.0f
#elif PRECISION == 16
  #pragma OPENCL EXTENSION cl_khr_fp16: enable
  typedef half real;
#endif
#if WIDTH == 2
  typedef real2 realV;
#elif WIDTH == 4
  typedef real4 realV;
#endif

#define INLINE static inline __attribute__((always_inline))
#define SHARE (TILE / TEAM)
#define MULTIPLY_ADD(c, a, b) c = mad(a, b, c)

INLINE realV Accumulate(realV c, const realV a, const real b) {
  MULTIPLY_ADD(c.x, a.x, b);
  MULTIPLY_ADD(c.y, a.y, b);
  #if WIDTH == 4
    MULTIPLY_ADD(c.z, a.z, b);
    MULTIPLY_ADD(c.w, a.w, b);
  #endif
  return c;
}

INLINE void Fetch(const __global realV* restrict from, __local realV* to, const int size,
                  const int group, const int start) {
  const int me = get_local_id(0) + TEAM*get_local_id(1);
  #pragma unroll
  for (int _i = 0; _i < DEPTH*TILE/WIDTH/(TEAM*TEAM); _i += 1) {
    const int at = me + _i*TEAM*TEAM, k = at / (TILE/WIDTH), m = at % (TILE/WIDTH);
    to[at] = from[(start + k)*(size/WIDTH) + group*(TILE/WIDTH) + m];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void Body(const int m, const int n, const int k, const real alpha,
                 const __global realV* restrict a, const __global realV* restrict b,
                 __global realV* c, __local realV* a_tile, __local realV* b_tile) {
  #pragma promote_to_registers
  realV a_own[SHARE/WIDTH], sums[SHARE*(SHARE/WIDTH)];
  #pragma unroll
  for (int _i = 0; _i < SHARE*(SHARE/WIDTH); _i += 1) { sums[_i] = (realV)ZERO; }
  for (int start = 0; start < k; start += DEPTH) {
    Fetch(a, a_tile, m, get_group_id(0), start);
    Fetch(b, b_tile, n, get_group_id(1), start);
    for (int step = 0; step < DEPTH; step += 1) {
      #pragma unroll
      for (int _m = 0; _m < SHARE/WIDTH; _m += 1) {
        a_own[_m] = a_tile[step*(TILE/WIDTH) + get_local_id(0)*(SHARE/WIDTH) + _m];
      }
      #pragma unroll
      for (int _n = 0; _n < SHARE; _n += 1) {
        const real factor = ((__local real*)b_tile)[step*TILE + get_local_id(1)*SHARE + _n];
        #pragma unroll
        for (int _m = 0; _m < SHARE/WIDTH; _m += 1) {
          sums[_n*(SHARE/WIDTH) + _m] = Accumulate(sums[_n*(SHARE/WIDTH) + _m], a_own[_m], factor);
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  #pragma unroll
  for (int _i = 0; _i < SHARE*(SHARE/WIDTH); _i += 1) {
    const int row = get_global_id(1)*SHARE + _i/(SHARE/WIDTH);
    c[row*(m/WIDTH) + get_global_id(0)*(SHARE/WIDTH) + _i%(SHARE/WIDTH)] += alpha*sums[_i];
  }
}

__kernel __attribute__((reqd_work_group_size(TEAM, TEAM, 1)))
void product(const int m, const int n, const int k, const real alpha,
             const __global realV* restrict a, const __global realV* restrict b,
             __global realV* c, const int c_offset) {
  __local realV a_tile[DEPTH*TILE/WIDTH];
  __local realV b_tile[DEPTH*TILE/WIDTH];
  c = (__global realV*)((__global real*)c + c_offset);
  Body(m, n, k, alpha, a, b, c, a_tile, b_tile);
}
