/* The collectives of a call, as methods of its gpuopt.runtime.ranks.communicator.Ranks. */
#include "binding.h"

/* Takes over the arguments and the GIL. After an exception, no further collective may start. */
static bool ask(Caller *caller, PyGILState_STATE gil, const char *method, PyObject *arguments) {
    if (!caller->type) {
        PyObject *function = arguments ? PyObject_GetAttrString(caller->ranks, method) : NULL;
        settle(caller, function ? PyObject_CallObject(function, arguments) : NULL);
        Py_XDECREF(function);
    }
    Py_XDECREF(arguments);
    bool done = !caller->type;
    PyGILState_Release(gil);
    return done;
}

static PyObject *view_of(const void *bytes, size_t count, int access) {
    return PyMemoryView_FromMemory((char *)bytes, count, access);
}

static bool all_gather(void *state, const void *mine, size_t bytes, void *all) {
    PyGILState_STATE gil = PyGILState_Ensure();
    size_t total = bytes * ((Caller *)state)->table.count;
    return ask(state, gil, "gather_into",
               Py_BuildValue("(y#N)", mine, (Py_ssize_t)bytes, view_of(all, total, PyBUF_WRITE)));
}

static PyObject *list_of(const gpuopt_message *messages, int count, int access) {
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        gpuopt_message m = messages[i];
        PyObject *pair = Py_BuildValue("(iN)", m.rank, view_of(m.bytes, m.count, access));
        if (pair)
            PyList_SET_ITEM(list, i, pair);
        else
            Py_CLEAR(list);
    }
    return list;
}

static bool trade(void *state, const gpuopt_message *sent, int sent_count,
                  const gpuopt_message *received, int received_count) {
    PyGILState_STATE gil = PyGILState_Ensure();
    return ask(state, gil, "trade",
               Py_BuildValue("(NN)", list_of(sent, sent_count, PyBUF_READ),
                             list_of(received, received_count, PyBUF_WRITE)));
}

static bool add_up(void *state, void *integers, size_t bytes, int size) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *view = view_of(integers, bytes, PyBUF_WRITE);
    return ask(state, gil, "add_up", Py_BuildValue("(Ni)", view, size));
}

/* It runs no Python code, in which another Ctrl-C could raise. */
static bool is_lost(void *state) {
    PyGILState_STATE gil = PyGILState_Ensure();
    bool is_so = settle(state, PyObject_GetAttrString(((Caller *)state)->ranks, "is_lost"));
    PyGILState_Release(gil);
    return is_so;
}

static int read_int(PyObject *object, const char *name, int *number) {
    PyObject *attribute = PyObject_GetAttrString(object, name);
    int is_read = attribute && PyArg_Parse(attribute, "i", number);
    Py_XDECREF(attribute);
    return is_read;
}

int describe_ranks(PyObject *ranks, gpuopt_ranks *table) {
    *table = (gpuopt_ranks){0, 0, all_gather, trade, add_up, is_lost};
    return read_int(ranks, "own", &table->own) && read_int(ranks, "count", &table->count) ? 0 : -1;
}
