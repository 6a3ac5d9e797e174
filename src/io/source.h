/* The bytes of a file or of standard input, with compression and UTF-16 undone. Both are recognised by content. */
#ifndef OPL_IO_SOURCE_H
#define OPL_IO_SOURCE_H

#include "base/slice.h"
#include "base/vec.h"

#define STANDARD_INPUT "-"

/* Told of each `bytes` taken from the disk, from any thread. It may fail, to cancel. */
typedef struct {
    void (*advance)(void *context, uint64_t bytes);
    void *context;
} progress;

typedef struct source source;

struct source {
    arena *arena;
    const char *path;
    /* Gives up to `capacity` bytes; 0 only at the end. */
    size_t (*pull)(source *self, char *buffer, size_t capacity);
    void *state;
    source *inner; /* what a decoder reads from */
    slice unread;  /* taken by source_head(), and not yet read */
    bool cut_off;  /* a compressed stream ended early */
    int fd;        /* only of a plain file on disk, which can be read anywhere; else -1 */
    progress progress;
};

source *source_open(arena *owner, const char *path, progress meter);

/* Up to the first 64 KB, without consuming them. Call it before reading. */
slice source_head(source *from);

/* The same without a byte order mark or leading white space. */
slice source_text_head(source *from);

/* Fills the buffer, short only at the end. */
size_t source_read(source *from, char *buffer, size_t capacity);

/* The same at an offset, from any thread. Only where `fd` is set. */
size_t source_read_at(const source *from, char *buffer, size_t capacity, uint64_t offset);

/* The rest of a file that is meant to be small, NUL-terminated. Fails beyond `limit` bytes. */
slice source_read_all(source *from, size_t limit);

bool source_was_cut_off(const source *from);

#endif
