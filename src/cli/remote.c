#include "cli.h"

int run_remote(const invocation *call)
{
    return complain(EXIT_FAILED, "%s is not built yet", call->command->name);
}
