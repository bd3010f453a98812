// RUN: gpu-opt %s -t ptx | filecheck %s

// Given the double's own register, ptxas would store its value as an integer, not its low bits.
// CHECK: cvt.u32.u64 %low, %rd{{[0-9]+}}; st.global.b32 [{{.*}}], %low;
kernel void low(global uint *out, double x) { out[0] = as_ulong(x + x); }
