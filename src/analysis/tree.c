/* Builds the tree of modules from their paths, folds numbered siblings into one node, and finds a sibling that is
 * far slower than the rest. The terminal and the page both fold by the rule in folded_name(). */
#include "analysis/tree.h"

#include <assert.h>

#include "analysis/efficiency.h"
#include "base/sort.h"

/* An outlier takes this many times its siblings' median, and its excess is this share of all the work. */
#define OUTLIER_RATIO 1.5
#define OUTLIER_SHARE 0.01
enum { FEWEST_SIBLINGS = 3 };

bool next_path_part(slice *rest, char separator, slice *part)
{
    if (!rest->at)
        return false;
    size_t length = 0;
    while (length < rest->length && (rest->at[length] != separator || (length && rest->at[length - 1] == '\\')))
        length++;
    *part = (slice){rest->at, length};
    *rest = length < rest->length ? slice_from(*rest, length + 1) : (slice){0};
    return true;
}

char path_separator(const run *whole)
{
    EACH(one, &whole->digests)
        if ((*one)->header.scopes == SCOPES_PATHS)
            return '.';
    return '/';
}

static module_tree *new_tree(arena *owner, names *pool, char separator)
{
    module_tree *tree = NEW(owner, module_tree);
    *tree = (module_tree){.names = pool, .separator = separator};
    map_intern(owner, &tree->nodes, &((tree_key){NONE, 0}));
    return tree;
}

static module_tree *plant(const step_basis *basis)
{
    arena *owner = basis->in_steps.scratch;
    rollup *rows = question_rollup(&basis->in_steps, 0, BY_MODULE | BY_PHASE, OF_ALL);
    rollup_sort(rows, ORDER_BY_KEY);
    module_tree *tree = new_tree(owner, names_new(owner), path_separator(rows->run));
    EACH(row, &rows->groups) {
        efficiency rate = group_efficiency(rows, row, &(peak_rates){0});
        if (!basis->by_host && !row->sum.events && !row->sum.idle_ns)
            continue;
        slice rest = name_slice(rows->run->names, row->key.site.module), part;
        for (uint32_t at = 0;;) {
            tree_node *node = &tree->nodes.at[at];
            totals_add(&node->sum, &row->sum);
            node->phase_ns[row->key.site.phase] += basis_time(basis, &row->sum);
            if (rate.estimated_ns > 0) {
                node->timed_flops += rate.timed_flops;
                node->estimated_ns = add_capped(node->estimated_ns, rate.estimated_ns);
            }
            node->members = 1;
            node->only_name = node->key.name;
            if (!next_path_part(&rest, tree->separator, &part))
                break;
            tree_key key = {at, names_add(tree->names, part)};
            at = map_intern(owner, &tree->nodes, &key);
        }
    }
    return tree;
}

/* The name with `*` for each number that stands alone, as in `Block_3`, `layers[3]` or `3`. A number that touches a
 * letter is part of the name: `linear1` and `linear2` are different layers, and so are `QuantFP8` and `QuantFP4`. So is
 * the line of a Python frame, as in `train.py(12): step`. */
static slice folded_name(slice whole, text *scratch)
{
    scratch->count = 0;
    for (size_t at = 0, end; at < whole.length; at = end) {
        for (end = at + 1; is_digit(whole.at[at]) && end < whole.length && is_digit(whole.at[end]);)
            end++;
        bool is_line_number = at && whole.at[at - 1] == '(' && slice_starts(slice_from(whole, end), "):");
        bool touches_letter = (at && is_letter(whole.at[at - 1])) || (end < whole.length && is_letter(whole.at[end]));
        if (is_digit(whole.at[at]) && !is_line_number && !touches_letter)
            text_add_char(scratch, '*');
        else
            text_add_bytes(scratch, whole.at + at, end - at);
    }
    return text_slice(scratch);
}

const char *folded_path(arena *owner, const module_tree *folded, const char *path)
{
    text shown = {.arena = owner}, scratch = {.arena = owner};
    uint32_t at = 0;
    for (slice rest = slice_of(path), part; next_path_part(&rest, folded->separator, &part);) {
        /* Only a leaf can keep a number that folding would take. */
        uint32_t leaf = rest.at ? NONE : map_find(&folded->nodes, &((tree_key){at, names_find(folded->names, part)}));
        tree_key key = {at, names_find(folded->names, folded_name(part, &scratch))};
        if ((at = leaf != NONE ? leaf : map_find(&folded->nodes, &key)) == NONE)
            return path;
        text_add(&shown, tree_name(folded, &folded->nodes.at[at]));
        if (rest.at)
            text_add_char(&shown, folded->separator);
    }
    return text_string(&shown);
}

static const char *full_path(arena *owner, const module_tree *tree, uint32_t at)
{
    u32_vec chain = {0};
    for (; at; at = tree->nodes.at[at].key.parent)
        vec_push(owner, &chain, at);
    text path = {.arena = owner};
    while (chain.count) {
        text_add(&path, tree_name(tree, &tree->nodes.at[chain.at[--chain.count]]));
        if (chain.count)
            text_add_char(&path, tree->separator);
    }
    return text_string(&path);
}

/* The siblings of one parent that fold together. */
typedef struct {
    tree_key key;
    u32_vec members;
} family;

static int64_t work_ns(const step_basis *basis, const tree_node *node)
{
    /* A collective's time is mostly a wait for other ranks, and says nothing of the layer. */
    return basis->by_host ? node->sum.self_ns : node->sum.device_ns - node->sum.comm_device_ns;
}

static void find_outlier(const step_basis *basis, const module_tree *plain, const family *siblings,
                         uint32_t folded_node, module_tree *folded)
{
    arena *owner = basis->in_steps.scratch;
    size_t count = siblings->members.count;
    int64_t *times = NEW_ARRAY(owner, int64_t, count);
    uint32_t slowest = siblings->members.at[0];
    for (size_t i = 0; i < count; i++) {
        times[i] = work_ns(basis, &plain->nodes.at[siblings->members.at[i]]);
        if (times[i] > work_ns(basis, &plain->nodes.at[slowest]))
            slowest = siblings->members.at[i];
    }
    int64_t typical_ns = median(times, count), time_ns = times[count - 1];
    /* Sizes that spread widely, like the stages of a ResNet, are a design and not a fault. */
    size_t quarter = count / 4;
    bool others_agree = (double)times[count - 1 - MAX(quarter, 1)] <= OUTLIER_RATIO * (double)times[quarter];
    if (others_agree && typical_ns && (double)time_ns >= OUTLIER_RATIO * (double)typical_ns &&
        (double)(time_ns - typical_ns) >= OUTLIER_SHARE * (double)work_ns(basis, &plain->nodes.at[0]))
        vec_push(owner, &folded->outliers,
                 (tree_outlier){full_path(owner, plain, slowest), tree_name(plain, &plain->nodes.at[slowest]),
                                folded_node, time_ns, typical_ns});
}

static int compare_outliers(const void *a, const void *b, const void *context)
{
    (void)context;
    const tree_outlier *x = a, *y = b;
    return COMPARE(y->time_ns - y->typical_ns, x->time_ns - x->typical_ns);
}

/* Outliers are looked for only with a basis. */
static module_tree *fold(arena *owner, const module_tree *plain, const step_basis *basis)
{
    module_tree *folded = new_tree(owner, plain->names, plain->separator);
    folded->nodes.at[0] = plain->nodes.at[0];
    uint32_t *folded_at = NEW_ARRAY(owner, uint32_t, plain->nodes.count);
    MAP(family) families = {0};
    text scratch = {.arena = owner};
    bool *has_children = NEW_ARRAY(owner, bool, plain->nodes.count);
    for (uint32_t at = 1; at < plain->nodes.count; at++)
        has_children[plain->nodes.at[at].key.parent] = true;
    for (uint32_t at = 1; at < plain->nodes.count; at++) {
        const tree_node *node = &plain->nodes.at[at];
        assert(node->key.parent < at && "a parent is folded before its children");
        tree_key key = {folded_at[node->key.parent],
                        names_add(plain->names, folded_name(name_slice(plain->names, node->key.name), &scratch))};
        /* Leaves named by position alone are the unlike members of an nn.Sequential. */
        if (!has_children[at] && slice_is(name_slice(plain->names, key.name), "*"))
            key.name = node->key.name;
        folded_at[at] = map_intern(owner, &folded->nodes, &key);
        tree_node *into = &folded->nodes.at[folded_at[at]];
        totals_add(&into->sum, &node->sum);
        into->timed_flops += node->timed_flops;
        into->estimated_ns = add_capped(into->estimated_ns, node->estimated_ns);
        for (unsigned in_phase = 0; in_phase < PHASE_COUNT; in_phase++)
            into->phase_ns[in_phase] += node->phase_ns[in_phase];
        into->members += !into->members || into->members > 1 || into->only_name != node->key.name;
        into->only_name = node->key.name;
        family *siblings = map_row(owner, &families, &((tree_key){node->key.parent, key.name}));
        vec_push(owner, &siblings->members, at);
    }
    EACH(siblings, &families)
        if (basis && siblings->members.count >= FEWEST_SIBLINGS &&
            folded->nodes.at[folded_at[siblings->key.parent]].members <= 1)
            find_outlier(basis, plain, siblings, folded_at[siblings->members.at[0]], folded);
    vec_sort(owner, &folded->outliers, compare_outliers, NULL);
    return folded;
}

module_tree *fold_module_paths(arena *owner, const char *const *paths, size_t count, char separator)
{
    module_tree *plain = new_tree(owner, names_new(owner), separator);
    for (size_t i = 0; i < count; i++) {
        uint32_t at = 0;
        for (slice rest = slice_of(paths[i]), part; next_path_part(&rest, separator, &part);) {
            tree_key key = {at, names_add(plain->names, part)};
            at = map_intern(owner, &plain->nodes, &key);
        }
    }
    return fold(owner, plain, NULL);
}

typedef struct {
    const step_basis *basis;
    const module_tree *tree;
} node_order;

static bool node_before(const void *context, uint32_t a, uint32_t b)
{
    const node_order *order = context;
    return basis_time(order->basis, &order->tree->nodes.at[a].sum) >
           basis_time(order->basis, &order->tree->nodes.at[b].sum);
}

module_tree *build_module_tree(const step_basis *basis, bool unfolded)
{
    module_tree *tree = unfolded ? plant(basis) : fold(basis->in_steps.scratch, plant(basis), basis);
    const uint32_t *order =
        sorted_rows(basis->in_steps.scratch, tree->nodes.count, node_before, &(node_order){basis, tree});
    for (size_t i = tree->nodes.count; i--;) {
        if (!order[i])
            continue;
        tree_node *node = &tree->nodes.at[order[i]], *parent = &tree->nodes.at[node->key.parent];
        node->next_sibling = parent->first_child;
        parent->first_child = order[i];
    }
    return tree;
}

slice kind_of_module(slice path, char separator)
{
    slice leaf = path;
    while (next_path_part(&path, separator, &leaf))
        continue;
    slice stem = leaf;
    while (stem.length && is_digit(stem.at[stem.length - 1]))
        stem.length--;
    return stem.length > 1 && slice_ends(stem, "_") ? (slice){stem.at, stem.length - 1} : leaf;
}
