#include "io/rows.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void add_json_string(text *to, const char *string)
{
    text_add_char(to, '"');
    for (slice rest = slice_of(string); rest.length;) {
        uint32_t c = utf8_next(&rest);
        if (c == '"' || c == '\\')
            text_printf(to, "\\%c", (char)c);
        else if (c < 0x20 || (c >= 0x7F && c < 0xA0) || c == 0x2028 || c == 0x2029 ||
                 (c == '<' && (slice_starts(rest, "/") || slice_starts(rest, "!"))))
            text_printf(to, "\\u%04x", c);
        else
            text_add_code_point(to, c == NONE ? REPLACEMENT_CHARACTER : c);
    }
    text_add_char(to, '"');
}

void add_real(text *to, double number)
{
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    text_add(to, digits);
}

static void add_number(text *to, column_type type, const value *cell)
{
    if (cell->type == VALUE_REAL)
        add_real(to, cell->real);
    else if (type == COLUMN_BOOLEAN)
        text_add(to, cell->integer ? "true" : "false");
    else
        text_printf(to, "%" PRId64, cell->integer);
}

static void add_csv_text(text *to, const char *string)
{
    bool quoted = strpbrk(string, ",\"\r\n;\t") != NULL;
    const char *first = string + strspn(string, " ");
    text_add(to, quoted ? "\"" : "");
    if (*first && strchr("=+-@\t\r\n", *first))
        text_add_char(to, '\'');
    for (const char *at = string; *at; at++) {
        if (*at == '"')
            text_add_char(to, '"');
        /* CSV is printed to terminals too, and has no escape for what would command one. */
        if ((unsigned char)*at < 0x20 && !is_space(*at))
            text_printf(to, "\\x%02x", *at);
        else
            text_add_char(to, *at);
    }
    text_add(to, quoted ? "\"" : "");
}

void write_csv(output *to, const table *rows)
{
    text *out = &to->text;
    for (size_t at = 0; at < rows->columns.count; at++) {
        text_add(out, at ? "," : "");
        add_csv_text(out, rows->columns.at[at].name);
    }
    text_add_char(out, '\n');
    for (size_t row = 0; row < table_rows(rows); row++) {
        for (size_t at = 0; at < rows->columns.count; at++) {
            const value *cell = table_at(rows, row, at);
            text_add(out, at ? "," : "");
            if (cell->type == VALUE_TEXT)
                add_csv_text(out, cell->text);
            else if (cell->type != VALUE_NULL)
                add_number(out, rows->columns.at[at].type, cell);
        }
        text_add_char(out, '\n');
        output_flush_if_full(to);
    }
}

static void add_json_row(text *out, const table *rows, size_t row)
{
    text_add_char(out, '{');
    for (size_t at = 0; at < rows->columns.count; at++) {
        const value *cell = table_at(rows, row, at);
        text_add(out, at ? ", " : "");
        add_json_string(out, rows->columns.at[at].name);
        text_add(out, ": ");
        if (cell->type == VALUE_TEXT)
            add_json_string(out, cell->text);
        else if (cell->type == VALUE_NULL)
            text_add(out, "null");
        else
            add_number(out, rows->columns.at[at].type, cell);
    }
    text_add_char(out, '}');
}

static void write_json_rows(output *to, const table *rows)
{
    assert(table_rows(rows) * rows->columns.count == rows->values.count && "the last row is whole");
    text_add_char(&to->text, '[');
    for (size_t row = 0; row < table_rows(rows); row++) {
        text_add(&to->text, row ? ",\n" : "\n");
        add_json_row(&to->text, rows, row);
        output_flush_if_full(to);
    }
    text_add(&to->text, "\n]");
}

void write_json(output *to, const table *rows)
{
    text *out = &to->text;
    text_add(out, "{\"schema\": 1, \"command\": ");
    add_json_string(out, rows->command);
    text_add(out, ", \"rows\": ");
    write_json_rows(to, rows);
    text_add(out, ", \"notes\": [");
    for (size_t at = 0; at < rows->notes.count; at++) {
        text_add(out, at ? ", " : "");
        add_json_string(out, rows->notes.at[at]);
    }
    text_add_char(out, ']');
    if (rows->headline) {
        text_add(out, ",\n\"headline\": ");
        add_json_row(out, rows->headline, 0);
    }
    EACH(detail, &rows->details) {
        text_add(out, detail == rows->details.at ? ",\n\"details\": {" : ", ");
        add_json_string(out, (*detail)->command);
        text_add(out, ": ");
        write_json_rows(to, *detail);
    }
    text_add(out, rows->details.count ? "}}\n" : "}\n");
}
