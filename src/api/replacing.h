/* Keeps an output from replacing a profile, which may have taken hours of a cluster and cannot be made again. The usual
 * accident is `-o *.json.gz`, where the shell makes the first trace the output.
 *
 * A profile may be replaced only by the command that makes its kind: a recording by a recording, and one of opledger's
 * exports by an export in the same format. Files are known by their first 64 KB, after decompression. */
#ifndef OPL_API_REPLACING_H
#define OPL_API_REPLACING_H

#include "base/arena.h"
#include "base/slice.h"

typedef enum {
    FILE_NO_PROFILE, /* missing, empty, a pipe, a report, or anything else that holds no profile */
    FILE_RECORDING,
    FILE_DIGEST,
    FILE_CHROME_EXPORT,
    FILE_TVM_EXPORT,
    FILE_SQLITE_EXPORT,
    FILE_TRACE_JSON, /* as a profiler wrote it */
    FILE_OTHER_PROFILE,
} file_kind;

/* The kind of a file that begins with these bytes, as far as opl_save() must tell it. */
file_kind kind_of_beginning(slice head);

/* Why `path` must not be replaced by a file of the kind `written`, as a whole message; or NULL if it may be. */
const char *reason_to_keep(arena *scratch, const char *path, file_kind written);

#endif
