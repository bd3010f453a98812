/* What a running call asks of Python: whether to stop, and to write its output.
 *
 * Any thread of the call may come here, so an exception is kept aside for the calling thread. */
#include "binding.h"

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

/* Python runs signal handlers only when asked. One that raises, as Ctrl-C's does, ends the call.
 * So does the alarm of a rank that has failed. */
static bool should_stop(void *state) {
    Caller *caller = state;
    PyGILState_STATE gil = PyGILState_Ensure();
    if (PyErr_CheckSignals())
        keep_exception(caller);
    else if (caller->ranks)
        settle(caller, PyObject_CallMethod(caller->ranks, "heed_alarm", NULL));
    bool raised = caller->type;
    PyGILState_Release(gil);
    return raised;
}

/* The call's gpuopt.runtime.output.Writer, or NULL with an exception. */
static PyObject *writer_of(Caller *caller) {
    if (caller->writer) return caller->writer;
    PyObject *module = PyImport_ImportModule("gpuopt.runtime.output");
    if (module) caller->writer = PyObject_CallMethod(module, "Writer", NULL);
    Py_XDECREF(module);
    return caller->writer;
}

static bool is_interactive(void *state) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *writer = writer_of(state);
    bool is_so = settle(state, writer ? PyObject_CallMethod(writer, "is_interactive", NULL) : NULL);
    PyGILState_Release(gil);
    return is_so;
}

static bool write_bytes(void *state, const char *bytes, size_t count) {
    Caller *caller = state;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *writer = writer_of(caller);
    Py_ssize_t size = count;
    settle(caller, writer ? PyObject_CallMethod(writer, "write", "y#", bytes, size) : NULL);
    bool may_go_on = !caller->type;
    PyGILState_Release(gil);
    return may_go_on;
}

static bool flush(void *state) {
    Caller *caller = state;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *writer = writer_of(caller);
    settle(caller, writer ? PyObject_CallMethod(writer, "flush", NULL) : NULL);
    bool may_go_on = !caller->type;
    PyGILState_Release(gil);
    return may_go_on;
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
