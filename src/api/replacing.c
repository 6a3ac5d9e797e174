/* Tells what kind of file an output would replace, and words the refusal if it must be kept. */
#include "api/replacing.h"

#include <sys/stat.h>

#include "digest/digest_file.h"
#include "export/exports.h"
#include "read/read.h"

static const char *const kind_descriptions[] = {
    [FILE_RECORDING] = "a recording",
    [FILE_DIGEST] = "a digest",
    [FILE_CHROME_EXPORT] = "a `chrome` export",
    [FILE_TVM_EXPORT] = "a `tvm` export",
    [FILE_SQLITE_EXPORT] = "an `sqlite` export",
    [FILE_TRACE_JSON] = "a profiler's trace",
    [FILE_OTHER_PROFILE] = "a profile",
};

file_kind kind_of_beginning(slice head)
{
    if (slice_starts(head, "OPLREC\r\n"))
        return FILE_RECORDING;
    if (slice_starts(head, CHROME_OPENING "\n"))
        return FILE_CHROME_EXPORT;
    if (slice_starts(head, TVM_OPENING "\n{\"Name\": {\"string\": ") || slice_starts(head, TVM_OPENING "\n]"))
        return FILE_TVM_EXPORT;
    if (slice_starts(head, "SQLite format 3") && slice_find(head, SQLITE_FIRST_TABLE))
        return FILE_SQLITE_EXPORT;
    bool is_trace_json = slice_starts(slice_trim(head), "{") &&
                         (slice_find(head, "\"schemaVersion\"") || slice_find(head, "\"traceEvents\""));
    return is_trace_json ? FILE_TRACE_JSON : FILE_NO_PROFILE;
}

typedef struct {
    arena *arena;
    const char *path;
    file_kind kind;
} existing_file;

/* The profiles of tools that opledger has no reader for lie in the same folders, and are as hard to make again. */
static bool is_unread_profile(slice head)
{
    enum { PICKLE_PROTOCOL = 0x80, OLDEST_PICKLE = 2, NEWEST_PICKLE = 5, PLANE_NAME_WITHIN = 32 };
    /* PyTorch's memory snapshots and its flight recorder's dumps are pickles. */
    bool is_pickle = head.length > 1 && (unsigned char)head.at[0] == PICKLE_PROTOCOL && head.at[1] >= OLDEST_PICKLE &&
                     head.at[1] <= NEWEST_PICKLE;
    /* XLA's XSpace begins with its first plane, and that with its number and its name. */
    slice plane = {head.at, MIN(head.length, PLANE_NAME_WITHIN)};
    bool is_xplane = slice_starts(plane, "\n") && (slice_find(plane, "/host:") || slice_find(plane, "/device:"));
    const char *line_end = slice_find(head, "\n");
    slice heading = {head.at, line_end ? (size_t)(line_end - head.at) : head.length};
    bool is_rocprof = (slice_starts(slice_trim(head), "{") && slice_find(head, "\"rocprofiler-sdk-tool\"")) ||
                      slice_find(heading, "\"Start_Timestamp\",\"End_Timestamp\"");
    return is_pickle || is_xplane || is_rocprof;
}

static void find_kind(void *context)
{
    existing_file *file = context;
    source *input = source_open(file->arena, file->path, (progress){0});
    file->kind = digest_file_recognise(input) ? FILE_DIGEST : kind_of_beginning(source_head(input));
    if (file->kind == FILE_NO_PROFILE && (is_unread_profile(source_head(input)) || is_profile(input)))
        file->kind = FILE_OTHER_PROFILE;
}

const char *reason_to_keep(arena *scratch, const char *path, file_kind written)
{
    struct stat status;
    if (!strcmp(path, STANDARD_OUTPUT) || stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return NULL;
    existing_file file = {arena_child(scratch), path, FILE_NO_PROFILE};
    failure caught;
    bool is_known = attempt(find_kind, &file, &caught);
    arena_clear(file.arena);
    if (!is_known && caught.kind == FAIL_MEMORY)
        fail_again(&caught);
    if (is_known && (file.kind == FILE_NO_PROFILE || file.kind == written))
        return NULL;
    return arena_printf(scratch,
                        "%s: this is %s, which is never replaced by another kind of file; choose another output, or "
                        "remove it first",
                        path, is_known ? kind_descriptions[file.kind] : "unreadable and may be a profile");
}
