/* The Python files that `opledger profile` carries, and the private folder from which the job imports them. */
#ifndef OPL_CLI_LAUNCH_HOOK_H
#define OPL_CLI_LAUNCH_HOOK_H

typedef struct {
    const char *path; /* Within python/opledger. */
    const char *text;
} hook_file;

/* cmake/embed_hook.cmake writes these. The last has no path. */
extern const hook_file hook_files[];

/* Makes the folder, writes the files and puts it first in PYTHONPATH. `folder` has PATH_MAX bytes. Gives an exit
 * status. */
int install_hook(char *folder);

/* Removes the folder with all that is in it. An empty name stands for no folder. */
void remove_hook(const char *folder);

#endif
