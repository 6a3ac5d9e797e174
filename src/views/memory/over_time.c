/* Memory over time, by category and by line, for the report's stacked chart. */
#include "views/memory/memory.h"

/* The chart is a few dozen kilobytes for each device. */
enum { MOST_CHARTED_DEVICES = 8 };

static void put_moment(table *out, const digest *one, const memory_moment *moment)
{
    put_integer(out, one->header.rank);
    put_integer_if(out, moment->device >= 0, moment->device);
    put_known(out, digest_step_number(one, moment->step));
    put_known(out, moment->time_ns);
    put_integer(out, moment->total_bytes);
    for (unsigned category = CATEGORY_UNKNOWN + 1; category < CATEGORY_COUNT; category++)
        put_integer(out, moment->category_bytes[category]);
    for (unsigned line = 0; line < STACKED_OWNERS; line++)
        put_integer(out, moment->line_bytes[line]);
}

table *view_memory_over_time(const question *question)
{
    table *out = table_new(question->answer, "memory_over_time"), *lines = table_add_detail(out, "lines");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"step", COLUMN_ID}, {"time_ns", COLUMN_ID},
                  {"bytes", COLUMN_BYTES});
    for (unsigned category = CATEGORY_UNKNOWN + 1; category < CATEGORY_COUNT; category++)
        table_add_column(out, category_names[category], COLUMN_BYTES);
    for (unsigned line = 0; line < STACKED_OWNERS; line++)
        table_add_column(out, arena_printf(out->arena, "line%u", line), COLUMN_BYTES);
    TABLE_COLUMNS(lines, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"source", COLUMN_TEXT},
                  {"library_source", COLUMN_TEXT});
    digest_list chosen = memory_digests(question);
    size_t devices = 0;
    EACH(one, &chosen) {
        if ((*one)->capture)
            continue;
        EACH(moment, &(*one)->memory_moments) {
            bool is_first = moment == (*one)->memory_moments.at || moment[-1].device != moment->device;
            if ((devices += is_first) > MOST_CHARTED_DEVICES)
                continue;
            put_moment(out, *one, moment);
            for (size_t at = 0; is_first && at < (*one)->memory_lines.count; at++) {
                const memory_line *line = &(*one)->memory_lines.at[at];
                if (line->device != moment->device)
                    continue;
                put_integer(lines, (*one)->header.rank);
                put_integer_if(lines, line->device >= 0, line->device);
                put_source(lines, question_run(question, 0)->names, (code_source){line->source, line->library_source});
            }
        }
    }
    if (devices > MOST_CHARTED_DEVICES)
        table_note(out, "the first %d of %zu devices; --rank picks others", MOST_CHARTED_DEVICES, devices);
    return out;
}
