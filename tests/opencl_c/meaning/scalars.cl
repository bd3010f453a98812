#include "probe.h"

enum colour { RED, GREEN = 5, BLUE, DARK = -BLUE * 2 };
typedef enum { OFF, ON = 1 << 4 } state;
typedef unsigned char byte;
constant float third = 1.0f / 3;
constant int squares[] = {0, 1, 4, 9, [6] = 36, 49};
constant char text[] = "a\tb" "\x41\101";
constant long huge = 1L << 40 | 7;

int narrow(char c, ushort s) { return c * 3 + s; }

PROBE {
    BEGIN;
    char c = x; uchar uc = y; short s = x; ushort us = y; uint u = x; ulong ul = y; long l = x;
    SHOW(c + uc); SHOW(s * uc); SHOW(-us); SHOW(~uc); SHOW(u + c); SHOW(u + l); SHOW(ul + c);
    SHOW(c < u); SHOW(c < uc); SHOW(l < u); SHOW(l < ul); SHOW(-1 < 1u); SHOW(!x + !!y);
    SHOW(u / (uc | 1)); SHOW(x / (uc | 1)); SHOW(x % (uc | 1)); SHOW(u % 7); SHOW(ul / 3);
    SHOW(u << y); SHOW(x >> y); SHOW(u >> y); SHOW(l >> y); SHOW(uc << 9); SHOW(u << ul);
    SHOW(x & y | x ^ 5); SHOW(x < y == y < x); SHOW(c - uc - s + us); SHOW(+c);
    c += 200; uc *= 3; s >>= 2; us -= 0.5f * uc * (us > 200); u /= 3; l <<= 3 * (l > 0); ul |= c;
    SHOW(c); SHOW(uc); SHOW(s); SHOW(us); SHOW(u); SHOW(l); SHOW(ul);
    SHOW(c++); SHOW(++c); SHOW(uc--); SHOW(--uc); SHOW(us = s = x); SHOW((c++, c++, c));
    bool b = x & 256, half_true = 0.5f;
    SHOW(b); SHOW(b + half_true); SHOW(-b); SHOW((bool)ul); b += 2; SHOW(b); SHOW(true - false);
    float f = x; double d = u;
    SHOW_FLOAT(f); SHOW_FLOAT(d); SHOW_FLOAT((float)ul); SHOW_FLOAT(f / 4 + 0.1); SHOW_FLOAT(-f);
    SHOW_FLOAT(uc / 8); SHOW_FLOAT(uc / 8.f); SHOW((int)(s * 0.37f)); SHOW((uint)(d / 2));
    SHOW(f > d); SHOW(f != f); SHOW(!f); SHOW(f && d); f++; d--; SHOW_FLOAT(f + d);
    SHOW_FLOAT(third); SHOW_FLOAT(0.1f + 0.2f); SHOW_FLOAT(16777217); SHOW_FLOAT((float)16777217);
    SHOW_FLOAT((float)0x1000001000000001L); SHOW_FLOAT(1e-42f); SHOW_FLOAT(-0.0f); SHOW_FLOAT(1 / 0.f);
    SHOW(x ? -1 : 1u); SHOW(x > 9 ? 1L : y > 0 ? -1 : 1u); SHOW_FLOAT(y > 0 ? 1 : 0.5f);
    int calls = 0;
    SHOW(x > 0 && ++calls && y > 0 && ++calls); SHOW(x > 0 || ++calls); SHOW(calls);
    SHOW(y ? 100 / y : 0); SHOW(y && 100 % y);
    SHOW(0x80000000); SHOW(-2147483648); SHOW(-0x80000000); SHOW('\377'); SHOW(017 + 'a');
    SHOW(sizeof(c + c)); SHOW(sizeof(x < y)); SHOW(sizeof squares); SHOW(sizeof(calls++)); SHOW(calls);
    SHOW(sizeof(size_t)); SHOW(sizeof "abc"); SHOW(sizeof(x ? c : c)); SHOW(sizeof(1.0)); SHOW(sizeof(c = x));
    enum colour hue = x & 1 ? BLUE : DARK; state on = ON;
    SHOW(hue); SHOW(on + GREEN); SHOW((byte)x); SHOW(narrow(x, y)); SHOW(huge);
    SHOW(squares[x & 7]); SHOW(text[u % 6]); SHOW("xyz"[u % 3]); SHOW(2[squares]);
    SHOW(get_work_dim()); SHOW(get_global_size(u % 3)); SHOW(get_local_id(y & 3));
    SHOW(get_num_groups(0) * 100 + get_group_id(0) * 10 + get_local_size(0) + get_global_offset(1));
    { int x = y; { typedef short x; x y = 3; SHOW(sizeof y); } SHOW(x); }
}
