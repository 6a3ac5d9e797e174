#include "export/workbook_check.h"

#include "base/text.h"
#include "io/decode.h"

enum { PIECE_BYTES = 64 << 10 };

/* What precedes each part in a zip file. */
typedef struct __attribute__((packed)) {
    char signature[4];
    uint16_t version, flags, method, time, date;
    uint32_t checksum, packed_bytes, plain_bytes;
    uint16_t name_bytes, extra_bytes;
} part_header;

static size_t pull_memory(source *self, char *buffer, size_t capacity)
{
    slice *rest = self->state;
    size_t length = MIN(capacity, rest->length);
    memcpy(buffer, rest->at, length);
    *rest = slice_from(*rest, length);
    return length;
}

/* Text and attributes have their angle brackets escaped, so each one here belongs to a tag. */
static bool elements_are_closed(source *xml)
{
    char *piece = NEW_ARRAY(xml->arena, char, PIECE_BYTES), last = 0;
    int64_t open = 0;
    bool has_element = false;
    for (size_t length; (length = source_read(xml, piece, PIECE_BYTES));) {
        for (size_t at = 0; at < length; at++) {
            bool is_end_tag = last == '<' && piece[at] == '/', is_empty = last == '/' && piece[at] == '>';
            bool is_declaration = last == '?' && piece[at] == '>';
            open += (piece[at] == '<') - 2 * is_end_tag - is_empty - is_declaration;
            has_element |= is_end_tag || is_empty;
            if (piece[at] != '\n')
                last = piece[at];
        }
    }
    return has_element && !open && last == '>';
}

/* A part is deflated as gzip is, so with gzip's header and trailer around it our decoder reads it. */
static bool part_is_whole(arena *owner, source *zip, const part_header *header)
{
    size_t label_bytes = (size_t)header->name_bytes + header->extra_bytes, size = label_bytes + header->packed_bytes;
    char *part = NEW_ARRAY(owner, char, size);
    if (source_read(zip, part, size) < size)
        return false;
    text gzip = {.arena = owner};
    text_add_bytes(&gzip, "\x1F\x8B\x08\0\0\0\0\0\0\xFF", 10);
    text_add_bytes(&gzip, part + label_bytes, header->packed_bytes);
    text_add_bytes(&gzip, (uint32_t[]){header->checksum, header->plain_bytes}, 2 * sizeof(uint32_t));
    slice rest = text_slice(&gzip);
    source packed = {.arena = owner, .path = zip->path, .pull = pull_memory, .state = &rest, .fd = -1};
    return elements_are_closed(decoder_for(&packed));
}

bool workbook_is_whole(arena *scratch, const char *path)
{
    source *zip = source_open(scratch, path, (progress){0});
    for (part_header header; source_read(zip, (char *)&header, sizeof header) == sizeof header;) {
        if (memcmp(header.signature, "PK\3\4", 4) != 0)
            return !memcmp(header.signature, "PK\1\2", 4); /* the list of contents follows the last part */
        arena *owner = arena_child(scratch);
        bool is_whole = part_is_whole(owner, zip, &header);
        arena_clear(owner);
        if (!is_whole)
            return false;
    }
    return false;
}
