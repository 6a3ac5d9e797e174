/* The careful JSON cursor. Where the text is broken, it looks a bounded distance ahead to find what was meant. */
#include "io/json.h"

/* How far a repair looks ahead. Bounds keep repairs linear, and independent of where a block ends. */
enum { LONGEST_KEY = 4096, LONGEST_SEAM = 64, LONGEST_BROKEN_STRING = 1 << 16 };

typedef enum { AFTER_KEY, AFTER_MEMBER, AFTER_ELEMENT, AFTER_ANYTHING } string_place;
typedef enum { ENDS_NOT, ENDS_HERE, ENDS_BEFORE_PID, ENDS_UNKNOWN } string_ending;

static bool stop(json_cursor *cursor, json_status status)
{
    cursor->status = status;
    return false;
}

static int hex_value(char c)
{
    return is_digit(c) ? c - '0' : to_lower(c) >= 'a' && to_lower(c) <= 'f' ? to_lower(c) - 'a' + 10 : -1;
}

size_t json_escape_length(const char *at, const char *end)
{
    if (end - at < 2)
        return 0;
    if (at[1] != 'u')
        return at[1] && strchr("\"\\/bfnrt", at[1]) ? 2 : 0;
    for (int i = 2; i < 6; i++)
        if (end - at <= i || hex_value(at[i]) < 0)
            return 0;
    return 6;
}

/* Whether a key and a colon come next. A key that lost its opening quote counts: the string before it is sound. */
static string_ending key_follows(const char *at, const char *end)
{
    const char *name = at + (*at == '"'), *limit = end - name > LONGEST_KEY ? name + LONGEST_KEY : end;
    bool quoted = name > at;
    for (at = name; at < limit && *at != '"'; at++) {
        if (!quoted && !is_letter(*at))
            return ENDS_NOT;
        at += *at == '\\' && at + 1 < limit;
    }
    if (at == limit)
        return limit == end ? ENDS_UNKNOWN : quoted ? ENDS_HERE : ENDS_NOT;
    const char *colon = json_skip_space(at + 1, end);
    if (colon == end)
        return ENDS_UNKNOWN;
    return *colon != ':' ? ENDS_NOT : slice_is(slice_between(name, at), "pid") ? ENDS_BEFORE_PID : ENDS_HERE;
}

/* Whether what comes after a quote is what comes after a string. In valid JSON it always is. */
static string_ending ending_at(const char *quote, const char *end, string_place place)
{
    if (place == AFTER_KEY)
        return ENDS_HERE;
    const char *at = json_skip_space(quote + 1, end);
    if (at == end)
        return ENDS_UNKNOWN;
    if (place == AFTER_ANYTHING)
        return *at == ',' || *at == ':' || *at == ']' || *at == '}' ? ENDS_HERE : ENDS_NOT;
    if (place == AFTER_ELEMENT)
        return *at == ',' || *at == ']' ? ENDS_HERE : ENDS_NOT;
    if (*at != ',')
        return *at == '}' ? ENDS_HERE : ENDS_NOT;
    at = json_skip_space(at + 1, end);
    return at == end ? ENDS_UNKNOWN : *at == '}' ? ENDS_HERE : key_follows(at, end);
}

/* Finds the end of a string whose first bare quote cannot be it. Quoted JSON is the usual cause, so the end is where
 * brackets balance, or before the "pid" that follows an event's name. A path can also end in a backslash. */
static const char *broken_string_end(json_cursor *cursor, const char *start, string_place place)
{
    int depth = 0;
    for (const char *at = start; at - start < LONGEST_BROKEN_STRING && depth > -2; at++) {
        if (at == cursor->end) {
            stop(cursor, JSON_SHORT);
            return NULL;
        }
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        string_ending ending = *at == '"' ? ending_at(at, cursor->end, place) : ENDS_NOT;
        if (ending == ENDS_UNKNOWN) {
            stop(cursor, JSON_SHORT);
            return NULL;
        }
        if (ending == ENDS_BEFORE_PID || (ending == ENDS_HERE && depth <= 0))
            return at;
        if (*at != '}' || depth >= 0)
            continue;
        if (cursor->end - at < LONGEST_SEAM) {
            stop(cursor, JSON_SHORT);
            return NULL;
        }
        if (json_guess_next_object(at, at + LONGEST_SEAM))
            break;
    }
    stop(cursor, JSON_BROKEN);
    return NULL;
}

static bool read_string(json_cursor *cursor, string_place place, json_token *out)
{
    const char *start = cursor->at + 1, *at = start, *end = cursor->end;
    bool control = false, bad_escape = false;
    while (at < end && *at != '"') {
        size_t step = *at == '\\' ? json_escape_length(at, end) : 1;
        control |= (unsigned char)*at < 0x20;
        bad_escape |= !step;
        at += step ? step : 1;
    }
    string_ending ending = at < end ? ending_at(at, end, place) : ENDS_UNKNOWN;
    if (ending == ENDS_UNKNOWN)
        return stop(cursor, JSON_SHORT);
    if (ending == ENDS_NOT) {
        at = broken_string_end(cursor, start, place);
        if (!at)
            return false;
        cursor->repairs[at[-1] == '\\' ? JSON_BAD_ESCAPE : JSON_BARE_QUOTE]++;
    } else {
        cursor->repairs[JSON_CONTROL_CHARACTER] += control;
        cursor->repairs[JSON_BAD_ESCAPE] += bad_escape;
    }
    size_t length = (size_t)(at - start);
    *out = (json_token){start, (uint32_t)length, memchr(start, '\\', length) ? JSON_ESCAPED : JSON_STRING};
    cursor->at = at + 1;
    return true;
}

static bool read_container(json_cursor *cursor, json_token *out)
{
    const char *start = cursor->at;
    size_t depth = 0;
    while (cursor->at < cursor->end) {
        char c = *cursor->at;
        if (c == '"') {
            if (!read_string(cursor, AFTER_ANYTHING, out))
                return false;
            continue;
        }
        cursor->at++;
        depth += c == '{' || c == '[';
        if ((c == '}' || c == ']') && !--depth) {
            *out = (json_token){start, (uint32_t)(cursor->at - start), *start == '{' ? JSON_OBJECT : JSON_ARRAY};
            return true;
        }
    }
    return stop(cursor, JSON_SHORT);
}

static bool read_word(json_cursor *cursor, json_token *out)
{
    const char *start = cursor->at, *at = start;
    while (at < cursor->end && !strchr(",}]{[\"", *at))
        at++;
    if (at == cursor->end)
        return stop(cursor, JSON_SHORT);
    if (*at != ',' && *at != '}' && *at != ']')
        return stop(cursor, JSON_BROKEN);
    slice word = slice_trim(slice_between(start, at));
    int64_t ignored;
    json_type type = JSON_NULL;
    if (parse_scaled(word, 0, &ignored) != NUMBER_INVALID)
        type = JSON_NUMBER;
    else if (slice_is(word, "true") || slice_is(word, "false"))
        type = JSON_BOOLEAN;
    else if (!slice_is(word, "null"))
        cursor->repairs[word.length ? JSON_BARE_WORD : JSON_MISSING_VALUE]++;
    *out = (json_token){word.at, type == JSON_NULL ? 0 : (uint32_t)word.length, type};
    cursor->at = at;
    return true;
}

static bool read_value(json_cursor *cursor, string_place place, json_token *out)
{
    cursor->at = json_skip_space(cursor->at, cursor->end);
    cursor->at_first = false;
    if (cursor->at == cursor->end)
        return stop(cursor, JSON_SHORT);
    if (*cursor->at == '"')
        return read_string(cursor, place, out);
    return *cursor->at == '{' || *cursor->at == '[' ? read_container(cursor, out) : read_word(cursor, out);
}

/* Moves to the next item of a container; false at its end. */
static bool next_item(json_cursor *cursor, char closer)
{
    if (cursor->status != JSON_OK)
        return false;
    const char *at = json_skip_space(cursor->at, cursor->end);
    bool comma = at < cursor->end && *at == ',', at_first = cursor->at_first;
    if (comma)
        at = json_skip_space(at + 1, cursor->end);
    if (at == cursor->end)
        return stop(cursor, JSON_SHORT);
    cursor->at_first = false;
    cursor->at = at + (*at == closer);
    if (*at == closer) {
        cursor->repairs[JSON_TRAILING_COMMA] += comma;
        return false;
    }
    return comma || at_first || stop(cursor, JSON_BROKEN);
}

json_cursor json_enter(json_token container)
{
    if (container.type != JSON_ARRAY && container.type != JSON_OBJECT)
        return (json_cursor){.status = JSON_BROKEN};
    return (json_cursor){.at = container.at + 1, .end = container.at + container.length, .at_first = true};
}

json_token json_document(slice document)
{
    document = slice_trim(slice_starts(document, "\xEF\xBB\xBF") ? slice_from(document, 3) : document);
    json_type type = slice_starts(document, "{") ? JSON_OBJECT : slice_starts(document, "[") ? JSON_ARRAY : JSON_NULL;
    return (json_token){document.at, (uint32_t)document.length, type};
}

bool json_next_key(json_cursor *cursor, json_token *key)
{
    if (!next_item(cursor, '}'))
        return false;
    if (*cursor->at != '"')
        return stop(cursor, JSON_BROKEN);
    if (!read_string(cursor, AFTER_KEY, key))
        return false;
    cursor->at = json_skip_space(cursor->at, cursor->end);
    if (cursor->at == cursor->end)
        return stop(cursor, JSON_SHORT);
    return *cursor->at++ == ':' || stop(cursor, JSON_BROKEN);
}

bool json_member_value(json_cursor *cursor, json_token *out)
{
    return read_value(cursor, AFTER_MEMBER, out);
}

bool json_next_member(json_cursor *cursor, json_token *key, json_token *out)
{
    return json_next_key(cursor, key) && json_member_value(cursor, out);
}

bool json_next_element(json_cursor *cursor, json_token *out)
{
    if (!next_item(cursor, ']'))
        return false;
    return *cursor->at == '}' ? stop(cursor, JSON_BROKEN) : read_value(cursor, AFTER_ELEMENT, out);
}

json_token json_get(json_token object, const char *key)
{
    json_cursor members = json_enter(object);
    for (json_token name, found; object.type == JSON_OBJECT && json_next_member(&members, &name, &found);)
        if (slice_is(json_slice(name), key))
            return found;
    return (json_token){"", 0, JSON_NULL};
}

static uint32_t escaped_unit(const char *escape)
{
    uint32_t unit = 0;
    for (int i = 2; i < 6; i++)
        unit = unit << 4 | (uint32_t)hex_value(escape[i]);
    return unit;
}

static const char *add_escape(text *to, const char *at, const char *end)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    if (at[1] != 'u') {
        const char *letter = strchr(letters, at[1]);
        text_add_char(to, *(letter ? &meanings[letter - letters] : &at[1]));
        return at + 2;
    }
    uint32_t code_point = escaped_unit(at);
    at += 6;
    if ((code_point & 0xFC00) == 0xD800 && at < end && *at == '\\' && json_escape_length(at, end) == 6 &&
        (escaped_unit(at) & 0xFC00) == 0xDC00) {
        code_point = 0x10000 + ((code_point & 0x3FF) << 10) + (escaped_unit(at) & 0x3FF);
        at += 6;
    }
    text_add_code_point(to, code_point);
    return at;
}

slice json_unescape(json_token token, text *scratch)
{
    scratch->count = 0;
    for (const char *at = token.at, *end = at + token.length; at < end;) {
        if (*at != '\\')
            text_add_char(scratch, *at++);
        else if (json_escape_length(at, end))
            at = add_escape(scratch, at, end);
        else /* Its writer escaped nothing, so the \t of C:\work\train.py is no tab. */
            return json_slice(token);
    }
    return text_slice(scratch);
}

const char *json_guess_next_object(const char *at, const char *end)
{
    while (at < end && (at = memchr(at, '}', (size_t)(end - at)))) {
        at = json_skip_space(at + 1, end);
        if (at == end || *at != ',')
            continue;
        const char *brace = at = json_skip_space(at + 1, end);
        if (at == end || *at != '{')
            continue;
        at = json_skip_space(at + 1, end);
        if (at < end && *at == '"')
            return brace;
    }
    return NULL;
}
