#include "probe.h"

constant int4 corners[2] = {(int4)(1, 2, 3, 4), {5, 6, 7, 8}};
constant float2 tilt = (float2)(0.5f, -2.0f) * 2;

int4 turned(int4 v) { v.xyzw = v.yzwx; return v; }

PROBE {
    BEGIN;
    int4 a = (int4)(x % 1000, y % 1000, 3, -4), b = (int4)(a.zw, (int2)(y % 77)), c = 7;
    SHOW4(a + b * c); SHOW4(2 - a); SHOW4(a / c); SHOW4(a % 3); SHOW4(-a); SHOW4(~a); SHOW4(!a);
    SHOW4(a >> b); SHOW4(a >> 33); SHOW4(a & b | c ^ 1); SHOW4(a < b); SHOW4(0 == a);
    SHOW4(a && b); SHOW4(a || 0); SHOW4(a < b ? a : b); SHOW4(a ? 1 : c); SHOW4(x > 0 ? a : 1);
    SHOW4(a.wzyx); SHOW4(a.xxyy.s3210); SHOW2(a.lo + a.odd); SHOW2(a.hi - a.even); SHOW(turned(a).x);
    a.xz = a.zx; b.hi = a.lo; c.odd += 5; c.s0++; a.wzy.xy = (int2)(8, 9); b.even.y <<= 1 * (b.z > 0);
    SHOW4(a); SHOW4(b); SHOW4(c); SHOW4(c++); SHOW4(--c); SHOW((a + b).w); SHOW4((int4)true);
    uchar4 small = (uchar4)(x, y, 200, 100);
    SHOW4(small + small); SHOW4(small << (uchar)9); SHOW4(small > (uchar)127); SHOW4(-small);
    SHOW(sizeof(small > small)); SHOW4(small / (uchar)3); SHOW4((char4)(x) >> (char4)(0, 1, 7, 8));
    float3 p = (float3)(a.x, 2, 0.5f); double2 d = (double2)(p.x, y);
    p = p * 2 + p.zyx; p.hi.x += 1; p /= 4.0f;
    SHOW_FLOAT(p.x); SHOW_FLOAT(p.y); SHOW_FLOAT(p.z); SHOW2(p.lo > 1); SHOW2(d <= d.yx); SHOW2(!d);
    SHOW(sizeof p); SHOW(vec_step(p)); SHOW(vec_step(char16)); SHOW(sizeof(d == d)); SHOW(sizeof p.xy);
    short16 wide = (short16)((short8)(x), (short4)(1, 2, 3, 4), (short3)(y), 9);
    wide.sF0 = wide.s9A; SHOW4(wide.hi.hi); SHOW4(wide.odd.lo); SHOW(wide.sa);
    SHOW4(corners[me & 1]); SHOW(corners[1].z); SHOW_FLOAT(tilt.y); SHOW(a[2] + b[me & 3]);

    global int4 *mine = (global int4 *)(scratch + 256 * me);
    mine[0] = a; mine[1] = b; mine[0].yw = mine[1].xx; mine[1].z += 3; (mine + 1)->x = 11;
    SHOW4(mine[0]); SHOW4(mine[1].wwzx); SHOW(((global int *)mine)[5]);
    global float3 *points = (global float3 *)(mine + 2);
    points[0] = p; points[1] = p.zxy; SHOW_FLOAT(((global float *)points)[4]); SHOW_FLOAT(points[me & 1].z);
    int2 pairs[3] = {a.xy, 4, b.zw};
    pairs[me % 3].y = 77; SHOW2(pairs[0] + pairs[1] + pairs[2]);
    local int4 shared[4];
    shared[get_local_id(0)] = a;
    barrier(CLK_LOCAL_MEM_FENCE);
    SHOW4(shared[3 - get_local_id(0)]);
}
