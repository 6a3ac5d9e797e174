/* A file that appears whole or not at all. Until it is committed it has no name, so not even a kill leaves a part. */
#ifndef OPL_IO_OUTPUT_FILE_H
#define OPL_IO_OUTPUT_FILE_H

#include "base/arena.h"
#include "base/slice.h"

typedef struct {
    arena *arena;
    const char *path, *target; /* as given, and with links followed */
    int fd;
    char *temporary; /* its name meanwhile, where it must have one; else NULL */
    bool in_place;   /* the target is a pipe or a device */
} output_file;

output_file *output_file_open(arena *owner, const char *path);

/* `file` is an output_file; the signature is that of a delivery in io/output.h. */
void output_file_write(void *file, slice bytes);

/* A path by which another library can write it. */
const char *output_file_name(const output_file *file);

void output_file_commit(output_file *file);

#endif
