/* Time by module and phase. */
#include "analysis/efficiency.h"
#include "views/views.h"

const char *missing_modules_hint(const question *question)
{
    const run *whole = question_run(question, 0);
    const char *hint = NULL;
    EACH(one, &whole->digests) {
        const digest_header *header = &(*one)->header;
        if (!selects_digest(&question->chosen, *one))
            continue;
        if (header->has_scopes && header->scopes != SCOPES_RANGES)
            return NULL;
        if (!hint && header->module_hint)
            hint =
                arena_printf(question->scratch, "no module ranges: %s", name_text(whole->names, header->module_hint));
    }
    return hint;
}

static table *tabulate(const question *question)
{
    unsigned by = BY_MODULE | BY_PHASE | question->by;
    rollup *rolled = question_rollup(question, NEED_COSTS, by, OF_ALL);
    rollup_sort(rolled, ORDER_BY_WALL);
    table *out = table_new(question->answer, "layers");
    add_grouping_columns(out, by);
    TABLE_COLUMNS(out, {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS}, {"exposed_ns", COLUMN_NS},
                  {"idle_ns", COLUMN_NS}, {"wall_ns", COLUMN_NS}, {"host_ns", COLUMN_NS});
    add_efficiency_columns(out);
    peak_rates peak = find_peak_rates(question);
    bool any_untimed = untimed_file(rolled->run, &question->chosen) != NULL;
    bool all_untimed = is_all_untimed(rolled->run, &question->chosen);
    EACH(each, &rolled->groups) {
        selection own_rank = {.ranks = {&(struct number_range){each->key.rank, each->key.rank}, 1, 1}};
        bool is_timed = !(any_untimed && by & BY_RANK ? is_all_untimed(rolled->run, &own_rank) : all_untimed);
        put_group_key(out, rolled->run->names, &each->key, by);
        put_integer(out, each->sum.events);
        put_integer(out, each->sum.device_ns);
        put_integer_if(out, is_timed, each->sum.exposed_ns);
        put_integer_if(out, is_timed, each->sum.idle_ns);
        put_integer_if(out, is_timed, wall_ns(&each->sum));
        put_integer(out, each->sum.self_ns);
        put_efficiency(out, group_efficiency(rolled, each, &peak));
    }
    const char *hint = missing_modules_hint(question);
    if (hint)
        table_note(out, "%s", hint);
    return out;
}

const view layers_view = {
    .name = "layers",
    .needs = NEED_COSTS,
    .groupings = BY_RANK | BY_STEP | BY_MODULE | BY_PHASE,
    .takes_untimed = true,
    .tabulate = tabulate,
};
