/* An executable: it runs its entry point on the arguments given, and prints or saves the result. */
#include <errno.h>

#include "options.h"

static const gpuopt_command *const command = &gpuopt_the_command;

static void require(gpuopt_code code) {
    if (!code) return;
    fflush(stdout);
    fprintf(stderr, "%s\n", gpuopt_last_error());
    exit(1);
}

static void list_devices(void) {
    gpuopt_target *cpu;
    require(gpuopt_find_cpu(&cpu));
    printf("%-10s%s\n", cpu->name, cpu->facts.description);
    for (const gpuopt_driver *const *driver = gpuopt_drivers; *driver; driver++)
        for (const gpuopt_target *each = gpuopt_devices_of(*driver); each; each = each->next)
            printf("%-10s%s\n", each->name, each->facts.description);
}

static void report_profile(const gpuopt_options *options) {
    const gpuopt_counters *counts = &gpuopt_counts;
    const char *names[] = {"launches", "bytes_to_device", "bytes_to_host", "kernel_seconds"},
               *json = "";
    const char *values[] = {
        gpuopt_format("%" PRId64, counts->launches),
        gpuopt_format("%" PRId64, counts->bytes_to_device),
        gpuopt_format("%" PRId64, counts->bytes_to_host),
        gpuopt_spell(counts->kernel_nanoseconds / 1e9, false, gpuopt_room(GPUOPT_LONGEST_FLOAT, 1)),
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (options->profiles) fprintf(stderr, "%s: %s\n", names[i], values[i]);
        json = gpuopt_format("%s%s\"%s\": %s", json, i ? ", " : "", names[i], values[i]);
    }
    if (!options->profile_file) return;
    FILE *file =
        strcmp(options->profile_file, "-") ? gpuopt_begin_file(options->profile_file) : stdout;
    fprintf(file, "{%s}\n", json);
    if (file != stdout) gpuopt_end_file(file);
}

/* ---- Results ---- */

static int written_count(void) {
    int count = 0;
    for (int i = 0; i < command->parameter_count; i++) count += command->parameters[i].written;
    return count;
}

static void require_savable(const gpuopt_options *options) {
    if (command->shows_written ? !written_count() : !command->result)
        gpuopt_quit("%s has no result to save", command->signature);
    if (command->shows_written && written_count() > 1 && !options->saves_each_leaf)
        gpuopt_quit("%s writes several arrays; save them as .npz", command->signature);
}

static void save(const gpuopt_options *options, const gpuopt_stored *arrays) {
    FILE *file = gpuopt_begin_file(options->output);
    if (options->saves_each_leaf) {
        gpuopt_write_npz(file, arrays);
    } else {
        gpuopt_bytes parts[] = {gpuopt_npy_header(arrays), gpuopt_content(&arrays->view)};
        for (int i = 0; i < 2; i++) fwrite(parts[i].data, 1, parts[i].count, file);
    }
    gpuopt_end_file(file);
}

/* `whole` has the array of each parameter. */
static void deliver_written(const gpuopt_options *options, gpuopt_stored **whole) {
    gpuopt_stored *first = NULL, **link = &first;
    for (int i = 0; i < command->parameter_count; i++) {
        const gpuopt_parameter *parameter = &command->parameters[i];
        if (!parameter->written) continue;
        whole[i]->name = parameter->name;
        if (options->output) {
            *link = whole[i], link = &whole[i]->next;
            continue;
        }
        const gpuopt_type *element = gpuopt_peeled(parameter->type, &(int){0});
        gpuopt_view *leaves = gpuopt_room(element->leaves, sizeof *leaves);
        gpuopt_find_leaves(whole[i], element, leaves);
        if (written_count() > 1) printf("%s = ", parameter->name);
        gpuopt_print(element, whole[i]->view.rank, leaves);
    }
    if (first) save(options, first);
}

/* Gives the next view after them. */
static gpuopt_view *view_results(const gpuopt_type *type, const gpuopt_leaf **leaf,
                                 gpuopt_value **value, gpuopt_view *views) {
    for (int i = 0; i < type->count; i++) views = view_results(type->fields[i], leaf, value, views);
    if (!gpuopt_is_leaf(type)) return views;
    int rank = (*leaf)++->rank;
    gpuopt_value *own = (*value)++;
    void *data = rank ? (void *)gpuopt_elements_of(&own->array) : &own->scalar;
    *views = gpuopt_dense(type->kind, type->size, rank, own->extents, data);
    return views + 1;
}

/* Gives the exit status. */
static int deliver_result(const gpuopt_options *options, const gpuopt_leaf *leaves,
                          gpuopt_value *results) {
    const gpuopt_type *type = command->result;
    if (command->is_exit_status && !options->output) return results->scalar % 256;
    gpuopt_view *views = gpuopt_room(type->leaves, sizeof *views);
    view_results(type, &leaves, &results, views);
    if (options->output)
        save(options, gpuopt_store(type, views, options->saves_each_leaf));
    else
        gpuopt_print(type, 0, views);
    return 0;
}

/* ---- The run ---- */

static int run(const gpuopt_options *options, const gpuopt_function *function) {
    require(gpuopt_use_device(options->device));
    if (options->output) require_savable(options);
    const char **words = gpuopt_match_words(options->words, options->word_count);
    gpuopt_value *arguments = gpuopt_room(function->parameter_count, sizeof *arguments);
    gpuopt_value *results = gpuopt_room(function->result_count, sizeof *results);
    gpuopt_stored **whole = gpuopt_room(command->parameter_count, sizeof *whole);
    for (int i = 0, leaf = 0; i < command->parameter_count; i++)
        leaf += gpuopt_read_argument(&command->parameters[i], words[i], &function->parameters[leaf],
                                     &arguments[leaf], &whole[i]);

    gpuopt_counts.profilers = options->profiles || options->profile_file;
    gpuopt_code code =
        gpuopt_call_function(function, arguments, results, &options->range, command->shows_written);
    report_profile(options);
    require(code);
    if (command->shows_written) deliver_written(options, whole);
    return command->result ? deliver_result(options, function->results, results) : 0;
}

int main(int count, char **words) {
    gpuopt_options options = gpuopt_parse_options(count, words);
    int status = 0;
    if (options.lists_devices)
        list_devices();
    else
        status = run(&options, gpuopt_the_image.functions);
    if (fflush(stdout) || ferror(stdout))
        gpuopt_quit("cannot write the output: %s", strerror(errno));
    return status;
}
