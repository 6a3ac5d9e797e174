/* The public calls that read an answer's cells and notes, and write it as a screen, Markdown, CSV or JSON. */
#include "api/boundary.h"
#include "io/rows.h"
#include "screen/markdown.h"
#include "screen/screens.h"

enum { PLAIN_WIDTH = 120 };

void opl_table_free(opl_table *table)
{
    handle_free(table);
}

size_t opl_table_rows(const opl_table *table)
{
    return table_rows(table->rows);
}

size_t opl_table_columns(const opl_table *table)
{
    return table->rows->columns.count;
}

const char *opl_table_column_name(const opl_table *table, size_t column)
{
    return column < opl_table_columns(table) ? table->rows->columns.at[column].name : NULL;
}

static value value_at(const opl_table *table, size_t row, size_t column)
{
    bool exists = row < opl_table_rows(table) && column < opl_table_columns(table);
    return exists ? *table_at(table->rows, row, column) : (value){.type = VALUE_NULL};
}

opl_type opl_table_type(const opl_table *table, size_t row, size_t column)
{
    switch (value_at(table, row, column).type) {
    case VALUE_INTEGER:
        return table->rows->columns.at[column].type == COLUMN_BOOLEAN ? OPL_BOOLEAN : OPL_INTEGER;
    case VALUE_REAL:
        return OPL_REAL;
    case VALUE_TEXT:
        return OPL_TEXT;
    default:
        return OPL_NULL;
    }
}

int64_t opl_table_integer(const opl_table *table, size_t row, size_t column)
{
    value cell = value_at(table, row, column);
    return cell.type == VALUE_INTEGER ? cell.integer : 0;
}

double opl_table_real(const opl_table *table, size_t row, size_t column)
{
    value cell = value_at(table, row, column);
    return cell.type == VALUE_REAL ? cell.real : (double)opl_table_integer(table, row, column);
}

const char *opl_table_text(const opl_table *table, size_t row, size_t column)
{
    value cell = value_at(table, row, column);
    return cell.type == VALUE_TEXT ? cell.text : NULL;
}

const char *opl_table_note(const opl_table *table, size_t index)
{
    return index < table->printable_notes.count ? table->printable_notes.at[index] : NULL;
}

typedef struct {
    const opl_table *table;
    const char *format;
    opl_sink sink;
    void *payload;
    arena scratch;
} writing;

static void deliver(void *context, slice bytes)
{
    const writing *call = context;
    if (call->sink(call->payload, bytes.at, bytes.length))
        fail(FAIL_CANCELLED, "the output could not be written");
}

static screen *draw_plain(writing *call)
{
    screen *plain = NEW(&call->scratch, screen);
    *plain = screen_like(&(screen){.text.arena = &call->scratch, .width = PLAIN_WIDTH, .most_rows = SIZE_MAX});
    draw_table(plain, call->table->rows, &(table_look){0});
    return plain;
}

static void write_table(void *context)
{
    writing *call = context;
    output out = {{.arena = &call->scratch}, deliver, call};
    if (!strcmp(call->format, "csv")) {
        write_csv(&out, call->table->rows);
    } else if (!strcmp(call->format, "json")) {
        write_json(&out, call->table->rows);
    } else if (!strcmp(call->format, "table")) {
        text_add(&out.text, call->table->screen ? call->table->screen : text_string(&draw_plain(call)->text));
    } else if (!strcmp(call->format, "markdown")) {
        text_add(&out.text, call->table->screen ? call->table->markdown : text_string(&draw_plain(call)->markdown));
        /* Who reads a pull request does not see standard error. */
        EACH(note, &call->table->printable_notes)
            markdown_paragraph(&out.text, STYLE_WARNING, slice_of(arena_printf(&call->scratch, "Note: %s", *note)));
    } else {
        fail(FAIL_USAGE, "--format takes table, markdown, csv or json; not '%s'", call->format);
    }
    output_flush(&out);
}

opl_status opl_table_write(const opl_table *table, const char *format, opl_sink sink, void *payload, opl_error *error)
{
    writing call = {table, format, sink, payload, {0}};
    opl_status status = api_call(write_table, &call, error);
    arena_clear(&call.scratch);
    return status;
}

typedef struct {
    writing to;
    const char *command, *message;
    opl_status status;
} failure_writing;

static void write_failure(void *context)
{
    failure_writing *call = context;
    output out = {{.arena = &call->to.scratch}, deliver, &call->to};
    text_add(&out.text, "{\"schema\": 1, \"command\": ");
    add_json_string(&out.text, call->command);
    text_printf(&out.text, ", \"error\": {\"status\": %d, \"message\": ", (int)call->status);
    add_json_string(&out.text, call->message);
    text_add(&out.text, "}}\n");
    output_flush(&out);
}

opl_status opl_error_write(const opl_error *failure, opl_status status, const char *command, opl_sink sink,
                           void *payload)
{
    failure_writing call = {{.sink = sink, .payload = payload}, command, failure->message, status};
    opl_status written = api_call(write_failure, &call, NULL);
    arena_clear(&call.to.scratch);
    return written;
}
