/* The part of a run that `opledger record` takes: --delay and --duration, or --wait. */
#ifndef OPL_CLI_LAUNCH_RECORD_WINDOW_H
#define OPL_CLI_LAUNCH_RECORD_WINDOW_H

#include "cli/cli.h"

typedef struct {
    bool waits;
    int64_t delay_ns, duration_ns; /* 0 where not given */
    int64_t from_ns;               /* on the recorder's clock, once the window has been exported */
} record_window;

int read_record_window(record_window *out, const invocation *call);

/* Starts the clock, and tells the command's processes as attach/window.c expects. Gives what setenv() does. */
int export_record_window(record_window *window, bool has_output);

/* What a program did that left nothing in the window, or NULL if the whole run was recorded. */
const char *why_window_is_empty(const record_window *window);

#endif
