/* Follows a document's outer structure across pieces that may be cut at any byte, and hands its records to the
 * scanner. */
#include "io/json_document.h"

/* A piece being walked. `at` moves on only over what has been dealt with for good. */
typedef struct {
    json_walk *walk;
    json_scanner *scanner;
    json_piece piece;
    const char *at;
    bool last;
    repair_counts *repairs;
} walker;

void repairs_add(repair_counts *to, json_repair kind, int64_t count, int64_t first_byte)
{
    if (!to->kinds[kind].count)
        to->kinds[kind].first_byte = first_byte;
    to->kinds[kind].count += count;
}

static void note(const walker *w, json_repair kind, int64_t count, const char *where)
{
    repairs_add(w->repairs, kind, count, w->piece.offset + (where - w->piece.at));
}

static void accept(walker *w, const json_cursor *cursor, const char *where)
{
    for (unsigned kind = 0; kind < JSON_REPAIR_KINDS; kind++)
        note(w, kind, cursor->repairs[kind], where);
    w->at = cursor->at;
}

static const char *after_comma(const char *at, const char *end)
{
    at = json_skip_space(at, end);
    return *at == ',' ? json_skip_space(at + 1, end) : at;
}

/* Returns why the first thing that is not a record is not one. */
static json_status take_records(walker *w)
{
    for (;;) {
        w->at = w->scanner->scan_plain(w->scanner, w->at, w->piece.end);
        json_cursor cursor = {.at = after_comma(w->at, w->piece.end), .end = w->piece.end};
        if (*cursor.at != '{')
            return cursor.at == cursor.end ? JSON_SHORT : JSON_BROKEN;
        json_scan_carefully(w->scanner, &cursor);
        if (cursor.status != JSON_OK)
            return cursor.status;
        accept(w, &cursor, w->scanner->record.start);
        w->scanner->handler(w->scanner->context, &w->scanner->record);
    }
}

const char *json_walk_records(json_scanner *scanner, json_piece piece, repair_counts *repairs)
{
    walker w = {.scanner = scanner, .piece = piece, .at = piece.at, .repairs = repairs};
    take_records(&w);
    return w.at;
}

/* Each of these steps returns false if it needs more text. */

static bool step_start(walker *w)
{
    slice rest = slice_between(w->at, w->piece.end);
    if (rest.length < 3 && !w->last)
        return false;
    const char *at = json_skip_space(w->at + (slice_starts(rest, "\xEF\xBB\xBF") ? 3 : 0), w->piece.end);
    if (at == w->piece.end)
        return false;
    w->walk->is_bare_array = w->walk->found_array = *at == '[';
    w->walk->place = *at == '[' ? AT_RECORDS : *at == '{' ? AT_FIRST_MEMBER : AT_IGNORED_REST;
    w->at = at + 1;
    return true;
}

static bool step_member(walker *w)
{
    json_walk *walk = w->walk;
    json_cursor cursor = {.at = w->at, .end = w->piece.end, .at_first = walk->place == AT_FIRST_MEMBER};
    json_token key, member;
    document_place next = AT_END;
    if (json_next_key(&cursor, &key)) {
        cursor.at = json_skip_space(cursor.at, cursor.end);
        next = AT_NEXT_MEMBER;
        if (*cursor.at == '[' && slice_is(json_slice(key), walk->array_key)) {
            cursor.at++;
            walk->found_array = true;
            next = AT_RECORDS;
        } else if (json_member_value(&cursor, &member)) {
            walk->on_member(walk->context, json_slice(key), member);
        }
    }
    /* A value that never ends may have swallowed the events through a stray quote. */
    bool swallowed = w->last && !walk->found_array;
    if (cursor.status == JSON_SHORT && !swallowed)
        return false;
    if (cursor.status == JSON_OK) {
        accept(w, &cursor, w->at);
    } else {
        note(w, JSON_SKIPPED_DATA, 1, w->at);
        next = walk->found_array ? AT_FALSE_END : AT_DAMAGED_MEMBER;
    }
    walk->place = next;
    return true;
}

static bool step_records(walker *w)
{
    json_status status = take_records(w);
    const char *next = after_comma(w->at, w->piece.end);
    if (*next == ']') {
        note(w, JSON_TRAILING_COMMA, *json_skip_space(w->at, w->piece.end) == ',', w->at);
        w->walk->place = w->walk->is_bare_array ? AT_END : AT_NEXT_MEMBER;
        w->at = next + 1;
        return true;
    }
    if (status == JSON_SHORT && !(w->last && json_guess_next_object(next, w->piece.end)))
        return false;
    if (*next == ',') {
        note(w, JSON_TRAILING_COMMA, 1, next);
        w->at = next;
        return true;
    }
    note(w, JSON_SKIPPED_EVENT, 1, next);
    w->walk->place = AT_DAMAGED_RECORD;
    w->at = next;
    return true;
}

static bool step_past_damaged_record(walker *w)
{
    for (const char *at = w->at, *end = w->piece.end; (at = memchr(at, '}', (size_t)(end - at))); at++) {
        const char *next = after_comma(at + 1, end);
        const char *inside = *next == '{' ? json_skip_space(next + 1, end) : next;
        if (inside == end) {
            w->at = at;
            return false;
        }
        if (*next == ']' || (*next == '{' && *inside == '"')) {
            w->at = at + 1;
            w->walk->place = AT_RECORDS;
            return true;
        }
    }
    w->at = w->piece.end;
    return false;
}

static bool step_past_damaged_member(walker *w)
{
    const char *key = w->walk->array_key, *end = w->piece.end;
    for (const char *at = w->at; (at = slice_find(slice_between(at, end), key)); at++) {
        const char *after = at + strlen(key);
        after += strspn(after, "\": \t\r\n");
        if (after == end) {
            w->at = at;
            return false;
        }
        if (*after == '[') {
            w->at = after + 1;
            w->walk->found_array = true;
            w->walk->place = AT_RECORDS;
            return true;
        }
    }
    w->at = end - MIN((size_t)(end - w->at), strlen(key));
    return false;
}

static bool step_after_end(walker *w)
{
    while (w->at < w->piece.end && w->walk->place == AT_END && (is_space(*w->at) || !*w->at))
        w->at++;
    if (w->at < w->piece.end && w->walk->place == AT_END) {
        note(w, JSON_SKIPPED_DATA, 1, w->at);
        /* Any other text may lead to a second document, whose records are not this one's. */
        bool goes_on = w->walk->found_array && strchr(w->walk->is_bare_array ? ",]}{" : ",]}", *w->at);
        w->walk->place = goes_on ? AT_FALSE_END : AT_IGNORED_REST;
        if (goes_on)
            return true;
    }
    w->at = w->piece.end;
    return false;
}

const char *json_walk_document(json_walk *walk, json_scanner *scanner, json_piece piece, bool last,
                               repair_counts *repairs)
{
    static bool (*const steps[])(walker *) = {
        [AT_START] = step_start,
        [AT_FIRST_MEMBER] = step_member,
        [AT_NEXT_MEMBER] = step_member,
        [AT_RECORDS] = step_records,
        [AT_DAMAGED_RECORD] = step_past_damaged_record,
        [AT_DAMAGED_MEMBER] = step_past_damaged_member,
        [AT_END] = step_after_end,
        [AT_FALSE_END] = step_past_damaged_record,
        [AT_IGNORED_REST] = step_after_end,
    };
    walker w = {walk, scanner, piece, piece.at, last, repairs};
    while (steps[walk->place](&w))
        continue;
    if (last && walk->place < AT_END)
        note(&w, JSON_CUT_OFF, 1, piece.end);
    return w.at;
}
