/* The collectives of a call, as methods of its gpuopt.runtime.ranks.communicator.Ranks. */
#include "binding.h"

/* ---- Questions, each asked with the GIL ---- */

typedef struct {
    const void *mine;
    size_t bytes;
    void *all;
} Gathering;

typedef struct {
    const gpuopt_message *sent, *received;
    int sent_count, received_count;
} Trade;

typedef struct {
    void *integers;
    size_t bytes;
    int size;
} Sums;

/* Takes over the arguments. After an exception, no further collective may start. */
static bool has_done(Caller *caller, const char *method, PyObject *arguments) {
    if (!caller->type) {
        PyObject *function = arguments ? PyObject_GetAttrString(caller->ranks, method) : NULL;
        settle(caller, function ? PyObject_CallObject(function, arguments) : NULL);
        Py_XDECREF(function);
    }
    Py_XDECREF(arguments);
    return !caller->type;
}

static PyObject *view_of(const void *bytes, size_t count, int access) {
    return PyMemoryView_FromMemory((char *)bytes, count, access);
}

static bool has_gathered(Caller *caller, const void *details) {
    const Gathering *g = details;
    PyObject *all = view_of(g->all, g->bytes * caller->table.count, PyBUF_WRITE);
    return has_done(caller, "gather_into",
                    Py_BuildValue("(y#N)", g->mine, (Py_ssize_t)g->bytes, all));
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

static bool has_traded(Caller *caller, const void *details) {
    const Trade *t = details;
    return has_done(caller, "trade",
                    Py_BuildValue("(NN)", list_of(t->sent, t->sent_count, PyBUF_READ),
                                  list_of(t->received, t->received_count, PyBUF_WRITE)));
}

static bool has_added_up(Caller *caller, const void *details) {
    const Sums *sums = details;
    PyObject *view = view_of(sums->integers, sums->bytes, PyBUF_WRITE);
    return has_done(caller, "add_up", Py_BuildValue("(Ni)", view, sums->size));
}

/* It runs no Python code, in which another Ctrl-C could raise. */
static bool is_intact(Caller *caller, const void *unused) {
    (void)unused;
    return !settle(caller, PyObject_GetAttrString(caller->ranks, "is_lost"));
}

/* ---- The table ---- */

static bool all_gather(void *caller, const void *mine, size_t bytes, void *all) {
    return ask_python(has_gathered, caller, &(Gathering){mine, bytes, all});
}

static bool trade(void *caller, const gpuopt_message *sent, int sent_count,
                  const gpuopt_message *received, int received_count) {
    return ask_python(has_traded, caller, &(Trade){sent, received, sent_count, received_count});
}

static bool add_up(void *caller, void *integers, size_t bytes, int size) {
    return ask_python(has_added_up, caller, &(Sums){integers, bytes, size});
}

static bool is_lost(void *caller) { return !ask_python(is_intact, caller, NULL); }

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
