#include "cli/launch/child.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

sigset_t awaited_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++)
        sigaddset(&signals, numbers[at]);
    return signals;
}

int start_command(pid_t *child, const invocation *call, const sigset_t *mask)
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

/* A terminal's Ctrl-C reaches the child by itself, and must not arrive twice. A hang-up goes only to the leader of the
 * session, so that one is passed on if we are the leader. */
bool needs_passing_on(const siginfo_t *info, pid_t child)
{
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGHUP && getsid(0) == getpid();
    return info->si_signo != SIGCHLD && info->si_pid != child;
}

int wait_for(pid_t child, const sigset_t *awaited)
{
    int ending = 0;
    while (!waitpid(child, &ending, WNOHANG)) {
        siginfo_t info;
        if (sigwaitinfo(awaited, &info) > 0 && needs_passing_on(&info, child))
            kill(child, info.si_signo);
    }
    return ending;
}

void die_of(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    /* The core dump worth having is the child's, and ours would replace it. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}
