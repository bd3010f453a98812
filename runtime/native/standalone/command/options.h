/* An executable's command line. */
#ifndef GPUOPT_OPTIONS_H
#define GPUOPT_OPTIONS_H

#include "command.h"

typedef struct gpuopt_options {
    const char *device, *output;
    bool saves_each_leaf; /* Whether the output is a .npz. */
    bool lists_devices, profiles;
    const char *profile_file;
    gpuopt_nd_range range;
    int word_count;
    const char **words;
} gpuopt_options;

/* It exits after --help, and with 2 for wrong usage. */
gpuopt_options gpuopt_parse_options(int count, char **words);

#endif
