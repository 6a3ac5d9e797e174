/* Nsight Systems: SQLite exports from 2022 on, and reports that `nsys` can turn into one. */
#ifndef OPL_READ_NSYS_NSYS_H
#define OPL_READ_NSYS_NSYS_H

#include "io/database.h"
#include "read/read.h"

bool nsys_probe_tables(const database *file);
void nsys_read_tables(reading *job, database *tables);

bool nsys_probe_report(source *input);

/* The path of the report's export in the cache, made now unless it is there. */
const char *nsys_export_report(reading *job);

#endif
