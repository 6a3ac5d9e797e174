/* Stands in for the commands that capture, in a build that has no recorder, such as one for macOS. */
#include "cli/cli.h"

static int refuse(const invocation *call)
{
    return complain(EXIT_FAILED,
                    "this opledger was built without the recorder, so it has no `%s`; capture on Linux, and read the "
                    "files here",
                    call->command->name);
}

int run_profile(const invocation *call)
{
    return refuse(call);
}

int run_record(const invocation *call)
{
    return refuse(call);
}

int run_remote(const invocation *call)
{
    return refuse(call);
}
