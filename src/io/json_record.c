/* Learns the text that leads up to each value, and picks the scan that suits this processor. */
#include "io/json_record.h"

#include <stdlib.h>

enum { MOST_LEADS = 4096 };

static plain_scan best_scan(void)
{
    const char *wanted = getenv("OPLEDGER_SIMD");
    if (wanted && !strcmp(wanted, "portable"))
        return json_scan_portable;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"))
        return json_scan_avx2;
#endif
#if defined(__aarch64__)
    return json_scan_neon;
#else
    return json_scan_portable;
#endif
}

static slice with_depth(json_scanner *scanner, unsigned depth, slice bytes)
{
    scanner->scratch.count = 0;
    text_add_char(&scanner->scratch, (char)('0' + depth));
    text_add_slice(&scanner->scratch, bytes);
    return text_slice(&scanner->scratch);
}

static void forget_followers(json_scanner *scanner, lead *of)
{
    for (size_t i = 0; i < LEAD_FOLLOWERS; i++)
        of->followers[i] = &scanner->nothing;
}

json_scanner *json_scanner_new(arena *owner, const json_schema *schema, record_handler handler, void *context)
{
    json_scanner *scanner = NEW(owner, json_scanner);
    *scanner = (json_scanner){.arena = owner,
                              .schema = schema,
                              .handler = handler,
                              .context = context,
                              .scan_plain = best_scan(),
                              .keys = names_new(owner),
                              .lead_ids = names_new(owner),
                              .scratch = {.arena = owner}};
    for (size_t i = 0; i < schema->key_count; i++)
        names_add(scanner->keys, with_depth(scanner, 1 + schema->keys[i].nested, slice_of(schema->keys[i].key)));
    /* No JSON holds these bytes, and the padding after a text does not either. */
    memset(scanner->nothing.bytes, 0xFF, LEAD_BYTES);
    scanner->nothing.bytes[0] = 1;
    scanner->nothing.mask = UINT64_MAX;
    scanner->nothing.length = LEAD_BYTES;
    scanner->nothing.field = JSON_UNWANTED;
    forget_followers(scanner, &scanner->nothing);
    forget_followers(scanner, &scanner->before_record);
    return scanner;
}

static uint8_t field_of(json_scanner *scanner, unsigned depth, slice key)
{
    name_id id = names_find(scanner->keys, with_depth(scanner, depth, key));
    return id == NONE ? JSON_UNWANTED : scanner->schema->keys[id - 1].field;
}

static bool opens_nested(const json_scanner *scanner, unsigned depth, slice key)
{
    return depth == 1 && slice_is(key, scanner->schema->nested_key);
}

/* Parses `"key": `; NULL unless it is plain. */
static const char *plain_key(const char *at, const char *end, slice *key)
{
    if (*at++ != '"')
        return NULL;
    const char *start = at;
    while (*at != '"' && *at != '\\' && (unsigned char)*at >= 0x20)
        at++;
    *key = slice_between(start, at);
    if (*at != '"')
        return NULL;
    at = json_skip_space(at + 1, end);
    return *at == ':' ? json_skip_space(at + 1, end) : NULL;
}

/* Parses up to the next value or past the record's end. *reusable is false if what follows decides its meaning. */
static bool parse_lead(json_scanner *scanner, const char *start, const char *end, lead *out, bool *reusable)
{
    const char *at = json_skip_space(start, end);
    bool at_first = out->depth == 0;
    if (at_first) {
        at = *at == ',' ? json_skip_space(at + 1, end) : at;
        *reusable = at - start < LEAD_BYTES;
        if (*at != '{' || !*reusable)
            return false;
        out->opening = (uint8_t)(at++ - start);
        out->depth = 1;
    }
    while (out->depth) {
        at = json_skip_space(at, end);
        if (*at == '}') {
            at++;
            at_first = false;
            out->depth--;
            continue;
        }
        if (!at_first && *at++ != ',')
            return false;
        slice key;
        at = plain_key(json_skip_space(at, end), end, &key);
        if (!at)
            return false;
        if (!opens_nested(scanner, out->depth, key) || *at != '{') {
            *reusable = !opens_nested(scanner, out->depth, key);
            out->field = field_of(scanner, out->depth, key);
            break;
        }
        at++;
        at_first = true;
        out->depth++;
    }
    out->length = (uint32_t)(at - start);
    /* A lead cut by the end of a block would match the whole one, and stop short of its value. */
    return at < end || !out->depth;
}

lead *json_learn_lead(json_scanner *scanner, lead *previous, const char *at, const char *end)
{
    lead parsed = {.depth = previous->depth, .field = JSON_UNWANTED};
    bool reusable = true;
    if (!parse_lead(scanner, at, end, &parsed, &reusable))
        return NULL;
    forget_followers(scanner, &parsed);
    name_id id = NONE;
    if (reusable && parsed.length > 0 && parsed.length <= LEAD_BYTES) {
        slice key = with_depth(scanner, previous->depth, (slice){at, parsed.length});
        id = scanner->leads.count < MOST_LEADS ? names_add(scanner->lead_ids, key) : names_find(scanner->lead_ids, key);
    }
    if (id == NONE) {
        scanner->uncached = parsed;
        return &scanner->uncached;
    }
    if (id > scanner->leads.count) {
        memcpy(parsed.bytes, at, parsed.length);
        parsed.mask = UINT64_MAX >> (LEAD_BYTES - parsed.length);
        lead *kept = NEW(scanner->arena, lead);
        *kept = parsed;
        vec_push(scanner->arena, &scanner->leads, kept);
    }
    for (size_t i = LEAD_FOLLOWERS - 1; i > 0; i--)
        previous->followers[i] = previous->followers[i - 1];
    return previous->followers[0] = scanner->leads.at[id - 1];
}

void json_scan_carefully(json_scanner *scanner, json_cursor *cursor)
{
    json_record *record = &scanner->record;
    record->present = 0;
    record->start = cursor->at++;
    cursor->at_first = true;
    for (unsigned depth = 1; depth && cursor->status == JSON_OK;) {
        json_token key;
        if (!json_next_key(cursor, &key)) {
            depth--;
            continue;
        }
        const char *next = json_skip_space(cursor->at, cursor->end);
        if (opens_nested(scanner, depth, json_slice(key)) && next < cursor->end && *next == '{') {
            cursor->at = next + 1;
            cursor->at_first = true;
            depth++;
            continue;
        }
        unsigned field = field_of(scanner, depth, json_slice(key));
        if (json_member_value(cursor, &record->fields[field]))
            record->present |= (uint64_t)1 << field;
    }
    record->end = cursor->at;
}
