/* Each step is tried on the window as it is. If the text ends too soon to tell, more is read and the step is tried
 * again. The window at least doubles for a value that does not fit, which keeps the work linear. */
#include "io/json_reader.h"

#include <inttypes.h>

enum { WINDOW_BYTES = 256 << 10 };

static _Noreturn void fail_here(const json_reader *reader, const char *why)
{
    fail(FAIL_INPUT, "%s: the JSON is damaged near byte %" PRId64 " (%s); copy or record it again", reader->input->path,
         reader->window_offset + (reader->cursor.at - reader->window.at), why);
}

/* Keeps what the cursor has not passed, and adds to it. False at the end of the file. */
static bool read_more(json_reader *reader)
{
    text *window = &reader->window;
    size_t kept = (size_t)(reader->cursor.end - reader->cursor.at), wanted = MAX(kept, WINDOW_BYTES);
    if (kept > LONGEST_JSON_VALUE)
        fail_here(reader, "a record goes on for more than 64 MiB");
    reader->window_offset += reader->cursor.at - window->at;
    memmove(window->at, reader->cursor.at, kept);
    window->count = kept;
    vec_reserve(window->arena, window, wanted);
    window->count += source_read(reader->input, window->at + kept, wanted);
    reader->cursor.at = window->at;
    reader->cursor.end = window->at + window->count;
    return window->count > kept;
}

json_reader json_reader_open(source *input)
{
    json_reader reader = {.input = input, .window = {.arena = input->arena}};
    vec_reserve(input->arena, &reader.window, WINDOW_BYTES);
    reader.cursor.at = reader.cursor.end = reader.window.at;
    read_more(&reader);
    reader.cursor.at += slice_starts(text_slice(&reader.window), "\xEF\xBB\xBF") ? 3 : 0;
    return reader;
}

/* Moves to the next byte that is not white space. False if there is none. */
static bool find_text(json_reader *reader)
{
    json_cursor *cursor = &reader->cursor;
    while (!reader->is_cut_off && (cursor->at = json_skip_space(cursor->at, cursor->end)) == cursor->end)
        reader->is_cut_off = !read_more(reader);
    return !reader->is_cut_off;
}

static bool take_step(json_reader *reader, bool (*step)(json_cursor *, json_token *), json_token *out)
{
    while (!reader->is_cut_off) {
        json_cursor tried = reader->cursor;
        bool found = step(&tried, out);
        if (tried.status == JSON_BROKEN)
            fail_here(reader, "a quote, a comma or a bracket is out of place");
        if (tried.status == JSON_OK) {
            reader->cursor = tried;
            return found;
        }
        reader->is_cut_off = !read_more(reader);
    }
    return false;
}

bool json_reader_enter(json_reader *reader, char bracket)
{
    if (!find_text(reader) || *reader->cursor.at != bracket)
        return false;
    reader->cursor.at++;
    reader->cursor.at_first = true;
    return true;
}

bool json_reader_next_key(json_reader *reader, json_token *key)
{
    return take_step(reader, json_next_key, key);
}

bool json_reader_next_element(json_reader *reader, json_token *element)
{
    return take_step(reader, json_next_element, element);
}

bool json_reader_has_element(json_reader *reader)
{
    if (!find_text(reader))
        return false;
    char next = *reader->cursor.at;
    if (next != ']' && next != ',' && !reader->cursor.at_first)
        fail_here(reader, "a comma is missing");
    reader->cursor.at += next == ']' || next == ',';
    reader->cursor.at_first = false;
    return next != ']';
}

bool json_reader_value(json_reader *reader, json_token *value)
{
    return take_step(reader, json_member_value, value);
}

void json_reader_skip(json_reader *reader)
{
    json_token ignored;
    if (!json_reader_enter(reader, '{') && !json_reader_enter(reader, '[')) {
        json_reader_value(reader, &ignored);
        return;
    }
    json_cursor *cursor = &reader->cursor;
    cursor->at_first = false;
    bool in_string = false, is_escaped = false;
    for (int depth = 1; depth && (cursor->at < cursor->end || find_text(reader));) {
        char c = *cursor->at++;
        if (in_string) {
            in_string = is_escaped || c != '"';
            is_escaped = !is_escaped && c == '\\';
        } else {
            in_string = c == '"';
            depth += (c == '{' || c == '[') - (c == '}' || c == ']');
        }
        if (depth > DEEPEST_JSON)
            fail_here(reader, "it nests more than 256 levels deep");
    }
}

void json_reader_finish(json_reader *reader)
{
    bool was_cut_off = reader->is_cut_off;
    if (find_text(reader))
        fail_here(reader, "text follows its last bracket");
    reader->is_cut_off = was_cut_off || source_was_cut_off(reader->input);
}
