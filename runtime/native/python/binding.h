/* What the files of the CPython binding share. _native.pyi describes the module that they make. */
#ifndef GPUOPT_BINDING_H
#define GPUOPT_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "../embed.h"

/* ---- module.c ---- */

/* Raises Failure. The result is always NULL. */
PyObject *raise_failure(gpuopt_failure);
/* An "O&" converter from None or a device's handle to a gpuopt_device pointer. */
int to_device_pointer(PyObject *, void *pointer);

/* ---- memory.c ---- */

typedef struct {
    PyObject_HEAD
    gpuopt_array array;
    PyObject *owner; /* Keeps borrowed memory alive. */
    bool shared;     /* Whether another library has been given the address. */
} Memory;

extern PyTypeObject MemoryType;
extern PyMethodDef memory_functions[];

/* Takes over the array, and frees it if that fails. */
PyObject *wrap_array(gpuopt_array *);
/* Describes a Memory or a contiguous buffer. `view` is to be released after success. */
int view_array(PyObject *, int flags, Py_buffer *view, gpuopt_array *);

/* ---- hooks.c ---- */

/* Python's side of one call. All but the first two start zeroed. */
typedef struct {
    PyObject *ranks; /* NULL unless the call is distributed. */
    gpuopt_ranks table;
    PyObject *writer;
    PyObject *type, *value, *traceback; /* The first exception that a hook met. */
} Caller;

gpuopt_hooks hooks_for(Caller *);
/* Ends the output, and raises the exception if there was one. The GIL is held. */
int finish_call(Caller *);
/* Takes over what a method returned, and says whether that is true. The GIL is held. */
bool settle(Caller *, PyObject *answer);

typedef bool question(Caller *, const void *details);
/* Takes the GIL to ask. The answer is no if Python has ended, or has begun to and does not know
 * this thread. */
bool ask_python(question *, Caller *, const void *details);

/* ---- interrupts.c. The GIL is held. ---- */

/* A brake that Ctrl-C pulls. NULL if it may not end this thread's call, or with an exception. */
gpuopt_brake *heed_interrupts(void);
/* Comes after a call that was given a brake. */
void stop_heeding_interrupts(void);

/* ---- ranks.c ---- */

int describe_ranks(PyObject *ranks, gpuopt_ranks *);

/* ---- tracing.c ---- */

extern PyMethodDef tracing_functions[];

/* If somebody is tracing, keeps the program's owner alive until the spans have been named. */
int note_traced(const gpuopt_program *, PyObject *owner);

/* ---- entry.c, dlpack.c ---- */

extern PyTypeObject EntryType;
extern PyMethodDef dlpack_functions[];

/* A tuple of ints. */
PyObject *tuple_of(const int64_t *numbers, int count);

#endif
