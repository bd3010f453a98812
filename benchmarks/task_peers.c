/* Graphs of small tasks with OpenMP's `depend`, and the work that both sides' tasks call. */
#include <stdint.h>

const char *compiler_version(void) { return __VERSION__; }

/* Each round takes a few cycles, and needs the one before. */
__attribute__((noipa)) int64_t stir(int64_t x, int64_t rounds) {
    uint64_t value = x;
    while (rounds--) value = (value ^ value >> 29) * 0x2545F4914F6CDD1D + 1;
    return value;
}

/* With no threads, the bodies run in a plain loop. */
#define GRAPH(loops, dependences, body)                                                            \
    if (!threads) {                                                                                \
        loops body;                                                                                \
        return;                                                                                    \
    }                                                                                              \
    _Pragma("omp parallel num_threads(threads)") _Pragma("omp single") loops {                     \
        _Pragma(dependences) body;                                                                 \
    }

void count(int64_t threads, int64_t tasks, const int32_t *labels, int64_t *cells) {
    GRAPH(for (int64_t i = 0; i < tasks; i++), "omp task depend(inout: cells[labels[i]])",
          cells[labels[i]] += i)
}

void chain(int64_t threads, int64_t tasks, int64_t rounds, int64_t *cells) {
    GRAPH(for (int64_t i = 0; i < tasks; i++), "omp task depend(inout: cells[0])",
          cells[0] = stir(cells[0], rounds))
}

void sweep(int64_t threads, int64_t side, int64_t rounds, int64_t *cells) {
    GRAPH(for (int64_t row = 1; row < side; row++)
              for (int64_t i = row * side + 1; i < (row + 1) * side; i++),
          "omp task depend(in: cells[i - 1], cells[i - side]) depend(out: cells[i])",
          cells[i] = stir(cells[i - 1] + cells[i - side], rounds))
}
