/* Stands for libcuda.so.1. It has one GPU, of the architecture in MOCK_ARCH, and tells what it is
 * given to load. It refuses all of that, so a program goes through every version that suits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAJOR = 75, MINOR = 76, REFUSED = 1 };

static int succeed(void) { return 0; }
static int count(int *devices) { return *devices = 1, 0; }
static int error_string(int code, const char **text) { return *text = "refused", code * 0; }

static int attribute(int *value, int which) {
    int arch = atoi(getenv("MOCK_ARCH"));
    return *value = which == MAJOR ? arch / 10 : which == MINOR ? arch % 10 : 1024, 0;
}

static int load(void **module, const char *code) {
    *module = NULL;
    if (!memcmp(code, "\177ELF", 4))
        printf("cubin %d\n", code[49]);
    else
        printf("ptx %d\n", atoi(strstr(code, ".target sm_") + strlen(".target sm_")));
    return REFUSED;
}

int cuGetProcAddress_v2(const char *name, void **function) {
    *function = !strcmp(name, "cuDeviceGetCount")       ? (void *)count
                : !strcmp(name, "cuGetErrorString")     ? (void *)error_string
                : !strcmp(name, "cuDeviceGetAttribute") ? (void *)attribute
                : !strcmp(name, "cuModuleLoadDataEx")   ? (void *)load
                                                        : (void *)succeed;
    return 0;
}
