#include "probe.h"

int classify(int);
int sign_of(int n) { if (n < 0) return -1; else if (n == 0) return 0; return 1; }
int search(int n) {
    for (int i = 2;; i++)
        for (int j = 2; j <= i; j++) {
            if (i * j == n) return i * 100 + j;
            if (i > n) return -1;
            if (j > 5) break;
        }
}
int forgetful(int *n) { ++*n; }
void early(int *n, int limit) { do { if (*n > limit) return; *n += 3; } while (*n % 5); *n = -*n; }
#define TWICE(s) do { s; if (n & 1) break; s; } while (0)

PROBE {
    BEGIN;
    const int small = x & 15;
    int n = 0, i;
    SHOW(sign_of(y)); SHOW(search(small + 4)); SHOW(classify(small)); forgetful(&n); early(&n, small); SHOW(n);
    for (i = n = 0; i < small; i++) n += i;  SHOW(n * 100 + i);
    for (i = 1; i <= small; i += 4) n ^= i;  SHOW(n * 100 + i);
    for (i = small; i >= 0; --i) n = n % 97 * 2 + i;  SHOW(n * 100 + i);
    for (i = small; 2 < i; i = i - 2) n++;  SHOW(n * 100 + i);
    for (i = small; i < 11; i += 3) n++;  SHOW(n * 100 + i);
    for (i = 0; i < small; i += 3) n++;  SHOW(n * 100 + i);
    for (i = -3; i < (uint)small; i++) n++;  SHOW(n * 100 + i);
    for (uint u = UINT_MAX - small; u < UINT_MAX; u++) n += u & 1;  SHOW(n);
    for (uint u = small; u > 0; u--) n += u;  SHOW(n);
    for (uchar c = 250; c != small; c++) n++;  SHOW(n);
    for (size_t k = 1; k < small; k++) n += k;  SHOW(n);
    for (long k = -2, j = 5; k < small; k++, j += k) n += j;  SHOW(n);
    for (int k = 0, limit = small; k < limit; k++) limit -= k & 1, n++;  SHOW(n);
    for (int k = 0; k < small; k++) { k += k & 1; n += k; }  SHOW(n);
    for (float f = 0; f < small; f += 1.5f) n++;  SHOW(n);
    i = 0; while (i < small) { i++; n += i; }  SHOW(n * 100 + i);
    i = 0; while (i < small) { if (++n % 3) continue; i++; }  SHOW(n * 100 + i);
    i = 0; while (i < small) { int skipped = n & 3; i += skipped + 1; n++; }  SHOW(n * 100 + i);
    i = small; while (i--) if (i % 7 == 3) break;  SHOW(i);
    i = 0; do { if (i & 1) continue; n += i; } while (++i < small);  SHOW(n * 100 + i);
    TWICE(n += small); SHOW(n);
    #pragma unroll
    for (i = 0; i < 4; i++) n += i * small;
    #pragma unroll 2
    for (i = 0; i < small; i++) {
        switch (i % 6) {
            case 0: continue;
            case 1: n += 1;
            case 2: if (n & 1) break; n += 10;
            default: n += 100; break;
            case 4: { for (;;) if (++n % 4 == 0) break; }
        }
        if (n % 11 == 0) break;
        n++;
    }
    SHOW(n * 100 + i);
    switch ((char)x) { int t; case -1: case 1: t = 5; n = t; break; case 7: t = 6; n = t; }  SHOW(n);
    switch (y) {}  switch (y) { default: n++; }  SHOW(n);
    switch (small) case 3: case 7: n += 2;
    switch (i = 1, small % 7) {
        int t = 4, row[2];
        case 0: t = 1; if (y & 1) { n++; case 1: n *= 3; } else if (x & 4) default: n -= 5; else break;
        for (i = 0; i < 3; i++) { int u = 2; n += u; if (n & 2) continue; case 3: u = 7; n ^= u; }
        case 5: { switch (y & 1) { { case 1: n++; } } row[0] = 2; case 6: row[1] = 3; n += row[1]; }
    }
    SHOW(n);
    if (small == 0) n = 3; else if (small == 1) n = 1; else if (small == 2) n = 4; else if (small == 3) n = 1;
    else if (small == 4) n = 5; else if (small == 5) n = 9; else if (n++ == 6) n = 2; else if (small == 7) n = 6;
    else if (small == 8) n = 5; else if (small == 9) n = 3; else if (small == 15) return; else n = -n;
    SHOW(n);
    if (y > 0) { if (x > 0) return; SHOW(1); }
    SHOW(2);
}

int classify(int n) {
    switch (n) {
        case 0: case 1: return 10;
        case 2: n *= 3;
        case 1 + 2: return n;
        default: if (n > 12) break; return -n;
    }
    return 99;
}
