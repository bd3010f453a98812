/* What a program prints: gathered for each call, and handed to the embedder in large pieces. */
#include <string.h>

#include "core.h"

#define CAPACITY (32 * KiB)

/* The output is locked, or no other thread is left in the call. */
void gpuopt_flush(gpuopt_context *context) {
    gpuopt_output *output = &context->call->output;
    const gpuopt_hooks *hooks = &context->call->hooks;
    if (output->used && !hooks->write(hooks->state, output->bytes, output->used))
        gpuopt_fail_with(context, 0, GPUOPT_CANCELLED, NULL);
    output->used = 0;
}

static void append(gpuopt_context *context, gpuopt_site site, const char *bytes, size_t count) {
    gpuopt_output *output = &context->call->output;
    const gpuopt_hooks *hooks = &context->call->hooks;
    if (!output->bytes) {
        if (!(output->bytes = gpuopt_reserve(context, site, CAPACITY))) return;
        output->interactive = hooks->is_interactive && hooks->is_interactive(hooks->state);
    }
    for (size_t done = 0, piece; done < count && !gpuopt_status_of(context); done += piece) {
        piece = gpuopt_min(count - done, CAPACITY - output->used);
        memcpy(output->bytes + output->used, bytes + done, piece);
        output->used += piece;
        if (output->used == CAPACITY) gpuopt_flush(context);
    }
    if (output->interactive && memchr(bytes, '\n', count)) gpuopt_flush(context);
}

gpuopt_status gpuopt_write(gpuopt_context *context, gpuopt_site site, const char *bytes,
                           int64_t count) {
    if (gpuopt_await_faults(context, site)) return 1;
    if (count <= 0 || !context->call->hooks.write) return 0;
    pthread_mutex_lock(&context->call->output.lock);
    append(context, site, bytes, count);
    pthread_mutex_unlock(&context->call->output.lock);
    return gpuopt_status_of(context);
}
