/* An environment need not be active when its `opledger` runs: pipx links to it, and editors start it by its path. */
#include "cli/launch/python.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

bool find_own_file(char path[static PATH_MAX])
{
#ifdef __APPLE__
    char link[PATH_MAX];
    return !_NSGetExecutablePath(link, &(uint32_t){sizeof link}) && realpath(link, path);
#else
    return realpath("/proc/self/exe", path);
#endif
}

const char *python_program(void)
{
    const char *chosen = getenv("OPLEDGER_PYTHON");
    if (chosen && *chosen)
        return chosen;
    /* pip puts this script beside the command. It starts the interpreter that the package was installed for. */
    static char script[PATH_MAX];
    char own[PATH_MAX];
    bool is_from_pip = find_own_file(own) &&
                       snprintf(script, sizeof script, "%s/_opledger_python", dirname(own)) < PATH_MAX &&
                       !access(script, X_OK);
    return is_from_pip ? script : "python3";
}
