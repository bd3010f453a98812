/* What `vector.print` calls under mlir-cpu-runner. Debian has no build of MLIR's own library. */

#include <inttypes.h>
#include <stdio.h>

void printI64(int64_t n) { printf("%" PRId64, n); }
void printU64(uint64_t n) { printf("%" PRIu64, n); }
void printF32(float x) { printf("%g", x); }
void printF64(double x) { printf("%g", x); }
void printString(const char *text) { fputs(text, stdout); }
void printOpen(void) { fputs("( ", stdout); }
void printClose(void) { fputs(" )", stdout); }
void printComma(void) { fputs(", ", stdout); }
void printNewline(void) { fputs("\n", stdout); }

/* What `memref.copy` calls unless both sides are contiguous. */
typedef struct {
  int64_t rank;
  struct {
    char *allocated, *aligned;
    int64_t offset, sizes_and_strides[];
  } *ranked;
} Unranked;

static char *element(const Unranked *memory, int64_t number, int64_t bytes) {
  const int64_t *sizes = memory->ranked->sizes_and_strides, *strides = sizes + memory->rank;
  int64_t position = memory->ranked->offset;
  for (int64_t axis = memory->rank; axis-- > 0; number /= sizes[axis])
    position += number % sizes[axis] * strides[axis];
  return memory->ranked->aligned + position * bytes;
}

void memrefCopy(int64_t bytes, const Unranked *source, const Unranked *target) {
  int64_t count = 1;
  for (int64_t axis = 0; axis < source->rank; axis++)
    count *= source->ranked->sizes_and_strides[axis];
  for (int64_t number = 0; number < count; number++)
    for (int64_t byte = 0; byte < bytes; byte++)
      element(target, number, bytes)[byte] = element(source, number, bytes)[byte];
}
