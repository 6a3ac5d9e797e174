/* `opledger mcp`: this process becomes Python's server of the Model Context Protocol, which has the official SDK. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/launch/python.h"

/* The current folder holds other people's files, perhaps a folder named mcp, so nothing is imported from it. */
static const char starter[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "try:\n"
    "    from opledger._mcp.server import main\n"
    "except ImportError as error:\n"
    "    sys.exit(f\"opledger: mcp needs `{sys.executable} -m pip install 'opledger[mcp]'`, \"\n"
    "             f\"or another Python in OPLEDGER_PYTHON ({error})\")\n"
    "sys.exit(main(sys.argv[1]))\n";

int run_mcp(const invocation *call)
{
    if (call->operand_count)
        return complain(EXIT_USAGE, "mcp takes no paths, since each question names its own; see `opledger mcp --help`");
    /* The server makes its tools from what this program's `describe json` prints. */
    char own[PATH_MAX];
    if (!find_own_file(own))
        return complain(EXIT_FAILED, "cannot find my own file: %s", strerror(errno));
    if (isatty(STDIN_FILENO))
        complain(0, "mcp waits for a coding agent on standard input; Ctrl-D ends it");
    const char *python = python_program();
    execlp(python, python, "-c", starter, own, (char *)NULL);
    return complain(EXIT_FAILED, "mcp cannot run %s: %s; set OPLEDGER_PYTHON to a Python with opledger[mcp]", python,
                    strerror(errno));
}
