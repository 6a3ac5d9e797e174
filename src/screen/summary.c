/* The first screen: 24 lines on where a step went. */
#include "analysis/tree.h"
#include "screen/screens.h"
#include "semantics/kernel_name.h"

enum { SCREEN_LINES = 24, MOST_FINDINGS = 5, MOST_TOP_ROWS = 5, FEWEST_TOP_ROWS = 2 };

static void draw_heading(screen *to, const step_basis *basis, const table *rows)
{
    text line = {.arena = to->text.arena};
    const char *name = table_rows(rows) ? table_text(rows, 0, "device_name") : "";
    text_add(&line, basis->by_host && !*name ? "Host only (no device events)" : *name ? name : "Unnamed device");
    if (basis->devices > 1)
        text_printf(&line, ", %zu %s", basis->devices, basis->devices == basis->ranks ? "ranks" : "devices");
    if (is_all_untimed(question_run(&basis->in_steps, 0), &basis->in_steps.chosen))
        text_printf(&line, ": a report without a timeline, %s in all",
                    as_duration(MAX((double)stated_total_ns(&basis->in_steps, NULL), (double)basis->median_ns)).text);
    else if (!basis->has_steps)
        text_printf(&line, ": %s in all, with no steps marked", as_duration((double)basis->median_ns).text);
    else if (basis->samples < 2)
        text_printf(&line, ": one step of %s", as_duration((double)basis->median_ns).text);
    else
        text_printf(&line, ": a step takes %s (median of %zu; %s to %s)", as_duration((double)basis->median_ns).text,
                    (size_t)basis->samples, as_duration((double)basis->shortest_ns).text,
                    as_duration((double)basis->longest_ns).text);
    screen_line(to, STYLE_PLAIN, "%s", text_string(&line));
}

static void add_part(text *line, const step_basis *basis, const char *label, int64_t total_ns)
{
    if (total_ns)
        text_printf(line, "%s%s %s (%s)", line->count ? ", " : "", label, as_duration(per_step(basis, total_ns)).text,
                    as_percent(share_of_step(basis, total_ns)).text);
}

static void draw_split(screen *to, const step_basis *basis)
{
    text line = {.arena = to->text.arena};
    if (basis->by_host) {
        rollup *phases = question_rollup(&basis->in_steps, 0, BY_PHASE, OF_HOST);
        rollup_sort(phases, ORDER_BY_WALL);
        EACH(each, &phases->groups)
            add_part(&line, basis, phase_names[each->key.site.phase], each->sum.self_ns);
    } else {
        add_part(&line, basis, "compute", basis->sum.kind_ns[KIND_COMPUTE]);
        add_part(&line, basis, "exposed comm", basis->sum.kind_ns[KIND_COMM]);
        add_part(&line, basis, "copies", basis->sum.kind_ns[KIND_COPY]);
        add_part(&line, basis, "idle", basis->sum.idle_ns);
    }
    if (line.count)
        screen_paragraph(to, STYLE_PLAIN, 2, "%s: %s", basis->by_host ? "In ops" : "Split", text_string(&line));
}

static void add_top_row(grid *out, const step_basis *basis, const char *name, int64_t total_ns)
{
    grid_cell(out, name);
    grid_cell(out, as_duration(per_step(basis, total_ns)).text);
    grid_cell(out, as_percent(share_of_step(basis, total_ns)).text);
    grid_cell(out, share_bar(basis->in_steps.scratch, share_of_step(basis, total_ns), BAR_WIDTH));
}

static grid top_grid(screen *to, const step_basis *basis, const char *heading, alignment align)
{
    grid out = {.screen = to};
    grid_column(&out, heading, align);
    grid_column(&out, basis->has_steps ? "per step" : "time", ALIGN_RIGHT);
    grid_column(&out, "share", ALIGN_RIGHT);
    grid_column(&out, "", ALIGN_BAR);
    return out;
}

static int64_t own_time(const step_basis *basis, const module_tree *tree, uint32_t at)
{
    int64_t own_ns = basis_time(basis, &tree->nodes.at[at].sum);
    for (uint32_t child = tree->nodes.at[at].first_child; child; child = tree->nodes.at[child].next_sibling)
        own_ns -= basis_time(basis, &tree->nodes.at[child].sum);
    return own_ns;
}

/* Folded modules by their own time, so that 32 equal blocks make one line and not the whole list. */
static void draw_top_layers(screen *to, const step_basis *basis, size_t most)
{
    const module_tree *tree = build_module_tree(basis, false);
    int64_t *own_ns = NEW_ARRAY(to->text.arena, int64_t, tree->nodes.count);
    for (uint32_t at = 1; at < tree->nodes.count; at++)
        own_ns[at] = own_time(basis, tree, at);
    grid out = top_grid(to, basis, "Top layers", ALIGN_PATH);
    while (most--) {
        uint32_t top = 0;
        for (uint32_t at = 1; at < tree->nodes.count; at++)
            top = own_ns[at] > own_ns[top] ? at : top;
        if (!top)
            break;
        const tree_node *node = &tree->nodes.at[top], *parent = &tree->nodes.at[node->key.parent];
        text name = {.arena = to->text.arena};
        if (node->key.parent)
            text_printf(&name, "%s%s%c", parent->key.parent ? "…" : "", tree_name(tree, parent), tree->separator);
        text_add(&name, tree_name(tree, node));
        if (MAX(node->members, parent->members) > 1)
            text_printf(&name, " x%u", MAX(node->members, parent->members));
        add_top_row(&out, basis, text_string(&name), own_ns[top]);
        own_ns[top] = 0;
    }
    grid_draw(&out);
}

static void draw_top_work(screen *to, const step_basis *basis, size_t most)
{
    rollup *rolled =
        question_rollup(&basis->in_steps, 0, basis->by_host ? BY_OP : BY_KERNEL, basis->by_host ? OF_HOST : OF_EVENTS);
    rollup_sort(rolled, ORDER_BY_WALL);
    grid out = top_grid(to, basis, basis->by_host ? "Top ops" : "Top kernels", ALIGN_NAME);
    for (size_t i = 0; i < MIN(most, rolled->groups.count); i++) {
        const group *each = &rolled->groups.at[i];
        add_top_row(&out, basis,
                    basis->by_host ? rollup_text(rolled, each->key.site.op)
                                   : short_kernel_name(to->text.arena, rollup_text(rolled, each->key.site.kernel)),
                    basis_time(basis, &each->sum));
    }
    grid_draw(&out);
}

/* How much has an op and a module, and what would close the largest hole. Returns whether most has neither. */
static bool draw_coverage(screen *to, const question *question, const step_basis *basis)
{
    const rollup *rolled =
        question_rollup(&basis->in_steps, 0, BY_OP | BY_MODULE, basis->by_host ? OF_HOST : OF_EVENTS);
    double all = 0, no_launch = 0, replayed = 0, no_op = 0, no_module = 0;
    EACH(each, &rolled->groups) {
        const char *op = rollup_text(rolled, each->key.site.op);
        double time = (double)(basis->by_host ? each->sum.self_ns : each->sum.device_ns);
        all += time;
        no_launch += !strcmp(op, NO_LAUNCH) ? time : 0;
        replayed += !strcmp(op, GRAPH_REPLAY) ? time : 0;
        no_op += !strcmp(op, NO_OP) ? time : 0;
        no_module += is_one_of(name_slice(rolled->run->names, each->key.site.module),
                               NO_MODULE "|" NO_LAUNCH "|" FORWARD_NOT_RECORDED)
                         ? time
                         : 0;
    }
    if (all == 0)
        return false;
    text line = {.arena = to->text.arena};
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
    else if (no_launch > 0.1 * all)
        text_printf(&line, "; %s was queued before the capture: try --infer", as_percent(no_launch / all).text);
    else if (no_op > 0.5 * all && no_op + no_launch + replayed >= all && *op_hint)
        text_printf(&line, "; no ops: %s", op_hint);
    else if (module_hint)
        text_printf(&line, "; %s", module_hint);
    screen_paragraph(to, STYLE_PLAIN, 2, "%s.", text_string(&line));
    return no_launch + replayed > all / 2;
}

static void draw_classes(screen *to, const diagnosis *found)
{
    enum { MOST_CLASSES = 4 };
    text line = {.arena = to->text.arena};
    unsigned told = 1 << CLASS_COMMUNICATION;
    for (int place = 0; place < MOST_CLASSES; place++) {
        int most = -1;
        for (int at = 0; at < CLASS_COUNT; at++)
            most = !(told >> at & 1) && found->class_ns[at] > (most < 0 ? 0 : found->class_ns[most]) ? at : most;
        if (most < 0)
            break;
        told |= 1u << most;
        text_printf(&line, "%s%s %s", place ? ", " : "", class_names[most], as_duration(found->class_ns[most]).text);
    }
    if (line.count)
        screen_line(to, STYLE_PLAIN, "Kernels: %s", text_string(&line));
}

static screen blank_like(const screen *model)
{
    screen blank = *model;
    blank.text = (text){.arena = model->text.arena};
    return blank;
}

/* As many in full as the lines allow, and the rest on one line each. */
static void draw_findings(screen *to, const diagnosis *found, size_t lines)
{
    size_t count = MIN(MIN(found->findings.count, MOST_FINDINGS), lines);
    bool in_full = true;
    for (size_t at = 0; at < count; at++) {
        screen trial = blank_like(to);
        draw_finding(&trial, found, at, true);
        in_full &= screen_lines(&trial) + (count - at - 1) <= lines;
        draw_finding(to, found, at, in_full);
        lines -= in_full ? screen_lines(&trial) : 1;
    }
}

static size_t lines_left(size_t used)
{
    return SCREEN_LINES - MIN(used, SCREEN_LINES);
}

void screen_summary(screen *to, const question *question, const table *rows)
{
    const diagnosis *found = diagnose(question);
    step_basis basis = find_step_basis(question);
    screen facts = blank_like(to), ending = blank_like(to);
    screen_paragraph(to, STYLE_STRONG, 0, "%s", found->verdict);
    draw_heading(&facts, &basis, rows);
    draw_split(&facts, &basis);
    if (!question->chosen.module && !question->chosen.phases)
        draw_classes(&facts, found);
    draw_outside_steps(&ending, &basis);
    bool lacks_labels = draw_coverage(&ending, question, &basis);
    const char *step_range = suggested_step_range(question);
    if (step_range)
        screen_next(&ending, arena_printf(question->scratch, "--step-range '%s'", step_range), "for figures per step");
    else if (found->findings.count > 2)
        screen_next(&ending, "findings", "for every finding in full");
    else
        screen_next(&ending, lacks_labels ? "kernels" : "layers",
                    lacks_labels ? "for every kernel" : "for forward and backward by module");

    /* Two lists with a heading each, and a blank line before the facts. */
    size_t fixed = screen_lines(&facts) + screen_lines(&ending) + 3;
    draw_findings(to, found, lines_left(screen_lines(to) + fixed + 2 * FEWEST_TOP_ROWS));
    size_t spare = lines_left(screen_lines(to) + fixed), gaps = spare >= 2 * (FEWEST_TOP_ROWS + 1) + 3 ? 1 : 0;
    size_t each_list = MIN((spare - 3 * gaps) / 2, MOST_TOP_ROWS);
    screen_blank(to);
    text_add_slice(&to->text, text_slice(&facts.text));
    for (int list = 0; list < 2 && each_list && basis_time(&basis, &basis.sum); list++) {
        text_repeat(&to->text, "\n", gaps);
        (list == lacks_labels ? draw_top_layers : draw_top_work)(to, &basis, each_list);
    }
    text_repeat(&to->text, "\n", gaps);
    text_add_slice(&to->text, text_slice(&ending.text));
}
