/* The tree of modules, with a column for each phase. */
#include "analysis/tree.h"
#include "base/sort.h"
#include "screen/screens.h"

enum { TREE_ROWS = 30, DEEPEST_INDENT = 12, MOST_OUTLIERS = 3 };

typedef struct {
    const step_basis *basis;
    const module_tree *tree;
    bool *is_shown;
    unsigned phases; /* those with a column */
    grid grid;
} tree_painter;

static int64_t time_of(const tree_painter *painter, uint32_t node)
{
    return basis_time(painter->basis, &painter->tree->nodes.at[node].sum);
}

/* Whether a node is only a way to its one child, and can share its line. */
static bool passes_through(const tree_painter *painter, uint32_t at)
{
    const tree_node *node = &painter->tree->nodes.at[at], *child = &painter->tree->nodes.at[node->first_child];
    return at && node->first_child && !child->next_sibling && node->members == 1 &&
           time_of(painter, node->first_child) == time_of(painter, at);
}

static bool takes_longer(const void *context, uint32_t a, uint32_t b)
{
    return time_of(context, a) > time_of(context, b);
}

/* The heaviest nodes. A parent is at least as heavy as its child and comes before it, so they form a tree. */
static size_t choose_nodes(tree_painter *painter, arena *scratch, size_t most_rows)
{
    size_t count = painter->tree->nodes.count, rows = 0, left_out = 0;
    const uint32_t *order = sorted_rows(scratch, count, takes_longer, painter);
    painter->is_shown = NEW_ARRAY(scratch, bool, count);
    for (size_t i = 0; i < count; i++) {
        bool has_line = order[i] && !passes_through(painter, order[i]);
        painter->is_shown[order[i]] = rows < most_rows;
        left_out += has_line && rows >= most_rows;
        rows += has_line;
    }
    return left_out;
}

static void add_time(tree_painter *painter, int64_t total_ns)
{
    grid_cell(&painter->grid, total_ns ? as_duration(per_step(painter->basis, total_ns)).text : "");
}

static void add_row(tree_painter *painter, const char *label, const tree_node *node)
{
    const step_basis *basis = painter->basis;
    grid_cell(&painter->grid, label);
    for (unsigned in_phase = 0; in_phase < PHASE_COUNT; in_phase++)
        if (painter->phases >> in_phase & 1)
            add_time(painter, node->phase_ns[in_phase]);
    add_time(painter, basis_time(basis, &node->sum));
    if (!basis->by_host)
        add_time(painter, node->sum.idle_ns);
    if (painter->tree->nodes.at[0].estimated_ns)
        grid_cell(&painter->grid,
                  node->estimated_ns ? as_real(node->timed_flops / (double)node->estimated_ns / 1000).text : "");
    double share = share_of_step(basis, basis_time(basis, &node->sum));
    grid_cell(&painter->grid, as_percent(share).text);
    grid_cell(&painter->grid, share_bar(basis->in_steps.scratch, share, BAR_WIDTH));
}

/* Adds the line of a node and of those that it passes through to, and returns the last of them. */
static uint32_t add_node(tree_painter *painter, uint32_t at, size_t depth)
{
    const module_tree *tree = painter->tree;
    text label = {.arena = painter->basis->in_steps.scratch};
    text_repeat(&label, "  ", MIN(depth, DEEPEST_INDENT));
    for (size_t passed = 0; passes_through(painter, at); at = tree->nodes.at[at].first_child)
        if (passed++ < 2)
            text_printf(&label, "%s%c",
                        passed == 2 && tree->separator == '/' ? "…" : tree_name(tree, &tree->nodes.at[at]),
                        tree->separator);
        else if (tree->separator != '/')
            text_printf(&label, "%s%c", tree_name(tree, &tree->nodes.at[at]), tree->separator);
    const tree_node *node = &tree->nodes.at[at];
    text_add(&label, tree_name(tree, node));
    if (node->members > 1)
        text_printf(&label, " x%u", node->members);
    add_row(painter, text_string(&label), node);
    return at;
}

static void add_nodes(tree_painter *painter, arena *scratch)
{
    const tree_node *nodes = painter->tree->nodes.at;
    u32_vec next_at_depth = {0};
    vec_push(scratch, &next_at_depth, nodes[0].first_child);
    while (next_at_depth.count) {
        uint32_t at = vec_last(&next_at_depth);
        if (!at || !painter->is_shown[at]) {
            next_at_depth.count--;
            continue;
        }
        vec_last(&next_at_depth) = nodes[at].next_sibling;
        uint32_t last = add_node(painter, at, next_at_depth.count - 1);
        vec_push(scratch, &next_at_depth, nodes[last].first_child);
    }
}

static void draw_tree(screen *to, const step_basis *basis)
{
    arena *scratch = basis->in_steps.scratch;
    const module_tree *tree = build_module_tree(basis, to->most_rows == SIZE_MAX);
    tree_painter painter = {.basis = basis, .tree = tree, .grid = {.screen = to}};
    size_t left_out = choose_nodes(&painter, scratch, screen_rows(to, TREE_ROWS));

    grid_column(&painter.grid, "module", ALIGN_NAME);
    for (unsigned in_phase = 0; in_phase < PHASE_COUNT; in_phase++)
        painter.phases |= (unsigned)(tree->nodes.at[0].phase_ns[in_phase] != 0) << in_phase;
    for (unsigned in_phase = 0; in_phase < PHASE_COUNT; in_phase++)
        if (painter.phases >> in_phase & 1)
            grid_column(&painter.grid, phase_names[in_phase], ALIGN_RIGHT);
    grid_column(&painter.grid, "total", ALIGN_RIGHT);
    if (!basis->by_host)
        grid_column(&painter.grid, "idle in it", ALIGN_RIGHT);
    if (tree->nodes.at[0].estimated_ns)
        grid_column(&painter.grid, "TFLOP/s", ALIGN_RIGHT);
    grid_column(&painter.grid, "share", ALIGN_RIGHT);
    grid_column(&painter.grid, "", ALIGN_BAR);
    add_row(&painter, "all", &tree->nodes.at[0]);
    add_nodes(&painter, scratch);
    grid_draw(&painter.grid);

    if (left_out)
        screen_line(to, STYLE_FAINT,
                    "… %zu smaller module%s, counted in the totals; --all shows every module, unfolded", left_out,
                    plural((double)left_out));
    for (size_t i = 0; i < MIN(tree->outliers.count, MOST_OUTLIERS); i++) {
        const tree_outlier *odd = &tree->outliers.at[i];
        screen_line(to, STYLE_WARNING, "%s stands out: %s of %s time, where its siblings take %s (%s)", odd->name,
                    as_duration(per_step(basis, odd->time_ns)).text, basis->by_host ? "host" : "device",
                    as_duration(per_step(basis, odd->typical_ns)).text, odd->path);
    }
}

void screen_layers(screen *to, const question *question, const table *rows)
{
    step_basis basis = find_step_basis(question);
    if (table_column(rows, "rank") != NONE || table_column(rows, "step") != NONE) {
        draw_table(to, rows,
                   &(table_look){.share_of = basis.by_host ? "host_ns" : "wall_ns",
                                 .hidden = "exposed_ns|flops|tensor_bytes|estimated_ns"});
    } else {
        draw_basis_title(to, &basis,
                         basis.by_host ? "Host time of ops by module, children included"
                                       : "Wall time by module, children included");
        draw_tree(to, &basis);
        draw_efficiency(to, &basis);
        draw_outside_steps(to, &basis);
        if (question->infers)
            draw_replay_block(to, replays_view.tabulate(question));
    }
    screen_next(to, "ops --module '*NAME*'", "for a module's ops");
}
