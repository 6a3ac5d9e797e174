/* The rows of `layers`: time by module and phase. A row leaves out the module's children, so the rows add up. The
 * tree for the screen includes them. */
#include "analysis/efficiency.h"
#include "analysis/tree.h"
#include "views/replay.h"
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
    table *out = table_new(question->answer, "layers");
    add_grouping_columns(out, by);
    TABLE_COLUMNS(out, {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS}, {"exposed_ns", COLUMN_NS},
                  {"idle_ns", COLUMN_NS}, {"wall_ns", COLUMN_NS}, {"host_ns", COLUMN_NS});
    add_efficiency_columns(out);
    critical_columns *on_path = add_critical_columns(out, question, rolled, by, true);
    rollup_sort(rolled, ORDER_BY_WALL);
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
        put_critical(out, on_path, &each->key);
    }
    const char *hint = missing_modules_hint(question);
    if (hint)
        table_note(out, "%s", hint);
    return out;
}

static void put_node(table *out, const step_basis *basis, const module_tree *tree, uint32_t at, size_t depth)
{
    const tree_node *node = &tree->nodes.at[at];
    put_integer(out, (int64_t)depth);
    put_text(out, at ? tree_name(tree, node) : "all");
    put_integer(out, MAX(node->members, 1));
    for (unsigned in_phase = 0; in_phase < PHASE_COUNT; in_phase++)
        put_integer_if(out, node->phase_ns[in_phase] != 0, per_step_ns(basis, node->phase_ns[in_phase]));
    put_integer(out, per_step_ns(basis, basis_time(basis, &node->sum)));
    put_integer_if(out, !basis->by_host, per_step_ns(basis, node->sum.idle_ns));
    put_real_if(out, covers_most((double)node->estimated_ns, (double)device_or_self_ns(&node->sum)),
                ratio(node->timed_flops, (double)node->estimated_ns) / 1000);
    put_real(out, share_of_step(basis, basis_time(basis, &node->sum)));
}

/* Each module comes before its children, and siblings come by falling time. Times are per step and include children. */
static void add_tree(table *to, const step_basis *basis, const module_tree *tree)
{
    arena *scratch = basis->in_steps.scratch;
    table *out = table_add_detail(to, "tree");
    TABLE_COLUMNS(out, {"depth", COLUMN_ID}, {"name", COLUMN_TEXT}, {"members", COLUMN_COUNT});
    for (unsigned in_phase = 0; in_phase < PHASE_COUNT; in_phase++)
        table_add_column(out, arena_printf(scratch, "%s_ns", phase_names[in_phase]), COLUMN_NS);
    TABLE_COLUMNS(out, {"total_ns", COLUMN_NS}, {"idle_ns", COLUMN_NS}, {"tflops", COLUMN_REAL},
                  {"share", COLUMN_SHARE});
    put_node(out, basis, tree, 0, 0);
    u32_vec next_at_depth = {0};
    vec_push(scratch, &next_at_depth, tree->nodes.at[0].first_child);
    while (next_at_depth.count) {
        uint32_t at = vec_last(&next_at_depth);
        if (!at) {
            next_at_depth.count--;
            continue;
        }
        vec_last(&next_at_depth) = tree->nodes.at[at].next_sibling;
        put_node(out, basis, tree, at, next_at_depth.count);
        vec_push(scratch, &next_at_depth, tree->nodes.at[at].first_child);
    }
}

static void add_outliers(table *to, const step_basis *basis, const module_tree *tree)
{
    table *out = table_add_detail(to, "outliers");
    TABLE_COLUMNS(out, {"module", COLUMN_TEXT}, {"name", COLUMN_TEXT}, {"time_ns", COLUMN_NS},
                  {"typical_ns", COLUMN_NS});
    EACH(odd, &tree->outliers) {
        put_text(out, odd->path);
        put_text(out, odd->name);
        put_integer(out, per_step_ns(basis, odd->time_ns));
        put_integer(out, per_step_ns(basis, odd->typical_ns));
    }
}

static void explain(table *to, const question *question)
{
    bool is_flat = question->by & (BY_RANK | BY_STEP | BY_STREAM) || question->shows_critical || question->is_ordered;
    bool lists_steps_alone = is_flat || question->is_per_step;
    step_basis basis = lists_steps_alone ? explain_per_step(to, question, tabulate) : find_step_basis(question);
    if (!lists_steps_alone)
        explain_basis(to, &basis);
    if (is_flat)
        return;
    const module_tree *tree = build_module_tree(&basis, question->unfolded);
    headline_add_text(to, "separator", (char[]){tree->separator, '\0'});
    headline_add_text(to, "efficiency", describe_efficiency(&basis.in_steps));
    add_tree(to, &basis, tree);
    add_outliers(to, &basis, tree);
    if (question->infers)
        explain_largest_replay(to, question);
}

const view layers_view = {
    .name = "layers",
    .needs = NEED_COSTS,
    .groupings = BY_RANK | BY_STREAM | BY_STEP | BY_MODULE | BY_PHASE,
    .further_needs = critical_column_needs,
    .takes_critical = true,
    .takes_untimed = true,
    .takes_work_globs = true,
    .undivided = "critical_ns|slack_ns",
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
