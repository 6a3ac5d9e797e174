/* AMD's profilers: rocprofv3's database (rocpd), JSON and CSV tables, and rocmProfileData's database (rpd). */
#ifndef OPL_READ_ROCPROF_ROCPROF_H
#define OPL_READ_ROCPROF_ROCPROF_H

#include "io/database.h"
#include "read/inputs.h"
#include "read/read.h"

bool rocpd_probe_tables(const database *file);
void rocpd_read_tables(reading *job, database *file);

/* Its tables have the same prefix as rocpd's, so it must be asked first. */
bool rpd_probe_tables(const database *file);
void rpd_read_tables(reading *job, database *tables);

bool rocprof_probe_json(source *input);
void rocprof_read_json(reading *job);

/* Any one of a process's tables stands for all of them: the others are found beside it by name. */
bool rocprof_probe_csv(source *input);
void rocprof_read_csv(reading *job);

/* What rocprofv3 writes for one process, from the poorest to the richest. */
typedef enum {
    ROCPROF_NO_FILE,
    ROCPROF_SIDE_FILE, /* Totals, counters, or a timeline for another viewer. */
    ROCPROF_AGENTS,
    ROCPROF_RCCL_CALLS,
    ROCPROF_HSA_CALLS,
    ROCPROF_MARKERS,
    ROCPROF_HIP_CALLS,
    ROCPROF_COPIES,
    ROCPROF_KERNELS,
    ROCPROF_JSON,
    ROCPROF_DATABASE,
} rocprof_file;

/* Tells from its name which of those a file is. *stem is the start of its path, which the process's files share. The
 * name `results` is too common to trust, so the head of such a file is read as well. */
rocprof_file rocprof_file_of(const input_file *file, slice *stem);

/* The path of another CSV table of the same process, or NULL if there is none or it is this one. */
const char *rocprof_table_beside(arena *owner, const char *path, rocprof_file table);

#endif
