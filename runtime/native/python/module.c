/* The module gpuopt.runtime._native: devices, counters, failures and the symbols of the core. */
#include "binding.h"

#include "../cuda.h"
#include "../opencl.h"

static const char DEVICE_CAPSULE[] = "gpuopt.device";
static PyObject *Failure;

PyObject *raise_failure(gpuopt_failure failure) {
    static const char *const kinds[] = {
        [GPUOPT_CHECK_FAILED] = "check",
        [GPUOPT_OUT_OF_MEMORY] = "memory",
        [GPUOPT_OUT_OF_DEVICE_MEMORY] = "device memory",
        [GPUOPT_OUT_OF_STACK] = "stack",
        [GPUOPT_DEADLOCK] = "deadlock",
        [GPUOPT_CANCELLED] = "cancelled",
        [GPUOPT_DEVICE_FAILED] = "device",
        [GPUOPT_BEYOND_LIMIT] = "limit",
        [GPUOPT_MISCOMPILED] = "miscompiled",
        [GPUOPT_BAD_INPUT] = "input",
    };
    const char *text = failure.text ? failure.text : "";
    PyObject *arguments = Py_BuildValue(
        "siLLNi", kinds[failure.kind], failure.site, (long long)failure.details[0],
        (long long)failure.details[1], PyUnicode_DecodeUTF8(text, strlen(text), "replace"),
        failure.device);
    if (arguments) PyErr_SetObject(Failure, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

PyObject *tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (number)
            PyTuple_SET_ITEM(tuple, i, number);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* ---- Devices ---- */

int to_device_pointer(PyObject *handle, void *pointer) {
    gpuopt_device **device = pointer;
    *device = handle == Py_None ? NULL : PyCapsule_GetPointer(handle, DEVICE_CAPSULE);
    return handle == Py_None || *device;
}

static PyObject *open_device(PyObject *module, PyObject *arguments) {
    (void)module;
    unsigned long long table, state, memory_bytes, largest;
    long long compute_units;
    if (!PyArg_ParseTuple(arguments, "KKLKK", &table, &state, &compute_units, &memory_bytes,
                          &largest))
        return NULL;
    gpuopt_device *device = gpuopt_open_device((void *)(uintptr_t)table, (void *)(uintptr_t)state,
                                               compute_units, memory_bytes, largest);
    return device ? PyCapsule_New(device, DEVICE_CAPSULE, NULL) : PyErr_NoMemory();
}

enum { MOST_DRIVER_FUNCTIONS = 64 };

static int find_functions(PyObject *find, const char *const *names, void **functions) {
    for (; *names; names++) {
        PyObject *address = PyObject_CallFunction(find, "y", *names);
        if (!address) return -1;
        *functions++ = PyLong_AsVoidPtr(address);
        Py_DECREF(address);
        if (PyErr_Occurred()) return -1;
    }
    return 0;
}

static PyObject *with_state(const gpuopt_device_table *table, void *state) {
    return state ? tuple_of((int64_t[]){(intptr_t)table, (intptr_t)state}, 2) : PyErr_NoMemory();
}

static PyObject *cuda_table(PyObject *module, PyObject *arguments) {
    (void)module;
    int device;
    unsigned long long context;
    PyObject *find;
    void *functions[MOST_DRIVER_FUNCTIONS];
    if (!PyArg_ParseTuple(arguments, "iKO", &device, &context, &find) ||
        find_functions(find, gpuopt_cuda_functions, functions))
        return NULL;
    void *state = gpuopt_cuda_state(device, (void *)(uintptr_t)context, functions);
    return with_state(&gpuopt_cuda_table, state);
}

static PyObject *opencl_table(PyObject *module, PyObject *arguments) {
    (void)module;
    unsigned long long context, device, queue, memory_bytes;
    const char *options;
    PyObject *find;
    void *functions[MOST_DRIVER_FUNCTIONS];
    if (!PyArg_ParseTuple(arguments, "(KKK)sKO", &context, &device, &queue, &options, &memory_bytes,
                          &find) ||
        find_functions(find, gpuopt_opencl_functions, functions))
        return NULL;
    gpuopt_opencl_setup setup = {(void *)(uintptr_t)context, (void *)(uintptr_t)device,
                                 (void *)(uintptr_t)queue, options, memory_bytes};
    return with_state(&gpuopt_opencl_table, gpuopt_opencl_state(setup, functions));
}

static PyObject *trim(PyObject *module, PyObject *handle) {
    (void)module;
    gpuopt_device *device;
    if (!to_device_pointer(handle, &device)) return NULL;
    Py_BEGIN_ALLOW_THREADS
    gpuopt_trim(device);
    Py_END_ALLOW_THREADS
    Py_RETURN_NONE;
}

static PyObject *thread_count(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromLong(gpuopt_thread_count());
}

static PyObject *share_cores(PyObject *module, PyObject *arguments) {
    (void)module;
    int rivals, neighbours;
    if (!PyArg_ParseTuple(arguments, "ii", &rivals, &neighbours)) return NULL;
    return PyBool_FromLong(gpuopt_share_cores(rivals, neighbours));
}

/* ---- Counters ---- */

static PyObject *counters(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
#define COUNTER(name) #name, (long long)gpuopt_counts.name
    return Py_BuildValue("{sLsLsLsLsLsLsL}", COUNTER(launches), COUNTER(bytes_to_device),
                         COUNTER(bytes_to_host), COUNTER(kernel_nanoseconds), COUNTER(live_blocks),
                         COUNTER(leaked_buffers), COUNTER(pool_misses));
}

static PyObject *add_profilers(PyObject *module, PyObject *arguments) {
    (void)module;
    int change;
    if (!PyArg_ParseTuple(arguments, "i", &change)) return NULL;
    gpuopt_counts.profilers += change;
    Py_RETURN_NONE;
}

/* ---- What generated code links against: all of gpuopt.h ---- */

static PyObject *symbols(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
#define SYMBOL(name) {#name, (void *)name}
    static const struct {
        const char *name;
        void *address;
    } table[] = {
        SYMBOL(gpuopt_fault),       SYMBOL(gpuopt_stack_exhausted), SYMBOL(gpuopt_alloc),
        SYMBOL(gpuopt_acquire),     SYMBOL(gpuopt_peek),            SYMBOL(gpuopt_resize),
        SYMBOL(gpuopt_length),      SYMBOL(gpuopt_retain),          SYMBOL(gpuopt_release),
        SYMBOL(gpuopt_box),         SYMBOL(gpuopt_stream_out),      SYMBOL(gpuopt_parallel),
        SYMBOL(gpuopt_ordered_end), SYMBOL(gpuopt_ordered_begin),   SYMBOL(gpuopt_launch),
        SYMBOL(gpuopt_own),         SYMBOL(gpuopt_constant),        SYMBOL(gpuopt_write),
        SYMBOL(gpuopt_thread_count), SYMBOL(gpuopt_compute_units),
        SYMBOL(gpuopt_new),         SYMBOL(gpuopt_settle),          SYMBOL(gpuopt_copy),
        SYMBOL(gpuopt_free),        SYMBOL(gpuopt_pin),             SYMBOL(gpuopt_check_in),
        SYMBOL(gpuopt_begin_text),  SYMBOL(gpuopt_end_text),        SYMBOL(gpuopt_before_c),
        SYMBOL(gpuopt_spawn),       SYMBOL(gpuopt_join),            SYMBOL(gpuopt_join_all),
        SYMBOL(gpuopt_atomic_begin), SYMBOL(gpuopt_atomic_end),     SYMBOL(gpuopt_access_begin),
        SYMBOL(gpuopt_take_begin),  SYMBOL(gpuopt_take_end),        SYMBOL(gpuopt_want),
        SYMBOL(gpuopt_parking_begin), SYMBOL(gpuopt_parking_end),
        SYMBOL(gpuopt_show),        SYMBOL(gpuopt_open_text),       SYMBOL(gpuopt_read_number),
        SYMBOL(gpuopt_render),      SYMBOL(gpuopt_plain_loop),
        SYMBOL(gpuopt_offload),     SYMBOL(gpuopt_return_pinned),   SYMBOL(gpuopt_acquire_part),
        SYMBOL(gpuopt_submit),      SYMBOL(gpuopt_await),           SYMBOL(gpuopt_await_earlier),
        SYMBOL(gpuopt_own_rank),    SYMBOL(gpuopt_rank_count),      SYMBOL(gpuopt_exchange),
        SYMBOL(gpuopt_collect),     SYMBOL(gpuopt_add_up),
    };
    PyObject *addresses = PyDict_New();
    for (size_t i = 0; addresses && i < sizeof table / sizeof *table; i++) {
        PyObject *address = PyLong_FromVoidPtr(table[i].address);
        if (!address || PyDict_SetItemString(addresses, table[i].name, address))
            Py_CLEAR(addresses);
        Py_XDECREF(address);
    }
    return addresses;
}

static PyMethodDef functions[] = {
    {"open_device", open_device, METH_VARARGS, NULL},
    {"cuda_table", cuda_table, METH_VARARGS, NULL},
    {"opencl_table", opencl_table, METH_VARARGS, NULL},
    {"trim", trim, METH_O, NULL},
    {"thread_count", thread_count, METH_NOARGS, NULL},
    {"share_cores", share_cores, METH_VARARGS, NULL},
    {"counters", counters, METH_NOARGS, NULL},
    {"add_profilers", add_profilers, METH_VARARGS, NULL},
    {"symbols", symbols, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "gpuopt.runtime._native",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    Failure = PyErr_NewException("gpuopt.runtime._native.Failure", NULL, NULL);
    if (PyModule_AddObjectRef(module, "Failure", Failure) ||
        PyModule_AddType(module, &MemoryType) || PyModule_AddType(module, &EntryType) ||
        PyModule_AddFunctions(module, memory_functions) ||
        PyModule_AddFunctions(module, dlpack_functions) ||
        PyModule_AddFunctions(module, tracing_functions) ||
        PyModule_AddIntConstant(module, "MAX_DEVICES", GPUOPT_MAX_DEVICES) ||
        PyModule_AddIntConstant(module, "CUDA_VERSION", GPUOPT_CUDA_VERSION) ||
        PyModule_AddIntConstant(module, "MAX_THREADS", GPUOPT_MAX_THREADS) ||
        PyModule_AddIntConstant(module, "MAX_RANK", GPUOPT_MAX_RANK) ||
        PyModule_AddIntConstant(module, "TO_HOST", GPUOPT_TO_HOST) ||
        PyModule_AddIntConstant(module, "TO_DEVICE", GPUOPT_TO_DEVICE) ||
        PyModule_AddIntConstant(module, "TO_EITHER", GPUOPT_TO_EITHER))
        Py_CLEAR(module);
    return module;
}
