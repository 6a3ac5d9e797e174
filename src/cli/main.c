/* Reads the command line, and runs the command that it names. */
#include <signal.h>
#include <stdio.h>

#include "cli/cli.h"

static int run(const invocation *call)
{
    if (call->options[OPTION_HELP])
        return print_help(call);
    if (call->options[OPTION_VERSION]) {
        printf("opledger %s\n", opl_version());
        return finish_output();
    }
    /* A file size limit is then an error like a full disk. A recorded program must inherit the signal as it was. */
    if (call->command->run != run_record && call->command->run != run_profile)
        signal(SIGXFSZ, SIG_IGN);
    return call->command->run(call);
}

int main(int argc, char **argv)
{
    invocation call;
    int status = parse_arguments(&call, argc, argv);
    status = status ? status : run(&call);
    print_failure_as_json(&call, status);
    return status;
}
