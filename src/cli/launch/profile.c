/* `opledger profile`: runs a command with the hook in its Python, and reports each capture that the job makes.
 *
 * The reports are made by opledger itself, run as another process. So this one goes on passing signals to the job
 * meanwhile, and nothing in a trace can keep it from giving the job's exit status. */
#include "cli/launch/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <opledger/record.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/child.h"
#include "cli/launch/hook.h"
#include "cli/launch/job_socket.h"

enum { LOOK_EVERY_MS = 100, CAPTURE_PATH_BYTES = PATH_MAX + 80 };

/* With --stop the processes end themselves. A launcher or a thread that outlives them by this long is told to end. */
#define STOP_PATIENCE_NS (30 * (int64_t)1000000000)

typedef struct {
    board *board;
    char hook[PATH_MAX];
    trace_folder traces;
    job_socket server;
    sigset_t inherited; /* The signals that were blocked when opledger started. */
    pid_t child;
    bool has_ended;
    int ending; /* The child's status from waitpid(). */

    pid_t reporter; /* 0 while no report is being made. */
    int64_t served; /* The requests that the reporter's capture answers. */
    char capture[CAPTURE_PATH_BYTES], digest[CAPTURE_PATH_BYTES];
    bool has_captured;
    int64_t stop_at_ns; /* 0 unless --stop has its recording. */
    bool was_told_to_stop;
} profile_job;

/* ---- Reports ---- */

/* Standard output is the job's, so the report goes to standard error. */
static void start_reporter(profile_job *job, const char *const *words)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &job->inherited);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn(&job->reporter, "/proc/self/exe", &actions, &attributes, (char *const *)words, environ);
    if (error) {
        job->reporter = 0;
        complain(0, "cannot run `opledger %s`: %s", words[1], strerror(error));
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
}

static void path_within(char *path, const char *folder, const char *name)
{
    snprintf(path, CAPTURE_PATH_BYTES, "%s%s%.63s", folder, *name ? "/" : "", name);
}

static void report_capture(profile_job *job)
{
    board *shared = job->board;
    char shown[CAPTURE_PATH_BYTES], healthy[CAPTURE_PATH_BYTES];
    path_within(shown, job->traces.shown, shared->order_folder);
    path_within(healthy, job->traces.shown, "healthy");
    path_within(job->capture, job->traces.absolute, shared->order_folder);
    bool is_slow = shared->order_is_slow, has_traces = holds_files(job->capture);
    job->served = shared->requests_served;
    shared->order_closed = shared->order;
    unlink(job->digest);
    if (!has_traces) {
        job_socket_answer(&job->server, job->served, NULL, NULL);
        return;
    }
    job->has_captured = true;
    job->stop_at_ns = shared->stops && !shared->has_stepped_aside ? opl_now_ns() + STOP_PATIENCE_NS : 0;
    complain(0, "the traces are in %s", shown);
    if (job_socket_wants_digest(&job->server, job->served))
        start_reporter(job, (const char *[]){"opledger", "digest", "-o", job->digest, "--", shown, NULL});
    else if (is_slow && holds_files(healthy))
        start_reporter(job, (const char *[]){"opledger", "diff", "--", healthy, shown, NULL});
    else if (is_slow || !shared->waits)
        start_reporter(job, (const char *[]){"opledger", "summary", "--", shown, NULL});
}

static void explain_nothing(const profile_job *job)
{
    const board *shared = job->board;
    job_pace pace = board_pace(shared);
    char mark[CAPTURE_PATH_BYTES];
    path_within(mark, job->hook, "could-not-wake");
    if (shared->has_stepped_aside || !access(mark, F_OK) || (pace.steps && shared->waits))
        return;
    if (!shared->has_torch)
        complain(0, "nothing was recorded: no Python process of the job imported torch. Python ignores opledger under "
                    "-I, -E or -S, in a container, and where PYTHONPATH is set anew");
    else if (!pace.steps && *shared->step_on)
        complain(0,
                 "nothing was recorded: --step-on '%s' matched no optimizer's class, module's class or path, or "
                 "record_function range outside compiled code",
                 shared->step_on);
    else if (!pace.steps)
        complain(0, "nothing was recorded: no steps were found. Put `with torch.profiler.record_function(\"step\"):` "
                    "around each and add --step-on step, or give --step-on the class of a module");
    else if (pace.steps <= 2)
        complain(0, "nothing was recorded: the job made only %" PRId64 " step%s, and the first two cannot be recorded",
                 pace.steps, pace.steps == 1 ? "" : "s");
    else
        complain(0,
                 "nothing was recorded: the job ended after %" PRId64 " steps of about %.3g ms, before the recording "
                 "began; run it for longer, or add --skip 2",
                 pace.steps, (double)pace.step_ns / 1e6);
}

/* ---- While the job runs ---- */

static void take_signals(profile_job *job, const sigset_t *awaited)
{
    for (siginfo_t info; sigtimedwait(awaited, &info, &(struct timespec){0}) > 0;)
        if (!job->has_ended && needs_passing_on(&info, job->child))
            kill(job->child, info.si_signo);
    job->has_ended = job->has_ended || waitpid(job->child, &job->ending, WNOHANG);
    if (job->reporter && waitpid(job->reporter, NULL, WNOHANG))
        job->reporter = 0;
}

static void supervise(profile_job *job, const sigset_t *awaited)
{
    struct pollfd watched[JOB_SOCKET_POLLS + 1];
    watched[JOB_SOCKET_POLLS] = (struct pollfd){signalfd(-1, awaited, SFD_CLOEXEC), POLLIN, 0};
    for (;;) {
        take_signals(job, awaited);
        job_socket_serve(&job->server, job->board);
        if (!job->reporter) {
            job_socket_answer(&job->server, job->served, job->capture, job->digest);
            if (board_order_is_done(job->board) || (job->has_ended && job->board->order != job->board->order_closed)) {
                report_capture(job);
                continue;
            }
            if (job->has_ended)
                break;
        }
        if (job->stop_at_ns && opl_now_ns() > job->stop_at_ns && !job->has_ended && !job->was_told_to_stop)
            job->was_told_to_stop = !kill(job->child, SIGTERM);
        job_socket_watch(&job->server, watched);
        poll(watched, JOB_SOCKET_POLLS + 1, LOOK_EVERY_MS);
    }
    close(watched[JOB_SOCKET_POLLS].fd);
}

static int prepare(profile_job *job, const invocation *call)
{
    static board settings;
    int status = read_profile_options(&settings, call);
    if (status || make_trace_folder(&job->traces, call->options[OPTION_OUTPUT]) ||
        make_post_mortem_folder(&settings, call->options[OPTION_POST_MORTEM]) || install_hook(job->hook))
        return status ? status : EXIT_FAILED;
    job->board = board_make(job->hook);
    if (!job->board)
        return complain(EXIT_FAILED, "cannot write to %s: %s; set TMPDIR", job->hook, strerror(errno));
    snprintf(settings.output, sizeof settings.output, "%s", job->traces.absolute);
    memcpy(job->board, &settings, offsetof(board, requests));
    path_within(job->digest, job->hook, "capture.opld");
    return 0;
}

int run_profile(const invocation *call)
{
    static profile_job job;
    sigset_t awaited = awaited_signals();
    sigprocmask(SIG_BLOCK, &awaited, &job.inherited);
    signal(SIGCHLD, SIG_DFL);
    int status = prepare(&job, call);
    status = status ? status : start_command(&job.child, call, &job.inherited);
    if (!status) {
        signal(SIGPIPE, SIG_IGN);
        job_socket_open(&job.server, call, job.board->waits);
        supervise(&job, &awaited);
        job_socket_close(&job.server);
        if (!job.has_captured)
            explain_nothing(&job);
    }
    remove_hook(job.hook);
    if (job.traces.is_ours)
        rmdir(job.traces.shown);
    if (status || job.was_told_to_stop)
        return status;
    if (WIFSIGNALED(job.ending)) {
        die_of(WTERMSIG(job.ending));
        return EXIT_SIGNALLED + WTERMSIG(job.ending);
    }
    return WEXITSTATUS(job.ending);
}
