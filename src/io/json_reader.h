/* Steps through a JSON file of any shape and size, holding only the value at hand. It is the careful cursor of json.h
 * over a window that slides, for documents whose records lie in several arrays.
 *
 * It never recurses, and refuses text that nests deeper than DEEPEST_JSON. Broken text fails with its place. When the
 * file ends too soon, `is_cut_off` is set and every call from then on returns false. */
#ifndef OPL_IO_JSON_READER_H
#define OPL_IO_JSON_READER_H

#include "io/json.h"
#include "io/source.h"

#define LONGEST_JSON_VALUE ((size_t)64 << 20)
enum { DEEPEST_JSON = 256 };

typedef struct {
    source *input;
    text window;
    int64_t window_offset; /* Where in the file the window begins. */
    json_cursor cursor;    /* Its `repairs` count those of the whole file. */
    bool is_cut_off;
} json_reader;

json_reader json_reader_open(source *input);

/* Steps inside the next value if it opens with this bracket. Otherwise the value is still to be read or skipped. */
bool json_reader_enter(json_reader *reader, char bracket);

/* These are false at the container's end, which is consumed. A token is valid until the next call. */
bool json_reader_next_key(json_reader *reader, json_token *key);
bool json_reader_next_element(json_reader *reader, json_token *element);

/* Moves to an array's next element without reading it, so that it can be entered. */
bool json_reader_has_element(json_reader *reader);

/* The value after a key. */
bool json_reader_value(json_reader *reader, json_token *value);

/* Passes over that value, however long it is. */
void json_reader_skip(json_reader *reader);

/* After the outermost bracket has closed: fails if more text follows. */
void json_reader_finish(json_reader *reader);

#endif
