/* Hands the core's timeline to Python, with the entries whose spans it holds. */
#include "binding.h"

static int tracers;
static PyObject *entries; /* A dict by the address of the program, while somebody is tracing. */

int note_traced(const gpuopt_program *program, PyObject *owner) {
    if (!tracers) return 0;
    PyObject *key = PyLong_FromVoidPtr((void *)program);
    int status = key ? PyDict_SetItem(entries, key, owner) : -1;
    Py_XDECREF(key);
    return status;
}

static PyObject *start_tracing(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    if (!entries && !(entries = PyDict_New())) return NULL;
    int64_t first = gpuopt_start_tracing();
    if (first < 0) return PyErr_NoMemory();
    tracers++;
    return PyLong_FromLongLong(first);
}

static void append_span(void *rows, const gpuopt_span *span) {
    int64_t row[] = {span->kind,   span->site,  span->start,            span->end,
                     span->detail, span->place, (intptr_t)span->program};
    Py_ssize_t used = PyByteArray_GET_SIZE(rows);
    if (!PyErr_Occurred() && !PyByteArray_Resize(rows, used + sizeof row))
        memcpy(PyByteArray_AS_STRING(rows) + used, row, sizeof row);
}

static PyObject *stop_tracing(PyObject *module, PyObject *arguments) {
    (void)module;
    long long first;
    if (!PyArg_ParseTuple(arguments, "L", &first)) return NULL;
    if (!tracers || first < 0) return PyErr_Format(PyExc_ValueError, "no such trace");
    PyObject *rows = PyByteArray_FromStringAndSize(NULL, 0);
    if (!rows) return NULL;
    long long dropped = gpuopt_stop_tracing(first, append_span, rows);
    PyObject *result = PyErr_Occurred() ? NULL : Py_BuildValue("OLO", rows, dropped, entries);
    Py_DECREF(rows);
    if (!--tracers) Py_CLEAR(entries);
    return result;
}

static PyObject *place_of(PyObject *module, PyObject *handle) {
    (void)module;
    gpuopt_device *device;
    return to_device_pointer(handle, &device) ? PyLong_FromVoidPtr(device) : NULL;
}

PyMethodDef tracing_functions[] = {
    {"start_tracing", start_tracing, METH_NOARGS, NULL},
    {"stop_tracing", stop_tracing, METH_VARARGS, NULL},
    {"place_of", place_of, METH_O, NULL},
    {0},
};
