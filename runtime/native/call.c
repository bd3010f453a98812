/* One call, from its start to the freeing of what it holds; and its first failure. */
#include "core.h"

/* Rare enough that the embedder may take a lock, often enough that Ctrl-C feels immediate. */
#define POLL_NANOSECONDS 100000000

gpuopt_counters gpuopt_counts;

gpuopt_status gpuopt_fail(gpuopt_context *context, gpuopt_failure failure) {
    /* The record is read only once every thread has left the call. */
    if (atomic_exchange(&context->call->failed, true)) return 1;
    context->call->failure = failure;
    gpuopt_stop_threads(context->call);
    return 1;
}

gpuopt_status gpuopt_fail_with(gpuopt_context *context, gpuopt_site site, gpuopt_failure_kind kind,
                               const char *text) {
    return gpuopt_fail(context, (gpuopt_failure){.kind = kind, .site = site, .text = text});
}

gpuopt_status gpuopt_fail_on(gpuopt_context *context, gpuopt_site site, int device,
                             gpuopt_error error) {
    gpuopt_failure failure = {GPUOPT_DEVICE_FAILED, site, .text = error, .device = device};
    return gpuopt_fail(context, failure);
}

void gpuopt_fault(gpuopt_context *context, gpuopt_site site, int64_t detail0, int64_t detail1) {
    gpuopt_failure failure = {GPUOPT_CHECK_FAILED, site, .details = {detail0, detail1}};
    gpuopt_fail(context, failure);
}

void gpuopt_stack_exhausted(gpuopt_context *context, gpuopt_site site) {
    if (!gpuopt_check_in(context)) gpuopt_fail_with(context, site, GPUOPT_OUT_OF_STACK, NULL);
}

gpuopt_status gpuopt_returned(gpuopt_context *context, gpuopt_status status) {
    if (status) gpuopt_fail_with(context, 0, GPUOPT_MISCOMPILED, "it stopped without a fault");
    return gpuopt_status_of(context);
}

gpuopt_status gpuopt_poll(gpuopt_context *context) {
    gpuopt_call *call = context->call;
    if (context == &call->caller && call->hooks.should_stop && !gpuopt_status_of(context)) {
        int64_t now = gpuopt_nanoseconds(CLOCK_MONOTONIC_COARSE);
        if (!call->next_poll) call->next_poll = now + POLL_NANOSECONDS;
        if (now >= call->next_poll) {
            call->next_poll = now + POLL_NANOSECONDS;
            if (call->hooks.should_stop(call->hooks.state))
                gpuopt_fail_with(context, 0, GPUOPT_CANCELLED, NULL);
        }
    }
    return gpuopt_status_of(context);
}

gpuopt_status gpuopt_check_in(gpuopt_context *context) {
    if (context->stack_limit != GPUOPT_STOPPING) return gpuopt_poll_at_times(context);
    return gpuopt_fail_with(context, 0, GPUOPT_CANCELLED, NULL);
}

void gpuopt_pull(gpuopt_brake *brake) {
    brake->is_pulled = true;
    brake->hands++;
    gpuopt_context *caller = brake->caller;
    if (caller) caller->stack_limit = GPUOPT_STOPPING;
    brake->hands--;
}

/* `caller` is NULL once the call has ended. No hand is then left on its context. */
static void connect_brake(gpuopt_brake *brake, gpuopt_context *caller) {
    if (!brake) return;
    brake->caller = caller;
    if (brake->is_pulled) gpuopt_pull(brake);
    for (int attempts = 0; brake->hands;) gpuopt_back_off(&attempts);
}

static void free_contexts(gpuopt_call *call) {
    int64_t held = 0, blocks = 0;
    for (gpuopt_context *context = &call->caller; context; context = context->next)
        held += context->held;
    for (gpuopt_context *context = &call->caller; context; context = context->next) {
        if (held) gpuopt_sweep(context);
        gpuopt_free_arenas(context);
        blocks += context->blocks;
    }
    if (!call->workers) gpuopt_thread_users--;
    gpuopt_stop_sharing(call);
    if (blocks) gpuopt_counts.live_blocks += blocks;
    if (held && !call->failed) gpuopt_counts.leaked_buffers += held;
}

gpuopt_failure gpuopt_run(const gpuopt_program *program, gpuopt_hooks hooks,
                          gpuopt_job *job, void *data) {
    gpuopt_call call = {.caller = {.call = &call, .offers = true, .strand = &call.first_task},
                        .first_task.task = &call.first_task,
                        .program = program,
                        .hooks = hooks,
                        .output.lock = PTHREAD_MUTEX_INITIALIZER};
    gpuopt_context *context = &call.caller;
    gpuopt_thread_users++;
    call.is_traced = gpuopt_enter_trace();
    int64_t began = gpuopt_trace_begin(context);
    connect_brake(hooks.brake, context);
    if (!program->device || !gpuopt_open_queues(context)) gpuopt_run_with_stack(context, job, data);
    connect_brake(hooks.brake, NULL);
    gpuopt_close_queues(context);
    gpuopt_stream_fence();
    gpuopt_finish_output(context);
    gpuopt_trace_end(context, began, GPUOPT_TRACED_CALL, 0);
    if (call.is_traced) gpuopt_leave_trace();
    gpuopt_finish_input(&call);
    free_contexts(&call);
    /* The pools would keep all that it took from the rest of the process. */
    if (call.failure.kind == GPUOPT_OUT_OF_MEMORY) gpuopt_trim(NULL);
    return call.failure;
}
