/* The files that libopledger_record writes. */
#ifndef OPL_READ_OPL_OPL_H
#define OPL_READ_OPL_OPL_H

#include "read/read.h"

bool recording_probe(source *input);
void recording_read(reading *job);

#endif
