/* An output file, which appears whole or not at all. Until it is committed it has no name, so that not even a kill
 * leaves a part behind; on a file system that cannot do that, it has a temporary name beside its target.
 *
 * A file that is replaced keeps its mode, and a link to it stays a link. A name that ends in .gz is compressed. "-" is
 * standard output; that, a pipe and a device are written as the bytes come. Clearing the arena discards a file that
 * was not committed. */
#ifndef OPL_IO_OUTPUT_FILE_H
#define OPL_IO_OUTPUT_FILE_H

#include "io/gzip_writer.h"

#define STANDARD_OUTPUT "-"

typedef struct {
    arena *arena;
    const char *path;   /* as messages name it */
    const char *target; /* the path with links followed */
    int fd;
    int spool_fd;      /* holds what another library wrote, if that cannot go straight to `fd`; else -1 */
    char *temporary;   /* its name until it is committed, if it has one; else NULL */
    gzip_writer *gzip; /* NULL unless it is compressed */
    bool in_place;     /* it is standard output, a pipe or a device */
    bool must_last;    /* set by the caller if it cannot be made again: the commit then waits for the disk */
} output_file;

output_file *output_file_open(arena *owner, const char *path);

/* `file` is an output_file; the signature is that of a delivery in io/output.h. */
void output_file_write(void *file, slice bytes);

/* A path at which another library can write the contents, in place of output_file_write(). It may seek there. */
const char *output_file_name(output_file *file);

void output_file_commit(output_file *file);

#endif
