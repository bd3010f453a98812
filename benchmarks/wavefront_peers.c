/* Needleman-Wunsch and the cheapest path, as sequential loops. */
#include <stdint.h>

const char *compiler_version(void) { return __VERSION__; }

static int32_t max(int32_t a, int32_t b) { return a > b ? a : b; }
static int32_t min(int32_t a, int32_t b) { return a < b ? a : b; }

/* Only the last step of each cell waits for the cell before. */
void align(int64_t n, int64_t penalty, const int32_t *restrict S, int32_t *restrict F) {
    for (int64_t r = 1; r < n; r++) {
        const int32_t *up = F + (r - 1) * n, *scores = S + r * n;
        int32_t *row = F + r * n, left = row[0], gap = penalty;
        for (int64_t c = 1; c < n; c++)
            row[c] = left = max(max(up[c - 1] + scores[c], up[c] - gap), left - gap);
    }
}

void cheapest_path(int64_t rows, int64_t columns, const int32_t *restrict weights,
                   int32_t *restrict costs) {
    for (int64_t r = 1, last = columns - 1; r < rows; r++) {
        const int32_t *up = costs + (r - 1) * columns, *own = weights + r * columns;
        int32_t *row = costs + r * columns;
        row[0] = own[0] + min(up[0], up[1]);
#pragma GCC ivdep
        for (int64_t c = 1; c < last; c++) row[c] = own[c] + min(up[c], min(up[c - 1], up[c + 1]));
        row[last] = own[last] + min(up[last - 1], up[last]);
    }
}
