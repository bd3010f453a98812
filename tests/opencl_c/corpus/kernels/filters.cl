// Sharpens an image of bytes, and takes medians in a private array.
#define PIXEL(dx, dy) convert_int4(in[clamp(y + (dy), 0, h - 1) * w + clamp(x + (dx), 0, w - 1)])

__kernel void sharpen(__global const uchar4 *in, __global uchar4 *out, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1);
    int4 sharp = 5 * PIXEL(0, 0) - PIXEL(-1, 0) - PIXEL(1, 0) - PIXEL(0, -1) - PIXEL(0, 1);
    uchar4 result = convert_uchar4_sat(select(sharp, sharp >> 1, sharp > 300));

    uchar window[9], *end = window;
    for (int k = 0; k < 9; k++) {
        uchar alpha = PIXEL(k % 3 - 1, k / 3 - 1).w, *p = end++;
        for (; p > window && p[-1] > alpha; --p) *p = p[-1];
        *p = alpha;
    }
    result.w = window[4];
    out[mad24(y, w, x)] = result.zyxw;
}
