/* Picks named fields out of the objects of a large array, at gigabytes a second.
 *
 * A program wrote those objects, so the bytes between one value and the next (`,\n  "ts": `) repeat. Each such
 * *lead* is remembered with the leads that have followed it. Nearly always, one vector comparison then confirms a
 * key, and another finds the end of its value. Whatever is not plain JSON goes to the careful cursor of json.h. */
#ifndef OPL_IO_JSON_RECORD_H
#define OPL_IO_JSON_RECORD_H

#include "base/names.h"
#include "io/json.h"

/* Text to be scanned is followed by this many zero bytes, which end every loop without a bounds check. */
enum { JSON_PADDING = 128, JSON_MOST_FIELDS = 63, JSON_UNWANTED = 63, LEAD_BYTES = 64, LEAD_FOLLOWERS = 4 };

typedef struct {
    const char *key;
    bool nested; /* inside the object that `nested_key` names */
    uint8_t field;
} json_key;

typedef struct {
    const json_key *keys;
    size_t key_count;
    const char *nested_key;
} json_schema;

typedef struct {
    uint64_t present; /* a bit for each field */
    const char *start, *end;
    json_token fields[JSON_MOST_FIELDS + 1];
} json_record;

static inline bool record_has(const json_record *record, unsigned field)
{
    return record->present >> field & 1;
}

static inline json_token record_get(const json_record *record, unsigned field)
{
    return record_has(record, field) ? record->fields[field] : (json_token){"", 0, JSON_NULL};
}

/* As json_integer(), and faster, since a record's text has padding after it. */
ALWAYS_INLINE bool record_integer(const json_record *record, unsigned field, int64_t *out)
{
    return record_has(record, field) && parse_padded_integer(json_slice(record->fields[field]), out);
}

ALWAYS_INLINE int64_t record_integer_or(const json_record *record, unsigned field, int64_t otherwise)
{
    int64_t number;
    return record_integer(record, field, &number) ? number : otherwise;
}

typedef void (*record_handler)(void *context, const json_record *record);

typedef struct lead {
    char bytes[LEAD_BYTES];
    uint64_t mask; /* a bit for each byte */
    struct lead *followers[LEAD_FOLLOWERS];
    uint32_t length;
    uint8_t field;
    uint8_t depth;   /* after it: 0 between records, 1 in one, 2 in the nested object */
    uint8_t opening; /* of a record's first lead: where its brace is */
} lead;

typedef struct json_scanner json_scanner;

/* Hands on plain records, each with the comma before it, and returns the position after the last. */
typedef const char *(*plain_scan)(json_scanner *scanner, const char *at, const char *end);

struct json_scanner {
    arena *arena;
    const json_schema *schema;
    record_handler handler;
    void *context;
    plain_scan scan_plain;
    names *keys;     /* the key of schema->keys[i] has the id i + 1, after a byte for its depth */
    names *lead_ids; /* by depth and bytes */
    VEC(lead *) leads;
    lead nothing; /* matches no text */
    lead before_record, uncached;
    json_record record;
    text scratch;
};

json_scanner *json_scanner_new(arena *owner, const json_schema *schema, record_handler handler, void *context);

/* Reads the object at the cursor, repairs and all, into scanner->record. */
void json_scan_carefully(json_scanner *scanner, json_cursor *cursor);

/* For the scan loops: parses the lead that none of `previous`'s followers matched. NULL if it is not plain. */
lead *json_learn_lead(json_scanner *scanner, lead *previous, const char *at, const char *end);

const char *json_scan_portable(json_scanner *scanner, const char *at, const char *end);
#if defined(__x86_64__)
const char *json_scan_avx2(json_scanner *scanner, const char *at, const char *end);
#elif defined(__aarch64__)
const char *json_scan_neon(json_scanner *scanner, const char *at, const char *end);
#endif

#endif
