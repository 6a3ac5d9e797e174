/* The real parser over a table with each kind of command name. Prints the command that it chose, and the operands. */
#include <stdio.h>

#include "cli/cli.h"

const command commands[] = {
    {.name = "summary", .takes = TAKES_USUAL},
    {.name = "layers", .takes = TAKES_USUAL},
    {.name = "hang", .takes = TAKES_USUAL | TAKES(RAW), .yields = YIELDS_WHEN_ALONE},
    {.name = "profile", .takes = TAKES(OUTPUT), .yields = YIELDS_AMONG_PATHS},
    {0},
};

int main(int argc, char **argv)
{
    invocation call;
    if (parse_arguments(&call, argc, argv))
        return EXIT_USAGE;
    printf("%s", call.command->name);
    for (size_t at = 0; at < call.operand_count; at++)
        printf(" %s", call.operands[at]);
    return 0;
}
