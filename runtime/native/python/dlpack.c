/* Takes and makes DLPack's capsules, in the versioned form and in the plain one from before it. */
#include "binding.h"

/* These follow dlpack.h, whose layout is fixed for major version 1. */

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} tensor;

typedef struct plain_tensor {
    tensor tensor;
    void *manager;
    void (*deleter)(struct plain_tensor *);
} plain_tensor;

typedef struct versioned_tensor {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct versioned_tensor *);
    uint64_t flags;
    tensor tensor;
} versioned_tensor;

static const char PLAIN[] = "dltensor", VERSIONED[] = "dltensor_versioned";
static const char USED_PLAIN[] = "used_dltensor", USED_VERSIONED[] = "used_dltensor_versioned";
enum { READ_ONLY = 1, IS_COPIED = 2 };

/* The destructor of our capsules. A consumer renames one when it takes the tensor over. */
static void delete_unless_used(PyObject *capsule) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback); /* A deleter may run Python code. */
    if (PyCapsule_IsValid(capsule, PLAIN)) {
        plain_tensor *plain = PyCapsule_GetPointer(capsule, PLAIN);
        if (plain->deleter) plain->deleter(plain);
    } else if (PyCapsule_IsValid(capsule, VERSIONED)) {
        versioned_tensor *versioned = PyCapsule_GetPointer(capsule, VERSIONED);
        if (versioned->deleter) versioned->deleter(versioned);
    }
    PyErr_Restore(type, value, traceback);
}

/* ---- Taking. The tensor moves into a capsule that nobody else has. ---- */

static PyObject *take_capsule(PyObject *module, PyObject *capsule) {
    (void)module;
    bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!is_versioned && !PyCapsule_IsValid(capsule, PLAIN))
        return PyErr_Format(PyExc_BufferError, "it gives no unused DLPack capsule");
    const char *name = is_versioned ? VERSIONED : PLAIN;
    void *managed = PyCapsule_GetPointer(capsule, name);
    const versioned_tensor *versioned = is_versioned ? managed : NULL;
    if (versioned && versioned->major != 1)
        return PyErr_Format(PyExc_BufferError, "DLPack %u is too new", versioned->major);
    const tensor *tensor = versioned ? &versioned->tensor : &((plain_tensor *)managed)->tensor;
    if (tensor->lanes != 1) return PyErr_Format(PyExc_BufferError, "its elements are vectors");

    PyObject *owner = PyCapsule_New(managed, name, delete_unless_used);
    if (!owner) return NULL;
    PyCapsule_SetName(capsule, versioned ? USED_VERSIONED : USED_PLAIN);
    unsigned long long address = (uintptr_t)tensor->data + tensor->byte_offset;
    return Py_BuildValue("NKiiNNN", owner, address, tensor->type_code, tensor->bits,
                         tuple_of(tensor->shape, tensor->rank),
                         tuple_of(tensor->strides, tensor->strides ? tensor->rank : 0),
                         PyBool_FromLong(versioned && versioned->flags & (READ_ONLY | IS_COPIED)));
}

/* ---- Making ---- */

typedef struct {
    union {
        plain_tensor plain;
        versioned_tensor versioned;
    };
    int64_t numbers[]; /* The shape, and then the strides. */
} loan;

/* The consumer may come here from any thread, and after Python has shut down. */
static void end_loan(void *made, PyObject *owner) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(owner);
        PyGILState_Release(state);
    }
    free(made);
}

static void delete_plain(plain_tensor *made) { end_loan(made, made->manager); }
static void delete_versioned(versioned_tensor *made) { end_loan(made, made->manager); }

static PyObject *make_capsule(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *owner, *shape;
    unsigned long long address;
    int is_versioned, is_copy;
    tensor tensor = {.lanes = 1};
    if (!PyArg_ParseTuple(arguments, "OK(ii)bbO!pp", &owner, &address, &tensor.device_type,
                          &tensor.device_id, &tensor.type_code, &tensor.bits, &PyTuple_Type, &shape,
                          &is_versioned, &is_copy))
        return NULL;
    tensor.data = (void *)(uintptr_t)address;
    tensor.rank = PyTuple_GET_SIZE(shape);

    loan *made = malloc(sizeof *made + 2 * tensor.rank * sizeof(int64_t));
    if (!made) return PyErr_NoMemory();
    tensor.shape = made->numbers;
    tensor.strides = made->numbers + tensor.rank;
    int64_t stride = 1;
    for (int axis = tensor.rank - 1; axis >= 0; axis--) {
        tensor.shape[axis] = PyLong_AsLongLong(PyTuple_GET_ITEM(shape, axis));
        tensor.strides[axis] = stride;
        stride *= tensor.shape[axis];
    }
    if (is_versioned)
        made->versioned =
            (versioned_tensor){1, 0, owner, delete_versioned, is_copy ? IS_COPIED : 0, tensor};
    else
        made->plain = (plain_tensor){tensor, owner, delete_plain};
    const char *name = is_versioned ? VERSIONED : PLAIN;
    PyObject *capsule = PyErr_Occurred() ? NULL : PyCapsule_New(made, name, delete_unless_used);
    if (capsule)
        Py_INCREF(owner);
    else
        free(made);
    return capsule;
}

PyMethodDef dlpack_functions[] = {
    {"take_capsule", take_capsule, METH_O, NULL},
    {"make_capsule", make_capsule, METH_VARARGS, NULL},
    {0},
};
