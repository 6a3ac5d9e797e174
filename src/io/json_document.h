/* Walks a trace-shaped document, piece by piece and in order: either a bare array of records, or an object with one
 * such array among its members. */
#ifndef OPL_IO_JSON_DOCUMENT_H
#define OPL_IO_JSON_DOCUMENT_H

#include "io/json_record.h"

typedef enum {
    AT_START,
    AT_FIRST_MEMBER,
    AT_NEXT_MEMBER,
    AT_RECORDS,
    AT_DAMAGED_RECORD, /* looking for the next sound one */
    AT_DAMAGED_MEMBER, /* looking for the array */
    AT_END,
    AT_FALSE_END, /* a stray bracket may have closed the array, so looking for more records */
    AT_IGNORED_REST,
} document_place;

typedef struct {
    int64_t count, first_byte;
} repair_count;

typedef struct {
    repair_count kinds[JSON_REPAIR_KINDS];
} repair_counts;

void repairs_add(repair_counts *to, json_repair kind, int64_t count, int64_t first_byte);

typedef struct {
    const char *array_key;
    void (*on_member)(void *context, slice key, json_token member);
    void *context;
    document_place place;
    bool is_bare_array, found_array;
} json_walk;

/* Text followed by JSON_PADDING zero bytes, and its place in the file. */
typedef struct {
    const char *at, *end;
    int64_t offset;
} json_piece;

/* Hands on whole records, and returns the position after the last. Stops before whatever is not one. */
const char *json_walk_records(json_scanner *scanner, json_piece piece, repair_counts *repairs);

/* Goes as far as it can, and returns where to resume once more text has come. `last` says that none will. */
const char *json_walk_document(json_walk *walk, json_scanner *scanner, json_piece piece, bool last,
                               repair_counts *repairs);

#endif
