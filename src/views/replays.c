/* The repeating block of each graph replay that has no labels. */
#include "views/views.h"

static table *tabulate(const question *question)
{
    const run *whole = question_run(question, NEED_REPLAYS);
    table *out = table_new(question->answer, "replays");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"graph", COLUMN_ID}, {"replays", COLUMN_COUNT}, {"position", COLUMN_ID},
                  {"name", COLUMN_TEXT}, {"repeats", COLUMN_COUNT}, {"device_ns", COLUMN_NS});
    EACH(one, &whole->digests) {
        EACH(each, &(*one)->replay_blocks) {
            if (!selects_digest(&question->chosen, *one))
                break;
            put_integer(out, (*one)->header.rank);
            put_integer(out, each->graph);
            put_integer(out, each->replays);
            put_integer(out, each->position);
            put_text(out, name_text(whole->names, each->name));
            put_integer(out, each->repeats);
            put_integer(out, each->device_ns);
        }
    }
    return out;
}

void explain_largest_replay(table *to, const question *question)
{
    struct question listing = *question;
    listing.answer = question->scratch;
    const table *rows = tabulate(&listing);
    size_t count = table_rows(rows), best_first = 0, best_end = 0;
    int64_t best_ns = UNKNOWN;
    for (size_t first = 0, end; first < count; first = end) {
        int64_t time_ns = 0;
        for (end = first; end < count && (end == first || table_integer(rows, end, "position")); end++)
            time_ns = add_capped(time_ns, table_integer(rows, end, "device_ns"));
        if (time_ns > best_ns) {
            best_ns = time_ns;
            best_first = first;
            best_end = end;
        }
    }
    headline_add_integer(to, "largest_replay_ns", COLUMN_NS, best_ns);
    table *block = table_add_detail(to, "largest_replay");
    table_add_columns(block, rows->columns.at, rows->columns.count);
    for (size_t at = best_first * rows->columns.count; at < best_end * rows->columns.count; at++)
        if (rows->values.at[at].type == VALUE_TEXT)
            put_text(block, rows->values.at[at].text);
        else
            put_integer(block, rows->values.at[at].integer);
}

const view replays_view = {
    .name = "replays",
    .needs = NEED_REPLAYS,
    .tabulate = tabulate,
    .explain = explain_largest_replay,
};
