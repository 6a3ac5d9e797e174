/* Wraps text for a terminal, and lays out grids. When a grid is too wide, its names are shortened
 * and its numbers stay whole. */
#include "screen/terminal.h"

#include <assert.h>
#include <math.h>

#include "screen/cut.h"
#include "screen/markdown.h"

enum { COLUMN_GAP = 2, NARROWEST_NAME = 14 };

/* About the lines that a list may take. That is room for the inputs of a product or of attention. */
enum { LIST_LINES = 3 };

static bool is_unsafe(uint32_t c)
{
    bool changes_direction = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || changes_direction;
}

void add_printable(text *to, const char *string)
{
    for (slice rest = slice_of(string); rest.length;) {
        uint32_t c = utf8_next(&rest);
        if (is_unsafe(c))
            text_printf(to, c < 0x100 ? "\\x%02x" : "\\u%04x", c);
        else
            text_add_code_point(to, c == NONE ? REPLACEMENT_CHARACTER : c);
    }
}

static const char *printable(arena *owner, const char *string)
{
    text safe = {.arena = owner};
    add_printable(&safe, string);
    return text_string(&safe);
}

static void set_style(screen *to, text_style style)
{
    static const char *const codes[] = {"\033[0m", "\033[1m", "\033[2m", "\033[36m", "\033[33m"};
    if (to->colour)
        text_add(&to->text, codes[style]);
}

static void add_line(screen *to, text_style style, size_t indent, slice line, size_t width)
{
    text_repeat(&to->text, " ", indent);
    set_style(to, style);
    add_cut(&to->text, line, width, false);
    set_style(to, STYLE_PLAIN);
    screen_blank(to);
}

static __attribute__((format(printf, 2, 0))) slice printed(screen *to, const char *format, va_list arguments)
{
    text raw = {.arena = to->text.arena};
    text_vprintf(&raw, format, arguments);
    return slice_of(printable(raw.arena, text_string(&raw)));
}

screen screen_like(const screen *model)
{
    screen blank = *model;
    blank.text = blank.markdown = (text){.arena = model->text.arena};
    return blank;
}

void screen_append(screen *to, const screen *drawn)
{
    text_add_slice(&to->text, text_slice(&drawn->text));
    text_add(&to->markdown, to->markdown.count && drawn->markdown.count ? "\n" : "");
    text_add_slice(&to->markdown, text_slice(&drawn->markdown));
}

void screen_line(screen *to, text_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    slice line = printed(to, format, arguments);
    va_end(arguments);
    markdown_paragraph(&to->markdown, style, line);
    add_line(to, style, 0, line, to->width);
}

void screen_paragraph(screen *to, text_style style, size_t indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    slice rest = printed(to, format, arguments);
    va_end(arguments);
    markdown_paragraph(&to->markdown, style, rest);
    for (size_t margin = 0; rest.length; margin = indent) {
        slice line = fitting(rest, to->width - margin);
        const char *space = line.length < rest.length ? memrchr(line.at, ' ', line.length + 1) : NULL;
        if (space && (size_t)(space - line.at) > line.length / 2)
            line = slice_between(line.at, space);
        add_line(to, style, margin, line, to->width);
        rest = slice_trim(slice_from(rest, line.length));
    }
}

void screen_blank(screen *to)
{
    text_add_char(&to->text, '\n');
}

size_t screen_lines(const screen *of)
{
    size_t lines = 0;
    EACH(c, &of->text)
        lines += *c == '\n';
    return lines;
}

void screen_next(screen *to, const char *command, const char *why)
{
    arena *owner = to->text.arena;
    const char *label = arena_printf(owner, "Next, %s:", why);
    const char *typed = printable(owner, arena_printf(owner, "opledger %s %s", command, to->arguments));
    markdown_command(&to->markdown, label, typed);
    /* Never cut, so that it can be pasted. */
    add_line(to, STYLE_FAINT, 0, slice_of(arena_printf(owner, "%s %s", label, typed)), SIZE_MAX);
}

const char *share_bar(arena *owner, double share, size_t width)
{
    static const char *const partial[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t eighths = (size_t)lround(fmin(fmax(share, 0), 1) * (double)width * 8);
    text bar = {.arena = owner};
    text_repeat(&bar, "█", eighths / 8);
    text_add(&bar, partial[eighths % 8]);
    return text_string(&bar);
}

void grid_column(grid *to, const char *heading, alignment align)
{
    vec_push(to->screen->text.arena, &to->columns, align);
    grid_cell(to, heading);
}

void grid_cell(grid *to, const char *string)
{
    arena *owner = to->screen->text.arena;
    vec_push(owner, &to->cells, printable(owner, string));
}

static bool can_shrink(alignment align)
{
    return align == ALIGN_NAME || align == ALIGN_PATH || align == ALIGN_LIST;
}

/* Narrows the widest name, over and over, until the grid fits or none can give more. */
static void fit_widths(const grid *from, size_t *widths)
{
    size_t total = 0;
    for (size_t at = 0; at < from->columns.count; at++) {
        if (can_shrink(from->columns.at[at]))
            widths[at] = MIN(widths[at], from->screen->width);
        total += widths[at] + (at ? COLUMN_GAP : 0);
    }
    for (; total > from->screen->width; total--) {
        size_t *widest = NULL;
        for (size_t at = 0; at < from->columns.count; at++)
            if (can_shrink(from->columns.at[at]) && widths[at] > (widest ? *widest : NARROWEST_NAME))
                widest = &widths[at];
        if (!widest)
            return;
        --*widest;
    }
}

/* Takes a line's worth off a cell: all of it if it fits, else as many whole items as do, else the first up to a comma.
 */
static slice take_line(const char **cell, size_t width)
{
    slice rest = slice_of(*cell), line = fitting(rest, width);
    if (line.length < rest.length) {
        const char *space = memrchr(line.at, ' ', line.length + 1), *comma = memrchr(line.at, ',', line.length);
        line = space && space > line.at ? slice_between(line.at, space)
               : comma                  ? slice_between(line.at, comma + 1)
                                        : line;
    }
    line = line.length ? line : rest;
    *cell += line.length + (rest.at[line.length] == ' ');
    return line;
}

/* Draws one line of a row and leaves the rest in its cells. Returns whether any is left. */
static bool draw_line(const grid *from, const char **cells, const size_t *widths, bool is_heading)
{
    screen *to = from->screen;
    size_t owed = 0;
    bool goes_on = false;
    for (size_t at = 0; at < from->columns.count; at++) {
        slice cell = take_line(&cells[at], widths[at]);
        alignment align = from->columns.at[at];
        size_t spare = widths[at] - MIN(widths[at], width_of(cell)), before = align == ALIGN_RIGHT ? spare : 0;
        text_style style = is_heading ? STYLE_FAINT : align == ALIGN_BAR ? STYLE_ACCENT : STYLE_PLAIN;
        /* Spaces are owed until text follows them, so that no line ends in any. */
        owed += before;
        if (cell.length) {
            text_repeat(&to->text, " ", owed);
            owed = 0;
            if (style)
                set_style(to, style);
            text_add_slice(&to->text, cell);
            if (style)
                set_style(to, STYLE_PLAIN);
        }
        owed += spare - before + COLUMN_GAP;
        goes_on |= *cells[at] != '\0';
    }
    screen_blank(to);
    return goes_on;
}

void grid_draw(grid *from)
{
    arena *owner = from->screen->text.arena;
    size_t columns = from->columns.count, *widths = NEW_ARRAY(owner, size_t, columns);
    if (!columns)
        return;
    assert(from->cells.count % columns == 0 && "the last row is whole");
    markdown_grid(&from->screen->markdown, from);
    bool has_headings = false;
    for (size_t i = 0; i < from->cells.count; i++) {
        widths[i % columns] = MAX(widths[i % columns], width_of(slice_of(from->cells.at[i])));
        has_headings |= i < columns && from->cells.at[i][0];
    }
    fit_widths(from, widths);
    for (size_t at = 0; at < columns; at++)
        cut_column(owner, from->cells.at + at, from->cells.count / columns, columns,
                   widths[at] * (from->columns.at[at] == ALIGN_LIST ? LIST_LINES : 1),
                   from->columns.at[at] == ALIGN_PATH);
    for (size_t first = has_headings ? 0 : columns; first < from->cells.count; first += columns)
        while (draw_line(from, from->cells.at + first, widths, first == 0))
            continue;
}
