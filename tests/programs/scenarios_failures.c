/* Misuse, and what can befall a program while it records. */
#include <errno.h>
#include <fcntl.h>
#include <opledger/record_remote.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"

enum { MANY = 200000 };

static void many_ops(int count)
{
    opl_name name = opl_intern("many");
    for (int at = 0; at < count; at++) {
        opl_begin(OPL_OP, name);
        opl_end();
    }
}

static void unmatched_end(void)
{
    opl_end();
    opl_capture *capture = start("a");
    opl_end();
    op("add");
    opl_end();
    op("add");
    stop(capture);
}

static void *leave_open(void *unused)
{
    begin(OPL_REQUEST, "abandoned");
    begin(OPL_OP, "unfinished");
    return unused;
}

static void thread_exit(void)
{
    opl_capture *capture = START("a", .stop_wait_ms = 3600000);
    join(spawn(leave_open, NULL));
    op("add");
    stop(capture);
}

static void forked(void)
{
    opl_capture *capture = start("parent");
    begin(OPL_REQUEST, "request");
    begin(OPL_OP, "around_fork");
    pid_t child = fork();
    REQUIRE(child >= 0);
    opl_end();
    opl_end();
    if (!child) {
        op("child_unrecorded");
        opl_capture_note(capture, "from the child");
        stop(capture);
        capture = start("child");
        op("child");
        stop(capture);
        _exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    op("parent");
    stop(capture);
}

static void never_stopped(void)
{
    start("a");
    op("add");
}

/* Records, says so, and then does nothing that could prompt a write. */
static void awaits_kill(void)
{
    start("a");
    begin(OPL_REQUEST, "request");
    many_ops(1000);
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

static void full_disk(void)
{
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = 200000;
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    opl_capture *capture = start("a");
    many_ops(MANY);
    REQUIRE(opl_capture_stop(capture) == EFBIG);
    capture = start("b");
    op("add");
    stop(capture);
}

static void *drain(void *pipe_end)
{
    FILE *copy = fopen("a.opl", "wb");
    REQUIRE(copy);
    char bytes[4096];
    for (ssize_t count; (count = read(*(int *)pipe_end, bytes, sizeof bytes)) > 0;)
        REQUIRE(fwrite(bytes, 1, (size_t)count, copy) == (size_t)count);
    REQUIRE(fclose(copy) == 0);
    return NULL;
}

static int open_pipe(void)
{
    REQUIRE(mkfifo("pipe.opl", 0600) == 0);
    int pipe_end = open("pipe.opl", O_RDONLY | O_NONBLOCK);
    REQUIRE(pipe_end >= 0 && fcntl(pipe_end, F_SETFL, 0) == 0);
    return pipe_end;
}

/* The file is a pipe that nobody reads until the ops are over, so the writer cannot keep up. */
static void tiny_buffer(void)
{
    int pipe_end = open_pipe();
    opl_capture *capture = START("pipe", .buffer_bytes = 1);
    many_ops(MANY);
    pthread_t reader = spawn(drain, &pipe_end);
    stop(capture);
    join(reader);
}

static void broken_pipe(void)
{
    signal(SIGPIPE, SIG_DFL);
    int pipe_end = open_pipe();
    opl_capture *broken = start("pipe"), *sound = start("a");
    close(pipe_end);
    op("add");
    REQUIRE(opl_capture_stop(broken) == EPIPE);
    op("add");
    stop(sound);
}

static void many(void)
{
    opl_capture *capture = start("a");
    many_ops(MANY);
    stop(capture);
}

static void bad_arguments(void)
{
    opl_capture *capture = start("a"), *refused = capture;
    REQUIRE(opl_capture_start(&refused, "no/such/folder.opl", NULL) == ENOENT && !refused);
    REQUIRE(opl_capture_start(&refused, NULL, NULL) == EINVAL);
    REQUIRE(opl_capture_start(NULL, "b.opl", NULL) == EINVAL);
    REQUIRE(opl_capture_stop(NULL) == EINVAL);
    REQUIRE(opl_profile("b.opl", NULL, NULL, NULL) == EINVAL);
    opl_set_count("outside", 1);
    opl_begin((opl_kind)99, opl_intern(NULL));
    opl_end();
    opl_begin(OPL_OP, 123456789);
    opl_end();
    opl_begin_text(OPL_OP, NULL);
    opl_add_tensor(NULL, NULL, 3);
    opl_set_attribute(NULL, NULL);
    opl_set_count(NULL, 1);
    opl_link_backward(987654321);
    opl_launch_begin(0);
    opl_launch_end(&(opl_work){.size = sizeof(opl_work), .device = 77});
    opl_end();
    opl_range_since(NULL, 0);
    opl_set_configuration(NULL, NULL);
    opl_capture_note(capture, "a word of warning");
    op("add");
    stop(capture);
}

#define KEEPS_ERRNO(call) (errno = EDOM, (void)(call), REQUIRE(errno == EDOM))

static void call_everything(opl_capture *capture)
{
    opl_request *request;
    KEEPS_ERRNO(opl_intern("new"));
    KEEPS_ERRNO(opl_set_configuration("key", "text"));
    KEEPS_ERRNO(opl_capture_note(capture, "note"));
    KEEPS_ERRNO(opl_begin(OPL_REQUEST, 0));
    KEEPS_ERRNO(request = opl_request_hand_off());
    KEEPS_ERRNO(opl_end());
    KEEPS_ERRNO(opl_request_resume(request));
    KEEPS_ERRNO(opl_begin_text(OPL_OP, "text"));
    KEEPS_ERRNO(opl_add_tensor("int8", (int64_t[]){1}, 1));
    KEEPS_ERRNO(opl_set_attribute("key", "text"));
    KEEPS_ERRNO(opl_set_count("count", 1));
    KEEPS_ERRNO(opl_link_backward(opl_link_forward()));
    KEEPS_ERRNO(opl_note_memory(-1, &request, 8));
    KEEPS_ERRNO(opl_range_since("range", opl_now_ns()));
    KEEPS_ERRNO(opl_launch_begin(0));
    KEEPS_ERRNO(opl_launch_end(NULL));
    KEEPS_ERRNO(opl_end());
    KEEPS_ERRNO(opl_end());
    KEEPS_ERRNO(many_ops(20000));
    KEEPS_ERRNO(opl_end());
}

static void keeps_errno(void)
{
    call_everything(NULL);
    opl_capture *capture = start("a");
    call_everything(capture);
    stop(capture);
}

/* Puts a file of the program's own under every number from 3 that is open. */
static void take_over_descriptors(void)
{
    int own = open("own", O_RDWR | O_CREAT, 0600);
    REQUIRE(own >= 0 && write(own, "the program's own file, longer than a counter", 45) == 45);
    REQUIRE(lseek(own, 0, SEEK_SET) == 0);
    /* They are listed first. Once it has lost its own, the writer opens the path again for a moment, and a number taken
     * from it in that moment is one that no library could keep from closing. */
    bool is_open[1024] = {0};
    for (int number = 3; number < 1024; number++)
        is_open[number] = number != own && fcntl(number, F_GETFD) >= 0;
    for (int number = 3; number < 1024; number++)
        if (is_open[number])
            REQUIRE(dup2(own, number) == number);
}

/* None of them was closed, read or written. */
static void require_untouched(const bool *was_open)
{
    for (int number = 3; number < 1024; number++) {
        struct stat status;
        if (was_open[number])
            REQUIRE(!fstat(number, &status) && status.st_size == 45 && lseek(number, 0, SEEK_CUR) == 0);
    }
}

static void lose_descriptors(opl_capture *capture, int expected_error)
{
    op("before");
    take_over_descriptors();
    bool was_open[1024] = {0};
    struct stat own, status;
    REQUIRE(!stat("own", &own));
    for (int number = 3; number < 1024; number++)
        was_open[number] = !fstat(number, &status) && status.st_ino == own.st_ino;
    REQUIRE(!chdir("/"));
    op("after");
    pid_t child = fork();
    if (!child) {
        require_untouched(was_open);
        _exit(0);
    }
    int ending;
    REQUIRE(waitpid(child, &ending, 0) == child && ending == 0);
    REQUIRE(opl_remote_stop() == 0 && opl_capture_stop(capture) == expected_error);
    require_untouched(was_open);
}

static void descriptors_taken(void)
{
    REQUIRE(opl_remote_start(NULL) == 0);
    lose_descriptors(START("a", .perf_events = "page-faults"), 0);
}

static void descriptors_taken_and_file_gone(void)
{
    opl_capture *capture = start("a");
    REQUIRE(!rename("a.opl", "moved.opl") && !close(open("a.opl", O_CREAT | O_WRONLY, 0600)));
    lose_descriptors(capture, EBADF);
}

static void descriptors_closed_often(void)
{
    opl_capture *capture = start("a");
    for (int round = 0; round < 100; round++) {
        for (int number = 3; number < 1024; number++)
            close(number);
        int own = open("own", O_WRONLY | O_CREAT | O_APPEND, 0600);
        many_ops(1000);
        opl_capture_note(capture, "written at once");
        REQUIRE(write(own, "x", 1) == 1);
    }
    stop(capture);
}

const scenario failure_scenarios[] = {
    {"unmatched_end", unmatched_end},
    {"thread_exit", thread_exit},
    {"forked", forked},
    {"never_stopped", never_stopped},
    {"awaits_kill", awaits_kill},
    {"full_disk", full_disk},
    {"tiny_buffer", tiny_buffer},
    {"broken_pipe", broken_pipe},
    {"many", many},
    {"bad_arguments", bad_arguments},
    {"keeps_errno", keeps_errno},
    {"descriptors_taken", descriptors_taken},
    {"descriptors_taken_and_file_gone", descriptors_taken_and_file_gone},
    {"descriptors_closed_often", descriptors_closed_often},
    {NULL, NULL},
};
