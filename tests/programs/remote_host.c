/* remote_host PATIENCE_MS MOST_BYTES: listens, and answers each command on standard input with a line. */
#include <opledger/record_remote.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void ops(int count)
{
    for (int i = 0; i < count; i++) {
        opl_begin(OPL_OP, opl_intern("op"));
        opl_end();
    }
}

static void slow(void *payload)
{
    (void)payload;
    ops(1);
    usleep(2000);
}

static void stop_from_inside(void *payload)
{
    (void)payload;
    opl_begin_text(OPL_OP, strerror(opl_remote_stop()));
    opl_end();
}

static int is_capturing(void)
{
    opl_begin(OPL_RANGE, opl_intern("probe"));
    int wanted = opl_wants_details() != 0;
    opl_end();
    return wanted;
}

static pid_t parent;

/* A child inherits memory that only its parent's other threads point to. */
int __lsan_is_turned_off(void)
{
    return getpid() != parent;
}

/* The child stops, which must leave its parent's socket alone, and exits through the destructors. */
static int fork_child(void)
{
    pid_t child = fork();
    if (!child)
        exit(opl_remote_stop() || is_capturing());
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    parent = getpid();
    setvbuf(stdout, NULL, _IOLBF, 0);
    opl_remote_options options = {sizeof options, NULL, atoi(argv[1]), strtoull(argv[2], NULL, 10)};
    int error = opl_remote_register("slow", slow, NULL);
    error = error ? error : opl_remote_register("stop", stop_from_inside, NULL);
    error = error ? error : opl_remote_start(&options);
    puts(error ? strerror(error) : "listening");
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        int answer = 0;
        if (!strcmp(line, "capturing\n"))
            answer = is_capturing();
        else if (!strcmp(line, "fork\n"))
            answer = fork_child();
        else if (!strcmp(line, "stop\n"))
            answer = opl_remote_stop();
        else if (!strcmp(line, "start\n"))
            answer = opl_remote_start(&options);
        else
            ops(atoi(line));
        printf("%d\n", answer);
    }
    return 0;
}
