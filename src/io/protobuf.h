/* Walks the fields of a protobuf message that lies in memory, without a schema and without a copy. A nested message is
 * only a slice, so nothing here recurses. It is our own because a library is too slow: see docs/jax.md. */
#ifndef OPL_IO_PROTOBUF_H
#define OPL_IO_PROTOBUF_H

#include "base/hash.h"
#include "base/slice.h"

typedef enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 } wire_type;

/* A field's number with its type, so that a field of the wrong type is simply an unknown one. */
#define NUMBER_FIELD(number) ((number) << 3 | WIRE_VARINT)
#define REAL_FIELD(number) ((number) << 3 | WIRE_64_BITS)
#define BYTES_FIELD(number) ((number) << 3 | WIRE_BYTES)

enum { LONGEST_VARINT = 10 };

typedef struct {
    const char *at, *end;
    bool is_damaged; /* The walk stopped at something that is not a whole field. */
} proto_cursor;

typedef struct {
    uint64_t tag;
    uint64_t number; /* The value, the bits of a real, or the length of `bytes`. */
    slice bytes;
} proto_field;

static inline proto_cursor proto_enter(slice message)
{
    return (proto_cursor){message.at, message.at + message.length, false};
}

ALWAYS_INLINE bool proto_varint(proto_cursor *cursor, uint64_t *out)
{
    if (cursor->at < cursor->end && !(*cursor->at & 0x80)) {
        *out = (uint8_t)*cursor->at++;
        return true;
    }
    *out = 0;
    for (unsigned shift = 0; shift < 7 * LONGEST_VARINT && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = (uint8_t)*cursor->at++;
        *out |= (uint64_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

/* Reads a field, except that it stops before the content of one of bytes. */
ALWAYS_INLINE bool proto_field_head(proto_cursor *cursor, proto_field *out)
{
    if (!proto_varint(cursor, &out->tag) || out->tag < NUMBER_FIELD(1))
        return false;
    unsigned type = out->tag & 7;
    if (type == WIRE_VARINT || type == WIRE_BYTES)
        return proto_varint(cursor, &out->number);
    size_t width = type == WIRE_64_BITS ? sizeof(uint64_t) : sizeof(uint32_t);
    if ((type != WIRE_64_BITS && type != WIRE_32_BITS) || (size_t)(cursor->end - cursor->at) < width)
        return false;
    out->number = 0;
    memcpy(&out->number, cursor->at, width);
    cursor->at += width;
    return true;
}

ALWAYS_INLINE bool proto_next(proto_cursor *cursor, proto_field *out)
{
    if (cursor->at == cursor->end)
        return false;
    bool has_head = proto_field_head(cursor, out);
    uint64_t length = has_head && (out->tag & 7) == WIRE_BYTES ? out->number : 0;
    if (!has_head || length > (uint64_t)(cursor->end - cursor->at)) {
        cursor->is_damaged = true;
        return false;
    }
    out->bytes = (slice){cursor->at, length};
    cursor->at += length;
    return true;
}

/* The first field with this tag. A message that lacks it gives 0 and no bytes, as protobuf's defaults are. */
static inline proto_field proto_get(slice message, uint64_t tag)
{
    proto_field field;
    for (proto_cursor cursor = proto_enter(message); proto_next(&cursor, &field);)
        if (field.tag == tag)
            return field;
    return (proto_field){.bytes = {"", 0}};
}

#endif
