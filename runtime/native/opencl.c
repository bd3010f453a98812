/* Builds and launches OpenCL kernels. A kernel takes each memref as a buffer and an offset. */
#include <stdlib.h>
#include <string.h>

#include "opencl_driver.h"
#include "spin.h"

enum { BUILD_LOG = 0x1183, COMMAND_STATUS = 0x11D3, COMPLETE = 0 };
enum { COMMAND_QUEUED = 0x1280, COMMAND_START = 0x1282, COMMAND_END = 0x1283 };
enum { DEVICE_THREADS = 0x1004, DEVICE_SIDES = 0x1005, DEVICE_LOCAL_BYTES = 0x1023 };
enum { KERNEL_THREADS = 0x11B0, KERNEL_LOCAL_BYTES = 0x11B2 };
enum { MOST_DIMENSIONS = 16, LEAST_LOCAL_BYTES = 32 };
static const uint32_t SPIRV_MAGIC = 0x07230203;

#define NAME(result, name, ...) #name,
const char *const gpuopt_opencl_functions[] = {OPENCL_FUNCTIONS(NAME) NULL};

void *gpuopt_opencl_state(gpuopt_opencl_setup setup, void *const *functions) {
    gpuopt_opencl *cl = calloc(1, sizeof *cl);
    if (!cl || !(setup.build_options = strdup(setup.build_options))) return free(cl), NULL;
#define ASSIGN(result, name, ...) cl->name = (result(*)(__VA_ARGS__))(*functions++);
    OPENCL_FUNCTIONS(ASSIGN)
    cl->setup = setup;
    pthread_mutex_init(&cl->lock, NULL);
    return cl;
}

gpuopt_error gpuopt_opencl_error(cl_int code) {
    switch (code) {
    case 0: return NULL;
    case -2: return "it is no longer available (CL_DEVICE_NOT_AVAILABLE)";
    case -3: return "its driver has no compiler (CL_COMPILER_NOT_AVAILABLE)";
    case -4: return GPUOPT_NO_ROOM;
    case -5: return "it ran out of resources, or a kernel crashed (CL_OUT_OF_RESOURCES)";
    case -6: return "its driver is out of memory (CL_OUT_OF_HOST_MEMORY)";
    case -11: return "its driver's compiler refused them (CL_BUILD_PROGRAM_FAILURE)";
    case -30: return "its driver refused a value (CL_INVALID_VALUE)";
    case -36: return "its queue broke, as after a kernel crashes (CL_INVALID_COMMAND_QUEUE)";
    case -43: return "its driver refused the build options (CL_INVALID_BUILD_OPTIONS)";
    case -46: return "a kernel is missing (CL_INVALID_KERNEL_NAME)";
    case -54: return "a kernel's work-group is too large for it (CL_INVALID_WORK_GROUP_SIZE)";
    case -59: return "its driver does not support this (CL_INVALID_OPERATION)";
    case -63: return "a kernel has too many threads for it (CL_INVALID_GLOBAL_WORK_SIZE)";
    default: return "its driver refused a call";
    }
}

/* ---- Modules ---- */

typedef struct kernel {
    void *handle;
    struct kernel *next;
    gpuopt_limits limits;
    char layout[];
} kernel;

typedef struct {
    void *program;
    kernel *kernels;
} module;

static void read_build_log(const gpuopt_opencl *cl, void *program, char *log, size_t log_bytes) {
    size_t bytes = 0;
    cl->clGetProgramBuildInfo(program, cl->setup.device, BUILD_LOG, 0, NULL, &bytes);
    char *whole = calloc(bytes + 1, 1);
    if (!whole) return;
    cl->clGetProgramBuildInfo(program, cl->setup.device, BUILD_LOG, bytes, whole, NULL);
    strncpy(log, whole, log_bytes);
    free(whole);
}

static gpuopt_error load(void *state, const char *code, size_t bytes, char *log, size_t log_bytes,
                         void **loaded) {
    const gpuopt_opencl *cl = state;
    const gpuopt_opencl_setup *setup = &cl->setup;
    bool is_spirv = bytes >= sizeof SPIRV_MAGIC && !memcmp(code, &SPIRV_MAGIC, sizeof SPIRV_MAGIC);
    if (is_spirv && !cl->clCreateProgramWithIL) return "its driver takes no SPIR-V";
    module *made = *loaded = calloc(1, sizeof *made);
    if (!made) return "the host is out of memory";
    cl_int status;
    made->program = is_spirv
                        ? cl->clCreateProgramWithIL(setup->context, code, bytes, &status)
                        : cl->clCreateProgramWithSource(setup->context, 1, &code, &bytes, &status);
    if (status) return gpuopt_opencl_error(status);
    status = cl->clBuildProgram(made->program, 1, &setup->device, setup->build_options, NULL, NULL);
    if (status) read_build_log(cl, made->program, log, log_bytes);
    return gpuopt_opencl_error(status);
}

/* The kernel must have no arguments yet, or their local bytes would count as declared. */
static cl_int ask_limits(const gpuopt_opencl *cl, kernel *target) {
    void *device = cl->setup.device, *handle = target->handle;
    size_t sides[MOST_DIMENSIONS] = {1, 1, 1}, threads = 0, own = 0;
    uint64_t bytes = 0, declared = 0;
    cl_int code = cl->clGetDeviceInfo(device, DEVICE_SIDES, sizeof sides, sides, NULL);
    if (!code) code = cl->clGetDeviceInfo(device, DEVICE_THREADS, sizeof threads, &threads, NULL);
    if (!code) code = cl->clGetDeviceInfo(device, DEVICE_LOCAL_BYTES, sizeof bytes, &bytes, NULL);
    if (!code)
        code = cl->clGetKernelWorkGroupInfo(handle, device, KERNEL_THREADS, sizeof own, &own, NULL);
    if (!code)
        code = cl->clGetKernelWorkGroupInfo(handle, device, KERNEL_LOCAL_BYTES, 8, &declared, NULL);
    target->limits = (gpuopt_limits){{sides[0], sides[1], sides[2]}, threads, own, bytes, declared};
    return code;
}

static gpuopt_error read_limits(void *state, void *found, gpuopt_limits *limits) {
    (void)state;
    *limits = ((const kernel *)found)->limits;
    return NULL;
}

static gpuopt_error find_kernel(void *state, void *loaded, gpuopt_kernel_name name, void **found) {
    const gpuopt_opencl *cl = state;
    module *owner = loaded;
    kernel *made = *found = malloc(sizeof *made + strlen(name.layout) + 1);
    if (!made) return "the host is out of memory";
    cl_int status;
    made->handle = cl->clCreateKernel(owner->program, name.symbol, &status);
    strcpy(made->layout, name.layout);
    made->next = owner->kernels;
    owner->kernels = made;
    return gpuopt_opencl_error(status ? status : ask_limits(cl, made));
}

static void unload(void *state, void *loaded) {
    const gpuopt_opencl *cl = state;
    module *owner = loaded;
    for (kernel *each = owner->kernels, *next; each; each = next) {
        next = each->next;
        if (each->handle) cl->clReleaseKernel(each->handle);
        free(each);
    }
    if (owner->program) cl->clReleaseProgram(owner->program);
    free(owner);
}

/* ---- Kernels ---- */

static cl_int set_arguments(const gpuopt_opencl *cl, const kernel *target, void **arguments,
                            size_t local_bytes) {
    void *handle = target->handle;
    cl_uint number = 0;
    gpuopt_opencl_place place = gpuopt_opencl_locate(cl, *(void **)*arguments++);
    cl_int status = cl->clSetKernelArg(handle, number++, sizeof place.buffer, &place.buffer);
    for (const char *kind = target->layout; *kind && !status; kind++, arguments++) {
        if (*kind == 'l') {
            size_t bytes = local_bytes ? local_bytes : LEAST_LOCAL_BYTES;
            return cl->clSetKernelArg(handle, number, bytes, NULL);
        }
        if (*kind != 'm') {
            status = cl->clSetKernelArg(handle, number++, *kind - '0', *arguments);
            continue;
        }
        place = gpuopt_opencl_locate(cl, *(void **)*arguments);
        status = cl->clSetKernelArg(handle, number++, sizeof place.buffer, &place.buffer);
        if (!status) status = cl->clSetKernelArg(handle, number++, 8, &place.offset);
    }
    return status;
}

static gpuopt_error launch(void *state, void *found, const gpuopt_grid *grid, void **arguments,
                           void **timer) {
    const kernel *target = found;
    /* PoCL would crash. */
    if (grid->local_bytes > target->limits.local_bytes - target->limits.declared_bytes)
        return "a kernel needs too much local memory";
    size_t local[3], global[3];
    for (int d = 0; d < 3; d++) global[d] = grid->groups[d] * (local[d] = grid->threads[d]);
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    cl_int status = set_arguments(cl, target, arguments, grid->local_bytes);
    if (!status)
        status = cl->clEnqueueNDRangeKernel(cl->setup.queue, target->handle, 3, NULL, global, local,
                                            0, NULL, timer);
    return gpuopt_opencl_leave(cl, status);
}

static gpuopt_error finish(void *state) {
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    return gpuopt_opencl_leave(cl, cl->clFinish(cl->setup.queue));
}

static gpuopt_error flush(void *state) {
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    return gpuopt_opencl_leave(cl, cl->clFlush(cl->setup.queue));
}

/* It polls, since the driver's own wait would have to hold our lock. A device that is the CPU needs
 * the core, so it soon naps. */
static gpuopt_error wait_for_event(void *state, void *event) {
    enum { YIELDS = 256 };
    gpuopt_error error = flush(state);
    for (int attempts = GPUOPT_SPINS + GPUOPT_YIELDS - YIELDS; !error; gpuopt_back_off(&attempts)) {
        gpuopt_opencl *cl = gpuopt_opencl_enter(state);
        cl_int status = COMPLETE;
        cl_int code = cl->clGetEventInfo(event, COMMAND_STATUS, sizeof status, &status, NULL);
        error = gpuopt_opencl_leave(cl, status < COMPLETE ? status : code);
        if (status == COMPLETE) break;
    }
    return error;
}

static gpuopt_times read_timer(void *state, void *event) {
    gpuopt_opencl *cl = gpuopt_opencl_enter(state);
    gpuopt_times times;
    if (cl->clGetEventProfilingInfo(event, COMMAND_QUEUED, 8, &times.queued, NULL) ||
        cl->clGetEventProfilingInfo(event, COMMAND_START, 8, &times.start, NULL) ||
        cl->clGetEventProfilingInfo(event, COMMAND_END, 8, &times.end, NULL))
        times = (gpuopt_times){0};
    cl->clReleaseEvent(event);
    gpuopt_opencl_leave(cl, 0);
    return times;
}

const gpuopt_device_table gpuopt_opencl_table = {
    .load = load,
    .find_kernel = find_kernel,
    .unload = unload,
    .allocate = gpuopt_opencl_allocate,
    .free = gpuopt_opencl_free,
    .upload = gpuopt_opencl_upload,
    .download = gpuopt_opencl_download,
    .copy = gpuopt_opencl_copy,
    .zero = gpuopt_opencl_zero,
    .launch = launch,
    .read_limits = read_limits,
    .wait = finish,
    .wait_for_all = finish,
    .wait_for_timer = wait_for_event,
    .read_timer = read_timer,
    .flush = flush,
    .mapped_is_host_only = true,
    .queue_is_unbounded = true,
};
