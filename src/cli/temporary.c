/* Where a command keeps files that are not meant to stay. */
#include <stdlib.h>

#include "cli/cli.h"

const char *temporary_parent(void)
{
    const char *parent = getenv("TMPDIR");
    return parent && *parent ? parent : "/tmp";
}
