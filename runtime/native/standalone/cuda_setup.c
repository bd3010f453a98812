/* Sets CUDA devices up, in their primary contexts. Only the driver's own library is needed. */
#include <dlfcn.h>
#include <stdio.h>

#include "../cuda.h"
#include "drivers.h"

enum { THREADS = 1, MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76, LEGACY_STREAM = 1 };

#define SETUP_FUNCTIONS(X)                                                                         \
    X(cuInit, unsigned)                                                                            \
    X(cuGetErrorString, int, const char **)                                                        \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGet, int *, int)                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceTotalMem, size_t *, int)                                                             \
    X(cuDeviceGetAttribute, int *, int, int)                                                       \
    X(cuDevicePrimaryCtxRetain, void **, int)

static struct {
    int (*cuGetProcAddress)(const char *, void **, int version, uint64_t flags, int *found);
#define FIELD(name, ...) int (*name)(__VA_ARGS__);
    SETUP_FUNCTIONS(FIELD)
} cuda;

static const char TOO_OLD[] = "the NVIDIA driver is too old; install one for CUDA 12 or later";

/* A name may have several meanings, of which the driver gives that of our version. */
static void *address_of(const char *name) {
    void *address = NULL;
    int failed = cuda.cuGetProcAddress(name, &address, GPUOPT_CUDA_VERSION, LEGACY_STREAM, NULL);
    return failed ? NULL : address;
}

static gpuopt_error error_of(int code) {
    const char *text = NULL;
    if (code) cuda.cuGetErrorString(code, &text);
    return !code || text ? text : "unknown CUDA error";
}

static gpuopt_error open_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return "no NVIDIA driver was found; install one";
    if (!(cuda.cuGetProcAddress = dlsym(library, "cuGetProcAddress_v2"))) return TOO_OLD;
#define FIND(name, ...)                                                                            \
    if (!(cuda.name = address_of(#name))) return TOO_OLD;
    SETUP_FUNCTIONS(FIND)
    return NULL;
}

static int survey(const char **obstacle) {
    static char words[256];
    if ((*obstacle = open_driver())) return 0;
    int count = 0, code = cuda.cuInit(0);
    if (!code) code = cuda.cuDeviceGetCount(&count);
    if (code)
        snprintf(words, sizeof words, "the NVIDIA driver has no usable GPU (%s)", error_of(code));
    *obstacle = code ? words : count ? NULL : "the NVIDIA driver finds no GPU";
    return count;
}

static gpuopt_error describe(int index, gpuopt_facts *facts) {
    char name[256] = "";
    size_t bytes = 0;
    int device, major = 0, minor = 0, threads = 0, code = cuda.cuDeviceGet(&device, index);
    if (!code) code = cuda.cuDeviceGetName(name, sizeof name - 1, device);
    if (!code) code = cuda.cuDeviceTotalMem(&bytes, device);
    if (!code) code = cuda.cuDeviceGetAttribute(&major, MAJOR, device);
    if (!code) code = cuda.cuDeviceGetAttribute(&minor, MINOR, device);
    if (!code) code = cuda.cuDeviceGetAttribute(&threads, THREADS, device);
    *facts = (gpuopt_facts){.is_gpu = true, .arch = 10 * major + minor, .threads = threads};
    snprintf(facts->description, sizeof facts->description, "%s, %.0f GiB", name, bytes / 0x1p30);
    return error_of(code);
}

static gpuopt_error connect(int index, gpuopt_connection *connection) {
    void *functions[GPUOPT_MOST_DRIVER_FUNCTIONS], *context;
    for (int i = 0; gpuopt_cuda_functions[i]; i++)
        if (!(functions[i] = address_of(gpuopt_cuda_functions[i]))) return TOO_OLD;
    size_t bytes;
    int device, units, code = cuda.cuDeviceGet(&device, index);
    if (!code) code = cuda.cuDeviceTotalMem(&bytes, device);
    if (!code) code = cuda.cuDeviceGetAttribute(&units, MULTIPROCESSORS, device);
    if (!code) code = cuda.cuDevicePrimaryCtxRetain(&context, device);
    if (code) return error_of(code);
    void *state = gpuopt_cuda_state(device, context, functions);
    *connection = (gpuopt_connection){&gpuopt_cuda_table, state, units, bytes, bytes};
    return state ? NULL : "the host is out of memory";
}

const gpuopt_driver gpuopt_cuda_driver = {"cuda", survey, describe, connect};
