/* A run in other tools' formats. Each writes the chosen ranks and steps. */
#ifndef OPL_WRITE_EXPORTS_H
#define OPL_WRITE_EXPORTS_H

#include "views/question.h"
#include "write/output.h"

void export_tvm(output *to, const question *asked);

#endif
