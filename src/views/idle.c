/* Why devices stood idle. */
#include "views/views.h"

table *view_idle(const question *asked)
{
    unsigned by = question_grouping(asked, BY_RANK | BY_DEVICE | BY_STEP | BY_MODULE | BY_PHASE);
    rollup *rolled = question_rollup(asked, 0, by | BY_CAUSE, OF_IDLE);
    rollup_sort(rolled, ORDER_BY_WALL);
    table *out = table_new(asked->answer, "idle");
    TABLE_COLUMNS(out, {"cause", COLUMN_TEXT}, {"detail", COLUMN_TEXT});
    add_grouping_columns(out, by);
    TABLE_COLUMNS(out, {"gaps", COLUMN_COUNT}, {"idle_ns", COLUMN_NS});
    EACH(each, &rolled->groups) {
        put_text(out, cause_names[each->key.site.cause]);
        put_text(out, detail_names[each->key.site.detail]);
        put_group_key(out, rolled->run->names, &each->key, by);
        put_integer(out, each->sum.gaps);
        put_integer(out, each->sum.idle_ns);
    }
    note_if_host_only(out, asked);
    return out;
}
