/* What the two files of `opledger profile` share. Functions that return int give an exit status, having said why. */
#ifndef OPL_CLI_LAUNCH_PROFILE_H
#define OPL_CLI_LAUNCH_PROFILE_H

#include <limits.h>

#include "cli/cli.h"
#include "cli/launch/board.h"

typedef struct {
    char shown[PATH_MAX]; /* As the user wrote it, or relative to the current folder. */
    char absolute[PATH_MAX];
    bool is_ours; /* It was made here, and so is removed if it stays empty. */
} trace_folder;

/* Fills the settings at the head of a board, except the folders. */
int read_profile_options(board *settings, const invocation *call);

/* `wanted` is NULL for a new folder named by the time. */
int make_trace_folder(trace_folder *out, const char *wanted);

/* Makes the folder of --post-mortem, if that is given, and puts its absolute path in the settings. */
int make_post_mortem_folder(board *settings, const char *wanted);

/* Hidden files, such as a trace that is still being written, do not count. */
bool holds_files(const char *folder);

#endif
