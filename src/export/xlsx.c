/* The `xlsx` export: a workbook with one sheet for each view. Names are written as text cells, so that none is ever
 * taken for a formula. Times are shown in milliseconds, though their cells hold nanoseconds as the columns' names say.
 * The workbook is read back before it replaces a file. */
#include <inttypes.h>
#include <xlsxwriter.h>

#include "base/system.h"
#include "export/exports.h"
#include "export/workbook_check.h"
#include "views/overview.h"
#include "views/views.h"

enum { LONGEST_CELL_BYTES = 32000, MOST_ROWS = LXW_ROW_MAX - 1, TEXT_WIDTH = 44, NUMBER_WIDTH = 15 };

/* The library holds about 100 bytes for a cell. Beyond this many steps, rows go to disk as they are written, and the
 * steps are tabulated this many at a time. */
enum { ROWS_AT_ONCE = 1 << 14 };

#define LARGEST_EXACT ((int64_t)1 << 53)

typedef struct {
    lxw_workbook *book;
    lxw_format *heading, *whole, *percent, *time;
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
                                  : type == COLUMN_NS                        ? file->time
                                  : type == COLUMN_REAL || type == COLUMN_ID ? NULL
                                                                             : file->whole);
}

static void require_written(lxw_error error, const table *rows)
{
    if (error)
        fail(FAIL_INPUT, "the sheet %s could not be made: %s", rows->command, lxw_strerror(error));
}

/* Makes a sheet with the headings of a table that has `count` rows in all. */
static lxw_worksheet *begin_sheet(const workbook *file, const table *rows, size_t count, table *notes)
{
    lxw_worksheet *sheet = workbook_add_worksheet(file->book, rows->command);
    size_t columns = MIN(rows->columns.count, LXW_COL_MAX);
    if (!sheet)
        fail(FAIL_INPUT, "the sheet %s could not be made; check that there is room in TMPDIR", rows->command);
    if (count > MOST_ROWS)
        table_note(notes, "a sheet holds %d rows, so %zu of %s were left out; use --format csv", MOST_ROWS,
                   count - MOST_ROWS, rows->command);
    for (size_t at = 0; at < columns; at++) {
        const column *one = &rows->columns.at[at];
        worksheet_set_column(sheet, (lxw_col_t)at, (lxw_col_t)at, one->type == COLUMN_TEXT ? TEXT_WIDTH : NUMBER_WIDTH,
                             NULL);
        require_written(write_text(file, sheet, 0, at, one->name), rows);
    }
    worksheet_freeze_panes(sheet, 1, 0);
    worksheet_autofilter(sheet, 0, 0, (lxw_row_t)MIN(count, MOST_ROWS), (lxw_col_t)(columns - 1));
    return sheet;
}

static void write_rows(const workbook *file, lxw_worksheet *sheet, const table *rows, size_t first)
{
    for (size_t row = 0; row < table_rows(rows) && first + row < MOST_ROWS; row++)
        for (size_t at = 0; at < MIN(rows->columns.count, LXW_COL_MAX); at++)
            require_written(
                write_value(file, sheet, first + row + 1, at, rows->columns.at[at].type, table_at(rows, row, at)),
                rows);
}

static void write_steps(const workbook *file, const question *question, const table *model, table *notes)
{
    struct question apart = *question;
    apart.scratch = arena_child(question->scratch);
    step_list list = list_steps(&apart);
    lxw_worksheet *sheet = begin_sheet(file, model, list.order.count, notes);
    arena *piece = arena_child(apart.scratch);
    for (size_t first = 0; first < MIN(list.order.count, MOST_ROWS); first += ROWS_AT_ONCE) {
        write_rows(file, sheet, tabulate_steps(piece, &list, first, ROWS_AT_ONCE), first);
        arena_clear(piece);
    }
    arena_clear(apart.scratch);
}

/* The table of steps has only its first rows. */
static table_list tables_of_sheets(const question *question)
{
    struct question first_steps = *question;
    first_steps.most_steps = ROWS_AT_ONCE;
    table_list tables = overview_tables(&first_steps);
    table *told = table_new(question->scratch, "notes");
    TABLE_COLUMNS(told, {"view", COLUMN_TEXT}, {"note", COLUMN_TEXT});
    EACH(rows, &tables) {
        EACH(note, &(*rows)->notes) {
            put_text(told, (*rows)->command);
            put_text(told, *note);
        }
    }
    vec_push(question->scratch, &tables, told);
    return tables;
}

static lxw_format *number_format(const workbook *file, const char *code)
{
    lxw_format *format = workbook_add_format(file->book);
    if (!format)
        fail_out_of_memory();
    format_set_num_format(format, code);
    return format;
}

void export_xlsx(export_target *to, const question *question)
{
    table_list tables = tables_of_sheets(question);
    lxw_workbook_options options = {.tmpdir = (char *)system_temporary_folder()};
    EACH(rows, &tables)
        options.constant_memory |= table_rows(*rows) >= ROWS_AT_ONCE;

    workbook *file = NEW(question->scratch, workbook);
    file->scratch = question->scratch;
    file->cell = &(text){.arena = question->scratch};
    arena_defer(question->scratch, free_workbook, file);
    if (!(file->book = workbook_new_opt(output_file_name(to->file), &options)))
        fail(FAIL_INPUT, "%s: cannot be written; check that TMPDIR names a folder with room", to->file->path);
    format_set_bold(file->heading = number_format(file, "General"));
    file->whole = number_format(file, "#,##0");
    file->percent = number_format(file, "0.0%");
    file->time = number_format(file, "#,##0.000,,\" ms\""); /* Each comma at the end divides by a thousand. */
    EACH(rows, &tables) {
        if (!strcmp((*rows)->command, "steps") && table_rows(*rows) == ROWS_AT_ONCE)
            write_steps(file, question, *rows, to->notes);
        else
            write_rows(file, begin_sheet(file, *rows, table_rows(*rows), to->notes), *rows, 0);
    }
    lxw_error error = workbook_close(file->book);
    file->book = NULL;
    if (error || !workbook_is_whole(question->scratch, output_file_name(to->file)))
        fail(FAIL_INPUT, "%s: cannot be written: %s; check that there is room here and in %s", to->file->path,
             error ? lxw_strerror(error) : "a temporary sheet was cut short", options.tmpdir);
}
