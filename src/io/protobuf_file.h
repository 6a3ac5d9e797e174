/* Walks the outer messages of a protobuf file of any size, in any order, through a small window. A file that cannot be
 * read at an offset, such as a compressed one or a pipe, is held in memory instead. */
#ifndef OPL_IO_PROTOBUF_FILE_H
#define OPL_IO_PROTOBUF_FILE_H

#include "io/protobuf.h"
#include "io/source.h"

typedef struct {
    uint64_t from, to;
} file_range;

typedef struct {
    arena *arena;
    source input;
    uint64_t size;
    uint64_t told_bytes; /* Parts are read twice, and progress must count each byte once. */
    progress progress;
    file_range held;
    VEC(char) window;
} proto_file;

typedef struct {
    uint64_t tag, number;
    file_range content; /* Of a field of bytes. */
} proto_file_field;

proto_file proto_file_open(arena *owner, source *input);
void proto_file_fill(proto_file *file, file_range wanted);

/* The bytes of a range inside the file. They are valid until the next call with this file. */
static inline slice proto_file_bytes(proto_file *file, file_range wanted)
{
    if (wanted.from < file->held.from || wanted.to > file->held.to)
        proto_file_fill(file, wanted);
    return (slice){file->window.at + (wanted.from - file->held.from), wanted.to - wanted.from};
}

/* Takes the next field off a message. If it returns false and something is left, that is damaged or cut off. */
ALWAYS_INLINE bool proto_file_next(proto_file *file, file_range *rest, proto_file_field *out)
{
    uint64_t head_end = MIN(rest->to, rest->from + 2 * (uint64_t)LONGEST_VARINT);
    slice head = proto_file_bytes(file, (file_range){rest->from, head_end});
    proto_cursor cursor = proto_enter(head);
    proto_field field;
    if (!proto_field_head(&cursor, &field))
        return false;
    uint64_t from = rest->from + (uint64_t)(cursor.at - head.at);
    uint64_t length = (field.tag & 7) == WIRE_BYTES ? field.number : 0;
    if (length > rest->to - from)
        return false;
    *out = (proto_file_field){field.tag, field.number, {from, from + length}};
    rest->from = from + length;
    return true;
}

#endif
