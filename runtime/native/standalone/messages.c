/* Words failures as runtime/failures.py does. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "standalone.h"

enum { LONGEST_MESSAGE = 8192 };

static _Thread_local char message[LONGEST_MESSAGE];

const char *gpuopt_last_error(void) { return message; }

static void add_list(const char *format, va_list values) {
    size_t used = strlen(message);
    vsnprintf(message + used, sizeof message - used, format, values);
}

static GPUOPT_LIKE_PRINTF(1) void add(const char *format, ...) {
    va_list values;
    va_start(values, format);
    add_list(format, values);
    va_end(values);
}

gpuopt_code gpuopt_complain(gpuopt_code code, const char *format, ...) {
    va_list values;
    va_start(values, format);
    strcpy(message, "error: ");
    add_list(format, values);
    va_end(values);
    return code;
}

gpuopt_phrase gpuopt_shown(const int64_t *numbers, int count) {
    gpuopt_phrase phrase = {"("};
    char *end = phrase.text + 1;
    for (int i = 0; i < count && end < phrase.text + sizeof phrase.text - 32; i++)
        end += sprintf(end, "%s%" PRId64, i ? ", " : "", numbers[i]);
    strcpy(end, count == 1 ? ",)" : ")");
    return phrase;
}

static void add_with_details(const char *text, const int64_t *details) {
    for (; *text; text++) {
        bool is_detail = text[0] == '{' && (text[1] == '0' || text[1] == '1') && text[2] == '}';
        if (is_detail) {
            add("%" PRId64, details[text[1] - '0']);
            text += 2;
        } else {
            add("%c", *text);
        }
    }
}

static void add_size(double bytes) {
    const char *unit = bytes >= 0x1p40 ? "TiB" : bytes >= 0x1p30 ? "GiB" : "MiB";
    if (bytes < 0x1p20) return add("%.0f bytes", bytes);
    char digits[64];
    double tenths = 10 * bytes / (*unit == 'T' ? 0x1p40 : *unit == 'G' ? 0x1p30 : 0x1p20);
    int whole = snprintf(digits, sizeof digits, "%.0f", tenths) - 1;
    for (int i = 0; i < whole; i++) add("%s%c", i && (whole - i) % 3 == 0 ? "," : "", digits[i]);
    add(".%c %s", digits[whole], unit);
}

static void add_shortage(gpuopt_failure failure, const char *device, size_t largest) {
    double bytes = (double)failure.details[0] * failure.details[1];
    if (failure.details[0] < 0) return add("out of memory: the size of an array overflows");
    bool is_on_device = failure.kind == GPUOPT_OUT_OF_DEVICE_MEMORY;
    add("out of memory%s%s: cannot allocate ", is_on_device ? " on " : "",
        is_on_device ? device : "");
    add_size(bytes);
    if (!is_on_device || bytes <= largest) return;
    add(", since its largest allocation is ");
    add_size(largest);
}

gpuopt_code gpuopt_explain(gpuopt_failure failure, const gpuopt_version *version,
                           const char *device, size_t largest_allocation) {
    bool has_site = version && 1 <= failure.site && failure.site <= version->site_count;
    gpuopt_site_text site =
        has_site ? version->sites[failure.site - 1] : (gpuopt_site_text){"", "", ""};
    snprintf(message, sizeof message, "%s%serror: ", site.position, *site.position ? ": " : "");
    switch (failure.kind) {
    case GPUOPT_CHECK_FAILED:
        add_with_details(*site.message ? site.message : "a check failed", failure.details);
        break;
    case GPUOPT_BEYOND_LIMIT:
        add_with_details(failure.text, failure.details);
        add(" on %s", device);
        break;
    case GPUOPT_OUT_OF_MEMORY:
    case GPUOPT_OUT_OF_DEVICE_MEMORY: add_shortage(failure, device, largest_allocation); break;
    case GPUOPT_OUT_OF_STACK: add("stack exhausted: the recursion is too deep"); break;
    case GPUOPT_DEADLOCK: add("deadlock: the lock that this waits for will never be free"); break;
    case GPUOPT_BAD_INPUT: add("%s", failure.text); break;
    case GPUOPT_DEVICE_FAILED: add("%s failed: %s", device, failure.text); break;
    case GPUOPT_MISCOMPILED:
        add("internal error: the program was compiled wrongly: %s", failure.text);
        break;
    case GPUOPT_CANCELLED: add("cannot write the output"); break;
    default: add("the program failed");
    }
    if (*site.excerpt) add("\n%s", site.excerpt);
    return failure.kind == GPUOPT_DEVICE_FAILED ? GPUOPT_DEVICE_ERROR : GPUOPT_RUN_ERROR;
}
