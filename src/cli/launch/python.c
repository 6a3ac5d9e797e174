/* An environment need not be active when its `opledger` runs: pipx links to it, and editors start it by its path. */
#include "cli/launch/python.h"

#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool find_in(char path[static PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && !access(path, F_OK);
}

const char *python_program(void)
{
    const char *chosen = getenv("OPLEDGER_PYTHON");
    if (chosen && *chosen)
        return chosen;
    static char beside[PATH_MAX];
    char own[PATH_MAX];
    if (!realpath("/proc/self/exe", own))
        return "python3";
    const char *folder = dirname(own);
    /* In /usr/bin the Python beside us is only the system's, and the user's own comes first on PATH. */
    bool is_environment = find_in(beside, folder, "../pyvenv.cfg") || find_in(beside, folder, "../conda-meta");
    return is_environment && find_in(beside, folder, "python3") ? beside : "python3";
}
