/* What a running call asks of Python: whether to stop, and to write its output.
 *
 * Any thread of the call may come here, so an exception is kept aside for the calling thread. */
#include "binding.h"

#include <pthread.h>
#include <unistd.h>

/* The GIL is held. Only the first exception is kept. */
static void keep_exception(Caller *caller) {
    if (caller->type)
        PyErr_Clear();
    else
        PyErr_Fetch(&caller->type, &caller->value, &caller->traceback);
}

bool settle(Caller *caller, PyObject *answer) {
    if (!answer) keep_exception(caller);
    bool is_true = answer == Py_True;
    Py_XDECREF(answer);
    return is_true;
}

/* ---- Questions, each asked with the GIL ---- */

typedef struct {
    const char *bytes;
    Py_ssize_t count;
} Text;

/* Python runs signal handlers only when asked. One that raises, as Ctrl-C's does, ends the call.
 * So does the alarm of a rank that has failed. */
static bool may_go_on(Caller *caller, const void *unused) {
    (void)unused;
    if (PyErr_CheckSignals())
        keep_exception(caller);
    else if (caller->ranks)
        settle(caller, PyObject_CallMethod(caller->ranks, "heed_alarm", NULL));
    return !caller->type;
}

/* The call's gpuopt.runtime.output.Writer, or NULL with an exception. */
static PyObject *writer_of(Caller *caller) {
    if (caller->writer) return caller->writer;
    PyObject *module = PyImport_ImportModule("gpuopt.runtime.output");
    if (module) caller->writer = PyObject_CallMethod(module, "Writer", NULL);
    Py_XDECREF(module);
    return caller->writer;
}

static bool wants_lines(Caller *caller, const void *unused) {
    (void)unused;
    PyObject *writer = writer_of(caller);
    return settle(caller, writer ? PyObject_CallMethod(writer, "is_interactive", NULL) : NULL);
}

static bool has_written(Caller *caller, const void *details) {
    const Text text = *(const Text *)details;
    PyObject *writer = writer_of(caller);
    settle(caller,
           writer ? PyObject_CallMethod(writer, "write", "y#", text.bytes, text.count) : NULL);
    return !caller->type;
}

static bool has_flushed(Caller *caller, const void *unused) {
    (void)unused;
    PyObject *writer = writer_of(caller);
    settle(caller, writer ? PyObject_CallMethod(writer, "flush", NULL) : NULL);
    return !caller->type;
}

/* ---- Asking. A daemon thread's call can outlast Python. ---- */

/* While it shuts down, Python ends any other thread that wants the GIL. But the call lies on this
 * one's stack, and the workers are still in it. */
static void stay_for_ever(void *unused) {
    (void)unused;
    for (;;) pause();
}

bool ask_python(question *answer, Caller *caller, const void *details) {
    if (!Py_IsInitialized() && !PyGILState_GetThisThreadState()) return false;
    bool is_so;
    pthread_cleanup_push(stay_for_ever, NULL);
    PyGILState_STATE gil = PyGILState_Ensure();
    is_so = answer(caller, details);
    PyGILState_Release(gil);
    pthread_cleanup_pop(false);
    return is_so;
}

static bool should_stop(void *caller) { return !ask_python(may_go_on, caller, NULL); }
static bool is_interactive(void *caller) { return ask_python(wants_lines, caller, NULL); }
static bool flush(void *caller) { return ask_python(has_flushed, caller, NULL); }

static bool write_bytes(void *caller, const char *bytes, size_t count) {
    return ask_python(has_written, caller, &(Text){bytes, count});
}

gpuopt_hooks hooks_for(Caller *caller) {
    /* All ranks would print the same. */
    return (gpuopt_hooks){.should_stop = should_stop,
                          .is_interactive = is_interactive,
                          .write = caller->table.own ? NULL : write_bytes,
                          .flush = flush,
                          .state = caller,
                          .ranks = caller->ranks ? &caller->table : NULL};
}

int finish_call(Caller *caller) {
    if (caller->writer) settle(caller, PyObject_CallMethod(caller->writer, "finish", NULL));
    Py_XDECREF(caller->writer);
    if (!caller->type) return 0;
    PyErr_Restore(caller->type, caller->value, caller->traceback);
    return -1;
}
