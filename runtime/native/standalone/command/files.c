/* Reading a file, and writing one all at once or not at all. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"

/* ---- Reading ---- */

static gpuopt_bytes read_stream(int file) {
    size_t capacity = 1 << 16;
    gpuopt_bytes all = {gpuopt_room(capacity, 1), 0};
    for (ssize_t count; (count = read(file, all.data + all.count, capacity - all.count));) {
        if (count < 0 && errno != EINTR) return (gpuopt_bytes){0};
        if (count > 0 && (all.count += count) == capacity)
            all.data = memcpy(gpuopt_room(capacity *= 4, 1), all.data, all.count);
    }
    return all;
}

static const char *with_home(const char *path) {
    const char *home = getenv("HOME");
    return home && !strncmp(path, "~/", 2) ? gpuopt_format("%s%s", home, path + 1) : path;
}

gpuopt_bytes gpuopt_read_file(const char *path) {
    int file = strcmp(path, "-") ? open(with_home(path), O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    struct stat status;
    gpuopt_bytes all = {0};
    if (file >= 0 && !fstat(file, &status)) {
        bool is_whole = S_ISREG(status.st_mode) && status.st_size && !lseek(file, 0, SEEK_CUR);
        void *mapped = MAP_FAILED;
        if (is_whole)
            mapped = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
        all = mapped == MAP_FAILED ? read_stream(file) : (gpuopt_bytes){mapped, status.st_size};
    }
    if (!all.data) gpuopt_quit("cannot read '%s': %s", path, strerror(errno));
    close(file);
    return all;
}

/* ---- Writing ---- */

static const char *named, *destination;
static char *volatile draft;

static void remove_draft(void) {
    if (draft) unlink(draft);
}

static void end_on_signal(int number) {
    remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static _Noreturn void refuse(void) { gpuopt_quit("cannot write '%s': %s", named, strerror(errno)); }

static void guard_draft(void) {
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    atexit(remove_draft);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (signal(endings[i], end_on_signal) == SIG_IGN) signal(endings[i], SIG_IGN);
}

FILE *gpuopt_begin_file(const char *path) {
    struct stat old;
    bool exists = !stat(named = path, &old);
    FILE *file = NULL;
    if (exists && !S_ISREG(old.st_mode)) {
        file = fopen(path, "ae");
    } else {
        if (!(destination = exists ? realpath(path, gpuopt_room(PATH_MAX, 1)) : path)) refuse();
        const char *slash = strrchr(destination, '/');
        int folder = slash ? slash + 1 - destination : 0;
        char *name = gpuopt_format("%.*s.XXXXXX.tmp", folder, destination);
        guard_draft();
        int made = mkstemps(name, strlen(".tmp"));
        if (made < 0) refuse();
        draft = name;
        mode_t mask = umask(0);
        umask(mask);
        fchmod(made, exists ? old.st_mode & 07777 : 0666 & ~mask);
        file = fdopen(made, "w");
    }
    if (!file) refuse();
    return file;
}

void gpuopt_end_file(FILE *file) {
    if (ferror(file) || fclose(file) || (draft && rename(draft, destination))) refuse();
    draft = NULL;
}
