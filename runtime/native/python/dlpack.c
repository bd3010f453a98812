/* DLPack capsules for device memory. NumPy does the same job for host memory. */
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

typedef struct managed_tensor {
    tensor tensor;
    void *manager;
    void (*deleter)(struct managed_tensor *);
} managed_tensor;

typedef struct {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(void *);
    uint64_t flags;
    tensor tensor;
} versioned_tensor;

static const char PLAIN[] = "dltensor", VERSIONED[] = "dltensor_versioned";
enum { READ_ONLY = 1 };

/* ---- Reading. The capsule stays unconsumed, so it frees the tensor when it is collected. ---- */

static PyObject *read_capsule(PyObject *module, PyObject *capsule) {
    (void)module;
    const tensor *tensor;
    bool read_only = false;
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        const versioned_tensor *versioned = PyCapsule_GetPointer(capsule, VERSIONED);
        if (versioned->major != 1)
            return PyErr_Format(PyExc_BufferError, "DLPack %u is too new", versioned->major);
        tensor = &versioned->tensor;
        read_only = versioned->flags & READ_ONLY;
    } else if (!(tensor = PyCapsule_GetPointer(capsule, PLAIN))) {
        return NULL;
    }
    if (tensor->lanes != 1) return PyErr_Format(PyExc_BufferError, "its elements are vectors");
    unsigned long long address = (uintptr_t)tensor->data + tensor->byte_offset;
    return Py_BuildValue(
        "KiiNNN", address, tensor->type_code, tensor->bits, tuple_of(tensor->shape, tensor->rank),
        tensor->strides ? tuple_of(tensor->strides, tensor->rank) : Py_NewRef(Py_None),
        PyBool_FromLong(read_only));
}

/* ---- Writing ---- */

/* The consumer may call this from any thread, and after Python has shut down. */
static void delete_tensor(managed_tensor *managed) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF((PyObject *)managed->manager);
        PyGILState_Release(state);
    }
    free(managed);
}

/* A consumer renames the capsule when it takes the tensor over. */
static void delete_unless_consumed(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, PLAIN)) delete_tensor(PyCapsule_GetPointer(capsule, PLAIN));
}

static PyObject *make_capsule(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *owner, *shape;
    unsigned long long address;
    tensor tensor = {.lanes = 1};
    if (!PyArg_ParseTuple(arguments, "OK(ii)bbO!", &owner, &address, &tensor.device_type,
                          &tensor.device_id, &tensor.type_code, &tensor.bits, &PyTuple_Type,
                          &shape))
        return NULL;
    tensor.data = (void *)(uintptr_t)address;
    tensor.rank = PyTuple_GET_SIZE(shape);

    managed_tensor *managed = malloc(sizeof *managed + 2 * tensor.rank * sizeof(int64_t));
    if (!managed) return PyErr_NoMemory();
    tensor.shape = (int64_t *)(managed + 1);
    tensor.strides = tensor.shape + tensor.rank;
    int64_t stride = 1;
    for (int axis = tensor.rank - 1; axis >= 0; axis--) {
        tensor.shape[axis] = PyLong_AsLongLong(PyTuple_GET_ITEM(shape, axis));
        tensor.strides[axis] = stride;
        stride *= tensor.shape[axis];
    }
    *managed = (managed_tensor){tensor, Py_NewRef(owner), delete_tensor};
    PyObject *capsule =
        PyErr_Occurred() ? NULL : PyCapsule_New(managed, PLAIN, delete_unless_consumed);
    if (!capsule) delete_tensor(managed);
    return capsule;
}

PyMethodDef dlpack_functions[] = {
    {"read_capsule", read_capsule, METH_O, NULL},
    {"make_capsule", make_capsule, METH_VARARGS, NULL},
    {0},
};
