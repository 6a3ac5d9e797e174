/* A cursor over JSON text in memory that accepts what profilers really write, and counts each repair. It builds no
 * tree and does not recurse: a container is a token, which another cursor can enter. */
#ifndef OPL_IO_JSON_H
#define OPL_IO_JSON_H

#include "base/number.h"
#include "base/text.h"

typedef enum {
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ESCAPED, /* a string with a backslash in it */
    JSON_ARRAY,
    JSON_OBJECT,
} json_type;

/* The text of a value: a string's without its quotes, a container's with its brackets. */
typedef struct {
    const char *at;
    uint32_t length;
    uint32_t type;
} json_token;

typedef enum {
    JSON_OK,
    JSON_SHORT, /* the text ended too soon to tell */
    JSON_BROKEN,
} json_status;

/* What had to be mended or skipped to read on. A reader reports each as the anomaly of the same name. */
typedef enum {
    JSON_BARE_QUOTE,
    JSON_BARE_WORD,
    JSON_MISSING_VALUE,
    JSON_CONTROL_CHARACTER,
    JSON_BAD_ESCAPE,
    JSON_TRAILING_COMMA,
    JSON_CUT_OFF,
    JSON_SKIPPED_EVENT,
    JSON_SKIPPED_DATA,
    JSON_REPAIR_KINDS,
} json_repair;

typedef struct {
    const char *at, *end;
    json_status status;
    bool at_first; /* just inside a bracket */
    uint32_t repairs[JSON_REPAIR_KINDS];
} json_cursor;

static inline slice json_slice(json_token token)
{
    return (slice){token.at, token.length};
}

static inline bool json_is_string(json_token token)
{
    return token.type == JSON_STRING || token.type == JSON_ESCAPED;
}

static inline const char *json_skip_space(const char *at, const char *end)
{
    while (at < end && is_space(*at))
        at++;
    return at;
}

/* A cursor inside a container. For any other token it yields nothing. */
json_cursor json_enter(json_token container);

/* A whole document as a token. */
json_token json_document(slice document);

/* Steps past the next key and its colon. False at the object's end, which is consumed, or when status is not OK. */
bool json_next_key(json_cursor *cursor, json_token *key);

/* Reads the value after a key. */
bool json_member_value(json_cursor *cursor, json_token *out);

bool json_next_member(json_cursor *cursor, json_token *key, json_token *out);
bool json_next_element(json_cursor *cursor, json_token *out);

/* An object's member, or null. */
json_token json_get(json_token object, const char *key);

/* A string's text, or any other token's as it stands. May use `scratch`. */
slice json_unescape(json_token token, text *scratch);

static inline slice json_text(json_token token, text *scratch)
{
    return token.type == JSON_ESCAPED ? json_unescape(token, scratch) : json_slice(token);
}

/* Numbers are taken from strings too. */
static inline bool json_integer(json_token token, int64_t *out)
{
    return token.type != JSON_NULL && parse_integer(json_slice(token), out);
}

static inline int64_t json_integer_or(json_token token, int64_t otherwise)
{
    int64_t number;
    return json_integer(token, &number) ? number : otherwise;
}

/* The length of the escape whose backslash is at `at`, or 0 if it is not a valid one. */
size_t json_escape_length(const char *at, const char *end);

/* The first brace in the text that looks like the start of an array's next object: `}, {"`. NULL if there is none. */
const char *json_guess_next_object(const char *at, const char *end);

#endif
