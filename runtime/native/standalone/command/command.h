/* What the files of an executable share, listed by the file that defines it.
 *
 * They follow tools/values/. An error ends the process, and memory is held until then. */
#ifndef GPUOPT_COMMAND_H
#define GPUOPT_COMMAND_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../spelling.h"
#include "../standalone.h"
#include "types.h"

/* ---- process.c ---- */

typedef struct gpuopt_bytes {
    char *data;
    size_t count;
} gpuopt_bytes;

/* The parameter and the file that are being read, which a message names. Either may be NULL. */
extern const char *gpuopt_reading_argument, *gpuopt_reading_file;

_Noreturn void gpuopt_quit(const char *format, ...) GPUOPT_LIKE_PRINTF(1);
/* For a mistake at `place`, in a `text` that may be that of the file. */
_Noreturn void gpuopt_quit_at(const char *text, const char *place, const char *format, ...)
    GPUOPT_LIKE_PRINTF(3);
/* Zeroed, aligned for vectors, and followed by a zero byte. */
void *gpuopt_room(size_t count, size_t size);
char *gpuopt_format(const char *format, ...) GPUOPT_LIKE_PRINTF(1);

/* ---- files.c ---- */

/* The content may be changed, and the file stays as it is. "-" is standard input. */
gpuopt_bytes gpuopt_read_file(const char *path);
/* A plain file keeps its content until the second of these. */
FILE *gpuopt_begin_file(const char *path);
void gpuopt_end_file(FILE *);

/* ---- views.c ---- */

/* A strided array of scalars, or of NumPy's strings ('S' and 'U'). */
typedef struct gpuopt_view {
    char kind;
    int64_t size;
    bool swapped;
    char *data;
    int rank;
    int64_t shape[GPUOPT_MAX_RANK], strides[GPUOPT_MAX_RANK];
} gpuopt_view;

/* Row-major, over `data` or else over new zeros. */
gpuopt_view gpuopt_dense(char kind, int64_t size, int rank, const int64_t *shape, void *data);
void gpuopt_add_axis(gpuopt_view *, int64_t extent, int64_t stride);
int64_t gpuopt_count(const gpuopt_view *);
char *gpuopt_element(const gpuopt_view *, const int64_t *index);
/* Steps through the indices of the first `rank` axes, and says whether there was another. */
bool gpuopt_advance(const gpuopt_view *, int rank, int64_t *index);
/* These convert numbers where that keeps their values. `to` is no smaller than `from`. */
void gpuopt_copy_view(const gpuopt_view *to, const gpuopt_view *from);
/* Dense and aligned: the view itself if it is so already. */
gpuopt_view gpuopt_converted(const gpuopt_view *, char kind, int size);

/* ---- numbers.c ---- */

/* It holds every value of every type exactly. */
typedef long double gpuopt_number;

const char *gpuopt_name_of(char kind, int64_t size);
gpuopt_number gpuopt_get(const gpuopt_view *, const char *element);
void gpuopt_set(const gpuopt_view *, char *element, gpuopt_number);
/* NULL if the type can take the number, or else words that complete a sentence about it. */
const char *gpuopt_misfit(gpuopt_number, bool is_float, char kind, int64_t size);
bool gpuopt_is_number(gpuopt_bytes word);
/* Likewise. */
const char *gpuopt_parse_number(gpuopt_bytes word, const gpuopt_view *, char *element);

/* ---- strings.c ---- */

bool gpuopt_is_utf8(gpuopt_bytes);
/* From NumPy's strings to rows of UTF-8 that are padded with NULs, and back to Unicode. */
gpuopt_view gpuopt_encoded(const gpuopt_view *strings);
gpuopt_view gpuopt_decoded(const gpuopt_view *rows);

/* ---- literals.c and tables.c. Each fills a dense view for each leaf. ---- */

/* The value is of `rank` levels of list around the type. `text` ends with a zero byte. */
void gpuopt_read_literal(const char *text, const gpuopt_type *, int rank, gpuopt_view *leaves);
void gpuopt_read_table(const char *text, const gpuopt_type *, int rank, gpuopt_view *leaves);
void gpuopt_read_lines(const char *text, gpuopt_view *leaf);
/* How many brackets a literal opens with. */
int gpuopt_depth_of(const char *text);

/* ---- npy.c ---- */

/* A type of NumPy's. As a field it may be an array, which `view` lays out, less its address. */
typedef struct gpuopt_dtype {
    const char *name;
    int64_t offset;
    gpuopt_view view;
    bool is_struct;
    struct gpuopt_dtype *fields, *next;
} gpuopt_dtype;

/* An array as a .npy file has it. */
typedef struct gpuopt_stored {
    const char *name, *descr;
    const gpuopt_dtype *dtype;
    gpuopt_view view;
    struct gpuopt_stored *next;
} gpuopt_stored;

bool gpuopt_is_npy(gpuopt_bytes);
gpuopt_stored *gpuopt_read_npy(gpuopt_bytes);
/* Dense, over `data` or else over new zeros. */
gpuopt_stored *gpuopt_new_stored(const char *descr, int rank, const int64_t *shape, void *data);
/* What comes before the elements of a dense one. */
gpuopt_bytes gpuopt_npy_header(const gpuopt_stored *);

static inline gpuopt_bytes gpuopt_content(const gpuopt_view *dense) {
    return (gpuopt_bytes){dense->data, gpuopt_count(dense) * dense->size};
}

/* ---- npz.c. Both are about a list of arrays. ---- */

bool gpuopt_is_npz(gpuopt_bytes);
gpuopt_stored *gpuopt_read_npz(gpuopt_bytes);
void gpuopt_write_npz(FILE *, const gpuopt_stored *);

/* ---- records.c ---- */

/* Where each leaf of the type lies in a list of arrays. */
void gpuopt_find_leaves(const gpuopt_stored *, const gpuopt_type *, gpuopt_view *leaves);
/* Makes those dense, with the type's own numbers and ranks. */
void gpuopt_fit_leaves(const gpuopt_type *, int rank, gpuopt_view *leaves);
/* One array for the whole value, or a list with one for each leaf. */
gpuopt_stored *gpuopt_store(const gpuopt_type *, const gpuopt_view *leaves, bool each_leaf);

/* ---- printing.c ---- */

/* With a newline. The value is of `rank` levels of list around the type. */
void gpuopt_print(const gpuopt_type *, int rank, const gpuopt_view *leaves);

/* ---- arguments.c ---- */

/* The word for each parameter. */
const char **gpuopt_match_words(const char *const *words, int count);
/* Fills the values of the parameter's leaves, and says how many those are. `*whole` becomes the
 * array that they lie in, if it can stand for a result. */
int gpuopt_read_argument(const gpuopt_parameter *, const char *word, const gpuopt_leaf *,
                         gpuopt_value *, gpuopt_stored **whole);

static inline bool gpuopt_is_leaf(const gpuopt_type *type) { return !type->count; }

/* What lies within all the lists that a type starts with, which are added to `*rank`. */
static inline const gpuopt_type *gpuopt_peeled(const gpuopt_type *type, int *rank) {
    for (; type->sort == GPUOPT_LIST; ++*rank) type = type->fields[0];
    return type;
}

#endif
