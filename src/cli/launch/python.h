/* Finds the Python that has the package, for the commands that are written in it. */
#ifndef OPL_CLI_LAUNCH_PYTHON_H
#define OPL_CLI_LAUNCH_PYTHON_H

#include <limits.h>
#include <stdbool.h>

/* This program's own file, with links followed. False, with errno set, if the system does not tell. */
bool find_own_file(char path[static PATH_MAX]);

/* $OPLEDGER_PYTHON; else the one for which pip installed this program; else "python3", for PATH. */
const char *python_program(void);

#endif
