/* From the paths that a user gives to the files that are read. */
#ifndef OPL_READ_INPUTS_H
#define OPL_READ_INPUTS_H

#include <sys/types.h>

#include "base/vec.h"

typedef struct {
    const char *path;
    uint64_t bytes;
    dev_t device;
    ino_t inode;
    bool was_named;     /* and not found in a folder */
    bool is_stream;     /* a pipe, which can be read only once */
    bool is_not_a_rank; /* It is left unread because a server's graph capture or front end wrote it. */
} input_file;

typedef VEC(input_file) input_list;

/* Each file once, by file name. Fails for a path that is missing. A capture's poorer forms and a server's side files
 * are added to *unread_forms instead. */
input_list find_inputs(arena *owner, const char *const *paths, size_t count, input_list *unread_forms);

const char *file_name_of(const char *path);

#endif
