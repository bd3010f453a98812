// Sequence alignment: one launch for each diagonal of tiles, one barrier for each diagonal of a tile.
#define SCORE(i, j) tile[(j) + (i) * (BLOCK + 1)]
#define MATCH(i, j) matches[(j) + (i) * BLOCK]

int best_of(int a, int b, int c) {
    int k;
    if (a <= b) k = b; else k = a;
    if (k <= c) return (c);
    else return (k);
}

void relax(__local int *tile, __local const int *matches, int i, int j, int penalty) {
    SCORE(i, j) = best_of(SCORE(i - 1, j - 1) + MATCH(i - 1, j - 1),
                          SCORE(i, j - 1) - penalty, SCORE(i - 1, j) - penalty);
}

__kernel void align(__global int *similarity, __global int *scores, __local int *tile,
                    __local int *matches, int cols, int penalty, int diagonal, int first) {
    int bx = first + get_group_id(0), by = diagonal - bx, tx = get_local_id(0);
    int corner = cols * BLOCK * by + BLOCK * bx;

    if (tx == 0) SCORE(0, 0) = scores[corner];
    for (int ty = 0; ty < BLOCK; ty++) MATCH(ty, tx) = similarity[corner + cols * (ty + 1) + tx + 1];
    SCORE(tx + 1, 0) = scores[corner + cols * (tx + 1)];
    SCORE(0, tx + 1) = scores[corner + tx + 1];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int m = 0; m < BLOCK; m++) {
        if (tx <= m) relax(tile, matches, m - tx + 1, tx + 1, penalty);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int m = BLOCK - 2; m >= 0; m--) {
        if (tx <= m) relax(tile, matches, BLOCK - tx, tx + BLOCK - m, penalty);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int ty = 0; ty < BLOCK; ty++) scores[corner + cols * (ty + 1) + tx + 1] = SCORE(ty + 1, tx + 1);
}
