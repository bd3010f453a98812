/* What a program prints: gathered for each call, and handed to the embedder in large pieces. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

#define CAPACITY (32 * KiB)

LIES_AT(gpuopt_context, call, GPUOPT_CALL_AT);
LIES_AT(gpuopt_call, ready_for_c, 0);

/* The output is locked, or no other thread is left in the call. */
static void flush(gpuopt_context *context) {
    gpuopt_output *output = &context->call->output;
    const gpuopt_hooks *hooks = &context->call->hooks;
    if (output->used && !output->is_refused)
        output->is_refused = !hooks->write(hooks->state, output->bytes, output->used);
    if (output->is_refused) gpuopt_fail_with(context, 0, GPUOPT_CANCELLED, NULL);
    output->used = 0;
}

static void append(gpuopt_context *context, gpuopt_site site, const char *bytes, size_t count) {
    gpuopt_output *output = &context->call->output;
    const gpuopt_hooks *hooks = &context->call->hooks;
    if (!output->bytes) {
        if (!(output->bytes = gpuopt_reserve(context, site, CAPACITY))) return;
        output->interactive = hooks->is_interactive && hooks->is_interactive(hooks->state);
    }
    if (output->calls_c) fflush(stdout);
    atomic_store_explicit(&context->call->ready_for_c, false, memory_order_relaxed);
    atomic_store_explicit(&output->is_flushed, false, memory_order_relaxed);
    for (size_t done = 0, piece; done < count && !output->is_refused; done += piece) {
        piece = gpuopt_min(count - done, CAPACITY - output->used);
        memcpy(output->bytes + output->used, bytes + done, piece);
        output->used += piece;
        if (output->used == CAPACITY) flush(context);
    }
    if (output->interactive && memchr(bytes, '\n', count)) flush(context);
}

/* ---- Output that waits for earlier tasks ---- */

static void hold(gpuopt_context *context, gpuopt_held *to, const char *bytes, size_t count) {
    if (count > to->capacity - to->used) {
        size_t capacity = 2 * (to->used + count);
        char *larger = realloc(to->bytes, capacity);
        if (!larger) return (void)gpuopt_fail_to_allocate(context, capacity);
        to->bytes = larger;
        to->capacity = capacity;
    }
    memcpy(to->bytes + to->used, bytes, count);
    to->used += count;
}

/* The threads of a task's loops and spawns all print where the task does. */
static void put(gpuopt_context *context, gpuopt_site site, gpuopt_held *to, const char *bytes,
                size_t count) {
    pthread_mutex_lock(&context->call->output.lock);
    if (to && !to->is_due) {
        hold(context, to, bytes, count);
    } else {
        if (to && to->used) append(context, site, to->bytes, to->used), gpuopt_drop_held(to);
        append(context, site, bytes, count);
    }
    pthread_mutex_unlock(&context->call->output.lock);
}

void gpuopt_pass_on(gpuopt_context *context, gpuopt_held *from, gpuopt_held *to) {
    if (!from->used) return;
    put(context, 0, to, from->bytes, from->used);
    gpuopt_drop_held(from);
}

void gpuopt_drop_held(gpuopt_held *held) {
    free(held->bytes);
    held->bytes = NULL;
    held->used = held->capacity = 0;
}

/* ---- What generated code calls ---- */

/* No lock is held meanwhile, so a fault needs no cleaning up. */
static gpuopt_status hold_back(gpuopt_context *context, gpuopt_site site, const char *bytes,
                               size_t count) {
    gpuopt_text *text = &context->text;
    if (count > text->capacity - text->used) {
        size_t capacity = 2 * gpuopt_max(text->used + count, 128);
        char *larger = gpuopt_reserve(context, site, capacity);
        if (!larger) return 1;
        if (text->used) memcpy(larger, text->bytes, text->used);
        text->bytes = larger;
        text->capacity = capacity;
    }
    memcpy(text->bytes + text->used, bytes, count);
    text->used += count;
    return 0;
}

gpuopt_status gpuopt_write(gpuopt_context *context, gpuopt_site site, const char *bytes,
                           int64_t count) {
    if (gpuopt_await_faults(context, site)) return 1;
    if (count <= 0 || !context->call->hooks.write) return 0;
    if (context->text.open) return hold_back(context, site, bytes, count);
    const gpuopt_children *children = &context->children;
    if (children->pending) gpuopt_retire_children(context);
    put(context, site, children->held, bytes, count);
    return children->pending ? gpuopt_note_output(context) : gpuopt_status_of(context);
}

void gpuopt_begin_text(gpuopt_context *context) { context->text.open = true; }

gpuopt_status gpuopt_end_text(gpuopt_context *context, gpuopt_site site) {
    gpuopt_text text = context->text;
    context->text.open = false;
    context->text.used = 0;
    return gpuopt_write(context, site, text.bytes, text.used);
}

/* C prints through a buffer of its own. Each side empties the other's before it adds to its own.
 * A task with dependences runs beside the kernels, and does not wait to see whether they fault. */
gpuopt_status gpuopt_before_c(gpuopt_context *context, gpuopt_site site) {
    gpuopt_call *call = context->call;
    bool in_task = context->children.of_task;
    if (context->children.pending && gpuopt_await_output(context)) return 1;
    if (in_task ? call->output.is_flushed : gpuopt_await_faults(context, site))
        return gpuopt_status_of(context);
    pthread_mutex_lock(&call->output.lock);
    flush(context);
    if (call->hooks.flush && !call->hooks.flush(call->hooks.state))
        gpuopt_fail_with(context, 0, GPUOPT_CANCELLED, NULL);
    call->output.calls_c = call->output.is_flushed = true;
    if (!in_task) atomic_store_explicit(&call->ready_for_c, true, memory_order_release);
    pthread_mutex_unlock(&call->output.lock);
    return gpuopt_status_of(context);
}

void gpuopt_finish_output(gpuopt_context *context) {
    if (context->call->output.calls_c) fflush(stdout);
    flush(context);
}
