/* Stands for libOpenCL.so.1. It has one GPU, which is fit for any program, except that it answers
 * the question MOCK_QUESTION with MOCK_ANSWER. It cannot be opened. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { TYPE = 0x1000, PROFILE = 0x102E, VERSION = 0x102F, NAME = 0x102B };

static const char *answer_to(unsigned question) {
    if (question == strtoul(getenv("MOCK_QUESTION"), NULL, 0)) return getenv("MOCK_ANSWER");
    switch (question) {
    case TYPE: return "4"; /* A GPU. */
    case NAME: return "A mock";
    case PROFILE: return "FULL_PROFILE";
    case VERSION: return "OpenCL 1.2 mock";
    default: return "65536";
    }
}

int clGetDeviceInfo(void *device, unsigned question, size_t room, void *out, size_t *bytes) {
    const char *text = answer_to(question);
    uint64_t number = atoll(text);
    size_t size = isdigit(*text) ? sizeof number : strlen(text) + 1;
    if (out) memcpy(out, isdigit(*text) ? (const void *)&number : text, size);
    if (bytes) *bytes = size;
    return 0;
}

int clGetPlatformIDs(unsigned room, void **found, unsigned *count) {
    return *found = "a handle", *count = 1, 0;
}

int clGetDeviceIDs(void *platform, uint64_t type, unsigned room, void **found, unsigned *count) {
    return clGetPlatformIDs(room, found, count);
}

int clGetPlatformInfo(void) { return 0; }
void clCreateContext(void) { abort(); }
void clCreateCommandQueue(void) { abort(); }
void clReleaseContext(void) { abort(); }
