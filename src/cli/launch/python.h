/* Finds the Python that has the package, for the commands that are written in it. */
#ifndef OPL_CLI_LAUNCH_PYTHON_H
#define OPL_CLI_LAUNCH_PYTHON_H

/* $OPLEDGER_PYTHON; else that of the venv or conda environment that holds this program; else "python3", for PATH. */
const char *python_program(void);

#endif
