/* A .nsys-rep is a private format, so `nsys export` turns it into SQLite, once, in a cache folder. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "read/nsys/nsys.h"

#ifndef __GLIBC__
extern char **environ; /* POSIX promises it, but in no header. */
#endif

typedef struct {
    reading *job;
    char report[PATH_MAX];
    const char *partial, *log;
} exporter;

bool nsys_probe_report(source *input)
{
    slice path = slice_of(input->path);
    slice head = source_head(input);
    return slice_starts(head, "NVIDIA Tegra Profiler Report") ||
           (head.length && (slice_ends(path, ".nsys-rep") || slice_ends(path, ".qdrep")));
}

static _Noreturn void fail_with_command(const reading *job, const char *reason)
{
    slice stem = slice_of(job->name);
    const char *dot = strrchr(stem.at, '.');
    stem.length = dot && !strchr(dot, '/') ? (size_t)(dot - stem.at) : stem.length;
    const char *export_path = arena_printf(job->arena, "%.*s.sqlite", (int)stem.length, stem.at);
    fail(FAIL_INPUT, "%s: an Nsight Systems report must be exported, and %s; run: nsys export -t sqlite -o %s %s",
         job->name, reason, shell_word(job->arena, export_path), shell_word(job->arena, job->name));
}

static const char *cache_folder(const reading *job)
{
    const char *own = getenv("OPLEDGER_CACHE"), *common = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *folder = own && *own         ? arena_printf(job->arena, "%s/", own)
                   : common && *common ? arena_printf(job->arena, "%s/opledger/", common)
                   : home && *home     ? arena_printf(job->arena, "%s/.cache/opledger/", home)
                                       : NULL;
    if (!folder)
        fail_with_command(job, "there is no cache folder (set OPLEDGER_CACHE)");
    for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(folder, S_IRWXU) && errno != EEXIST && access(folder, F_OK))
            fail_with_command(job, arena_printf(job->arena, "%s cannot be made (set OPLEDGER_CACHE)", folder));
        *slash = '/';
    }
    return folder;
}

/* FNV-1a: unlike the hash of tables, it must not change between builds. */
static uint64_t stable_hash(const char *string)
{
    uint64_t hash = 0xcbf29ce484222325u;
    for (; *string; string++)
        hash = (hash ^ (unsigned char)*string) * 0x100000001b3u;
    return hash;
}

static void remove_leftovers(void *context)
{
    const exporter *state = context;
    unlink(state->partial);
    unlink(state->log);
}

static void remove_matching(const char *pattern)
{
    glob_t found = {0};
    if (!glob(pattern, 0, NULL, &found))
        for (size_t i = 0; i < found.gl_pathc; i++)
            unlink(found.gl_pathv[i]);
    globfree(&found);
}

static const char *last_words(const exporter *state)
{
    arena *owner = state->job->arena;
    slice said = slice_trim(source_read_all(source_open(owner, state->log, (progress){0}), 64 << 20));
    said = slice_from(said, said.length - MIN(said.length, 200));
    return arena_printf(owner, "`nsys export` failed (%.*s)", (int)said.length, said.at);
}

static void run_nsys(exporter *state)
{
    char *const arguments[] = {"nsys",        "export", "-t", "sqlite", "-f", "true", "-o", (char *)state->partial,
                               state->report, NULL};
    posix_spawn_file_actions_t redirections;
    if (posix_spawn_file_actions_init(&redirections))
        fail_out_of_memory();
    posix_spawn_file_actions_addopen(&redirections, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&redirections, STDOUT_FILENO, state->log, O_WRONLY | O_CREAT | O_TRUNC,
                                     S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&redirections, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    int error = posix_spawnp(&child, arguments[0], &redirections, NULL, arguments, environ), status = 0;
    posix_spawn_file_actions_destroy(&redirections);
    if (error)
        fail_with_command(
            state->job, error == ENOENT ? "nsys is not on PATH"
                                        : arena_printf(state->job->arena, "nsys cannot start (%s)", errno_text(error)));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (status || access(state->partial, R_OK))
        fail_with_command(state->job, last_words(state));
}

const char *nsys_export_report(reading *job)
{
    exporter *state = NEW(job->arena, exporter);
    state->job = job;
    struct stat status;
    if (job->input->fd < 0 || !realpath(job->path, state->report) || fstat(job->input->fd, &status))
        fail_with_command(job, "this one is compressed or piped");
    const char *version = arena_printf(job->arena, "%jd %ju %jd.%ld %jd.%ld", (intmax_t)status.st_size,
                                       (uintmax_t)status.st_ino, (intmax_t)status.st_mtim.tv_sec,
                                       status.st_mtim.tv_nsec, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    const char *stem = arena_printf(job->arena, "%snsys-%016" PRIx64, cache_folder(job), stable_hash(state->report));
    const char *export_path = arena_printf(job->arena, "%s-%016" PRIx64 ".sqlite", stem, stable_hash(version));
    if (!access(export_path, R_OK))
        return export_path;

    state->partial = arena_printf(job->arena, "%s.partial%d.sqlite", stem, getpid());
    state->log = arena_printf(job->arena, "%s.partial%d.log", stem, getpid());
    arena_defer(job->arena, remove_leftovers, state);
    run_nsys(state);
    remove_matching(arena_printf(job->arena, "%s-*.sqlite", stem)); /* exports of this report's earlier versions */
    if (rename(state->partial, export_path))
        fail_with_command(job, arena_printf(job->arena, "the cache cannot keep it (%s)", errno_text(errno)));
    return export_path;
}
