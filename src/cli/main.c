/* Reads the command line, and runs the command that it names. */
#include <signal.h>
#include <stdio.h>

#include "cli/cli.h"

int main(int argc, char **argv)
{
    invocation call;
    if (parse_arguments(&call, argc, argv))
        return EXIT_USAGE;
    if (call.options[OPTION_HELP])
        return print_help(&call);
    if (call.options[OPTION_VERSION]) {
        printf("opledger %s\n", opl_version());
        return finish_output();
    }
    /* A file size limit is then an error like a full disk. A recorded program must inherit the signal as it was. */
    if (call.command->run != run_record && call.command->run != run_profile)
        signal(SIGXFSZ, SIG_IGN);
    return call.command->run(&call);
}
