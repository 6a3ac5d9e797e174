/* The `folded` export, for flame-graph viewers. Each line holds the parts of a module's path, the phase, the op and
 * the kernel, and then their nanoseconds. */
#include <inttypes.h>

#include "analysis/tree.h"
#include "export/exports.h"
#include "views/views.h"

/* The format has no escapes, so what would end a frame or a line is replaced. */
static void add_frame(text *out, slice name)
{
    for (size_t i = 0; i < name.length; i++)
        if (name.at[i] != '\\' || !slice_starts(slice_from(name, i + 1), "/"))
            text_add_char(out, (char)(name.at[i] == ';' ? ',' : (unsigned char)name.at[i] < ' ' ? ' ' : name.at[i]));
}

void export_folded(export_target *to, const question *question)
{
    const table *rows = view_breakdown(question);
    char separator = path_separator(question_run(question, 0));
    text *out = &to->out.text;
    for (size_t row = 0; row < table_rows(rows); row++) {
        for (slice rest = slice_of(table_text(rows, row, "module")), part; next_path_part(&rest, separator, &part);
             text_add_char(out, ';'))
            add_frame(out, part);
        text_printf(out, "[%s];", table_text(rows, row, "phase"));
        add_frame(out, slice_of(table_text(rows, row, "op")));
        text_add(out, table_has(rows, row, "kernel") ? ";" : "");
        add_frame(out, slice_of(table_text(rows, row, "kernel")));
        text_printf(out, " %" PRId64 "\n", table_integer(rows, row, "time_ns"));
        output_flush_if_full(&to->out);
    }
}
