/* All the time, down to ops and kernels: the rows of a flame graph or an icicle. */
#include "views/views.h"

table *view_breakdown(const question *question)
{
    unsigned by = BY_MODULE | BY_PHASE | BY_OP | BY_KERNEL;
    bool by_host = !has_device_events(question_run(question, NEED_OPS), &question->chosen);
    rollup *rolled = question_rollup(question, NEED_OPS, by, by_host ? OF_HOST : OF_WALL);
    rollup_sort(rolled, ORDER_BY_WALL);
    table *out = table_new(question->answer, "breakdown");
    add_grouping_columns(out, by);
    table_add_column(out, "time_ns", COLUMN_NS);
    EACH(each, &rolled->groups) {
        int64_t time_ns = wall_or_self_ns(&each->sum, by_host);
        if (!time_ns)
            continue;
        put_group_key(out, rolled->run->names, &each->key, by);
        put_integer(out, time_ns);
        if (each->sum.idle_ns && !each->key.site.op)
            table_set_text(out, table_rows(out) - 1, "op", IDLE_ROW);
    }
    return out;
}
