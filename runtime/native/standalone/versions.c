/* Chooses a device, and that version of a function's code which suits it and the processor best. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "standalone.h"

/* ---- What suits ---- */

static int processor_level(void) {
#if defined(__x86_64__)
#define HAS(feature) __builtin_cpu_supports(#feature)
    __builtin_cpu_init();
    if (!(HAS(sse4.2) && HAS(popcnt))) return 1;
    if (!(HAS(avx2) && HAS(fma) && HAS(bmi) && HAS(bmi2))) return 2;
    return HAS(avx512f) && HAS(avx512bw) && HAS(avx512cd) && HAS(avx512dq) && HAS(avx512vl) ? 4 : 3;
#else
    return 0;
#endif
}

static const gpuopt_driver *driver_for(gpuopt_form form) {
    if (form == GPUOPT_HOST_ONLY) return NULL;
    return form == GPUOPT_CUBIN || form == GPUOPT_PTX ? &gpuopt_cuda_driver : &gpuopt_opencl_driver;
}

static const char *chosen_format(void) {
    const char *format = getenv("GPUOPT_OPENCL_FORMAT");
    return format ? format : "";
}

static const char *lack_on_opencl(const gpuopt_version *version, const gpuopt_facts *facts) {
    const gpuopt_image *image = &gpuopt_the_image;
    if (facts->lack) return facts->lack;
    if (version->doubles && !facts->doubles) return "64-bit floats";
    if (version->atomics64 && !facts->atomics64) return "64-bit atomics";
    if (facts->threads < image->threads) return "work-groups as large as a GPU's";
    if (facts->local_bytes < image->local_bytes) return "as much local memory as a GPU's";
    if (facts->parameter_bytes < image->parameter_bytes)
        return "the room for a kernel's parameters";
    if (version->form == GPUOPT_OPENCL_C)
        return strcmp(chosen_format(), "spirv") ? NULL : "SPIR-V 1.2, as GPUOPT_OPENCL_FORMAT asks";
    return facts->spirv && strcmp(chosen_format(), "c") ? NULL : "SPIR-V 1.2";
}

/* What the device lacks for a version that is for its kind, or NULL. */
static const char *lack_of(const gpuopt_version *version, const gpuopt_target *target) {
    int arch = target->facts.arch;
    switch (version->form) {
    case GPUOPT_HOST_ONLY: return NULL;
    case GPUOPT_CUBIN: return arch >= version->arch && arch / 10 == version->arch / 10 ? NULL : "";
    case GPUOPT_PTX: return arch >= version->arch ? NULL : "the architecture sm_75 or a later one";
    default: return lack_on_opencl(version, &target->facts);
    }
}

static bool suits(const gpuopt_version *version, const gpuopt_target *target) {
    return driver_for(version->form) == target->driver && version->level <= processor_level() &&
           !lack_of(version, target);
}

static bool serves(const gpuopt_variant *code, const gpuopt_variant *launch) {
    if (!launch) return true;
    bool has_sizes = !code->sizes[0] || !memcmp(code->sizes, launch->sizes, sizeof code->sizes);
    return has_sizes && (!code->rank || code->rank == launch->rank) &&
           code->offset >= launch->offset && code->ragged >= launch->ragged;
}

/* ---- Devices ---- */

static bool can_run_on(const gpuopt_function *function, const gpuopt_target *target) {
    for (int i = 0; i < function->version_count; i++)
        if (suits(&function->versions[i], target)) return true;
    return false;
}

/* The last version for a kind of device asks the least of it. */
static gpuopt_code refuse(const gpuopt_function *function, const gpuopt_target *target) {
    const gpuopt_version *last = NULL;
    for (int i = 0; i < function->version_count; i++)
        if (driver_for(function->versions[i].form) == target->driver) last = &function->versions[i];
    if (!last)
        return gpuopt_complain(GPUOPT_DEVICE_ERROR,
                               "this was built for '%s', and has no code for %s; build it with "
                               "--device auto",
                               gpuopt_the_image.device, target->name);
    if (last->level > processor_level())
        return gpuopt_complain(GPUOPT_DEVICE_ERROR,
                               "this was built for the processor '%s', and this one is older; "
                               "build it without --cpu",
                               gpuopt_the_image.processor);
    return gpuopt_complain(GPUOPT_DEVICE_ERROR, "%s cannot run this program: it lacks %s",
                           target->name, lack_of(last, target));
}

static bool has_kernels_for(const gpuopt_function *function, const gpuopt_driver *driver) {
    for (int i = 0; i < function->version_count; i++)
        if (driver_for(function->versions[i].form) == driver && function->versions[i].kernel_count)
            return true;
    return false;
}

/* A driver takes long to start, so one is not asked for code that would not use it. */
static gpuopt_code best_device(const gpuopt_function *function, gpuopt_target **found) {
    if (gpuopt_find_cpu(found)) return GPUOPT_DEVICE_ERROR;
    for (const gpuopt_driver *const *driver = gpuopt_drivers; *driver; driver++) {
        if (!has_kernels_for(function, *driver)) continue;
        for (gpuopt_target *each = gpuopt_devices_of(*driver); each; each = each->next)
            if (each->facts.is_gpu && can_run_on(function, each)) return *found = each, GPUOPT_OK;
    }
    return GPUOPT_OK;
}

gpuopt_code gpuopt_choose_device(const gpuopt_function *function, const char *name,
                                 gpuopt_target **found) {
    const char *built_for = gpuopt_the_image.device, *origin = "", *format = chosen_format();
    if (!name && !strcmp(built_for, "auto") && (name = getenv("GPUOPT_DEVICE")))
        name = *name ? name : NULL, origin = " in GPUOPT_DEVICE";
    if (!name) name = built_for;
    bool is_open = !strcmp(name, "auto");
    if (is_open && strcmp(built_for, "auto")) name = built_for, is_open = false;

    if (is_open ? best_device(function, found) : gpuopt_find_device(name, origin, found))
        return GPUOPT_DEVICE_ERROR;
    bool is_known = !*format || !strcmp(format, "c") || !strcmp(format, "spirv");
    if ((*found)->driver == &gpuopt_opencl_driver && !is_known)
        return gpuopt_complain(GPUOPT_DEVICE_ERROR,
                               "GPUOPT_OPENCL_FORMAT must be 'spirv' or 'c', not '%s'", format);
    return can_run_on(function, *found) ? GPUOPT_OK : refuse(function, *found);
}

/* ---- Loading ---- */

static gpuopt_code load_kernels(gpuopt_loaded *loaded, const gpuopt_target *target) {
    const gpuopt_version *version = loaded->version;
    char log[2048] = "";
    gpuopt_error error = gpuopt_load_kernels(&loaded->program, version->code, version->code_bytes,
                                             version->kernels, log, sizeof log - 1);
    if (!error) return GPUOPT_OK;
    gpuopt_unload_kernels(&loaded->program);
    return gpuopt_complain(GPUOPT_DEVICE_ERROR, "%s failed: cannot load the kernels: %s%s%s",
                           target->name, error, *log ? "\n" : "", log);
}

static gpuopt_code find_imports(void) {
    for (int i = 0; i < gpuopt_the_image.import_count; i++) {
        const gpuopt_import *wanted = &gpuopt_the_image.imports[i];
        if (*wanted->address) continue;
        void *library = dlopen(wanted->library, RTLD_NOW | RTLD_LOCAL);
        if (!library || !(*wanted->address = dlsym(library, wanted->name)))
            return gpuopt_complain(GPUOPT_RUN_ERROR, "cannot load the C function '%s': %s",
                                   wanted->name, dlerror());
    }
    return GPUOPT_OK;
}

/* NULL if memory is short. */
static gpuopt_loaded *record_of(const gpuopt_function *function, const gpuopt_version *version,
                                const gpuopt_target *target) {
    static gpuopt_loaded *all;
    for (gpuopt_loaded *each = all; each; each = each->next)
        if (each->version == version && each->program.device == target->device) return each;
    gpuopt_loaded *made = calloc(1, sizeof *made + version->kernel_count * sizeof(void *));
    if (!made) return NULL;
    made->version = version, made->next = all;
    made->program = (gpuopt_program){.entry = version->entry,
                                     .recursive = version->recursive,
                                     .parameter_count = function->parameter_count,
                                     .result_count = function->result_count,
                                     .parameters = function->parameters,
                                     .results = function->results,
                                     .device = target->device,
                                     .kernel_count = version->kernel_count,
                                     .kernels = made->kernels,
                                     .launching_tasks = version->launching_tasks};
    return all = made;
}

/* A CUDA driver that is older than a cubin or its PTX refuses it, and takes the PTX that follows.
 */
gpuopt_code gpuopt_load(const gpuopt_function *function, gpuopt_target *target,
                        const gpuopt_variant *launch, const gpuopt_loaded **found) {
    if (find_imports()) return GPUOPT_RUN_ERROR;
    if (gpuopt_connect(target)) return GPUOPT_DEVICE_ERROR;
    const gpuopt_version *version = function->versions, *end = version + function->version_count;
    for (; version < end; version++) {
        if (!suits(version, target) || !serves(&version->variant, launch)) continue;
        gpuopt_loaded *loaded = record_of(function, version, target);
        if (!loaded) return gpuopt_out_of_memory();
        if (loaded->refusal && version->is_optional) continue;
        if (version->kernel_count && !loaded->program.module)
            loaded->refusal = load_kernels(loaded, target);
        if (!loaded->refusal || !version->is_optional) return *found = loaded, loaded->refusal;
    }
    return refuse(function, target);
}
