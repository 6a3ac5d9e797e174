/* Asks a program for a recording, and saves it whole or not at all. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/remote/remote.h"

enum { TICK_MS = 50, HEARTBEAT_MS = 250, SILENCE_MS = 60000, LINE_MS = 10000, MILLISECOND = 1000000 };

typedef struct {
    remote_link *link;
    const program *from;
    const recording_order *order;
    int signals, keyboard;
    bool is_capturing, is_arriving;
    uint64_t bytes_left; /* of the recording, once it is arriving */
    int64_t since_ns;    /* of the request, the start or the stop, whichever was last */
    int64_t heartbeat_ns;
} fetch;

static int give_up(const fetch *job, const char *why)
{
    if (!job->order->path)
        return complain(EXIT_FAILED, "%s (%d): %s", job->from->name, job->from->pid, why);
    return complain(EXIT_FAILED, "%s (%d): %s; %s was not written", job->from->name, job->from->pid, why,
                    job->order->path);
}

/* A timed capture leaves a script's input alone, and a background job would be suspended for reading the terminal. */
static bool may_read_input(const recording_order *order)
{
    return isatty(STDIN_FILENO) ? tcgetpgrp(STDIN_FILENO) == getpgrp() : !order->duration_ns;
}

static bool enter_was_pressed(fetch *job)
{
    if (poll(&(struct pollfd){job->keyboard, POLLIN, 0}, 1, 0) <= 0 || !may_read_input(job->order))
        return false;
    char bytes[256];
    ssize_t length = read(job->keyboard, bytes, sizeof bytes);
    if (length <= 0)
        job->keyboard = -1;
    return length > 0 && memchr(bytes, '\n', (size_t)length);
}

static bool take_signal(const fetch *job)
{
    struct signalfd_siginfo caught;
    return read(job->signals, &caught, sizeof caught) > 0;
}

/* Until the program has something to say, tells it that this client lives, and when to stop. */
static int await_reply(fetch *job)
{
    for (;;) {
        int64_t now_ns = opl_now_ns(), left_ns = job->order->duration_ns - (now_ns - job->since_ns);
        bool is_timed = job->is_capturing && job->order->duration_ns, is_interrupted = take_signal(job);
        if (job->is_capturing && (is_interrupted || (is_timed && left_ns <= 0) || enter_was_pressed(job))) {
            link_send(job->link, "s");
            job->is_capturing = false;
            job->since_ns = now_ns;
            continue;
        }
        if (is_interrupted)
            return give_up(job, "interrupted");
        if (job->order->is_capture && !job->is_capturing && (now_ns - job->since_ns) / MILLISECOND > SILENCE_MS)
            return give_up(job, "it does not answer");
        if ((now_ns - job->heartbeat_ns) / MILLISECOND >= HEARTBEAT_MS) {
            link_send(job->link, ".");
            job->heartbeat_ns = now_ns;
        }
        int wait_ms = is_timed && left_ns / MILLISECOND < TICK_MS ? (int)(left_ns / MILLISECOND) + 1 : TICK_MS;
        if (link_wait(job->link, job->signals, wait_ms) == LINK_READY)
            return 0;
    }
}

static void begin_capturing(fetch *job)
{
    job->is_capturing = true;
    job->since_ns = opl_now_ns();
    complain(0, "capturing %s (%d); %s", job->from->name, job->from->pid,
             job->order->duration_ns ? "Ctrl-C stops early" : "Enter or Ctrl-C stops");
}

/* Sends the request, and follows the replies until the program announces the recording. */
static int converse(fetch *job)
{
    link_send(job->link, job->order->request); /* if this fails, the reply says why */
    job->since_ns = job->heartbeat_ns = opl_now_ns();
    for (char line[LINE_BYTES];;) {
        if (await_reply(job))
            return EXIT_FAILED;
        if (!link_read_line(job->link, line, LINE_MS))
            return give_up(job, "the connection was lost");
        const char *size = after_word(line, "recording");
        if (size && *size && is_made_of(size, "0123456789")) {
            job->is_arriving = true;
            job->bytes_left = strtoull(size, NULL, 10);
            return 0;
        }
        if (after_word(line, "note"))
            complain(0, "%s", after_word(line, "note"));
        else if (after_word(line, "folder"))
            complain(0, "the job keeps the traces in %s", after_word(line, "folder"));
        else if (after_word(line, "error"))
            return give_up(job, after_word(line, "error"));
        else if (strcmp(line, "started") != 0)
            return give_up(job, "its reply makes no sense");
        else if (job->order->is_capture)
            begin_capturing(job);
        else if (job->from->is_job)
            complain(0, "%s (%d) records its next steps", job->from->name, job->from->pid);
    }
}

/* An opl_source. The capture begins at its first call. */
static int64_t receive_bytes(void *payload, char *buffer, size_t capacity)
{
    fetch *job = payload;
    if (!job->is_arriving && converse(job))
        return -1;
    if (!job->bytes_left)
        return 0;
    link_event event = link_wait(job->link, job->signals, SILENCE_MS);
    size_t wanted = job->bytes_left < capacity ? job->bytes_left : capacity;
    ssize_t length = event == LINK_READY ? read(job->link->socket, buffer, wanted) : 0;
    if (length <= 0) {
        give_up(job, event == LINK_OTHER ? "interrupted" : "the recording was cut off on its way");
        return -1;
    }
    job->bytes_left -= (uint64_t)length;
    return length;
}

/* The signals stay blocked until the exit, so that none leaves a partial file behind. */
static int catch_signals(void)
{
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) { /* not under nohup */
        signal(SIGHUP, SIG_DFL);
        sigaddset(&caught, SIGHUP);
    }
    sigprocmask(SIG_BLOCK, &caught, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static int save(fetch *job)
{
    const char *path = job->order->path;
    if (!path)
        return converse(job);
    /* A job sends a digest, and keeps its traces, so nothing is lost if the file cannot be written. */
    if (!job->from->is_job && !is_standard_output(path) && try_recording_output(path))
        return EXIT_FAILED;
    opl_error error;
    opl_status status = opl_save(path, receive_bytes, job, &error);
    if (status == OPL_ERROR_CANCELLED) /* receive_bytes() has said why */
        return EXIT_FAILED;
    if (status != OPL_OK || is_standard_output(path))
        return exit_status_of(status, &error);
    return complain(0, "wrote %s; next: opledger %s%s", path, job->from->is_job ? "" : "ops ", path);
}

int fetch_recording(remote_link *link, const program *from, const recording_order *order)
{
    fetch job = {.link = link, .from = from, .order = order, .keyboard = STDIN_FILENO, .signals = catch_signals()};
    if (job.signals < 0)
        return give_up(&job, strerror(errno));
    int status = save(&job);
    close(job.signals);
    return status;
}
