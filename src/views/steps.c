/* Each step of each rank. */
#include "views/views.h"

table *view_steps(const question *asked)
{
    rollup *rolled = question_rollup(asked, 0, BY_RANK | BY_STEP, OF_ALL);
    MAP(struct range_total {
        group_key key;
        int64_t host_ns;
        name_id name;
    }) ranges = {0};
    MAP(int32_t) ranks_with_steps = {0};
    EACH(one, &rolled->run->digests) {
        EACH(step, &(*one)->steps) {
            group_key key = {.rank = (int32_t)(*one)->header.rank, .step = step->number};
            if (!selects_digest(&asked->chosen, *one) || !selects_step(&asked->chosen, step->number))
                continue;
            map_intern(asked->scratch, &rolled->groups, &key);
            map_intern(asked->scratch, &ranks_with_steps, &key.rank);
            struct range_total *range = map_row(asked->scratch, &ranges, &key);
            range->host_ns += step->host_ns;
            range->name = step->name;
        }
    }
    rollup_sort(rolled, ORDER_BY_KEY);

    table *out = table_new(asked->answer, "steps");
    add_grouping_columns(out, BY_RANK | BY_STEP);
    TABLE_COLUMNS(out, {"host_ns", COLUMN_NS}, {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS},
                  {"wall_ns", COLUMN_NS}, {"compute_ns", COLUMN_NS}, {"comm_ns", COLUMN_NS}, {"copy_ns", COLUMN_NS},
                  {"idle_ns", COLUMN_NS}, {"name", COLUMN_TEXT});
    EACH(each, &rolled->groups) {
        uint32_t range = map_find(&ranges, &each->key);
        /* Ops outside steps would make a row of nothing but zeros. */
        if (range == NONE && !each->sum.events && !each->sum.idle_ns &&
            map_find(&ranks_with_steps, &each->key.rank) != NONE)
            continue;
        put_group_key(out, rolled->run->names, &each->key, BY_RANK | BY_STEP);
        put_known(out, range == NONE ? UNKNOWN : ranges.at[range].host_ns);
        put_integer(out, each->sum.events);
        put_integer(out, each->sum.device_ns);
        put_integer(out, wall_ns(&each->sum));
        for (unsigned kind = 0; kind < KIND_COUNT; kind++)
            put_integer(out, each->sum.kind_ns[kind]);
        put_integer(out, each->sum.idle_ns);
        put_text(out, range == NONE ? NULL : rollup_text(rolled, ranges.at[range].name));
    }
    if (!ranges.count && !asked->chosen.steps.count)
        table_note(
            out, "no steps: call the profiler's `step()` each iteration, or name a repeating range with --step-range");
    return out;
}
