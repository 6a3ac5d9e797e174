/* Rows of a CSV file, also as a spreadsheet saves it: any usual separator, lines above the header, empty rows. */
#ifndef OPL_IO_CSV_H
#define OPL_IO_CSV_H

#include "base/text.h"
#include "io/source.h"

#define LONGEST_CSV_ROW ((size_t)16 << 20)

typedef struct {
    source *input;
    char separator;
    size_t line;            /* where the current row began, from 1 */
    bool is_cut_off;        /* the current row ended with the file, and not with a line break */
    VEC(slice) cells;       /* unquoted and trimmed */
    char decimal_mark;      /* 0 until a number has shown it */
    VEC(char) column_marks; /* a spreadsheet leaves the points in a column that it took for text */

    size_t next_line;
    slice unread;
    char *buffer;
    text row, number;
    u32_vec ends;
} csv_reader;

/* Whether a line near the file's start holds all of the `|`-separated headings, in any case. */
bool csv_has_header(source *input, const char *headings);

/* Reads up to and including that line, whose cells are then the current row. */
csv_reader *csv_open(source *input, const char *headings);

/* Moves to the next row that is not empty. */
bool csv_next_row(csv_reader *reader);

/* The first cell of the current row that equals one of the `|`-separated headings, in any case; else NONE. */
uint32_t csv_find(const csv_reader *reader, const char *headings);

static inline slice csv_cell(const csv_reader *reader, uint32_t at)
{
    return at < reader->cells.count ? reader->cells.at[at] : slice_of("");
}

/* A cell's number with a decimal point and no grouping. Valid until the next call. */
slice csv_number(csv_reader *reader, uint32_t at);

#endif
