/* `opledger record`: runs a command with the attach module in its environment, and joins what its processes wrote. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/child.h"
#include "cli/launch/join.h"
#include "cli/launch/record_window.h"

#define MODULE "libopledger_attach.so"

typedef struct {
    const char *program, *output; /* With --wait there need be no output. */
    record_window window;
    bool takes_cuda;
    char module[PATH_MAX], folder[PATH_MAX];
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

static int make_folder(recording_job *job)
{
    const char *parent = temporary_parent();
    char made[PATH_MAX];
    snprintf(made, sizeof made, "%s/opledger-record-XXXXXX", parent);
    /* The path is made absolute, since the command may change its directory. */
    if (mkdtemp(made) && realpath(made, job->folder) &&
        (job->folder_fd = open(made, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0)
        return 0;
    return complain(EXIT_FAILED, "cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
}

static int set_cuda_injection(const recording_job *job)
{
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    bool is_ours = tool && !strcmp(tool, job->module);
    if (!job->takes_cuda)
        return is_ours ? unsetenv("CUDA_INJECTION64_PATH") : 0;
    if (tool && *tool && !is_ours)
        complain(0, "CUDA has room for one tool, so %s is left out; --no-cuda keeps it", tool);
    return setenv("CUDA_INJECTION64_PATH", job->module, 1);
}

static int set_environment(recording_job *job)
{
    const char *tool = getenv("NVTX_INJECTION64_PATH"), *layers = getenv("OPENCL_LAYERS");
    if (tool && *tool && strcmp(tool, job->module) != 0)
        complain(0, "NVTX has room for one tool, so %s is left out", tool);
    char *all_layers;
    if (asprintf(&all_layers, "%s%s%s", job->module, layers && *layers ? ":" : "", layers ? layers : "") < 0)
        return complain(EXIT_FAILED, "out of memory");
    bool failed = setenv("OPLEDGER_RECORD_FOLDER", job->folder, 1) || setenv("NVTX_INJECTION64_PATH", job->module, 1) ||
                  setenv("OPENCL_LAYERS", all_layers, 1) || set_cuda_injection(job) ||
                  export_record_window(&job->window, job->output);
    free(all_layers);
    return failed ? complain(EXIT_FAILED, "out of memory") : 0;
}

/* ---- After it ---- */

/* The module leaves a file for each API that loads it, and one if CUPTI fails. */
static bool has_marker(const recording_job *job, const char *name)
{
    return !faccessat(job->folder_fd, name, F_OK, 0);
}

static const char *why_nothing(const recording_job *job)
{
    if (has_marker(job, "cuda-failed"))
        return "used CUDA, which could not be traced, and began no NVTX range";
    const char *why = has_marker(job, "cuda")     ? "used CUDA, but ran no kernel or copy"
                      : has_marker(job, "opencl") ? "used OpenCL, but ran no kernel or copy"
                      : has_marker(job, "nvtx")   ? "used NVTX, but began no range"
                                                  : NULL;
    if (why)
        return why_window_is_empty(&job->window) ? why_window_is_empty(&job->window) : why;
    return job->takes_cuda ? "called neither NVTX nor an OpenCL loader that takes layers, and did not start CUDA"
                           : "called neither NVTX nor an OpenCL loader that takes layers, and --no-cuda was given";
}

static void explain_nothing(const recording_job *job)
{
    complain(0, "nothing was recorded, so %s was not written: %s %s", job->output, job->program, why_nothing(job));
    if (!has_marker(job, "cuda"))
        complain(0, "for a program that runs elsewhere, or on another kind of device, capture with torch.profiler or "
                    "Nsight Systems (nsys profile --export sqlite), and give opledger that file");
}

static int write_output(recording_job *job)
{
    int count = 0, status = join_recordings(job->folder, job->output, &count);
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
    recording_job job = {.output = call->options[OPTION_OUTPUT], .takes_cuda = !call->options[OPTION_NO_CUDA]};
    if (read_record_window(&job.window, call))
        return EXIT_USAGE;
    if ((job.output ? !*job.output : !job.window.waits) || !call->operand_count)
        return complain(EXIT_USAGE, "record needs a file and a command: opledger record -o FILE -- COMMAND...");
    if (is_standard_output(job.output))
        return complain(EXIT_USAGE, "record leaves standard output to the command; give -o the name of a file");
    job.program = call->operands[0];

    /* The signals stay blocked to the end, so that a second Ctrl-C does not cost the recording. */
    sigset_t awaited = awaited_signals(), inherited;
    sigprocmask(SIG_BLOCK, &awaited, &inherited);
    signal(SIGCHLD, SIG_DFL);
    if (find_module(&job) || (job.output && try_recording_output(job.output)) || make_folder(&job))
        return EXIT_FAILED;

    pid_t child = 0;
    int ending = 0, status = set_environment(&job);
    status = status ? status : start_command(&child, call, &inherited);
    if (!status) {
        if (job.window.waits)
            complain(0,
                     "waiting; once %s has started CUDA, NVTX or OpenCL: opledger remote capture --seconds 2 -o FILE",
                     job.program);
        ending = wait_for(child, &awaited);
        signal(SIGPIPE, SIG_IGN);
        status = job.output ? write_output(&job) : 0;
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
