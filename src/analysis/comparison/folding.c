/* Folds the rows of repeated layers into one, by the rule of analysis/tree.c, with an interval of its own. */
#include "analysis/comparison/folding.h"

#include "analysis/tree.h"

#define ALL_MODULES "(all modules)"

/* Layers slow down together, so their times are added step by step, and only then is the spread measured. Adding their
 * variances would give an interval that is far too narrow. */
compared_row add_up_rows(const comparison *found, row_key key, const u32_vec *rows)
{
    arena *scratch = arena_child(found->arena);
    compared_row sum = {.key = key};
    for (int side = 0; side < SIDES; side++) {
        size_t steps = found->steps[side].count;
        double *times_ns = NEW_ARRAY(scratch, double, steps);
        EACH(at, rows) {
            const row_side *part = &found->rows.at[*at].sides[side];
            sum.sides[side].members += part->members;
            sum.sides[side].mean_ns = add_capped(sum.sides[side].mean_ns, part->mean_ns);
            sum.sides[side].device_ns += part->device_ns;
            EACH(sample, &part->samples)
                times_ns[sample->step] += sample->time_ns;
        }
        sum.sides[side].summary = summarise(times_ns, steps, 0);
    }
    arena_clear(scratch);
    return sum;
}

static void add_to_family(const comparison *found, family_map *families, uint32_t row, slice module)
{
    row_key key = with_module(found, found->rows.at[row].key, module);
    family *alike = map_row(found->arena, families, &key);
    vec_push(found->arena, &alike->members, row);
}

/* Rows such as (optimizer) are in brackets, and a run has them whether or not it recorded modules. */
static bool is_recorded_module(const char *module)
{
    return module[0] != '(';
}

static void find_run_without_modules(comparison *found)
{
    bool has_modules[SIDES] = {0}, has_other_work[SIDES] = {0};
    for (size_t row = 0; row < found->rows.count; row++) {
        for (int side = 0; side < SIDES; side++) {
            bool is_present = found->rows.at[row].sides[side].members;
            has_modules[side] |= is_present && is_recorded_module(module_of(found, row));
            has_other_work[side] |= is_present && !strcmp(module_of(found, row), NO_MODULE);
        }
    }
    for (int side = 0; side < SIDES; side++)
        found->lacks_modules[side] = !has_modules[side] && has_other_work[side] && has_modules[side == OLD ? NEW : OLD];
}

/* Against a run without modules, every module would look added. Their sum can still be compared. */
static void fold_all_modules(comparison *found)
{
    family_map families = {0};
    for (uint32_t row = 0; row < found->rows.count; row++) {
        const char *module = module_of(found, row);
        add_to_family(found, &families, row,
                      slice_of(is_recorded_module(module) || !strcmp(module, NO_MODULE) ? ALL_MODULES : module));
    }
    EACH(alike, &families) {
        compared_row sum = add_up_rows(found, alike->key, &alike->members);
        for (int side = 0; side < SIDES; side++)
            sum.sides[side].members = MIN(sum.sides[side].members, 1);
        vec_push(found->arena, &found->folded, sum);
    }
}

static void fold_repeated_layers(comparison *found)
{
    char separator = path_separator(question_run(&found->bases[OLD].in_steps, 0));
    if (separator == '/')
        separator = path_separator(question_run(&found->bases[NEW].in_steps, 0));

    /* One tree has the modules of both runs, so that a layer folds alike in both, however many each has of it. */
    const char **paths = NEW_ARRAY(found->arena, const char *, found->rows.count);
    for (size_t row = 0; row < found->rows.count; row++)
        paths[row] = module_of(found, row);
    const module_tree *tree = fold_module_paths(found->arena, paths, found->rows.count, separator);
    family_map families = {0};
    for (uint32_t row = 0; row < found->rows.count; row++) {
        paths[row] = folded_path(found->arena, tree, paths[row]);
        add_to_family(found, &families, row, slice_of(paths[row]));
    }
    if (families.count == found->rows.count)
        return;
    EACH(alike, &families) {
        row_key key = alike->members.count > 1 ? alike->key : found->rows.at[alike->members.at[0]].key;
        vec_push(found->arena, &found->folded, add_up_rows(found, key, &alike->members));
    }
    find_outliers(found, paths, separator);
}

void fold_rows(comparison *found)
{
    find_run_without_modules(found);
    if (found->bases[NEW].in_steps.unfolded)
        return;
    if (found->lacks_modules[OLD] || found->lacks_modules[NEW])
        fold_all_modules(found);
    else
        fold_repeated_layers(found);
    bound_and_sort(found, &found->folded);
}
