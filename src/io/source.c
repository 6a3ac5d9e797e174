/* Opens a file or a pipe, and puts a decoder on top for each layer of compression or encoding that it finds. */
#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "io/decode.h"

enum { HEAD_BYTES = 64 << 10, MOST_DECODERS = 4 };

static void close_descriptor(void *holder)
{
    if (*(int *)holder >= 0)
        close(*(int *)holder);
}

/* One read; a negative offset means the current position. */
static size_t read_descriptor(const source *from, int fd, char *buffer, size_t capacity, off_t offset)
{
    for (;;) {
        ssize_t got = offset < 0 ? read(fd, buffer, capacity) : pread(fd, buffer, capacity, offset);
        if (got < 0 && errno != EINTR)
            fail(FAIL_INPUT, "%s: reading failed: %s; check the disk or copy the file again", from->path,
                 errno_text(errno));
        if (from->progress.advance)
            from->progress.advance(from->progress.context, got < 0 ? 0 : (uint64_t)got);
        if (got >= 0)
            return (size_t)got;
    }
}

static size_t pull_descriptor(source *self, char *buffer, size_t capacity)
{
    return read_descriptor(self, *(int *)self->state, buffer, capacity, -1);
}

source *source_open(arena *owner, const char *path, progress meter)
{
    int *fd = NEW(owner, int);
    *fd = -1;
    arena_defer(owner, close_descriptor, fd);
    bool is_standard_input = !strcmp(path, STANDARD_INPUT);
    *fd = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (is_standard_input)
        path = "standard input";
    struct stat status;
    if (*fd < 0 || fstat(*fd, &status))
        fail(FAIL_INPUT, "%s: cannot be opened: %s; check the path and its permissions", path, errno_text(errno));

    source *top = NEW(owner, source);
    *top = (source){.arena = owner,
                    .path = path,
                    .pull = pull_descriptor,
                    .state = fd,
                    .fd = S_ISREG(status.st_mode) && !is_standard_input ? *fd : -1,
                    .progress = meter};
    for (int layer = 0; layer < MOST_DECODERS; layer++) {
        source *decoded = decoder_for(top);
        if (!decoded)
            break;
        top = decoded;
    }
    return top;
}

slice source_head(source *from)
{
    if (!from->unread.at) {
        char *head = arena_resize(from->arena, NULL, HEAD_BYTES);
        from->unread = (slice){head, source_read(from, head, HEAD_BYTES)};
    }
    return from->unread;
}

slice source_text_head(source *from)
{
    slice head = source_head(from);
    return slice_trim(slice_starts(head, "\xEF\xBB\xBF") ? slice_from(head, 3) : head);
}

size_t source_read(source *from, char *buffer, size_t capacity)
{
    size_t filled = MIN(capacity, from->unread.length);
    if (filled) {
        memcpy(buffer, from->unread.at, filled);
        from->unread = slice_from(from->unread, filled);
    }
    for (size_t got = 1; filled < capacity && got; filled += got)
        got = from->pull(from, buffer + filled, capacity - filled);
    return filled;
}

size_t source_read_at(const source *from, char *buffer, size_t capacity, uint64_t offset)
{
    size_t filled = 0;
    for (size_t got = 1; filled < capacity && got; filled += got)
        got = read_descriptor(from, from->fd, buffer + filled, capacity - filled, (off_t)(offset + filled));
    return filled;
}

slice source_read_all(source *from, size_t limit)
{
    text whole = {.arena = from->arena};
    for (size_t got = 1; got; whole.count += got) {
        if (whole.count > limit)
            fail(FAIL_INPUT,
                 "%s: larger than the %zu MiB that a file of its kind can have; check that it is the right file",
                 from->path, limit >> 20);
        vec_reserve(from->arena, &whole, HEAD_BYTES);
        got = source_read(from, whole.at + whole.count, HEAD_BYTES);
    }
    return (slice){text_string(&whole), whole.count};
}

bool source_was_cut_off(const source *from)
{
    while (from && !from->cut_off)
        from = from->inner;
    return from != NULL;
}
