/* Reads CSV one row at a time, so memory does not grow with the file. The separator is the commonest one in the
 * header. Whether a comma or a point is the decimal mark is learnt from the numbers themselves. */
#include "io/csv.h"

#include <strings.h>

enum { BUFFER_BYTES = 64 << 10, MOST_TITLE_LINES = 32 };

static const char separators[] = ",;\t|";

/* The header's line and its number from 0; `at` is NULL if there is none. */
static slice find_header(source *input, const char *headings, size_t *number)
{
    slice rest = source_head(input), line;
    for (*number = 0; *number < MOST_TITLE_LINES && rest.length; ++*number) {
        for (line = (slice){rest.at, 0}; line.length < rest.length && !strchr("\r\n", rest.at[line.length]);)
            line.length++;
        rest = slice_from(rest, line.length);
        rest = slice_from(rest, slice_starts(rest, "\r\n") ? 2 : MIN(rest.length, 1));
        bool has_all = true;
        for (slice wanted = slice_of(headings), heading; has_all && slice_split(&wanted, '|', &heading);)
            has_all = holds_any(line, arena_copy(input->arena, heading.at, heading.length));
        if (has_all)
            return line;
    }
    return (slice){0};
}

bool csv_has_header(source *input, const char *headings)
{
    size_t number;
    return find_header(input, headings, &number).at != NULL;
}

static char commonest_separator(slice line)
{
    size_t counts[sizeof separators] = {0}, best = 0;
    for (size_t at = 0; at < line.length; at++)
        for (size_t i = 0; separators[i]; i++)
            counts[i] += line.at[at] == separators[i];
    for (size_t i = 1; separators[i]; i++)
        best = counts[i] > counts[best] ? i : best;
    return separators[best];
}

csv_reader *csv_open(source *input, const char *headings)
{
    size_t lines_above;
    slice header = find_header(input, headings, &lines_above);
    size_t skipped = header.at ? (size_t)(header.at - source_head(input).at) : 0;
    csv_reader *reader = NEW(input->arena, csv_reader);
    *reader = (csv_reader){.input = input,
                           .separator = commonest_separator(header),
                           .next_line = lines_above + 1,
                           .buffer = arena_resize(input->arena, NULL, BUFFER_BYTES),
                           .row = {.arena = input->arena},
                           .number = {.arena = input->arena}};
    source_read(input, reader->buffer, skipped + (slice_starts(header, "\xEF\xBB\xBF") ? 3 : 0));
    csv_next_row(reader);
    return reader;
}

static inline int peek(csv_reader *reader)
{
    if (!reader->unread.length)
        reader->unread = (slice){reader->buffer, source_read(reader->input, reader->buffer, BUFFER_BYTES)};
    return reader->unread.length ? (unsigned char)reader->unread.at[0] : -1;
}

static inline int take(csv_reader *reader)
{
    int c = peek(reader);
    reader->unread = slice_from(reader->unread, c >= 0);
    return c;
}

/* Reads one line into `row` and `ends`. False at the end of the file. */
static bool read_line(csv_reader *reader)
{
    arena *owner = reader->row.arena;
    reader->row.count = reader->ends.count = 0;
    reader->line = reader->next_line;
    if (peek(reader) < 0)
        return false;
    for (bool quoted = false, at_start = true;;) {
        int c = take(reader);
        if (c == '\r' && peek(reader) == '\n')
            c = take(reader);
        bool ends_line = c == '\n' || c == '\r';
        reader->next_line += ends_line;
        if (c < 0 || (!quoted && (ends_line || c == reader->separator))) {
            vec_push(owner, &reader->ends, (uint32_t)reader->row.count);
            reader->is_cut_off = c < 0;
            at_start = true;
            if (c != reader->separator)
                return true;
        } else if (c == '"' && (quoted ? peek(reader) != '"' : at_start)) {
            quoted = !quoted;
            at_start = false;
        } else {
            text_add_char(&reader->row, (char)(c == '"' && quoted ? take(reader) : c));
            at_start &= c == ' ';
        }
        if (reader->row.count + reader->ends.count > LONGEST_CSV_ROW)
            fail(FAIL_INPUT,
                 "%s: the row at line %zu is longer than 16 MiB; look there for a quote that is never closed",
                 reader->input->path, reader->line);
    }
}

bool csv_next_row(csv_reader *reader)
{
    while (read_line(reader)) {
        const char *row = text_string(&reader->row);
        size_t start = 0, filled = 0;
        reader->cells.count = 0;
        EACH(end, &reader->ends) {
            vec_push(reader->row.arena, &reader->cells, slice_trim(slice_between(row + start, row + *end)));
            filled += vec_last(&reader->cells).length;
            start = *end;
        }
        if (filled)
            return true;
    }
    return false;
}

uint32_t csv_find(const csv_reader *reader, const char *headings)
{
    for (slice rest = slice_of(headings), heading; slice_split(&rest, '|', &heading);)
        for (uint32_t at = 0; at < reader->cells.count; at++)
            if (reader->cells.at[at].length == heading.length &&
                !strncasecmp(reader->cells.at[at].at, heading.at, heading.length))
                return at;
    return NONE;
}

/* A number's decimal mark, or 0 if it could as well be grouped digits, like 1,234. */
static char evident_mark(slice number)
{
    const char *point = memrchr(number.at, '.', number.length), *comma = memrchr(number.at, ',', number.length);
    if (!point == !comma)
        return (char)(!point ? 0 : point > comma ? '.' : ',');
    const char *last = point ? point : comma;
    if (memchr(number.at, *last, number.length) != last)
        return point ? ',' : '.';
    bool could_group = number.at + number.length - last == 4 && last - number.at <= 3 && number.at[0] != '0';
    return (char)(could_group ? 0 : *last);
}

static char decimal_mark_of(csv_reader *reader, uint32_t at, slice cell)
{
    if (!cell.length)
        return '.';
    vec_extend(reader->number.arena, &reader->column_marks, (size_t)at + 1);
    if (evident_mark(cell))
        reader->decimal_mark = reader->column_marks.at[at] = evident_mark(cell);
    if (reader->column_marks.at[at])
        return reader->column_marks.at[at];
    if (reader->separator == ';' && (!reader->decimal_mark || memchr(cell.at, ',', cell.length)))
        return ',';
    return (char)(reader->decimal_mark ? reader->decimal_mark : '.');
}

slice csv_number(csv_reader *reader, uint32_t at)
{
    slice cell = csv_cell(reader, at);
    char mark = decimal_mark_of(reader, at, cell);
    reader->number.count = 0;
    for (size_t i = 0; i < cell.length; i++) {
        bool groups = (unsigned char)cell.at[i] >= 0x80 || (cell.at[i] && strchr(".,' ", cell.at[i]));
        if (cell.at[i] == mark || !groups)
            text_add_char(&reader->number, (char)(cell.at[i] == mark ? '.' : cell.at[i]));
    }
    return text_slice(&reader->number);
}
