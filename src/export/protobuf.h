/* Just enough of the protobuf wire format to write Perfetto's TrackEvent. */
#ifndef OPL_EXPORT_PROTOBUF_H
#define OPL_EXPORT_PROTOBUF_H

#include "base/text.h"

enum { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES };

static inline void proto_varint(text *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        text_add_char(to, (char)(number | 0x80));
    text_add_char(to, (char)number);
}

static inline void proto_number(text *to, unsigned field, uint64_t number)
{
    proto_varint(to, field << 3 | WIRE_VARINT);
    proto_varint(to, number);
}

/* A fixed64 or a double. */
static inline void proto_fixed(text *to, unsigned field, const void *eight_bytes)
{
    proto_varint(to, field << 3 | WIRE_FIXED64);
    text_add_bytes(to, eight_bytes, 8);
}

static inline void proto_bytes(text *to, unsigned field, slice bytes)
{
    proto_varint(to, field << 3 | WIRE_BYTES);
    proto_varint(to, bytes.length);
    text_add_slice(to, bytes);
}

/* Adds a finished message as a field, and empties it for the next. */
static inline void proto_message(text *to, unsigned field, text *message)
{
    proto_bytes(to, field, text_slice(message));
    message->count = 0;
}

#endif
