/* The tree of modules, with a column for each phase. It shows the heaviest lines that fit, and puts a module that only
 * leads to one child on that child's line. */
#include <assert.h>

#include "base/sort.h"
#include "screen/screens.h"

enum { TREE_ROWS = 30, DEEPEST_INDENT = 12, MOST_OUTLIERS = 3 };

typedef struct {
    size_t depth;
    double share;
    size_t children;
    bool is_shown;
} tree_line;

typedef struct {
    const table *tree;
    tree_line *lines; /* One for each row of the tree. */
    const char *separator;
    u32_vec columns; /* The tree's columns of figures that are drawn. */
    grid grid;
} tree_painter;

static tree_line *read_lines(arena *owner, const table *tree)
{
    tree_line *lines = NEW_ARRAY(owner, tree_line, table_rows(tree));
    uint32_t *last_at_depth = NEW_ARRAY(owner, uint32_t, table_rows(tree));
    for (uint32_t row = 0; row < table_rows(tree); row++) {
        lines[row] =
            (tree_line){.depth = (size_t)table_integer(tree, row, "depth"), .share = table_real(tree, row, "share")};
        assert(row ? lines[row].depth && lines[row].depth <= lines[row - 1].depth + 1 : !lines[row].depth);
        last_at_depth[lines[row].depth] = row;
        if (row)
            lines[last_at_depth[lines[row].depth - 1]].children++;
    }
    return lines;
}

/* Whether a module is only a way to its one child, which is the next row. */
static bool passes_through(const tree_painter *painter, size_t row)
{
    const tree_line *line = &painter->lines[row];
    return row && line->children == 1 && line[1].share == line->share &&
           table_integer(painter->tree, row, "members") == 1;
}

static bool takes_longer(const void *context, uint32_t a, uint32_t b)
{
    const tree_line *lines = context;
    return lines[a].share > lines[b].share;
}

/* A parent is at least as heavy as its child and comes before it, so the heaviest rows form a tree. Returns how many
 * lines are left out. */
static size_t choose_lines(tree_painter *painter, arena *scratch, size_t most_lines)
{
    size_t count = table_rows(painter->tree), lines = 0;
    const uint32_t *order = sorted_rows(scratch, count, takes_longer, painter->lines);
    for (size_t i = 0; i < count; i++) {
        painter->lines[order[i]].is_shown = lines < most_lines;
        lines += order[i] && !passes_through(painter, order[i]);
    }
    return lines - MIN(lines, most_lines);
}

/* A figure gets a column if the whole tree has it. */
static void add_columns(tree_painter *painter, arena *scratch)
{
    const table *tree = painter->tree;
    grid_column(&painter->grid, "module", ALIGN_NAME);
    for (uint32_t at = table_column(tree, "members") + 1; at < tree->columns.count; at++) {
        if (table_at(tree, 0, at)->type == VALUE_NULL)
            continue;
        vec_push(scratch, &painter->columns, at);
        grid_column(&painter->grid,
                    at == table_column(tree, "idle_ns") ? "idle in it" : column_heading(scratch, &tree->columns.at[at]),
                    ALIGN_RIGHT);
    }
    grid_column(&painter->grid, "", ALIGN_BAR);
}

static void add_line(tree_painter *painter, arena *scratch, const char *label, size_t row)
{
    grid_cell(&painter->grid, label);
    EACH(at, &painter->columns) {
        const value *cell = table_at(painter->tree, row, *at);
        column_type type = painter->tree->columns.at[*at].type;
        grid_cell(&painter->grid, cell->type == VALUE_NULL ? ""
                                  : type == COLUMN_SHARE   ? as_percent(cell->real).text
                                  : type == COLUMN_REAL    ? as_real(cell->real).text
                                  : cell->integer          ? as_duration((double)cell->integer).text
                                                           : "");
    }
    grid_cell(&painter->grid, share_bar(scratch, painter->lines[row].share, BAR_WIDTH));
}

static void add_lines(tree_painter *painter, arena *scratch)
{
    const table *tree = painter->tree;
    bool is_dotted = *painter->separator != '/';
    size_t *indent_at_depth = NEW_ARRAY(scratch, size_t, table_rows(tree) + 1);
    for (size_t row = 0; row < table_rows(tree); row++) {
        if (!painter->lines[row].is_shown)
            continue;
        size_t indent = indent_at_depth[painter->lines[row].depth];
        text label = {.arena = scratch};
        text_repeat(&label, "  ", MIN(indent, DEEPEST_INDENT));
        /* A dotted path is short enough to keep whole. Of another, the first name and the last are enough. */
        for (size_t passed = 0; passes_through(painter, row); row++, passed++)
            if (passed < 2 || is_dotted)
                text_printf(&label, "%s%s", passed && !is_dotted ? "…" : table_text(tree, row, "name"),
                            painter->separator);
        text_add(&label, table_text(tree, row, "name"));
        if (table_integer(tree, row, "members") > 1)
            text_printf(&label, " x%lld", (long long)table_integer(tree, row, "members"));
        add_line(painter, scratch, text_string(&label), row);
        indent_at_depth[painter->lines[row].depth + 1] = row ? indent + 1 : 0;
    }
}

static void draw_tree(screen *to, const table *rows)
{
    arena *scratch = to->text.arena;
    const table *tree = table_detail(rows, "tree"), *outliers = table_detail(rows, "outliers");
    tree_painter painter = {.tree = tree,
                            .lines = read_lines(scratch, tree),
                            .separator = headline_text(rows, "separator"),
                            .grid = {.screen = to}};
    size_t left_out = choose_lines(&painter, scratch, screen_rows(to, TREE_ROWS));
    add_columns(&painter, scratch);
    add_lines(&painter, scratch);
    grid_draw(&painter.grid);
    if (left_out)
        screen_line(to, STYLE_FAINT,
                    "… %zu smaller module%s, counted in the totals; --all shows every module, unfolded", left_out,
                    plural((double)left_out));
    for (size_t row = 0; row < MIN(table_rows(outliers), MOST_OUTLIERS); row++)
        screen_line(to, STYLE_WARNING, "%s stands out: %s of %s time, where its siblings take %s (%s)",
                    table_text(outliers, row, "name"), as_duration(table_real(outliers, row, "time_ns")).text,
                    headline_integer(rows, "by_host") ? "host" : "device",
                    as_duration(table_real(outliers, row, "typical_ns")).text, table_text(outliers, row, "module"));
}

void screen_layers(screen *to, const table *rows)
{
    bool by_host = headline_integer(rows, "by_host");
    if (table_column(rows, "critical_ns") != NONE) {
        draw_critical(to, rows, "Modules",
                      "events|exposed_ns|idle_ns|wall_ns|flops|tensor_bytes|estimated_ns|tflops|peak_share");
        return;
    }
    if (!table_detail(rows, "tree")) {
        draw_per_step(to, rows, by_host ? "Host time of ops by module" : "Wall time by module",
                      (table_look){.divided = "events|device_ns|idle_ns|wall_ns|host_ns",
                                   .share_of = by_host ? "host_ns" : "wall_ns",
                                   .hidden = "exposed_ns|flops|tensor_bytes|estimated_ns"});
    } else {
        draw_basis_title(to, rows,
                         by_host ? "Host time of ops by module, children included"
                                 : "Wall time by module, children included");
        draw_tree(to, rows);
        draw_efficiency(to, rows);
        draw_outside_steps(to, rows);
        draw_largest_replay(to, rows);
    }
    screen_next(to, "ops --module '*NAME*'", "for a module's ops");
}
