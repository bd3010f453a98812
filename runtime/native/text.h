/* What a call prints and reads, listed by the file that defines it. */
#ifndef GPUOPT_TEXT_H
#define GPUOPT_TEXT_H

#include <locale.h>

#include "base.h"

/* ---- output.c ---- */

typedef struct gpuopt_output {
    pthread_mutex_t lock;
    char *bytes; /* NULL until the call first prints. */
    size_t used;
    bool interactive, is_refused;
    bool calls_c; /* Whether C's own buffer may hold output too. */
    _Atomic bool is_flushed;
} gpuopt_output;

/* What a thread has written since gpuopt_begin_text. */
typedef struct gpuopt_text {
    char *bytes;
    size_t used, capacity;
    bool open;
} gpuopt_text;

/* Output that must wait for that of earlier tasks. NULL stands for the call's own. */
typedef struct gpuopt_held {
    char *bytes;
    size_t used, capacity;
    _Atomic bool is_due; /* Nothing comes before it any more. */
} gpuopt_held;

/* These two leave it empty. They work after a fault too. */
void gpuopt_pass_on(gpuopt_context *, gpuopt_held *from, gpuopt_held *to);
void gpuopt_drop_held(gpuopt_held *);
/* When no other thread is left in the call. */
void gpuopt_finish_output(gpuopt_context *);

/* ---- formats.c and input.c ---- */

/* Numbers are spelt alike whatever locale the embedder has set. */
locale_t gpuopt_c_locale(void);
struct gpuopt_call;
/* Closes the files of a call that has ended, and moves a complaint about one out of its arenas. */
void gpuopt_finish_input(struct gpuopt_call *);

#endif
