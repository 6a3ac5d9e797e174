/* opl_save(): the way in which exports are written, for the bytes of a client such as `opledger record`. */
#include "api/boundary.h"
#include "io/output_file.h"

enum { PIECE_BYTES = 256 << 10 };

typedef struct {
    arena scratch;
    const char *path;
    opl_source source;
    void *payload;
} save_call;

static void save(void *context)
{
    save_call *call = context;
    if (!call->path || !*call->path || !call->source)
        fail(FAIL_USAGE, "opl_save() needs a path and a source");
    output_file *file = output_file_open(&call->scratch, call->path);
    file->must_last = true;
    char *piece = NEW_ARRAY(&call->scratch, char, PIECE_BYTES);
    for (int64_t length; (length = call->source(call->payload, piece, PIECE_BYTES));) {
        if (length < 0)
            fail(FAIL_CANCELLED, "%s: not written, because its source gave up", file->path);
        if (length > PIECE_BYTES)
            fail(FAIL_USAGE, "%s: not written, because its source gave more bytes than there is room for", file->path);
        output_file_write(file, (slice){piece, (size_t)length});
    }
    output_file_commit(file);
}

opl_status opl_save(const char *path, opl_source source, void *payload, opl_error *error)
{
    save_call call = {.path = path, .source = source, .payload = payload};
    opl_status status = api_call(save, &call, error);
    arena_clear(&call.scratch);
    return status;
}
