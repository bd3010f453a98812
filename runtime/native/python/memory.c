/* Memory: a run of bytes on the host or a device, which goes back to its pool when collected. */
#include "binding.h"

PyObject *wrap_array(gpuopt_array *array) {
    Memory *self = PyObject_New(Memory, &MemoryType);
    if (!self) {
        gpuopt_free_array(array, false);
        return NULL;
    }
    self->array = *array;
    self->owner = NULL;
    self->shared = false;
    *array = (gpuopt_array){0};
    return (PyObject *)self;
}

int view_array(PyObject *object, int flags, Py_buffer *view, gpuopt_array *array) {
    if (Py_IS_TYPE(object, &MemoryType)) {
        *array = ((Memory *)object)->array;
        view->obj = NULL;
        return 0;
    }
    if (PyObject_GetBuffer(object, view, flags)) return -1;
    *array = (gpuopt_array){.block.address = view->buf, .bytes = view->len};
    return 0;
}

static void *address_of(const Memory *self) {
    return self->array.bytes ? (char *)self->array.block.address + self->array.offset : NULL;
}

static void dealloc(PyObject *object) {
    Memory *self = (Memory *)object;
    /* Freeing shared memory waits for the device, which other threads need not do. */
    PyThreadState *thread = self->shared ? PyEval_SaveThread() : NULL;
    gpuopt_free_array(&self->array, self->shared);
    if (thread) PyEval_RestoreThread(thread);
    Py_XDECREF(self->owner);
    PyObject_Free(self);
}

static int get_buffer(PyObject *object, Py_buffer *view, int flags) {
    static max_align_t nothing;
    Memory *self = (Memory *)object;
    if (self->array.device) {
        view->obj = NULL;
        PyErr_SetString(PyExc_BufferError, "the memory is on a device");
        return -1;
    }
    void *address = self->array.bytes ? address_of(self) : &nothing;
    return PyBuffer_FillInfo(view, object, address, self->array.bytes, false, flags);
}

static PyObject *share(PyObject *object, PyObject *unused) {
    (void)unused;
    Memory *self = (Memory *)object;
    self->shared = true;
    return PyLong_FromVoidPtr(address_of(self));
}

static PyObject *on_device(PyObject *object, void *unused) {
    (void)unused;
    return PyBool_FromLong(((Memory *)object)->array.device != NULL);
}

PyTypeObject MemoryType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "gpuopt.runtime._native.Memory",
    .tp_basicsize = sizeof(Memory),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = dealloc,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = get_buffer},
    .tp_methods = (PyMethodDef[]){{"share", share, METH_NOARGS, NULL}, {0}},
    .tp_getset = (PyGetSetDef[]){{.name = "on_device", .get = on_device}, {0}},
};

static PyObject *allocate(PyObject *module, PyObject *arguments) {
    (void)module;
    gpuopt_device *device;
    Py_ssize_t bytes;
    int zeroed;
    if (!PyArg_ParseTuple(arguments, "O&np", to_device_pointer, &device, &bytes, &zeroed))
        return NULL;
    gpuopt_array array;
    gpuopt_failure failure;
    Py_BEGIN_ALLOW_THREADS
    failure = gpuopt_new_array(device, bytes, zeroed, &array);
    Py_END_ALLOW_THREADS
    return failure.kind ? raise_failure(failure) : wrap_array(&array);
}

static PyObject *borrow(PyObject *module, PyObject *arguments) {
    (void)module;
    gpuopt_device *device;
    unsigned long long address;
    Py_ssize_t bytes;
    PyObject *owner;
    if (!PyArg_ParseTuple(arguments, "O&KnO", to_device_pointer, &device, &address, &bytes, &owner))
        return NULL;
    gpuopt_array array = {device, .block.address = (void *)(uintptr_t)address, .bytes = bytes};
    Memory *self = (Memory *)wrap_array(&array);
    if (self) self->owner = Py_NewRef(owner);
    return (PyObject *)self;
}

static PyObject *copy_between(const gpuopt_array *to, const gpuopt_array *from) {
    if (to->bytes != from->bytes || (to->device && from->device && to->device != from->device))
        return PyErr_Format(PyExc_ValueError, "the sizes or the devices differ");
    gpuopt_failure failure;
    Py_BEGIN_ALLOW_THREADS
    failure = gpuopt_copy_array(to, from);
    Py_END_ALLOW_THREADS
    return failure.kind ? raise_failure(failure) : Py_NewRef(Py_None);
}

static PyObject *copy(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *target, *source, *result = NULL;
    Py_buffer target_view, source_view;
    gpuopt_array to, from;
    if (!PyArg_ParseTuple(arguments, "OO", &target, &source) ||
        view_array(target, PyBUF_WRITABLE, &target_view, &to))
        return NULL;
    if (!view_array(source, PyBUF_SIMPLE, &source_view, &from)) {
        result = copy_between(&to, &from);
        PyBuffer_Release(&source_view);
    }
    PyBuffer_Release(&target_view);
    return result;
}

static bool intersect(const gpuopt_array *a, const gpuopt_array *b) {
    uintptr_t first = (uintptr_t)a->block.address + a->offset;
    uintptr_t second = (uintptr_t)b->block.address + b->offset;
    return a->device == b->device && a->bytes && b->bytes && first < second + b->bytes &&
           second < first + a->bytes;
}

static PyObject *overlap(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *first, *second, *result = NULL;
    Py_buffer first_view, second_view;
    gpuopt_array a, b;
    if (!PyArg_ParseTuple(arguments, "OO", &first, &second) ||
        view_array(first, PyBUF_SIMPLE, &first_view, &a))
        return NULL;
    if (!view_array(second, PyBUF_SIMPLE, &second_view, &b)) {
        result = PyBool_FromLong(intersect(&a, &b));
        PyBuffer_Release(&second_view);
    }
    PyBuffer_Release(&first_view);
    return result;
}

PyMethodDef memory_functions[] = {
    {"allocate", allocate, METH_VARARGS, NULL},
    {"borrow", borrow, METH_VARARGS, NULL},
    {"copy", copy, METH_VARARGS, NULL},
    {"overlap", overlap, METH_VARARGS, NULL},
    {0},
};
