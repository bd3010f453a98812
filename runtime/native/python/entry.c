/* Entry: a loaded entry point, called with leaves that already have the right types. */
#include "binding.h"

typedef struct {
    PyObject_HEAD
    gpuopt_program program;
    PyObject *library; /* Keeps the host code loaded. */
    PyObject *executable;
    PyObject *ranks; /* NULL unless its calls are distributed. */
    gpuopt_ranks table;
    bool has_brakes; /* Ranks have none, since they stop together, at a collective. */
} Entry;

/* ---- Loading ---- */

static int read_leaves(PyObject *list, gpuopt_leaf **leaves, int *count) {
    *count = PyList_GET_SIZE(list);
    if (!(*leaves = PyMem_New(gpuopt_leaf, *count))) return PyErr_NoMemory(), -1;
    for (int i = 0; i < *count; i++) {
        gpuopt_leaf *leaf = &(*leaves)[i];
        int written;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(list, i), "iip", &leaf->element_size, &leaf->rank,
                              &written))
            return -1;
        leaf->written = written;
        if (leaf->element_size < 1 || leaf->element_size > 8 || leaf->rank > GPUOPT_MAX_RANK)
            return PyErr_SetString(PyExc_ValueError, "a leaf is too wide or too deep"), -1;
    }
    return 0;
}

static int load_kernels(gpuopt_program *program, int device, PyObject *code, PyObject *kernels) {
    int count = PyTuple_GET_SIZE(kernels);
    if (!count) return 0;
    if (!program->device) return PyErr_SetString(PyExc_ValueError, "kernels need a device"), -1;
    gpuopt_kernel_name names[count];
    for (int i = 0; i < count; i++)
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(kernels, i), "ss", &names[i].symbol,
                              &names[i].layout))
            return -1;
    if (!(program->kernels = PyMem_New(void *, count))) return PyErr_NoMemory(), -1;
    program->kernel_count = count;

    char log[2048] = "", text[sizeof log + 256];
    gpuopt_error error;
    Py_BEGIN_ALLOW_THREADS
    error = gpuopt_load_kernels(program, PyBytes_AS_STRING(code), PyBytes_GET_SIZE(code), names,
                                log, sizeof log - 1);
    Py_END_ALLOW_THREADS
    if (!error) return 0;
    snprintf(text, sizeof text, "cannot load the kernels: %s%s%s", error, *log ? "\n" : "", log);
    raise_failure((gpuopt_failure){.kind = GPUOPT_DEVICE_FAILED, .text = text, .device = device});
    return -1;
}

static int load_peers(gpuopt_program *program, PyObject *peers, PyObject *code, PyObject *kernels) {
    Py_ssize_t count = PyList_GET_SIZE(peers);
    if (count >= GPUOPT_MAX_DEVICES) return PyErr_SetString(PyExc_ValueError, "too many peers"), -1;
    if (!(program->peers = PyMem_Calloc(count, sizeof *program))) return PyErr_NoMemory(), -1;
    program->peer_count = count;
    for (int i = 0; i < count; i++)
        if (!to_device_pointer(PyList_GET_ITEM(peers, i), &program->peers[i].device) ||
            load_kernels(&program->peers[i], i + 1, code, kernels))
            return -1;
    return 0;
}

static int read_brakes(Entry *self) {
    PyObject *stoppable = PyObject_GetAttrString(self->executable, "stoppable");
    self->has_brakes = stoppable == Py_True && !self->ranks;
    Py_XDECREF(stoppable);
    return stoppable ? 0 : -1;
}

static PyObject *new_entry(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"address", "library", "recursive", "parameters", "results", "device",
                            "peers", "kernels", "device_code", "launching_tasks", "executable",
                            "ranks", NULL};
    unsigned long long address;
    int recursive, launching_tasks;
    gpuopt_device *device;
    PyObject *library, *parameters, *results, *peers, *kernels, *code, *executable, *ranks = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "KOpO!O!O&O!O!SpO|O", names, &address,
                                     &library, &recursive, &PyList_Type, &parameters, &PyList_Type,
                                     &results, to_device_pointer, &device, &PyList_Type, &peers,
                                     &PyTuple_Type, &kernels, &code, &launching_tasks, &executable,
                                     &ranks))
        return NULL;
    Entry *self = (Entry *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    self->library = Py_NewRef(library);
    self->executable = Py_NewRef(executable);
    self->ranks = ranks == Py_None ? NULL : Py_NewRef(ranks);
    gpuopt_program *program = &self->program;
    program->entry = (gpuopt_entry *)(uintptr_t)address;
    program->recursive = recursive;
    program->device = device;
    program->launching_tasks = launching_tasks;
    if ((self->ranks && describe_ranks(ranks, &self->table)) || read_brakes(self) ||
        read_leaves(parameters, &program->parameters, &program->parameter_count) ||
        read_leaves(results, &program->results, &program->result_count) ||
        load_kernels(program, 0, code, kernels) || load_peers(program, peers, code, kernels))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void unload(gpuopt_program *program) {
    for (int i = 0; i < program->peer_count; i++) unload(&program->peers[i]);
    gpuopt_unload_kernels(program);
    PyMem_Free(program->parameters);
    PyMem_Free(program->results);
    PyMem_Free(program->kernels);
    PyMem_Free(program->peers);
}

static void dealloc(PyObject *object) {
    Entry *self = (Entry *)object;
    unload(&self->program);
    Py_XDECREF(self->library);
    Py_XDECREF(self->executable);
    Py_XDECREF(self->ranks);
    PyObject_Free(self);
}

/* ---- Calling ---- */

static int refuse_leaf(void) {
    if (!PyErr_Occurred()) PyErr_SetString(PyExc_ValueError, "a leaf does not fit its parameter");
    return -1;
}

/* `view` is to be released after success. */
static int read_argument(const gpuopt_program *program, gpuopt_leaf leaf, PyObject *given,
                         gpuopt_value *value, Py_buffer *view) {
    if (!leaf.rank) {
        if (!PyBytes_Check(given) || PyBytes_GET_SIZE(given) != leaf.element_size)
            return refuse_leaf();
        value->scalar = 0;
        memcpy(&value->scalar, PyBytes_AS_STRING(given), leaf.element_size);
        view->obj = NULL;
        return 0;
    }
    if (!PyTuple_Check(given) || PyTuple_GET_SIZE(given) != 2) return refuse_leaf();
    PyObject *data = PyTuple_GET_ITEM(given, 0), *shape = PyTuple_GET_ITEM(given, 1);
    if (!PyTuple_Check(shape) || PyTuple_GET_SIZE(shape) != leaf.rank) return refuse_leaf();
    size_t bytes = leaf.element_size;
    for (int axis = 0; axis < leaf.rank; axis++) {
        value->extents[axis] = PyLong_AsLongLong(PyTuple_GET_ITEM(shape, axis));
        if (value->extents[axis] < 0) return refuse_leaf();
        bytes *= value->extents[axis];
    }
    gpuopt_array *array = &value->array;
    if (view_array(data, leaf.written ? PyBUF_WRITABLE : PyBUF_SIMPLE, view, array)) return -1;
    if (array->bytes == bytes && (!array->device || array->device == program->device)) return 0;
    PyBuffer_Release(view);
    return refuse_leaf();
}

static PyObject *make_result(gpuopt_leaf leaf, gpuopt_value *value) {
    if (!leaf.rank) return PyBytes_FromStringAndSize((char *)&value->scalar, leaf.element_size);
    if (value->in_place) Py_RETURN_NONE;
    PyObject *memory = wrap_array(&value->array);
    PyObject *shape = memory ? tuple_of(value->extents, leaf.rank) : NULL;
    PyObject *pair = shape ? PyTuple_Pack(2, memory, shape) : NULL;
    Py_XDECREF(memory);
    Py_XDECREF(shape);
    return pair;
}

static PyObject *invoke(const Entry *self, const gpuopt_value *arguments, gpuopt_value *results,
                        gpuopt_destination destination) {
    const gpuopt_program *program = &self->program;
    Caller caller = {.ranks = self->ranks, .table = self->table};
    gpuopt_hooks hooks = hooks_for(&caller);
    if (self->has_brakes) hooks.brake = heed_interrupts();
    /* A Ctrl-C from just before would not have pulled it. */
    bool is_wanted = !PyErr_Occurred() && !(hooks.brake && PyErr_CheckSignals());
    gpuopt_failure failure = {0};
    Py_BEGIN_ALLOW_THREADS
    if (is_wanted) failure = gpuopt_invoke(program, arguments, results, destination, hooks);
    Py_END_ALLOW_THREADS
    if (hooks.brake) stop_heeding_interrupts();
    if (!is_wanted) return NULL;
    if (hooks.brake && PyErr_CheckSignals()) settle(&caller, NULL);
    bool raised = finish_call(&caller);
    if (failure.kind) return raised ? NULL : raise_failure(failure);

    PyObject *leaves = raised ? NULL : PyTuple_New(program->result_count);
    for (int i = 0; i < program->result_count; i++) {
        PyObject *leaf = leaves ? make_result(program->results[i], &results[i]) : NULL;
        if (leaf) {
            PyTuple_SET_ITEM(leaves, i, leaf);
        } else {
            gpuopt_free_array(&results[i].array, false);
            Py_CLEAR(leaves);
        }
    }
    return leaves;
}

static PyObject *call(PyObject *object, PyObject *const *arguments, Py_ssize_t argument_count) {
    const gpuopt_program *program = &((Entry *)object)->program;
    int count = program->parameter_count;
    if (argument_count != 2 || !PyList_Check(arguments[0]) ||
        PyList_GET_SIZE(arguments[0]) != count)
        return PyErr_Format(PyExc_TypeError, "expected a list of %d leaves and a destination",
                            count);
    long destination = PyLong_AsLong(arguments[1]);
    if (PyErr_Occurred() || note_traced(program, object)) return NULL;

    gpuopt_value *values = PyMem_New(gpuopt_value, count + program->result_count);
    Py_buffer *views = PyMem_New(Py_buffer, count);
    PyObject *results = NULL;
    int read = 0;
    if (values && views) {
        while (read < count &&
               !read_argument(program, program->parameters[read],
                              PyList_GET_ITEM(arguments[0], read), &values[read], &views[read]))
            read++;
        if (read == count) results = invoke((Entry *)object, values, values + count, destination);
    } else {
        PyErr_NoMemory();
    }
    while (read--) PyBuffer_Release(&views[read]);
    PyMem_Free(views);
    PyMem_Free(values);
    return results;
}

static PyObject *get_executable(PyObject *object, void *unused) {
    (void)unused;
    return Py_NewRef(((Entry *)object)->executable);
}

PyTypeObject EntryType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "gpuopt.runtime._native.Entry",
    .tp_basicsize = sizeof(Entry),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = new_entry,
    .tp_dealloc = dealloc,
    .tp_getset = (PyGetSetDef[]){{"executable", get_executable, NULL, NULL, NULL}, {0}},
    .tp_methods = (PyMethodDef[]){{"call", (PyCFunction)(void (*)(void))call, METH_FASTCALL, NULL},
                                  {0}},
};
