/* The `xlsx` export: a workbook with one sheet for each view. Names are written as text cells, so that none is ever
 * taken for a formula. The whole workbook is held in memory, and is read back before it replaces a file. */
#include <inttypes.h>
#include <xlsxwriter.h>

#include "export/exports.h"
#include "export/workbook_check.h"
#include "views/overview.h"

enum { LONGEST_CELL_BYTES = 32000, MOST_ROWS = LXW_ROW_MAX - 1, TEXT_WIDTH = 44, NUMBER_WIDTH = 15 };
#define LARGEST_EXACT ((int64_t)1 << 53)

typedef struct {
    lxw_workbook *book;
    lxw_format *heading, *whole, *percent;
    arena *scratch;
    text *cell; /* room for the text of one cell */
} workbook;

static void free_workbook(void *context)
{
    if (((workbook *)context)->book)
        lxw_workbook_free(((workbook *)context)->book);
}

/* A workbook spells a character that XML forbids as _xFFFF_. The library does that only for control characters. */
static const char *cell_text(text *cell, const char *string)
{
    cell->count = 0;
    /* The library takes text between <r> tags for markup of its own. */
    text_add(cell, starts_with(string, "<r>") ? " " : "");
    slice rest = slice_of(string);
    while (rest.length && cell->count < LONGEST_CELL_BYTES) {
        bool looks_like_escape =
            slice_starts(rest, "_x") && strspn(rest.at + 2, "0123456789ABCDEFabcdef") == 4 && rest.at[6] == '_';
        uint32_t character = utf8_next(&rest);
        if (looks_like_escape || character == 0xFFFE || character == 0xFFFF)
            text_printf(cell, "_x%04X_", character);
        else
            text_add_code_point(cell, character == NONE ? REPLACEMENT_CHARACTER : character);
    }
    text_add(cell, rest.length ? "…" : "");
    return text_string(cell);
}

static lxw_error write_text(const workbook *file, lxw_worksheet *sheet, size_t row, size_t at, const char *string)
{
    return worksheet_write_string(sheet, (lxw_row_t)row, (lxw_col_t)at, cell_text(file->cell, string),
                                  row ? NULL : file->heading);
}

static lxw_error write_value(const workbook *file, lxw_worksheet *sheet, size_t row, size_t at, column_type type,
                             const value *cell)
{
    if (cell->type == VALUE_NULL)
        return LXW_NO_ERROR;
    if (cell->type == VALUE_TEXT)
        return write_text(file, sheet, row, at, cell->text);
    if (type == COLUMN_BOOLEAN)
        return worksheet_write_boolean(sheet, (lxw_row_t)row, (lxw_col_t)at, cell->integer != 0, NULL);
    if (cell->type == VALUE_INTEGER && type == COLUMN_ID &&
        (cell->integer > LARGEST_EXACT || cell->integer < -LARGEST_EXACT))
        return write_text(file, sheet, row, at, arena_printf(file->scratch, "%" PRId64, cell->integer));
    return worksheet_write_number(sheet, (lxw_row_t)row, (lxw_col_t)at,
                                  cell->type == VALUE_REAL ? cell->real : (double)cell->integer,
                                  type == COLUMN_SHARE                       ? file->percent
                                  : type == COLUMN_REAL || type == COLUMN_ID ? NULL
                                                                             : file->whole);
}

static void write_sheet(const workbook *file, const table *rows, table *notes)
{
    lxw_worksheet *sheet = workbook_add_worksheet(file->book, rows->command);
    size_t count = MIN(table_rows(rows), MOST_ROWS), columns = MIN(rows->columns.count, LXW_COL_MAX);
    if (!sheet)
        fail_out_of_memory();
    if (count < table_rows(rows))
        table_note(notes, "a sheet holds %zu rows, so %zu of %s were left out; use --format csv", count,
                   table_rows(rows) - count, rows->command);
    for (size_t at = 0; at < columns; at++) {
        const column *one = &rows->columns.at[at];
        worksheet_set_column(sheet, (lxw_col_t)at, (lxw_col_t)at, one->type == COLUMN_TEXT ? TEXT_WIDTH : NUMBER_WIDTH,
                             NULL);
        lxw_error error = write_text(file, sheet, 0, at, one->name);
        for (size_t row = 0; row < count && !error; row++)
            error = write_value(file, sheet, row + 1, at, one->type, table_at(rows, row, at));
        if (error)
            fail(FAIL_INPUT, "the sheet %s could not be made: %s", rows->command, lxw_strerror(error));
    }
    worksheet_freeze_panes(sheet, 1, 0);
    worksheet_autofilter(sheet, 0, 0, (lxw_row_t)count, (lxw_col_t)(columns - 1));
}

void export_xlsx(export_target *to, const question *question)
{
    table_list tables = overview_tables(question);
    table *told = table_new(question->scratch, "notes");
    TABLE_COLUMNS(told, {"view", COLUMN_TEXT}, {"note", COLUMN_TEXT});
    EACH(rows, &tables) {
        EACH(note, &(*rows)->notes) {
            put_text(told, (*rows)->command);
            put_text(told, *note);
        }
    }
    vec_push(question->scratch, &tables, told);

    workbook *file = NEW(question->scratch, workbook);
    file->scratch = question->scratch;
    file->cell = &(text){.arena = question->scratch};
    arena_defer(question->scratch, free_workbook, file);
    if (!(file->book = workbook_new(output_file_name(to->file))) ||
        !(file->heading = workbook_add_format(file->book)) || !(file->whole = workbook_add_format(file->book)) ||
        !(file->percent = workbook_add_format(file->book)))
        fail_out_of_memory();
    format_set_bold(file->heading);
    format_set_num_format(file->whole, "#,##0");
    format_set_num_format(file->percent, "0.0%");
    EACH(rows, &tables)
        write_sheet(file, *rows, to->notes);
    lxw_error error = workbook_close(file->book);
    file->book = NULL;
    if (error || !workbook_is_whole(question->scratch, output_file_name(to->file)))
        fail(FAIL_INPUT, "%s: cannot be written: %s; check that there is room here and in /tmp", to->file->path,
             error ? lxw_strerror(error) : "a temporary sheet was cut short");
}
