/* Runs the user's program as if opledger were not there: its streams, signals and exit status pass through. */
#ifndef OPL_CLI_LAUNCH_CHILD_H
#define OPL_CLI_LAUNCH_CHILD_H

#include <signal.h>

#include "cli/cli.h"

/* The exit statuses that a shell gives. */
enum { EXIT_NOT_RUNNABLE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* The signals that wait_for() handles. Block them before the child starts. */
sigset_t awaited_signals(void);

/* Starts the operands as a program, without a shell, and with `mask` as its blocked signals. Gives an exit status. */
int start_command(pid_t *child, const invocation *call, const sigset_t *mask);

/* Whether a signal that this process got is meant for the child, and has not reached it already. */
bool needs_passing_on(const siginfo_t *info, pid_t child);

/* Passes signals on to the child until it ends, and gives the status of waitpid(). */
int wait_for(pid_t child, const sigset_t *awaited);

/* Ends this process by the signal that ended the child. A shell stops a loop only for a command that died of Ctrl-C. */
void die_of(int number);

#endif
