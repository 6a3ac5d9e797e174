/* The window moves whenever a range lies outside it, and grows to hold the largest range that is asked for. */
#include "io/protobuf_file.h"

#include <errno.h>
#include <sys/stat.h>

enum { WINDOW_BYTES = 64 << 10 };

/* Protobuf writes no message of more than 2 GiB. */
#define LARGEST_MESSAGE ((size_t)2 << 30)

proto_file proto_file_open(arena *owner, source *input)
{
    proto_file file = {.arena = owner, .input = *input, .progress = input->progress};
    file.input.progress = (progress){0};
    if (input->fd < 0) {
        slice whole = source_read_all(input, LARGEST_MESSAGE);
        file.window.at = (char *)whole.at;
        file.size = file.held.to = whole.length;
        return file;
    }
    struct stat status;
    if (fstat(input->fd, &status))
        fail(FAIL_INPUT, "%s: reading failed: %s; check the disk or copy the file again", input->path,
             errno_text(errno));
    file.size = (uint64_t)status.st_size;
    file.told_bytes = MIN(source_head(input).length, file.size);
    vec_reserve(owner, &file.window, WINDOW_BYTES);
    return file;
}

void proto_file_fill(proto_file *file, file_range wanted)
{
    assert(wanted.from <= wanted.to && wanted.to <= file->size && file->input.fd >= 0);
    size_t length = MAX(wanted.to - wanted.from, MIN(WINDOW_BYTES, file->size - wanted.from));
    vec_reserve(file->arena, &file->window, length);
    if (source_read_at(&file->input, file->window.at, length, wanted.from) < length)
        fail(FAIL_INPUT, "%s: the file shrank while it was read; let its writer finish", file->input.path);
    file->held = (file_range){wanted.from, wanted.from + length};
    uint64_t untold = MIN(length, file->size - file->told_bytes);
    file->told_bytes += untold;
    if (file->progress.advance)
        file->progress.advance(file->progress.context, untold);
}
