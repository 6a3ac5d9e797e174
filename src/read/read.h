/* Turns a file of any known format into one trace for each process in it. */
#ifndef OPL_READ_READ_H
#define OPL_READ_READ_H

#include "io/source.h"
#include "trace/trace.h"

typedef struct {
    arena *arena;
    const char *path;
    unsigned needs, threads;
    progress progress;

    const char *name; /* as messages give it */
    source *input;
    trace_list traces; /* by rising pid */
} reading;

/* Sets job->input and job->name. */
void reading_open(reading *job);

/* Opens the file unless that is done, and fills job->traces. Fails with FAIL_NOT_A_TRACE if no reader knows the file.
 */
void read_file(reading *job);

/* Whether the file begins like a profile of any format, even one that is damaged or of an unknown tool. */
bool is_profile(source *input);

/* For readers: a new trace, added to the job's. */
trace *reading_add_trace(reading *job);
void reading_sort_by_pid(reading *job);

/* `why` ends with the remedy. */
_Noreturn void reading_not_a_trace(const reading *job, const char *why);

#endif
