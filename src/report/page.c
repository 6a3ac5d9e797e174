/* The frame of every page: the files of web/, with JSON inside them. */
#include "report/page.h"

#include "io/rows.h"

/* A page should be small enough to mail or attach. The timeline takes what the rest leaves, within its own bounds. */
enum { TABLE_BYTES = 250000, PAGE_BYTES = 2950000, MOST_TIMELINE_BYTES = 2000000, FEWEST_TIMELINE_BYTES = 400000 };

extern const char web_page[], web_style[], web_script[];

/* Writes the page up to its data, or after that. */
static void add_page(text *out, bool after_data)
{
    const char *data = strstr(web_page, "/*DATA*/");
    slice rest = after_data ? slice_of(data + strlen("/*DATA*/")) : slice_between(web_page, data);
    for (const char *mark; (mark = slice_find(rest, "/*S"));) {
        bool is_style = starts_with(mark, "/*STYLE*/"), is_script = starts_with(mark, "/*SCRIPT*/");
        text_add_slice(out, slice_between(rest.at, mark));
        text_add(out, is_style ? web_style : is_script ? web_script : "/*S");
        rest = slice_from(rest, (size_t)(mark - rest.at) + strlen(is_style    ? "/*STYLE*/"
                                                                  : is_script ? "/*SCRIPT*/"
                                                                              : "/*S"));
    }
    text_add_slice(out, rest);
}

void add_member(text *out, const char *key, const char *content)
{
    text_printf(out, ", \"%s\": ", key);
    add_json_string(out, content);
}

size_t row_bytes(const table *rows, size_t row)
{
    size_t bytes = 0;
    for (size_t at = 0; at < rows->columns.count; at++)
        bytes += strlen(rows->columns.at[at].name) + 6 +
                 (table_at(rows, row, at)->type == VALUE_TEXT ? strlen(table_at(rows, row, at)->text) : 6);
    return bytes;
}

size_t rows_that_fit(const table *rows)
{
    size_t kept = 0;
    for (size_t bytes = 0; kept < table_rows(rows) && (bytes += row_bytes(rows, kept)) < TABLE_BYTES;)
        kept++;
    return kept;
}

void add_rows(text *out, const table *rows)
{
    output held = {.text = *out};
    write_json(&held, rows);
    *out = held.text;
}

static void add_table(text *out, table *rows, bool is_first)
{
    size_t kept = rows_that_fit(rows), all = table_rows(rows);
    if (kept < all)
        table_note(rows, "the first %zu of %zu rows; `opledger %s --format csv` has them all", kept, all,
                   rows->command);
    table_keep_first(rows, kept);
    text_printf(out, "%s\"%s\": ", is_first ? "" : ", ", rows->command);
    add_rows(out, rows);
}

void add_tables(export_target *to, const table_list *tables)
{
    text_add(&to->out.text, ", \"tables\": {");
    EACH(rows, tables)
        add_table(&to->out.text, *rows, rows == tables->at);
    text_add_char(&to->out.text, '}');
}

void begin_page(export_target *to, const char *kind, const char *verdict)
{
    add_page(&to->out.text, false);
    text_printf(&to->out.text, "{\"kind\": \"%s\"", kind);
    add_member(&to->out.text, "title", to->title);
    add_member(&to->out.text, "verdict", verdict);
}

size_t room_for_timelines(const export_target *to)
{
    size_t taken = MIN(to->out.text.count + strlen(web_script) + strlen(web_page), PAGE_BYTES);
    return MIN(MAX(PAGE_BYTES - taken, FEWEST_TIMELINE_BYTES), MOST_TIMELINE_BYTES);
}

void end_page(export_target *to)
{
    text_add_char(&to->out.text, '}');
    add_page(&to->out.text, true);
}
