/* --scheduler: Python's opledger.dask has a cluster reduce the traces, and their digests are opened here.
 * The helper owns their folder, and removes it when its standard input closes: that is, however this process ends. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/launch/python.h"

#ifndef __GLIBC__
extern char **environ; /* POSIX promises it, but in no header. */
#endif

/* The current folder holds other people's files, so nothing is imported from it. */
static const char starter[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "try:\n"
    "    from opledger._scheduler import main\n"
    "except ImportError as error:\n"
    "    sys.exit(f\"opledger: --scheduler needs `pip install 'opledger[dask]'` in {sys.executable}, \"\n"
    "             f\"or another Python in OPLEDGER_PYTHON ({error})\")\n"
    "sys.exit(main())\n";

static const option_id passed_on[] = {OPTION_SCHEDULER, OPTION_OUTPUT, OPTION_SCOPES,      OPTION_STEP_RANGE,
                                      OPTION_WINDOW,    OPTION_INFER,  OPTION_LABELS_FROM, OPTION_THREADS};

enum { PASSED_ON = sizeof passed_on / sizeof *passed_on, FIXED_WORDS = 5, MOST_HELPERS = 2 /* diff's two runs */ };

typedef struct {
    pid_t pid;
    int lifeline, answer; /* its standard input and output */
} helper;

static helper kept[MOST_HELPERS];
static size_t kept_count;

/* Returns its exit status, or -1 if it was killed. */
static int dismiss(const helper *child)
{
    close(child->lifeline);
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void dismiss_kept(void)
{
    while (kept_count)
        dismiss(&kept[--kept_count]);
}

/* Another helper must not inherit an end, or this one would never see it close. */
static int private_pipe(int ends[2])
{
    return pipe(ends) || fcntl(ends[0], F_SETFD, FD_CLOEXEC) || fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

/* Returns 0 or an errno. */
static int spawn(helper *out, char *const *words)
{
    int input[2], output[2];
    if (private_pipe(input))
        return errno;
    int failure = private_pipe(output) ? errno : 0;
    if (failure) {
        close(input[0]);
        close(input[1]);
        return failure;
    }
    posix_spawn_file_actions_t actions;
    failure = posix_spawn_file_actions_init(&actions);
    if (!failure) {
        failure = posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
        if (!failure)
            failure = posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
        if (!failure)
            failure = posix_spawnp(&out->pid, words[0], &actions, NULL, words, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    close(input[0]);
    close(output[1]);
    out->lifeline = input[1];
    out->answer = output[0];
    if (failure) {
        close(out->lifeline);
        close(out->answer);
    }
    return failure;
}

static int start_helper(helper *out, const invocation *call, const char *const *paths, size_t count)
{
    const char *python = python_program();
    char *options[PASSED_ON] = {0};
    const char **words = (const char **)calloc(FIXED_WORDS + PASSED_ON + count, sizeof *words);
    if (!words)
        return complain(EXIT_FAILED, "out of memory");
    size_t used = 0;
    words[used++] = python;
    words[used++] = "-c";
    words[used++] = starter;
    int failure = 0;
    for (size_t i = 0; i < PASSED_ON && !failure; i++) {
        const char *value = call->options[passed_on[i]];
        if (value && asprintf(&options[i], "--%s=%s", option_infos[passed_on[i]].name, value) < 0) {
            options[i] = NULL;
            failure = ENOMEM;
        } else if (value) {
            words[used++] = options[i];
        }
    }
    words[used++] = "--";
    for (size_t i = 0; i < count; i++)
        words[used++] = paths[i];
    if (!failure)
        failure = spawn(out, (char *const *)words);
    for (size_t i = 0; i < PASSED_ON; i++)
        free(options[i]);
    free((void *)words);
    return failure ? complain(EXIT_FAILED,
                              "--scheduler cannot run %s: %s; set OPLEDGER_PYTHON to a Python with opledger[dask]",
                              python, strerror(failure))
                   : EXIT_ANSWERED;
}

typedef struct {
    char **at;
    size_t count;
} path_list;

/* Each path ends with a null. Closes `from`, and returns whether all were read. */
static bool read_paths(path_list *out, int from)
{
    FILE *stream = fdopen(from, "r");
    if (!stream) {
        close(from);
        return false;
    }
    bool is_whole = false;
    for (;;) {
        char *path = NULL;
        size_t capacity = 0;
        ssize_t length = getdelim(&path, &capacity, '\0', stream);
        char **grown = length > 0 && !path[length - 1]
                           ? (char **)realloc((void *)out->at, (out->count + 1) * sizeof *grown)
                           : NULL;
        if (!grown) {
            is_whole = length < 0 && feof(stream);
            free(path);
            break;
        }
        out->at = grown;
        out->at[out->count++] = path;
    }
    fclose(stream);
    return is_whole && out->count;
}

static int explain_failure(const helper *child)
{
    int status = dismiss(child);
    if (status == EXIT_FAILED || status == EXIT_USAGE) /* it has said why */
        return status;
    return complain(EXIT_FAILED, "--scheduler: Python ended before it had the digests; try again");
}

int open_on_scheduler(opl_run **out, const invocation *call, const char *const *paths, size_t count,
                      const opl_open_options *options)
{
    if (kept_count == MOST_HELPERS || (!kept_count && atexit(dismiss_kept)))
        return complain(EXIT_FAILED, "--scheduler cannot open another run");
    helper child = {0};
    int status = start_helper(&child, call, paths, count);
    if (status)
        return status;
    path_list digests = {0};
    if (read_paths(&digests, child.answer)) {
        kept[kept_count++] = child;
        /* The other options took effect when the digests were made. */
        opl_open_options plain = {.size = sizeof plain, .threads = options->threads};
        opl_error error;
        status = exit_status_of(opl_open(out, (const char *const *)digests.at, digests.count, &plain, &error), &error);
    } else {
        status = explain_failure(&child);
    }
    for (size_t i = 0; i < digests.count; i++)
        free(digests.at[i]);
    free((void *)digests.at);
    return status;
}
