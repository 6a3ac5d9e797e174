/* What the first screen says beyond the rows of `summary`: the verdict, how a step divides, and its largest parts. All
 * times are per step and device. */
#include <math.h>

#include "analysis/tree.h"
#include "base/text.h"
#include "views/views.h"

enum { TOP_ROWS = 5 };

static table *add_list(table *to, const char *name)
{
    table *out = table_add_detail(to, name);
    TABLE_COLUMNS(out, {"name", COLUMN_TEXT}, {"time_ns", COLUMN_NS}, {"share", COLUMN_SHARE});
    return out;
}

static void put_part(table *out, const step_basis *basis, const char *name, int64_t total_ns)
{
    put_text(out, name);
    put_integer(out, per_step_ns(basis, total_ns));
    put_real(out, share_of_step(basis, total_ns));
}

/* By kind of work, or by phase without a device. */
static void add_split(table *to, const step_basis *basis)
{
    table *out = add_list(to, "split");
    if (basis->by_host) {
        rollup *phases = question_rollup(&basis->in_steps, 0, BY_PHASE, OF_HOST);
        rollup_sort(phases, ORDER_BY_WALL);
        EACH(each, &phases->groups)
            put_part(out, basis, phase_names[each->key.site.phase], each->sum.self_ns);
        return;
    }
    put_part(out, basis, "compute", basis->sum.kind_ns[KIND_COMPUTE]);
    put_part(out, basis, "exposed comm", basis->sum.kind_ns[KIND_COMM]);
    put_part(out, basis, "copies", basis->sum.kind_ns[KIND_COPY]);
    put_part(out, basis, "idle", basis->sum.idle_ns);
}

static void add_classes(table *to, const step_basis *basis)
{
    table *out = add_list(to, "classes");
    rollup *classes = question_rollup(&basis->in_steps, 0, BY_CLASS, OF_EVENTS);
    rollup_sort(classes, ORDER_BY_WALL);
    EACH(each, &classes->groups)
        if (each->key.site.work_class != CLASS_COMMUNICATION && each->sum.exposed_ns)
            put_part(out, basis, class_names[each->key.site.work_class], each->sum.exposed_ns);
}

static int64_t own_time(const step_basis *basis, const module_tree *tree, uint32_t at)
{
    int64_t own_ns = basis_time(basis, &tree->nodes.at[at].sum);
    for (uint32_t child = tree->nodes.at[at].first_child; child; child = tree->nodes.at[child].next_sibling)
        own_ns -= basis_time(basis, &tree->nodes.at[child].sum);
    return own_ns;
}

/* Folded modules by their own time, so that 32 equal blocks make one line and not the whole list. */
static void add_top_layers(table *to, const step_basis *basis)
{
    arena *scratch = basis->in_steps.scratch;
    const module_tree *tree = build_module_tree(basis, false);
    int64_t *own_ns = NEW_ARRAY(scratch, int64_t, tree->nodes.count);
    for (uint32_t at = 1; at < tree->nodes.count; at++)
        own_ns[at] = own_time(basis, tree, at);
    table *out = add_list(to, "top_layers");
    while (table_rows(out) < TOP_ROWS) {
        uint32_t top = 0;
        for (uint32_t at = 1; at < tree->nodes.count; at++)
            top = own_ns[at] > own_ns[top] ? at : top;
        if (!top)
            break;
        const tree_node *node = &tree->nodes.at[top], *parent = &tree->nodes.at[node->key.parent];
        text name = {.arena = scratch};
        if (node->key.parent)
            text_printf(&name, "%s%s%c", parent->key.parent ? "…" : "", tree_name(tree, parent), tree->separator);
        text_add(&name, tree_name(tree, node));
        if (MAX(node->members, parent->members) > 1)
            text_printf(&name, " x%u", MAX(node->members, parent->members));
        put_part(out, basis, text_string(&name), own_ns[top]);
        own_ns[top] = 0;
    }
}

/* Kernels, or ops without a device. */
static void add_top_work(table *to, const step_basis *basis)
{
    rollup *rolled =
        question_rollup(&basis->in_steps, 0, basis->by_host ? BY_OP : BY_KERNEL, basis->by_host ? OF_HOST : OF_EVENTS);
    rollup_sort(rolled, ORDER_BY_WALL);
    table *out = add_list(to, "top_work");
    for (size_t i = 0; i < MIN(TOP_ROWS, rolled->groups.count); i++) {
        const group *each = &rolled->groups.at[i];
        put_part(out, basis, rollup_text(rolled, basis->by_host ? each->key.site.op : each->key.site.kernel),
                 basis_time(basis, &each->sum));
    }
}

/* How much has an op and a module, and what would close the largest hole. */
static void add_coverage(table *to, const question *question, const step_basis *basis)
{
    const rollup *rolled =
        question_rollup(&basis->in_steps, 0, BY_OP | BY_MODULE | BY_EVIDENCE, basis->by_host ? OF_HOST : OF_EVENTS);
    double all = 0, no_launch = 0, replayed = 0, no_op = 0, no_module = 0;
    EACH(each, &rolled->groups) {
        const char *op = rollup_text(rolled, each->key.site.op);
        double time = (double)(basis->by_host ? each->sum.self_ns : each->sum.device_ns);
        all += time;
        no_launch += !strcmp(op, NO_LAUNCH) ? time : 0;
        /* A replayed event that has the ranges of its capture lacks only an op, as any other may. */
        bool is_replay = !strcmp(op, GRAPH_REPLAY), is_labelled = each->key.site.evidence == EVIDENCE_CAPTURE;
        replayed += is_replay && !is_labelled ? time : 0;
        no_op += !strcmp(op, NO_OP) || (is_replay && is_labelled) ? time : 0;
        no_module += is_one_of(name_slice(rolled->run->names, each->key.site.module),
                               NO_MODULE "|" NO_LAUNCH "|" FORWARD_NOT_RECORDED)
                         ? time
                         : 0;
    }
    headline_add_real(to, "op_share", COLUMN_SHARE, all > 0 ? 1 - (no_launch + replayed + no_op) / all : NAN);
    headline_add_real(to, "module_share", COLUMN_SHARE, all > 0 ? 1 - no_module / all : NAN);
    headline_add_integer(to, "lacks_labels", COLUMN_BOOLEAN, no_launch + replayed > all / 2);
    if (all == 0) {
        headline_add_text(to, "coverage", NULL);
        return;
    }
    text line = {.arena = question->scratch};
    const char *module_hint = missing_modules_hint(question),
               *op_hint = rollup_text(rolled, rolled->run->digests.at[0]->header.op_hint);
    const char *scope = module_hint && no_module < all ? "a named range" : "a module";
    if (basis->by_host)
        text_printf(&line, "%s of op time has %s", as_percent(1 - no_module / all).text, scope);
    else
        text_printf(&line, "%s of device time has an op, %s %s",
                    as_percent(1 - (no_launch + replayed + no_op) / all).text, as_percent(1 - no_module / all).text,
                    scope);
    if (replayed > 0.1 * all)
        text_printf(&line, "; %s is graph replays: see --infer and `opledger replays`",
                    as_percent(replayed / all).text);
    else if (no_launch >= all && *op_hint)
        text_printf(&line, "; no launches were recorded: %s", op_hint);
    else if (no_launch > 0.1 * all)
        text_printf(&line, "; %s was queued before the capture: try --infer", as_percent(no_launch / all).text);
    else if (no_op > 0.5 * all && no_op + no_launch + replayed >= all && *op_hint)
        text_printf(&line, "; no ops: %s", op_hint);
    else if (module_hint)
        text_printf(&line, "; %s", module_hint);
    text_add_char(&line, '.');
    headline_add_text(to, "coverage", text_string(&line));
}

void explain_summary(table *to, const question *question, const diagnosis *found)
{
    /* The diagnosis is about whole steps, and the figures are about what is chosen in them. */
    step_basis basis = question->chosen.module || question->chosen.phases ? find_step_basis(question) : found->basis;
    bool is_untimed = is_all_untimed(question_run(question, 0), &question->chosen);
    explain_findings(to, found);
    explain_basis(to, &basis);
    headline_add_integer(to, "untimed_ns", COLUMN_NS,
                         is_untimed ? MAX(stated_total_ns(&basis.in_steps, NULL), basis.median_ns) : UNKNOWN);
    add_coverage(to, question, &basis);
    headline_add_text(to, "step_range", suggested_step_range(question));
    put_findings(table_add_detail(to, "findings"), found);
    add_split(to, &basis);
    add_classes(to, &basis);
    add_top_layers(to, &basis);
    add_top_work(to, &basis);
}
