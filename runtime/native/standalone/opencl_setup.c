/* Sets OpenCL devices up, through the system's ICD loader. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../opencl_driver.h"
#include "drivers.h"

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 64, MOST_DIMENSIONS = 16 };
enum { PLATFORM_NAME = 0x0902, CONTEXT_PLATFORM = 0x1084, QUEUE_PROFILING = 2 };
enum { TYPE_GPU = 4, FP_DENORM = 1, FP_EXACT_DIVISION = 128 };
enum {
    DEVICE_TYPE = 0x1000,
    COMPUTE_UNITS = 0x1002,
    GROUP_SIZE = 0x1004,
    ITEM_SIZES = 0x1005,
    ADDRESS_BITS = 0x100D,
    LARGEST_ALLOCATION = 0x1010,
    PARAMETER_BYTES = 0x1017,
    SINGLE_FP_CONFIG = 0x101B,
    GLOBAL_BYTES = 0x101F,
    LOCAL_BYTES = 0x1023,
    IS_LITTLE_ENDIAN = 0x1026,
    IS_AVAILABLE = 0x1027,
    HAS_COMPILER = 0x1028,
    DEVICE_NAME = 0x102B,
    PROFILE = 0x102E,
    VERSION = 0x102F,
    EXTENSIONS = 0x1030,
    PLATFORM = 0x1031,
    IL_VERSION = 0x105B,
};
static const uint64_t ALL_TYPES = 0xFFFFFFFF;

#define SETUP_FUNCTIONS(X)                                                                         \
    X(cl_int, clGetPlatformIDs, cl_uint, void **, cl_uint *)                                       \
    X(cl_int, clGetPlatformInfo, void *, cl_uint, size_t, void *, size_t *)                        \
    X(cl_int, clGetDeviceIDs, void *, uint64_t, cl_uint, void **, cl_uint *)                       \
    X(cl_int, clGetDeviceInfo, void *, cl_uint, size_t, void *, size_t *)                          \
    X(void *, clCreateContext, const intptr_t *, cl_uint, void *const *, void *, void *, cl_int *) \
    X(void *, clCreateCommandQueue, void *, void *, uint64_t, cl_int *)                            \
    X(cl_int, clReleaseContext, void *)

static struct {
#define FIELD(result, name, ...) result (*name)(__VA_ARGS__);
    SETUP_FUNCTIONS(FIELD)
    void *loader, *devices[MOST_DEVICES];
    int count;
} cl;

static const char TOO_OLD[] =
    "the OpenCL loader lacks functions of OpenCL 1.2; install a newer one";

/* ---- Questions ---- */

/* The first number of the answer, or 0 if there is none. */
static uint64_t number(void *device, cl_uint question) {
    uint64_t answer[MOST_DIMENSIONS] = {0};
    size_t bytes = 0;
    if (cl.clGetDeviceInfo(device, question, 0, NULL, &bytes) || bytes > sizeof answer) return 0;
    return cl.clGetDeviceInfo(device, question, bytes, answer, NULL) ? 0 : answer[0];
}

/* Whether the answer, which is a list of words, has one that `matches`. */
static bool lists(void *device, cl_uint question, bool (*matches)(const char *, const char *),
                  const char *wanted) {
    size_t bytes = 0;
    char *text =
        cl.clGetDeviceInfo(device, question, 0, NULL, &bytes) ? NULL : calloc(bytes + 1, 1);
    bool found = false;
    if (text && !cl.clGetDeviceInfo(device, question, bytes, text, NULL))
        for (char *rest = text, *word; !found && (word = strsep(&rest, " "));)
            found = matches(word, wanted);
    free(text);
    return found;
}

static bool is_same(const char *word, const char *wanted) { return !strcmp(word, wanted); }

static bool has_extension(void *device, const char *name) {
    return lists(device, EXTENSIONS, is_same, name);
}

/* The modules that we emit are of version 1.2. */
static bool is_recent(const char *word, const char *format) {
    int minor;
    return sscanf(word, format, &minor) == 1 && minor >= 2;
}

/* 12 for OpenCL 1.2. */
static int version_of(void *device) {
    char text[512] = "";
    int major = 1, minor = 0;
    cl.clGetDeviceInfo(device, VERSION, sizeof text - 1, text, NULL);
    sscanf(text, "OpenCL %d.%d", &major, &minor);
    return 10 * major + minor;
}

static bool is_gpu(void *device) { return number(device, DEVICE_TYPE) & TYPE_GPU; }

static bool divides_exactly(void *device) {
    return number(device, SINGLE_FP_CONFIG) & FP_EXACT_DIVISION;
}

static const char *disqualification(void *device) {
    if (version_of(device) < 12) return "OpenCL 1.2";
    if (!number(device, HAS_COMPILER)) return "a compiler";
    if (!number(device, IS_LITTLE_ENDIAN)) return "little-endian numbers";
    bool is_full = lists(device, PROFILE, is_same, "FULL_PROFILE");
    return is_full || has_extension(device, "cles_khr_int64") ? NULL : "64-bit integers";
}

/* ---- Finding devices ---- */

/* GPUs come first. A driver that is registered twice lists its devices twice. */
static void add_device(void *device) {
    int place = 0;
    for (int i = 0; i < cl.count; i++) {
        if (cl.devices[i] == device) return;
        place += is_gpu(cl.devices[i]) || !is_gpu(device);
    }
    if (cl.count == MOST_DEVICES || !number(device, IS_AVAILABLE)) return;
    memmove(&cl.devices[place + 1], &cl.devices[place], (cl.count++ - place) * sizeof device);
    cl.devices[place] = device;
}

/* A platform with no devices reports an error, and so does having none. */
static void find_devices(void) {
    void *platforms[MOST_PLATFORMS], *devices[MOST_DEVICES];
    cl_uint platform_count, count;
    if (cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count)) return;
    for (cl_uint p = 0; p < platform_count && p < MOST_PLATFORMS; p++) {
        if (cl.clGetDeviceIDs(platforms[p], ALL_TYPES, MOST_DEVICES, devices, &count)) continue;
        for (cl_uint d = 0; d < count && d < MOST_DEVICES; d++) add_device(devices[d]);
    }
}

static gpuopt_error open_loader(void) {
    cl.loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!cl.loader) return "no OpenCL loader (libOpenCL.so.1) was found; install one, and a driver";
#define FIND(result, name, ...)                                                                    \
    if (!(cl.name = dlsym(cl.loader, #name))) return TOO_OLD;
    SETUP_FUNCTIONS(FIND)
    return NULL;
}

static int survey(const char **obstacle) {
    if ((*obstacle = open_loader())) return 0;
    find_devices();
    if (!cl.count) *obstacle = "no OpenCL driver was found; install your device's, or PoCL";
    return cl.count;
}

/* ---- Describing and opening one ---- */

static void put_in_words(void *device, gpuopt_facts *facts) {
    char name[256] = "", platform[128] = "", *text = facts->description;
    cl.clGetDeviceInfo(device, DEVICE_NAME, sizeof name - 1, name, NULL);
    cl.clGetPlatformInfo((void *)(uintptr_t)number(device, PLATFORM), PLATFORM_NAME,
                         sizeof platform - 1, platform, NULL);
    for (size_t end = strlen(name); end && name[end - 1] == ' ';) name[--end] = 0;
    text += sprintf(text, "%s (%s), %.0f GiB", name + strspn(name, " "), platform,
                    number(device, GLOBAL_BYTES) / 0x1p30);
    const struct {
        const char *name;
        bool is_present;
    } features[] = {
        {"64-bit floats", facts->doubles},
        {"64-bit atomics", facts->atomics64},
        {"subnormal 32-bit floats", number(device, SINGLE_FP_CONFIG) & FP_DENORM},
        {"correctly rounded 32-bit division", divides_exactly(device)},
        {"SPIR-V", facts->spirv},
    };
    for (size_t i = 0, lacks = 0; i < sizeof features / sizeof *features; i++)
        if (!features[i].is_present)
            text += sprintf(text, "%s%s", lacks++ ? ", " : "; lacks ", features[i].name);
}

static gpuopt_error describe(int index, gpuopt_facts *facts) {
    void *device = cl.devices[index];
    int64_t threads = number(device, GROUP_SIZE), width = number(device, ITEM_SIZES);
    *facts = (gpuopt_facts){
        .is_gpu = is_gpu(device),
        .lack = disqualification(device),
        .threads = threads < width ? threads : width,
        .local_bytes = number(device, LOCAL_BYTES),
        .parameter_bytes = number(device, PARAMETER_BYTES),
        .doubles = has_extension(device, "cl_khr_fp64"),
        .atomics64 = has_extension(device, "cl_khr_int64_base_atomics"),
        .spirv = version_of(device) >= 21 && number(device, ADDRESS_BITS) == 64 &&
                 lists(device, IL_VERSION, is_recent, "SPIR-V_1.%d"),
    };
    put_in_words(device, facts);
    return NULL;
}

static gpuopt_error connect(int index, gpuopt_connection *connection) {
    void *device = cl.devices[index], *functions[GPUOPT_MOST_DRIVER_FUNCTIONS];
    for (int i = 0; gpuopt_opencl_functions[i]; i++) {
        functions[i] = dlsym(cl.loader, gpuopt_opencl_functions[i]);
        if (!functions[i] && strcmp(gpuopt_opencl_functions[i], "clCreateProgramWithIL"))
            return TOO_OLD;
    }
    cl_int code;
    intptr_t properties[] = {CONTEXT_PLATFORM, number(device, PLATFORM), 0};
    void *context = cl.clCreateContext(properties, 1, &device, NULL, NULL, &code);
    if (code) return gpuopt_opencl_error(code);
    void *queue = cl.clCreateCommandQueue(context, device, QUEUE_PROFILING, &code);
    if (code) return cl.clReleaseContext(context), gpuopt_opencl_error(code);

    const char *options =
        divides_exactly(device) ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    gpuopt_opencl_setup setup = {context, device, queue, options, number(device, GLOBAL_BYTES)};
    *connection = (gpuopt_connection){&gpuopt_opencl_table, gpuopt_opencl_state(setup, functions),
                                      number(device, COMPUTE_UNITS), setup.memory_bytes,
                                      number(device, LARGEST_ALLOCATION)};
    return connection->state ? NULL : "the host is out of memory";
}

const gpuopt_driver gpuopt_opencl_driver = {"opencl", survey, describe, connect};
