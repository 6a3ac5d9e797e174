/* Lines and aligned columns for a terminal. All text passes through here, so none of a trace's can command it. */
#ifndef OPL_SCREEN_TERMINAL_H
#define OPL_SCREEN_TERMINAL_H

#include "base/text.h"
#include "base/units.h"

typedef enum { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_ACCENT, STYLE_WARNING } text_style;

typedef struct {
    text text;
    text markdown; /* The same lines and grids, uncut. */
    size_t width;
    bool colour;
    bool is_raw, is_grouped; /* The user gave --raw, or --by. */
    size_t most_rows;        /* 0 lets each screen choose; SIZE_MAX shows everything, unfolded */
    const char *ordered_by;  /* The column that the user ordered the rows by, or NULL. */
    const char *arguments;   /* the user's paths, as they would be typed again */
} screen;

/* An empty screen with the settings of another, and adding what was drawn on it. */
screen screen_like(const screen *model);
void screen_append(screen *to, const screen *drawn);

/* Adds text with control characters made visible. */
void add_printable(text *to, const char *string);

/* A line, cut to the screen's width. */
void screen_line(screen *to, text_style style, const char *format, ...) PRINTF_LIKE(3);

/* A sentence on as many lines as it needs, those after the first indented. */
void screen_paragraph(screen *to, text_style style, size_t indent, const char *format, ...) PRINTF_LIKE(4);

void screen_blank(screen *to);
size_t screen_lines(const screen *of);

/* The last line: the command worth running next, and why. */
void screen_next(screen *to, const char *command, const char *why);

/* `usual`, unless the user asked for a number of rows. */
static inline size_t screen_rows(const screen *of, size_t usual)
{
    return of->most_rows ? of->most_rows : usual;
}

const char *share_bar(arena *owner, double share, size_t width);

typedef enum {
    ALIGN_RIGHT,
    ALIGN_LEFT,
    ALIGN_NAME, /* left, and loses its end when the screen is narrow */
    ALIGN_PATH, /* left, and loses its beginning */
    ALIGN_LIST, /* left, and goes on below when the screen is narrow */
    ALIGN_BAR,
} alignment;

typedef struct {
    screen *screen;
    VEC(alignment) columns;
    VEC(const char *) cells; /* the headings, then row after row */
} grid;

/* Columns come first. If no column has a heading, there is no line of headings. */
void grid_column(grid *to, const char *heading, alignment align);
void grid_cell(grid *to, const char *string);
void grid_draw(grid *from);

#endif
