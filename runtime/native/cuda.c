/* The queue is CUDA's legacy default stream. PyTorch and CuPy use that too unless told otherwise,
 * so their work and ours stay in order at no cost. */
#include "cuda.h"

#include <pthread.h>
#include <stdlib.h>

typedef int result;
enum { OUT_OF_MEMORY = 2, ILLEGAL_ADDRESS = 700 };
enum { HOST_ALLOC_DEVICE_MAP = 2, JIT_ERROR_LOG = 5, JIT_ERROR_LOG_BYTES = 6 };
enum { FUNCTION_THREADS = 0, FUNCTION_STATIC_BYTES = 1, FUNCTION_DYNAMIC_BYTES = 8 };
enum { DEVICE_THREADS = 1, DEVICE_BLOCK_X = 2, DEVICE_SHARED_BYTES_ON_REQUEST = 97 };
enum { DEVICE_USES_HOST_PAGE_TABLES = 100, POINTER_MEMORY_TYPE = 2 };
#define STREAM NULL

enum { LAUNCH_EARLY = 6 }; /* "Programmatic stream serialization". */
typedef struct {
    int64_t id, value[8];
} launch_attribute;

typedef struct {
    unsigned groups[3], threads[3], local_bytes;
    void *stream;
    const launch_attribute *attributes;
    unsigned attribute_count;
} launch_config;

#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuGetErrorString, result, const char **)                                                     \
    X(cuCtxGetCurrent, void **)                                                                    \
    X(cuCtxPushCurrent, void *)                                                                    \
    X(cuCtxPopCurrent, void **)                                                                    \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuDeviceGetAttribute, int *, int, int)                                                       \
    X(cuFuncGetAttribute, int *, int, void *)                                                      \
    X(cuFuncSetAttribute, void *, int, int)                                                        \
    X(cuModuleLoadDataEx, void **, const void *, unsigned, int *, void **)                         \
    X(cuModuleGetFunction, void **, void *, const char *)                                          \
    X(cuModuleUnload, void *)                                                                      \
    X(cuMemAlloc, void **, size_t)                                                                 \
    X(cuMemFree, void *)                                                                           \
    X(cuMemHostAlloc, void **, size_t, unsigned)                                                   \
    X(cuMemFreeHost, void *)                                                                       \
    X(cuPointerGetAttributes, unsigned, int *, void **, const void *)                              \
    X(cuMemcpyHtoDAsync, void *, const void *, size_t, void *)                                     \
    X(cuMemcpyDtoHAsync, void *, void *, size_t, void *)                                           \
    X(cuMemcpyAsync, void *, void *, size_t, void *)                                               \
    X(cuMemsetD8Async, void *, unsigned char, size_t, void *)                                      \
    X(cuLaunchKernelEx, const launch_config *, void *, void **, void **)                           \
    X(cuStreamSynchronize, void *)                                                                 \
    X(cuEventCreate, void **, unsigned)                                                            \
    X(cuEventRecord, void *, void *)                                                               \
    X(cuEventSynchronize, void *)                                                                  \
    X(cuEventElapsedTime, float *, void *, void *)                                                 \
    X(cuEventDestroy, void *)

#define NAME(name, ...) #name,
const char *const gpuopt_cuda_functions[] = {DRIVER_FUNCTIONS(NAME) NULL};

typedef struct {
#define FIELD(name, ...) result (*name)(__VA_ARGS__);
    DRIVER_FUNCTIONS(FIELD)
    void *context;
    int device, uses_host_page_tables;
    pthread_mutex_t timing; /* Keeps other threads' kernels from between a timer's two events. */
    /* Events tell only the time between them, so the clock is one of them and its reading. */
    void *origin;
    int64_t origin_time;
} driver;

void *gpuopt_cuda_state(int device, void *context, void *const *functions) {
    driver *cuda = calloc(1, sizeof *cuda);
    if (!cuda) return NULL;
#define ASSIGN(name, ...) cuda->name = (result(*)(__VA_ARGS__))(*functions++);
    DRIVER_FUNCTIONS(ASSIGN)
    cuda->context = context;
    cuda->device = device;
    cuda->cuDeviceGetAttribute(&cuda->uses_host_page_tables, DEVICE_USES_HOST_PAGE_TABLES, device);
    pthread_mutex_init(&cuda->timing, NULL);
    return cuda;
}

/* ---- Every use of the driver lies between `enter` and `leave` ---- */

/* Makes our context current, and says whether `leave` must undo that. Other libraries take the
 * current one for the user's choice of GPU, and having none for a choice of the first. */
static bool enter(const driver *cuda) {
    void *current = NULL;
    cuda->cuCtxGetCurrent(&current);
    if (current == cuda->context || cuda->cuCtxPushCurrent(cuda->context)) return false;
    return current || cuda->device != 0;
}

static gpuopt_error leave(const driver *cuda, bool restore, result code) {
    void *ours;
    if (restore) cuda->cuCtxPopCurrent(&ours);
    if (!code) return NULL;
    if (code == OUT_OF_MEMORY) return GPUOPT_NO_ROOM;
    if (code == ILLEGAL_ADDRESS)
        return "a kernel has used an illegal address, so CUDA refuses all work in this process";
    const char *text = NULL;
    cuda->cuGetErrorString(code, &text);
    return text ? text : "unknown CUDA error";
}

/* ---- Modules ---- */

static gpuopt_error load(void *state, const char *code, size_t bytes, char *log, size_t log_bytes,
                         void **module) {
    (void)bytes;
    const driver *cuda = state;
    int options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)log_bytes};
    bool restore = enter(cuda);
    return leave(cuda, restore, cuda->cuModuleLoadDataEx(module, code, 2, options, values));
}

static gpuopt_error find_kernel(void *state, void *module, gpuopt_kernel_name name, void **kernel) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    return leave(cuda, restore, cuda->cuModuleGetFunction(kernel, module, name.symbol));
}

static void unload(void *state, void *module) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    leave(cuda, restore, cuda->cuModuleUnload(module));
}

/* ---- Timers ---- */

typedef struct {
    void *start, *end;
} event_pair;

static void destroy_events(const driver *cuda, event_pair *events) {
    if (events->start) cuda->cuEventDestroy(events->start);
    if (events->end) cuda->cuEventDestroy(events->end);
    free(events);
}

/* These two bracket the work that is queued. Without a timer they do nothing. */
static result begin_timing(const driver *cuda, void **timer) {
    if (!timer) return 0;
    event_pair *events = *timer = calloc(1, sizeof *events);
    if (!events) return OUT_OF_MEMORY;
    result code = cuda->cuEventCreate(&events->start, 0);
    if (!code) code = cuda->cuEventCreate(&events->end, 0);
    return code ? code : cuda->cuEventRecord(events->start, STREAM);
}

static result end_timing(const driver *cuda, void **timer, result code) {
    event_pair *events = timer ? *timer : NULL;
    if (events && !code) code = cuda->cuEventRecord(events->end, STREAM);
    if (events && code) destroy_events(cuda, events);
    return code;
}

static gpuopt_error wait_for_timer(void *state, void *timer) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    return leave(cuda, restore, cuda->cuEventSynchronize(((event_pair *)timer)->end));
}

static gpuopt_times read_timer(void *state, void *timer) {
    driver *cuda = state;
    event_pair *events = timer;
    gpuopt_times times = {0};
    float lasted = 0, since_origin = 0; /* In milliseconds. */
    bool restore = enter(cuda);
    pthread_mutex_lock(&cuda->timing);
    result code = cuda->cuEventElapsedTime(&lasted, events->start, events->end);
    if (!code && cuda->origin) cuda->cuEventElapsedTime(&since_origin, cuda->origin, events->start);
    if (!code) {
        /* A float has few digits, so the origin moves along. */
        void *earlier = cuda->origin;
        cuda->origin = events->start;
        events->start = earlier;
        int64_t start = cuda->origin_time += (int64_t)(since_origin * 1e6);
        times = (gpuopt_times){start, start, start + (int64_t)(lasted * 1e6)};
    }
    pthread_mutex_unlock(&cuda->timing);
    destroy_events(cuda, events);
    leave(cuda, restore, code);
    return times;
}

/* ---- Memory ---- */

static gpuopt_error allocate(void *state, size_t bytes, bool mapped, void **memory) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    result code = mapped ? cuda->cuMemHostAlloc(memory, bytes, HOST_ALLOC_DEVICE_MAP)
                         : cuda->cuMemAlloc(memory, bytes);
    if (code) *memory = NULL;
    return leave(cuda, restore, code == OUT_OF_MEMORY ? 0 : code);
}

static void free_memory(void *state, void *memory, bool mapped) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    cuda->cuStreamSynchronize(STREAM);
    leave(cuda, restore, mapped ? cuda->cuMemFreeHost(memory) : cuda->cuMemFree(memory));
}

/* As for a tensor that PyTorch has pinned. The driver copies any other memory aside at once. */
static bool is_read_in_place(const driver *cuda, const void *address) {
    if (cuda->uses_host_page_tables) return true;
    unsigned type = 0;
    cuda->cuPointerGetAttributes(1, (int[]){POINTER_MEMORY_TYPE}, (void *[]){&type}, address);
    return type;
}

static gpuopt_error upload(void *state, void *to, size_t offset, const void *from, size_t bytes,
                           void **timer) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    result code = begin_timing(cuda, timer);
    if (!code) code = cuda->cuMemcpyHtoDAsync((char *)to + offset, from, bytes, STREAM);
    code = end_timing(cuda, timer, code);
    if (!code && is_read_in_place(cuda, from)) code = cuda->cuStreamSynchronize(STREAM);
    return leave(cuda, restore, code);
}

static gpuopt_error download(void *state, void *to, void *from, size_t offset, size_t bytes,
                             void **timer) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    result code = begin_timing(cuda, timer);
    if (!code) code = cuda->cuMemcpyDtoHAsync(to, (char *)from + offset, bytes, STREAM);
    return leave(cuda, restore, end_timing(cuda, timer, code));
}

static gpuopt_error copy(void *state, void *to, void *from, size_t offset, size_t bytes,
                         void **timer) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    result code = begin_timing(cuda, timer);
    if (!code) code = cuda->cuMemcpyAsync(to, (char *)from + offset, bytes, STREAM);
    return leave(cuda, restore, end_timing(cuda, timer, code));
}

static gpuopt_error zero(void *state, void *memory, size_t offset, size_t bytes) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    return leave(cuda, restore, cuda->cuMemsetD8Async((char *)memory + offset, 0, bytes, STREAM));
}

/* ---- Kernels ---- */

static result ask_limits(const driver *cuda, void *kernel, gpuopt_limits *limits) {
    int device = cuda->device;
    int x = 0, y = 0, z = 0, threads = 0, own_threads = 0, bytes = 0, declared = 0;
    result code = cuda->cuDeviceGetAttribute(&x, DEVICE_BLOCK_X, device);
    if (!code) code = cuda->cuDeviceGetAttribute(&y, DEVICE_BLOCK_X + 1, device);
    if (!code) code = cuda->cuDeviceGetAttribute(&z, DEVICE_BLOCK_X + 2, device);
    if (!code) code = cuda->cuDeviceGetAttribute(&threads, DEVICE_THREADS, device);
    if (!code) code = cuda->cuDeviceGetAttribute(&bytes, DEVICE_SHARED_BYTES_ON_REQUEST, device);
    if (!code) code = cuda->cuFuncGetAttribute(&own_threads, FUNCTION_THREADS, kernel);
    if (!code) code = cuda->cuFuncGetAttribute(&declared, FUNCTION_STATIC_BYTES, kernel);
    *limits = (gpuopt_limits){{x, y, z}, threads, own_threads, bytes, declared};
    return code;
}

static gpuopt_error read_limits(void *state, void *kernel, gpuopt_limits *limits) {
    bool restore = enter(state);
    return leave(state, restore, ask_limits(state, kernel, limits));
}

/* A kernel must ask for more than 48 KiB. It asks for all there is, so that threads agree. */
static result allow_local_bytes(const driver *cuda, void *kernel, int64_t bytes) {
    int allowed = 0;
    result code = cuda->cuFuncGetAttribute(&allowed, FUNCTION_DYNAMIC_BYTES, kernel);
    if (code || bytes <= allowed) return code;
    gpuopt_limits limits;
    if ((code = ask_limits(cuda, kernel, &limits))) return code;
    int most = (int)(limits.local_bytes - limits.declared_bytes);
    return cuda->cuFuncSetAttribute(kernel, FUNCTION_DYNAMIC_BYTES, most);
}

static result start_kernel(const driver *cuda, void *kernel, const gpuopt_grid *grid,
                           void **arguments) {
    static const launch_attribute early = {LAUNCH_EARLY, {1}};
    launch_config config = {{0}, {0}, grid->local_bytes, STREAM, &early, grid->early != 0};
    for (int d = 0; d < 3; d++) {
        config.groups[d] = grid->groups[d];
        config.threads[d] = grid->threads[d];
    }
    return cuda->cuLaunchKernelEx(&config, kernel, arguments, NULL);
}

static result start_timed_kernel(driver *cuda, void *kernel, const gpuopt_grid *grid,
                                 void **arguments, void **timer) {
    pthread_mutex_lock(&cuda->timing);
    result code = begin_timing(cuda, timer);
    if (!code) code = start_kernel(cuda, kernel, grid, arguments);
    code = end_timing(cuda, timer, code);
    pthread_mutex_unlock(&cuda->timing);
    return code;
}

static gpuopt_error launch(void *state, void *kernel, const gpuopt_grid *grid, void **arguments,
                           void **timer) {
    driver *cuda = state;
    bool restore = enter(cuda);
    result code = grid->local_bytes ? allow_local_bytes(cuda, kernel, grid->local_bytes) : 0;
    if (!code)
        code = timer ? start_timed_kernel(cuda, kernel, grid, arguments, timer)
                     : start_kernel(cuda, kernel, grid, arguments);
    return leave(cuda, restore, code);
}

static gpuopt_error wait_for_stream(void *state) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    return leave(cuda, restore, cuda->cuStreamSynchronize(STREAM));
}

static gpuopt_error wait_for_context(void *state) {
    const driver *cuda = state;
    bool restore = enter(cuda);
    return leave(cuda, restore, cuda->cuCtxSynchronize());
}

const gpuopt_device_table gpuopt_cuda_table = {
    .load = load,
    .find_kernel = find_kernel,
    .unload = unload,
    .allocate = allocate,
    .free = free_memory,
    .upload = upload,
    .download = download,
    .copy = copy,
    .zero = zero,
    .launch = launch,
    .read_limits = read_limits,
    .wait = wait_for_stream,
    .wait_for_all = wait_for_context,
    .wait_for_timer = wait_for_timer,
    .read_timer = read_timer,
};
