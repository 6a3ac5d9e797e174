/* `opledger record`: runs a command with the attach module in its environment, and joins what its processes wrote. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

#define MODULE "libopledger_attach.so"

/* As a shell gives them. */
enum { EXIT_NOT_RUNNABLE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

typedef struct {
    const char *program, *output;
    char module[PATH_MAX], folder[PATH_MAX];
    char target[PATH_MAX], partial[PATH_MAX + 8]; /* the output with links followed, and its name until it is whole */
    int folder_fd;
    bool keeps_folder;
} recording_job;

/* ---- Before the command ---- */

static int find_module(recording_job *job)
{
    static const char *const places[] = {".", "../lib/opledger", "../lib64/opledger"};
    char own[PATH_MAX], candidate[PATH_MAX + 64];
    if (!realpath("/proc/self/exe", own))
        return complain(EXIT_FAILED, "cannot find my own folder: /proc/self/exe: %s", strerror(errno));
    *strrchr(own, '/') = 0;
    for (size_t at = 0; at < sizeof places / sizeof *places; at++) {
        snprintf(candidate, sizeof candidate, "%s/%s/" MODULE, own, places[at]);
        if (realpath(candidate, job->module))
            return 0;
    }
    return complain(EXIT_FAILED, MODULE " is not in %s or its ../lib/opledger; install opledger again", own);
}

static int cannot_write(const recording_job *job)
{
    return complain(EXIT_FAILED, "cannot write %s: %s", job->output, strerror(errno));
}

/* Now, rather than after an hour's run. */
static int check_output(recording_job *job)
{
    struct stat existing;
    if (!stat(job->output, &existing) && !S_ISREG(existing.st_mode))
        return complain(EXIT_FAILED, "cannot write %s: it is not a regular file", job->output);
    if (!realpath(job->output, job->target)) {
        if (errno != ENOENT)
            return cannot_write(job);
        snprintf(job->target, sizeof job->target, "%s", job->output);
    }
    int trial = open_partial(job->partial, sizeof job->partial, job->target);
    if (trial < 0)
        return cannot_write(job);
    close(trial);
    unlink(job->partial);
    return 0;
}

static int make_folder(recording_job *job)
{
    const char *parent = temporary_parent();
    char made[PATH_MAX];
    snprintf(made, sizeof made, "%s/opledger-record-XXXXXX", parent);
    /* Absolute, since the command may change its directory. */
    if (mkdtemp(made) && realpath(made, job->folder) &&
        (job->folder_fd = open(made, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0)
        return 0;
    return complain(EXIT_FAILED, "cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
}

static int set_environment(const recording_job *job)
{
    const char *tool = getenv("NVTX_INJECTION64_PATH"), *layers = getenv("OPENCL_LAYERS");
    if (tool && *tool && strcmp(tool, job->module) != 0)
        complain(0, "NVTX has room for one tool, so %s is left out", tool);
    char *all_layers;
    if (asprintf(&all_layers, "%s%s%s", job->module, layers && *layers ? ":" : "", layers ? layers : "") < 0)
        return complain(EXIT_FAILED, "out of memory");
    bool failed = setenv("OPLEDGER_RECORD_FOLDER", job->folder, 1) || setenv("NVTX_INJECTION64_PATH", job->module, 1) ||
                  setenv("OPENCL_LAYERS", all_layers, 1);
    free(all_layers);
    return failed ? complain(EXIT_FAILED, "out of memory") : 0;
}

/* ---- The command ---- */

static sigset_t awaited_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++)
        sigaddset(&signals, numbers[at]);
    return signals;
}

static int start_command(pid_t *child, const invocation *call, const sigset_t *mask)
{
    char **words = calloc(call->operand_count + 1, sizeof *words);
    posix_spawnattr_t attributes;
    int error = words ? posix_spawnattr_init(&attributes) : ENOMEM;
    if (!error) {
        memcpy(words, call->operands, call->operand_count * sizeof *words);
        posix_spawnattr_setsigmask(&attributes, mask);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
        error = posix_spawnp(child, call->operands[0], NULL, &attributes, words, environ);
        posix_spawnattr_destroy(&attributes);
    }
    free(words);
    if (!error)
        return 0;
    return complain(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE, "cannot run %s: %s", call->operands[0],
                    strerror(error));
}

/* A terminal signals the command itself, except that it tells only a session's leader of a hang-up. */
static bool needs_passing_on(const siginfo_t *info, pid_t child)
{
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGHUP && getsid(0) == getpid();
    return info->si_signo != SIGCHLD && info->si_pid != child;
}

/* Gives the status of waitpid(). */
static int wait_for(pid_t child, const sigset_t *awaited)
{
    int ending = 0;
    while (!waitpid(child, &ending, WNOHANG)) {
        siginfo_t info;
        if (sigwaitinfo(awaited, &info) > 0 && needs_passing_on(&info, child))
            kill(child, info.si_signo);
    }
    return ending;
}

/* A shell stops a loop only for a command that died of Ctrl-C. The core dump worth having is the command's. */
static void die_of(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

/* ---- After it ---- */

static int is_recording(const struct dirent *entry)
{
    return strstr(entry->d_name, ".opl") != NULL;
}

/* Only as far as the file reaches now: a process that outlived the command goes on writing. */
static bool append(FILE *to, int folder_fd, const char *name)
{
    static char buffer[256 << 10];
    int from = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    struct stat file;
    bool is_sound = !fstat(from, &file);
    for (size_t left = is_sound ? (size_t)file.st_size : 0; left && is_sound;) {
        ssize_t got = read(from, buffer, left < sizeof buffer ? left : sizeof buffer);
        is_sound = got >= 0 && fwrite(buffer, 1, (size_t)got, to) == (size_t)got;
        left = got > 0 ? left - (size_t)got : 0;
    }
    close(from);
    return is_sound;
}

static int join(recording_job *job, struct dirent *const *parts, int count)
{
    signal(SIGXFSZ, SIG_IGN);
    int fd = open_partial(job->partial, sizeof job->partial, job->target);
    if (fd < 0)
        return cannot_write(job);
    FILE *to = fdopen(fd, "w");
    bool is_sound = to != NULL;
    for (int at = 0; at < count && is_sound; at++)
        is_sound = append(to, job->folder_fd, parts[at]->d_name);
    is_sound = is_sound && !fflush(to) && !fsync(fd) && !rename(job->partial, job->target);
    int status = is_sound ? 0 : cannot_write(job);
    if (to)
        fclose(to);
    else
        close(fd);
    if (status)
        unlink(job->partial);
    return status;
}

static void explain_nothing(const recording_job *job)
{
    /* The module leaves a file for each API that loads it. */
    const char *why = !faccessat(job->folder_fd, "opencl", F_OK, 0) ? "used OpenCL, but ran no kernel or copy"
                      : !faccessat(job->folder_fd, "nvtx", F_OK, 0)
                          ? "used NVTX, but began no range"
                          : "called neither NVTX nor an OpenCL loader that takes layers";
    complain(0, "nothing was recorded, so %s was not written: %s %s", job->output, job->program, why);
    complain(0, "for CUDA kernels, capture with torch.profiler or Nsight Systems (nsys profile --export sqlite), and "
                "give opledger that file");
}

static int write_output(recording_job *job)
{
    struct dirent **parts;
    int count = scandir(job->folder, &parts, is_recording, alphasort);
    if (count < 0)
        return complain(EXIT_FAILED, "cannot read %s: %s", job->folder, strerror(errno));
    int status = count ? join(job, parts, count) : 0;
    for (int at = 0; at < count; at++)
        free(parts[at]);
    free(parts);
    job->keeps_folder = status != 0;
    if (status)
        complain(0, "each process's recording is kept in %s", job->folder);
    else if (count)
        complain(0, "wrote %s (%d %s); next: opledger layers %s", job->output, count,
                 count == 1 ? "process" : "processes", job->output);
    else
        explain_nothing(job);
    return status;
}

static void remove_folder(const recording_job *job)
{
    DIR *listing = opendir(job->folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            unlinkat(job->folder_fd, entry->d_name, 0);
    if (listing)
        closedir(listing);
    rmdir(job->folder);
}

int run_record(const invocation *call)
{
    recording_job job = {.output = call->options[OPTION_OUTPUT]};
    if (!job.output || !*job.output || !call->operand_count)
        return complain(EXIT_USAGE, "record needs a file and a command: opledger record -o FILE -- COMMAND...");
    job.program = call->operands[0];

    /* They stay blocked to the end, so that a second Ctrl-C does not cost the recording. */
    sigset_t awaited = awaited_signals(), inherited;
    sigprocmask(SIG_BLOCK, &awaited, &inherited);
    signal(SIGCHLD, SIG_DFL);
    if (find_module(&job) || check_output(&job) || make_folder(&job))
        return EXIT_FAILED;

    pid_t child = 0;
    int ending = 0, status = set_environment(&job);
    status = status ? status : start_command(&child, call, &inherited);
    if (!status) {
        ending = wait_for(child, &awaited);
        signal(SIGPIPE, SIG_IGN);
        status = write_output(&job);
    }
    if (!job.keeps_folder)
        remove_folder(&job);
    close(job.folder_fd);
    if (WIFSIGNALED(ending)) {
        die_of(WTERMSIG(ending));
        return EXIT_SIGNALLED + WTERMSIG(ending);
    }
    return WEXITSTATUS(ending) ? WEXITSTATUS(ending) : status;
}
