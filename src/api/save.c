/* opl_save(): the way in which exports are written, for the bytes of a client such as `opledger record`. */
#include "api/boundary.h"
#include "api/replacing.h"
#include "io/output_file.h"

enum { PIECE_BYTES = 256 << 10, SHORTEST_BEGINNING = 8 /* the length of a recording's signature */ };

typedef struct {
    arena scratch;
    const char *path;
    opl_source source;
    void *payload;
} save_call;

static size_t take_piece(const save_call *call, const output_file *file, char *buffer, size_t capacity)
{
    int64_t length = call->source(call->payload, buffer, capacity);
    if (length < 0)
        fail(FAIL_CANCELLED, "%s: not written, because its source gave up", file->path);
    if ((uint64_t)length > capacity)
        fail(FAIL_USAGE, "%s: not written, because its source gave more bytes than there is room for", file->path);
    return (size_t)length;
}

static void save(void *context)
{
    save_call *call = context;
    if (!call->path || !*call->path || !call->source)
        fail(FAIL_USAGE, "opl_save() needs a path and a source");
    output_file *file = output_file_open(&call->scratch, call->path);
    file->must_last = true;
    char *piece = NEW_ARRAY(&call->scratch, char, PIECE_BYTES);
    size_t length = 0, taken = 1;
    for (; taken && length < SHORTEST_BEGINNING; length += taken)
        taken = take_piece(call, file, piece + length, PIECE_BYTES - length);
    const char *reason = reason_to_keep(&call->scratch, call->path, kind_of_beginning((slice){piece, length}));
    if (reason)
        fail(FAIL_INPUT, "%s", reason);
    output_file_write(file, (slice){piece, length});
    while (taken && (taken = take_piece(call, file, piece, PIECE_BYTES)))
        output_file_write(file, (slice){piece, taken});
    output_file_commit(file);
}

opl_status opl_save(const char *path, opl_source source, void *payload, opl_error *error)
{
    save_call call = {.path = path, .source = source, .payload = payload};
    opl_status status = api_call(save, &call, error);
    arena_clear(&call.scratch);
    return status;
}
