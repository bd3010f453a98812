// Each program's kernel shows values to the test, which compares them with those that PoCL gives.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define PROBE                                                                                     \
    kernel void test(global const int *in, global long *out, global int *lines,                   \
                     global uchar *scratch)
#define BEGIN                                                                                     \
    const int me = get_global_id(0), x = in[2 * me], y = in[2 * me + 1];                          \
    int shown = me * ROOM
#define SHOW(value) (lines[shown] = __LINE__, out[shown++] = (long)(value))
#define SHOW_FLOAT(value) SHOW(as_long((double)(value)))
#define SHOW2(v) SHOW((v).s0 * 1000003UL + (v).s1)
#define SHOW4(v) SHOW((((v).s0 * 1009UL + (v).s1) * 1013 + (v).s2) * 1019 + (v).s3)
