/* How many cores and how much memory this process may use, in a container too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core.h"

/* Reads up to two numbers from the start of a file, and says how many there were. */
static int read_numbers(const char *folder, const char *name, long long *first, long long *second) {
    char path[1024];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    int count = fscanf(file, "%lld %lld", first, second);
    fclose(file);
    return count;
}

static size_t cores_of_group(const char *folder) {
    long long quota, period, unused;
    bool found = read_numbers(folder, "cpu.max", &quota, &period) == 2 ||
                 (read_numbers(folder, "cpu/cpu.cfs_quota_us", &quota, &unused) == 1 &&
                  read_numbers(folder, "cpu/cpu.cfs_period_us", &period, &unused) == 1);
    return found && quota > 0 && period > 0 ? (size_t)((quota + period - 1) / period) : SIZE_MAX;
}

static size_t memory_of_group(const char *folder) {
    long long bytes, unused;
    bool found = read_numbers(folder, "memory.max", &bytes, &unused) == 1 ||
                 read_numbers(folder, "memory/memory.limit_in_bytes", &bytes, &unused) == 1;
    return found && bytes > 0 ? (size_t)bytes : SIZE_MAX;
}

/* The tightest limit that this process's control group, or one above it, sets. */
static size_t group_limit(size_t (*limit_of)(const char *folder)) {
    static const char root[] = "/sys/fs/cgroup";
    char line[512], group[512] = "", folder[sizeof root + sizeof group];
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (file) {
        while (fgets(line, sizeof line, file) && sscanf(line, "0::%511[^\n]", group) != 1) continue;
        fclose(file);
    }
    size_t limit = SIZE_MAX;
    for (;;) {
        snprintf(folder, sizeof folder, "%s%s", root, group);
        limit = gpuopt_min(limit, limit_of(folder));
        char *slash = strrchr(group, '/');
        if (!slash) return limit;
        *slash = '\0';
    }
}

static int count_cores(int rivals, int neighbours) {
    cpu_set_t mask;
    long cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
    size_t share = gpuopt_min(cores / rivals, group_limit(cores_of_group) / neighbours);
    return (int)gpuopt_min(gpuopt_max(share, 1), GPUOPT_MAX_THREADS);
}

static int count_threads(int rivals, int neighbours) {
    const char *setting = getenv("GPUOPT_THREADS");
    if (setting && *setting) {
        char *end;
        long count = strtol(setting, &end, 10);
        return !*end && count >= 1 && count <= GPUOPT_MAX_THREADS ? (int)count : 0;
    }
    return count_cores(rivals, neighbours);
}

static _Atomic int thread_count;
_Atomic int64_t gpuopt_thread_users;

int32_t gpuopt_thread_count(void) {
    if (!thread_count) thread_count = count_threads(1, 1);
    return thread_count;
}

bool gpuopt_share_cores(int rivals, int neighbours) {
    int share = count_threads(rivals, neighbours);
    if (share >= gpuopt_thread_count()) return true;
    if (gpuopt_thread_users) return false;
    thread_count = share;
    return true;
}

bool gpuopt_is_crowded(void) {
    static _Atomic int cores;
    if (!cores) cores = count_cores(1, 1);
    return gpuopt_thread_count() > cores;
}

size_t gpuopt_memory_limit(void) {
    static _Atomic size_t limit;
    if (!limit) {
        size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
        limit = gpuopt_min(physical, group_limit(memory_of_group));
    }
    return limit;
}

size_t gpuopt_memory_available(void) {
    size_t kibibytes = SIZE_MAX / KiB;
    FILE *file = fopen("/proc/meminfo", "re");
    if (file) {
        char line[128];
        while (fgets(line, sizeof line, file) && sscanf(line, "MemAvailable: %zu", &kibibytes) != 1)
            continue;
        fclose(file);
    }
    return kibibytes * KiB;
}
