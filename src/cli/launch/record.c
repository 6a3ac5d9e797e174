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

#define MODULE "libopledger_attach.so"

typedef struct {
    const char *program, *output;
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

/* ---- After it ---- */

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
    recording_job job = {.output = call->options[OPTION_OUTPUT]};
    if (!job.output || !*job.output || !call->operand_count)
        return complain(EXIT_USAGE, "record needs a file and a command: opledger record -o FILE -- COMMAND...");
    if (is_standard_output(job.output))
        return complain(EXIT_USAGE, "record leaves standard output to the command; give -o the name of a file");
    job.program = call->operands[0];

    /* The signals stay blocked to the end, so that a second Ctrl-C does not cost the recording. */
    sigset_t awaited = awaited_signals(), inherited;
    sigprocmask(SIG_BLOCK, &awaited, &inherited);
    signal(SIGCHLD, SIG_DFL);
    if (find_module(&job) || try_recording_output(job.output) || make_folder(&job))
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
