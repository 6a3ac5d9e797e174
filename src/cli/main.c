#include <stdio.h>

#include "cli.h"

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
    return call.command->run(&call);
}
