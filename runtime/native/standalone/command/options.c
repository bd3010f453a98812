/* Those of gpu-run's options that concern a run. They may stand anywhere before `--`. */
#include "options.h"

#include <ctype.h>
#include <strings.h>

static const char OPTIONS[] =
    "An ARG is a literal (5, [1,2,3], text) or @FILE (.npy, .npz, or a plain table),\n"
    "in declared order or as name=ARG.\n"
    "\n"
    "  --device D               cpu, cuda[:N], opencl[:N] or auto\n"
    "  -o, --output OUT.npy     save the result as .npy or .npz\n"
    "  --profile                print launches, transfers and kernel time\n"
    "  --profile-json FILE      write the same to a file\n"
    "  --list-devices           list the devices of this machine\n";
static const char KERNEL_OPTIONS[] = "  --global-size X[,Y,Z]    the work-items\n"
                                     "  --local-size X[,Y,Z]     those of each work-group\n"
                                     "  --global-offset X[,Y,Z]  the first work-item's id\n";

typedef struct {
    const char *program;
    char **next;
} line;

static _Noreturn void misuse(const line *line, const char *problem) {
    fprintf(stderr, "usage: %s [ARG ...] [options]\n%s: error: %s\n", line->program, line->program,
            problem);
    exit(2);
}

static _Noreturn void help(const line *line) {
    printf("usage: %s [ARG ...] [options]\n\nRuns %s.\nIt was built for the device '%s'.\n%s%s",
           line->program, gpuopt_the_command.signature, gpuopt_the_image.device, OPTIONS,
           gpuopt_the_image.functions->range ? KERNEL_OPTIONS : "");
    exit(0);
}

/* "-1e3" and "-inf" are numbers. */
static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]) && word[1] != '.' &&
           strncasecmp(word, "-inf", 4) && strncasecmp(word, "-nan", 4);
}

static bool take_flag(line *line, const char *name, bool *flag) {
    return !strcmp(*line->next, name) && (*flag = true);
}

static bool take_value(line *line, const char *name, const char **value) {
    size_t length = strlen(name);
    if (strncmp(*line->next, name, length)) return false;
    const char *rest = *line->next + length;
    if (*rest && *rest != '=' && name[1] == '-') return false;
    *value = *rest ? rest + (*rest == '=') : *++line->next;
    if (!*value || (!*rest && is_option(*value)))
        misuse(line, gpuopt_format("%s needs a value", name));
    return true;
}

/* Says how many there are. */
static int read_numbers(const line *line, const char *word, int64_t *numbers) {
    int count = 0;
    for (const char *at = word; at; at = *at ? at + 1 : NULL) {
        size_t digits = strspn(at, "0123456789");
        if (!digits || count == 3 || (at[digits] && at[digits] != ','))
            misuse(line,
                   gpuopt_format("expected up to three numbers, as in 64,64, not '%s'", word));
        numbers[count++] = strtoll(at, (char **)&at, 10);
    }
    return count;
}

static void read_range(const line *line, const char *global, const char *local, const char *offset,
                       gpuopt_nd_range *range) {
    range->rank = read_numbers(line, global, range->global_size);
    int local_rank = read_numbers(line, local, range->local_size);
    int offset_rank = read_numbers(line, offset, range->global_offset);
    bool is_kernel = gpuopt_the_image.functions->range;
    if (!is_kernel && (global || local || offset))
        gpuopt_quit("%s is no kernel, so it has no range of work-items",
                    gpuopt_the_command.signature);
    if (is_kernel && !global) gpuopt_quit("the kernel needs --global-size");
    if ((local && local_rank != range->rank) || (offset && offset_rank != range->rank))
        gpuopt_quit(
            "--local-size and --global-offset must have as many dimensions as --global-size");
    if (local && !range->local_size[0]) gpuopt_quit("--local-size has a number below 1");
}

static bool ends_with(const char *text, const char *suffix) {
    return strlen(text) >= strlen(suffix) &&
           !strcasecmp(text + strlen(text) - strlen(suffix), suffix);
}

gpuopt_options gpuopt_parse_options(int count, char **words) {
    gpuopt_options o = {.words = gpuopt_room(count, sizeof *o.words)};
    line *l = &(line){count ? basename(*words) : "", words + (count > 0)};
    const char *global = NULL, *local = NULL, *offset = NULL;
    for (bool is_past_options = false, helps = false; *l->next; l->next++) {
        if (is_past_options || !is_option(*l->next))
            o.words[o.word_count++] = *l->next;
        else if (take_flag(l, "--help", &helps) || take_flag(l, "-h", &helps))
            help(l);
        else if (!(take_flag(l, "--", &is_past_options) || take_flag(l, "--profile", &o.profiles) ||
                   take_flag(l, "--list-devices", &o.lists_devices) ||
                   take_value(l, "--device", &o.device) || take_value(l, "--output", &o.output) ||
                   take_value(l, "-o", &o.output) ||
                   take_value(l, "--profile-json", &o.profile_file) ||
                   take_value(l, "--global-size", &global) ||
                   take_value(l, "--local-size", &local) ||
                   take_value(l, "--global-offset", &offset)))
            misuse(l, gpuopt_format("unrecognized option: %s", *l->next));
    }
    o.saves_each_leaf = o.output && ends_with(o.output, ".npz");
    if (o.output && !o.saves_each_leaf && !ends_with(o.output, ".npy"))
        misuse(l, "-o writes .npy or .npz; for text, redirect the output");
    if (!o.lists_devices) read_range(l, global, local, offset, &o.range);
    return o;
}
