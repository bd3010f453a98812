/* Finds devices by name. No driver is opened before one of its devices is asked for. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "standalone.h"

const gpuopt_driver *const gpuopt_drivers[] = {&gpuopt_cuda_driver, &gpuopt_opencl_driver, NULL};

typedef struct {
    pid_t process; /* That has started the driver, which is of no use to its children; or 0. */
    gpuopt_target *first;
    const char *obstacle;
} survey;

static survey surveys[sizeof gpuopt_drivers / sizeof *gpuopt_drivers];

gpuopt_code gpuopt_find_cpu(gpuopt_target **found) {
    static gpuopt_target cpu = {.name = "cpu"};
    int threads = gpuopt_thread_count();
    if (!threads)
        return gpuopt_complain(GPUOPT_DEVICE_ERROR,
                               "GPUOPT_THREADS must be a whole number from 1 to %d, not '%s'",
                               GPUOPT_MAX_THREADS, getenv("GPUOPT_THREADS"));
    struct utsname system;
    if (!*cpu.facts.description && !uname(&system))
        snprintf(cpu.facts.description, sizeof cpu.facts.description, "%s, %d thread%s",
                 system.machine, threads, threads > 1 ? "s" : "");
    *found = &cpu;
    return GPUOPT_OK;
}

static const survey *survey_of(const gpuopt_driver *driver) {
    survey *own = surveys;
    while (gpuopt_drivers[own - surveys] != driver) own++;
    if (own->process) return own;
    own->process = getpid();
    gpuopt_target **link = &own->first;
    for (int index = 0, count = driver->survey(&own->obstacle); index < count; index++) {
        gpuopt_target *target = calloc(1, sizeof *target);
        own->obstacle = target ? driver->describe(index, &target->facts) : "out of memory";
        if (own->obstacle) return free(target), own;
        snprintf(target->name, sizeof target->name, "%s:%d", driver->name, index);
        target->driver = driver, target->index = index;
        *link = target, link = &target->next;
    }
    return own;
}

gpuopt_target *gpuopt_devices_of(const gpuopt_driver *driver) { return survey_of(driver)->first; }

static gpuopt_phrase all_names(void) {
    gpuopt_phrase names = {"cpu"};
    for (const gpuopt_driver *const *driver = gpuopt_drivers; *driver; driver++)
        for (const gpuopt_target *each = gpuopt_devices_of(*driver); each; each = each->next)
            if (strlen(names.text) + sizeof each->name + 2 < sizeof names.text)
                strcat(strcat(names.text, ", "), each->name);
    return names;
}

/* The number after the driver's name, or -1 if the name is not one of that driver's. */
static long index_in(const char *name, const gpuopt_driver *driver) {
    size_t length = strlen(driver->name);
    if (strncmp(name, driver->name, length)) return -1;
    if (!name[length]) return 0;
    const char *number = name + length + 1;
    bool is_number = name[length] == ':' && *number && !number[strspn(number, "0123456789")];
    return is_number ? strtol(number, NULL, 10) : -1;
}

gpuopt_code gpuopt_find_device(const char *name, const char *origin, gpuopt_target **found) {
    if (gpuopt_find_cpu(found)) return GPUOPT_DEVICE_ERROR;
    if (!strcmp(name, "cpu")) return GPUOPT_OK;
    for (const gpuopt_driver *const *driver = gpuopt_drivers; *driver; driver++) {
        long index = index_in(name, *driver);
        if (index < 0) continue;
        const survey *own = survey_of(*driver);
        for (*found = own->first; *found; *found = (*found)->next)
            if ((*found)->index == index) return GPUOPT_OK;
        return gpuopt_complain(GPUOPT_DEVICE_ERROR, "device '%s'%s is not available: %s%s", name,
                               origin, own->obstacle ? own->obstacle : "this machine has: ",
                               own->obstacle ? "" : all_names().text);
    }
    return gpuopt_complain(GPUOPT_DEVICE_ERROR, "unknown device '%s'%s; choose auto or one of: %s",
                           name, origin, all_names().text);
}

gpuopt_code gpuopt_connect(gpuopt_target *target) {
    if (!target->driver || target->device) return GPUOPT_OK;
    gpuopt_connection *made = &target->connection;
    gpuopt_error error = "it was found before this process was forked";
    if (survey_of(target->driver)->process == getpid())
        error = made->state ? NULL : target->driver->connect(target->index, made);
    if (!error)
        target->device = gpuopt_open_device(made->table, made->state, made->compute_units,
                                            made->memory_bytes, made->largest_allocation);
    if (target->device) return GPUOPT_OK;
    return gpuopt_complain(GPUOPT_DEVICE_ERROR, "cannot open %s: %s", target->name,
                           error ? error : "the host is out of memory");
}
