/* Measures, cuts and wraps text for a terminal, and lays out grids. When a grid is too wide, its names are shortened
 * and its numbers stay whole. */
#include "screen/terminal.h"

#include <math.h>

enum { COLUMN_GAP = 2, NARROWEST_NAME = 14 };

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

/* Columns on a terminal, without asking the locale: East Asian scripts and emoji take two, accents none. */
static size_t character_width(uint32_t c)
{
    if (c >= 0x300 && c <= 0x36F)
        return 0;
    return 1 + (size_t)((c >= 0x1100 && c <= 0x115F) || (c >= 0x2E80 && c <= 0xD7A3) || (c >= 0xF900 && c <= 0xFAFF) ||
                        (c >= 0xFF00 && c <= 0xFF60) || (c >= 0x1F300 && c <= 0x3FFFD));
}

static size_t width_of(slice rest)
{
    size_t width = 0;
    while (rest.length)
        width += character_width(utf8_next(&rest));
    return width;
}

/* The longest beginning that fits. */
static slice fitting(slice whole, size_t width)
{
    slice rest = whole;
    for (slice after = rest; rest.length; rest = after) {
        size_t next = character_width(utf8_next(&after));
        if (next > width)
            break;
        width -= next;
    }
    return slice_between(whole.at, rest.at);
}

/* Adds the text, with an ellipsis for what does not fit, and returns the width used. */
static size_t add_cut(text *to, slice whole, size_t width, bool keep_end)
{
    size_t full = width_of(whole), start = to->count;
    if (full <= width) {
        text_add_slice(to, whole);
        return full;
    }
    if (keep_end) {
        while (full >= width && whole.length)
            full -= character_width(utf8_next(&whole));
        text_add(to, "…");
        text_add_slice(to, whole);
    } else {
        text_add_slice(to, fitting(whole, width - 1));
        text_add(to, "…");
    }
    return width_of(slice_from(text_slice(to), start));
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

void screen_line(screen *to, text_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    slice line = printed(to, format, arguments);
    va_end(arguments);
    add_line(to, style, 0, line, to->width);
}

void screen_paragraph(screen *to, text_style style, size_t indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    slice rest = printed(to, format, arguments);
    va_end(arguments);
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
    const char *line = arena_printf(owner, "Next, %s: opledger %s %s", why, command, to->arguments);
    /* Never cut, so that it can be pasted. */
    add_line(to, STYLE_FAINT, 0, slice_of(printable(owner, line)), SIZE_MAX);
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

/* Narrows the widest name, over and over, until the grid fits or none can give more. */
static void fit_widths(const grid *from, size_t *widths)
{
    size_t total = 0;
    for (size_t at = 0; at < from->columns.count; at++) {
        if (from->columns.at[at] == ALIGN_NAME || from->columns.at[at] == ALIGN_PATH)
            widths[at] = MIN(widths[at], from->screen->width);
        total += widths[at] + (at ? COLUMN_GAP : 0);
    }
    for (; total > from->screen->width; total--) {
        size_t *widest = NULL;
        for (size_t at = 0; at < from->columns.count; at++)
            if ((from->columns.at[at] == ALIGN_NAME || from->columns.at[at] == ALIGN_PATH) &&
                widths[at] > (widest ? *widest : NARROWEST_NAME))
                widest = &widths[at];
        if (!widest)
            return;
        --*widest;
    }
}

void grid_draw(grid *from)
{
    screen *to = from->screen;
    size_t columns = from->columns.count, *widths = NEW_ARRAY(to->text.arena, size_t, columns), owed = 0;
    if (!columns)
        return;
    bool has_headings = false;
    for (size_t i = 0; i < from->cells.count; i++) {
        widths[i % columns] = MAX(widths[i % columns], width_of(slice_of(from->cells.at[i])));
        has_headings |= i < columns && from->cells.at[i][0];
    }
    fit_widths(from, widths);
    for (size_t i = has_headings ? 0 : columns; i < from->cells.count; i++) {
        size_t at = i % columns, used = 0;
        slice cell = slice_of(from->cells.at[i]);
        alignment align = from->columns.at[at];
        size_t before = align == ALIGN_RIGHT ? widths[at] - width_of(cell) : 0;
        text_style style = i < columns ? STYLE_FAINT : align == ALIGN_BAR ? STYLE_ACCENT : STYLE_PLAIN;
        /* Spaces are owed until text follows them, so that no line ends in any. */
        owed += before;
        if (cell.length) {
            text_repeat(&to->text, " ", owed);
            owed = 0;
            if (style)
                set_style(to, style);
            used = add_cut(&to->text, cell, widths[at], align == ALIGN_PATH);
            if (style)
                set_style(to, STYLE_PLAIN);
        }
        owed += widths[at] - before - used + COLUMN_GAP;
        if (at + 1 == columns) {
            screen_blank(to);
            owed = 0;
        }
    }
}
