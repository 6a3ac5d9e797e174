#include "record/remote/request.h"

#include <string.h>

typedef struct {
    const char *at;
    size_t length;
} piece;

static piece next_word(piece *rest)
{
    const char *space = memchr(rest->at, ' ', rest->length);
    piece word = {rest->at, space ? (size_t)(space - rest->at) : rest->length};
    size_t taken = word.length + (space != NULL);
    *rest = (piece){rest->at + taken, rest->length - taken};
    return word;
}

static bool is_word(piece word, const char *text)
{
    return word.length == strlen(text) && !memcmp(word.at, text, word.length);
}

/* Not isalpha(), which follows the program's locale. */
static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_made_of(piece word, const char *punctuation)
{
    for (size_t i = 0; i < word.length; i++)
        if (!is_letter(word.at[i]) && !is_digit(word.at[i]) && !(word.at[i] && strchr(punctuation, word.at[i])))
            return false;
    return true;
}

bool remote_is_name(const char *text, size_t length)
{
    return length && length < REMOTE_NAME_BYTES && is_letter(*text) && is_made_of((piece){text, length}, ".:-");
}

/* 0 for anything out of range. */
static int runs_of(piece word)
{
    int runs = 0;
    for (size_t i = 0; i < word.length; i++)
        if (!is_digit(word.at[i]) || (runs = runs * 10 + (word.at[i] - '0')) > REMOTE_MOST_RUNS)
            return 0;
    return runs;
}

const char *remote_parse_request(remote_request *out, const char *line, size_t length)
{
    *out = (remote_request){0};
    piece rest = {line, length};
    if (!is_word(next_word(&rest), "opledger"))
        return "not a request";
    if (!is_word(next_word(&rest), "1"))
        return "the program speaks version 1 of the protocol; use an opledger that does";

    piece verb = next_word(&rest);
    if (is_word(verb, "describe"))
        return rest.length ? "describe takes no arguments" : NULL;
    if (is_word(verb, "capture")) {
        out->verb = REMOTE_CAPTURE;
    } else if (is_word(verb, "run")) {
        out->verb = REMOTE_RUN;
        piece function = next_word(&rest);
        if (!remote_is_name(function.at, function.length))
            return "not a function's name";
        memcpy(out->function, function.at, function.length);
        if (!(out->runs = runs_of(next_word(&rest))))
            return "runs must be from 1 to 1000000";
    } else {
        return "unknown request";
    }
    if (rest.length >= sizeof out->counters || !is_made_of(rest, ",.:-"))
        return "not a list of counters";
    memcpy(out->counters, rest.at, rest.length);
    return NULL;
}
