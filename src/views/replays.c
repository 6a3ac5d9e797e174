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

const view replays_view = {
    .name = "replays",
    .needs = NEED_REPLAYS,
    .tabulate = tabulate,
};
