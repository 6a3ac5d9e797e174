/* Finds the layers that folding would hide: those that changed unlike the siblings that they are folded with. It costs
 * one pass over the rows for each level of their paths. */
#include <math.h>

#include "analysis/comparison/folding.h"
#include "analysis/tree.h"
#include "base/sort.h"

/* A layer's excess is how far its change lies from what its siblings' changes lead one to expect. It changed alone if
 * that is this many times the excess of every sibling that did not. */
#define ALONE_RATIO 3

/* An excess matters from this share of the layer's own time, since clocks move a kernel by a few percent, and from this
 * share of the step, which is a fifth of one layer in a model of a hundred. */
#define SHARE_OF_LAYER 0.05
#define SHARE_OF_STEP 0.002

/* More than this many siblings, or than one in this many, that changed alike are a pattern and not exceptions. */
enum { MOST_ALONE = 3, RARE_SIBLING = 4 };

/* A child that has this share of its parent's excess is the better place to name. */
#define EXPLAINS_PARENT 0.75

/* A module with everything inside it. Its other labels, such as the phase, are those of its rows. */
typedef struct {
    row_key key;
    uint32_t parent; /* NONE at the top. */
    u32_vec rows;
    double mean_ns[SIDES];
    size_t name_at;   /* Where the last numbered part of its path begins. */
    double excess_ns; /* It is signed. */
    uint32_t outlier; /* A row of the outliers plus one, if it changed alone. */
} layer;

typedef struct {
    comparison *found;
    char separator;
    MAP(layer) layers; /* Parents come before their children. */
    family_map families;
} searcher;

/* Adds a row to its module's layer and to every layer around that. */
static void add_to_layers(searcher *state, uint32_t row, slice path, slice folded)
{
    arena *owner = state->found->arena;
    const compared_row *added = &state->found->rows.at[row];
    uint32_t parent = NONE;
    size_t name_at = 0;
    slice rest = path, folded_rest = folded, part, folded_part;
    while (next_path_part(&rest, state->separator, &part) &&
           next_path_part(&folded_rest, state->separator, &folded_part)) {
        /* A position alone, as in `layers.7`, needs the name before it. */
        if (slice_find(folded_part, "*") && folded_part.length > 1)
            name_at = (size_t)(part.at - path.at);
        row_key key = with_module(state->found, added->key, slice_between(path.at, part.at + part.length));
        uint32_t at = map_intern(owner, &state->layers, &key);
        layer *own = &state->layers.at[at];
        if (!own->rows.count) {
            key = with_module(state->found, key, slice_between(folded.at, folded_part.at + folded_part.length));
            family *siblings = map_row(owner, &state->families, &key);
            vec_push(owner, &siblings->members, at);
            own->parent = parent;
            own->name_at = name_at;
        }
        vec_push(owner, &own->rows, row);
        for (int side = 0; side < SIDES; side++)
            own->mean_ns[side] += added->sides[side].summary.mean;
        parent = at;
    }
}

static double layer_delta_ns(const layer *one)
{
    return one->mean_ns[NEW] - one->mean_ns[OLD];
}

static int compare_reals(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* The median. Of the middle two it takes the one nearer 0, so that in a pair the one that changed is the exception. */
static double typical_change(arena *scratch, double *changes, size_t count)
{
    if (!count)
        return 0;
    sort_items(scratch, changes, count, sizeof *changes, compare_reals, NULL);
    double lower = changes[(count - 1) / 2], upper = changes[count / 2];
    return fabs(lower) < fabs(upper) ? lower : upper;
}

/* Siblings may differ in size, so a change that they share can be the same time for each, or the same share of each.
 * Anything between those two is expected. Returns the first. */
static double measure_excesses(searcher *state, const family *siblings)
{
    arena *scratch = state->found->arena;
    size_t count = 0, with_time = 0;
    double *deltas_ns = NEW_ARRAY(scratch, double, siblings->members.count),
           *shares = NEW_ARRAY(scratch, double, siblings->members.count);
    EACH(at, &siblings->members) {
        const layer *one = &state->layers.at[*at];
        deltas_ns[count++] = layer_delta_ns(one);
        if (one->mean_ns[OLD] > 0)
            shares[with_time++] = layer_delta_ns(one) / one->mean_ns[OLD];
    }
    double typical_ns = typical_change(scratch, deltas_ns, count), share = typical_change(scratch, shares, with_time);
    EACH(at, &siblings->members) {
        layer *one = &state->layers.at[*at];
        double scaled_ns = share * one->mean_ns[OLD], delta_ns = layer_delta_ns(one);
        one->excess_ns = delta_ns - fmin(fmax(delta_ns, fmin(typical_ns, scaled_ns)), fmax(typical_ns, scaled_ns));
    }
    return typical_ns;
}

static int compare_excesses(const void *a, const void *b, const void *context)
{
    const layer *layers = context;
    return COMPARE(fabs(layers[*(const uint32_t *)b].excess_ns), fabs(layers[*(const uint32_t *)a].excess_ns));
}

/* Sorts the siblings by falling excess, and returns how many of the first lie far beyond the rest. */
static size_t count_exceptions(const searcher *state, family *siblings)
{
    const layer *layers = state->layers.at;
    vec_sort(state->found->arena, &siblings->members, compare_excesses, layers);
    const uint32_t *order = siblings->members.at;
    size_t count = MIN(MAX(siblings->members.count / RARE_SIBLING, 1), MOST_ALONE);
    while (count && fabs(layers[order[count - 1]].excess_ns) <= ALONE_RATIO * fabs(layers[order[count]].excess_ns))
        count--;
    return count;
}

/* PyTorch numbers the modules of one class through the whole model, so one more of them renumbers all that follow. Then
 * some numbers come and others go, and those that stay need not be the same layers. */
static bool is_renumbered(const searcher *state, const family *siblings)
{
    bool has_own[SIDES] = {0};
    EACH(at, &siblings->members) {
        const double *mean_ns = state->layers.at[*at].mean_ns;
        has_own[OLD] |= mean_ns[OLD] > 0 && mean_ns[NEW] == 0;
        has_own[NEW] |= mean_ns[NEW] > 0 && mean_ns[OLD] == 0;
    }
    return has_own[OLD] && has_own[NEW];
}

static void find_changed_alone(searcher *state, family *siblings, double risk)
{
    comparison *found = state->found;
    double typical_ns = measure_excesses(state, siblings);
    for (size_t at = 0, count = count_exceptions(state, siblings); at < count; at++) {
        layer *one = &state->layers.at[siblings->members.at[at]];
        double excess_ns = fabs(one->excess_ns), expected_ns = layer_delta_ns(one) - one->excess_ns;
        if (excess_ns <= fabs(expected_ns) || excess_ns < SHARE_OF_LAYER * one->mean_ns[OLD] ||
            excess_ns < SHARE_OF_STEP * found->steps[OLD].mean)
            continue;
        compared_row row = add_up_rows(found, one->key, &one->rows);
        row.margin_ns = found->has_interval ? welch_margin(row.sides[OLD].summary, row.sides[NEW].summary, risk) : 0;
        if (excess_ns <= row.margin_ns)
            continue;
        const char *name = name_text(found->names, one->key.labels[LABEL_MODULE]) + one->name_at;
        vec_push(found->arena, &found->outliers,
                 (changed_alone){row, name, siblings->members.count - 1, typical_ns, excess_ns});
        one->outlier = (uint32_t)found->outliers.count;
    }
}

/* A change shows in its layer and in all those around it. This keeps the one that tells it best. */
static void drop_repeated_outliers(searcher *state)
{
    comparison *found = state->found;
    bool *is_dropped = NEW_ARRAY(found->arena, bool, found->outliers.count);
    EACH(one, &state->layers) {
        uint32_t around = one->parent;
        while (one->outlier && around != NONE && !state->layers.at[around].outlier)
            around = state->layers.at[around].parent;
        if (!one->outlier || around == NONE)
            continue;
        const layer *outer = &state->layers.at[around];
        bool explains = !is_dropped[outer->outlier - 1] && one->excess_ns / outer->excess_ns >= EXPLAINS_PARENT;
        is_dropped[(explains ? outer : one)->outlier - 1] = true;
    }
    size_t kept = 0;
    for (size_t at = 0; at < found->outliers.count; at++)
        if (!is_dropped[at])
            found->outliers.at[kept++] = found->outliers.at[at];
    found->outliers.count = kept;
}

static int compare_outliers(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const changed_alone *)b)->excess_ns, ((const changed_alone *)a)->excess_ns);
}

static void search(searcher *state)
{
    /* An outlier is picked for its large change, so its interval allows for every layer that could have been. */
    size_t candidates = 0;
    EACH(siblings, &state->families)
        for (size_t at = 0; siblings->members.count > 1 && at < siblings->members.count; at++) {
            const layer *one = &state->layers.at[siblings->members.at[at]];
            candidates += one->mean_ns[OLD] > 0 || one->mean_ns[NEW] > 0;
        }
    EACH(siblings, &state->families)
        if (siblings->members.count > 1 && !is_renumbered(state, siblings))
            find_changed_alone(state, siblings, COMPARISON_RISK / (double)MAX(candidates, 1));
    drop_repeated_outliers(state);
    vec_sort(state->found->arena, &state->found->outliers, compare_outliers, NULL);
}

void find_outliers(comparison *found, const char *const *folded_paths, char separator)
{
    searcher state = {.found = found, .separator = separator};
    for (uint32_t row = 0; row < found->rows.count; row++)
        add_to_layers(&state, row, slice_of(module_of(found, row)), slice_of(folded_paths[row]));
    search(&state);
}
