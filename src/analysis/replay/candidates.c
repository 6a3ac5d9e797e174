/* The changes that `whatif` tries unasked: the modules, classes and phases with most time, each twice as fast, and
 * graphs. Numbered siblings count as one module, since a change to one's code changes them all. */
#include <float.h>

#include "analysis/replay/changes.h"
#include "analysis/tree.h"
#include "base/sort.h"
#include "semantics/kernel_class.h"

enum { MOST_MODULES = 8, MOST_CLASSES = 5 };

/* Doubling the speed of less than this share of the work saves too little to show. */
#define LEAST_SHARE 0.02

/* A module with more than this share of all modules' time is only the model again. */
#define WHOLE_MODEL_SHARE 0.97

typedef struct {
    name_id key; /* The selector, with numbered siblings folded. */
    name_id first;
    bool has_siblings;
    uint32_t last_path; /* So that a path that repeats a name counts once. */
    double time_ns;
} tally;

typedef MAP(tally) tallies;

typedef struct {
    arena *arena;
    names *words;
    MAP(struct module_time {
        name_id key;
        double time_ns;
    }) paths;
    tallies modules, classes, phases;
    double work_ns, modules_ns;
    bool has_plain_launches;
} survey;

static tally *add_time(survey *state, tallies *to, const char *prefix, slice name, double time_ns)
{
    name_id key =
        names_add(state->words, slice_of(arena_printf(state->arena, "%s%.*s", prefix, (int)name.length, name.at)));
    tally *row = map_row(state->arena, to, &key);
    row->time_ns += time_ns;
    return row;
}

static void survey_member(survey *state, const replay_member *member)
{
    const graph *whole = member->graph;
    double class_ns[CLASS_COUNT] = {0}, phase_ns[PHASE_COUNT] = {0};
    EACH(row, &member->steps) {
        for (uint32_t at = whole->steps.at[*row].first_node; at < whole->steps.at[*row].end_node; at++) {
            const node_label *label = node_label_of(whole, at);
            bool is_event = label->role == NODE_EVENT;
            bool is_work = is_event || (label->role == NODE_HOST && label->op && !whole->facts.at->has_events);
            if (!is_work && (label->role != NODE_HOST || label->phase != PHASE_DATA))
                continue;
            double time_ns = is_event ? whole->nodes.at[at].event.duration_ns : whole->nodes.at[at].host.duration_ns;
            phase_ns[label->phase] += time_ns;
            if (!is_work)
                continue;
            state->work_ns += time_ns;
            class_ns[label->work_class] += time_ns;
            map_row(state->arena, &state->paths, &label->module)->time_ns += time_ns;
            state->has_plain_launches |= is_event && !(label->marks & (MARK_REPLAYED | MARK_UNLINKED));
        }
    }
    for (unsigned code = 0; code < CLASS_COUNT; code++)
        add_time(state, &state->classes, "class:", slice_of(class_names[code]), class_ns[code]);
    for (unsigned code = 0; code < PHASE_UNKNOWN; code++)
        add_time(state, &state->phases, "phase:", slice_of(phase_names[code]), phase_ns[code]);
}

static void survey_path(survey *state, slice path, char separator, double time_ns, uint32_t path_number)
{
    state->modules_ns += time_ns;
    for (slice part; next_path_part(&path, separator, &part);) {
        slice stem = part;
        while (stem.length && is_digit(stem.at[stem.length - 1]))
            stem.length--;
        if (!stem.length)
            continue;
        bool is_numbered = stem.length < part.length && slice_ends(stem, "_");
        slice folded = is_numbered ? slice_of(arena_printf(state->arena, "%.*s*", (int)stem.length, stem.at)) : part;
        tally *row = add_time(state, &state->modules, "module:", folded, 0);
        name_id own =
            names_add(state->words, slice_of(arena_printf(state->arena, "module:%.*s", (int)part.length, part.at)));
        row->has_siblings |= row->first && row->first != own;
        row->first = own;
        row->time_ns += row->last_path == path_number ? 0 : time_ns;
        row->last_path = path_number;
    }
}

static int compare_times(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const tally *)b)->time_ns, ((const tally *)a)->time_ns);
}

typedef struct {
    const prediction *made;
    const char *words;
    change found;
} proposal;

static void make_proposal(void *context)
{
    proposal *asked = context;
    asked->found = speedup_change(asked->made, asked->words, NULL);
}

/* A name may hold what a selector reads as its own syntax. That is no mistake of the user's, and it is left out. */
static bool propose(change_list *to, const prediction *made, const char *chosen)
{
    proposal asked = {.made = made, .words = arena_printf(made->arena, "%s=2", chosen)};
    failure caught;
    if (!attempt(make_proposal, &asked, &caught)) {
        if (caught.kind != FAIL_USAGE)
            fail_again(&caught);
        return false;
    }
    vec_push(made->arena, to, asked.found);
    return true;
}

static void add_top(change_list *to, const prediction *made, const survey *state, tallies *rows, size_t most,
                    double below_ns)
{
    vec_sort(state->arena, rows, compare_times, NULL);
    double previous_ns = -1;
    for (size_t at = 0; most && at < rows->count; at++) {
        const tally *row = &rows->at[at];
        /* A module that only wraps another has the same time, and would give the same row. */
        bool repeats = rows == &state->modules && row->time_ns == previous_ns && row[-1].last_path == row->last_path;
        previous_ns = row->time_ns;
        if (repeats || row->time_ns <= LEAST_SHARE * state->work_ns || row->time_ns > below_ns)
            continue;
        const char *chosen = name_text(state->words, row->first && !row->has_siblings ? row->first : row->key);
        most -= propose(to, made, chosen);
    }
}

change_list candidate_changes(const prediction *made)
{
    survey state = {.arena = made->arena, .words = names_new(made->arena)};
    EACH(member, &made->model->members)
        if (member->is_sampled)
            survey_member(&state, member);
    char separator = path_separator(made->run);
    EACH(each, &state.paths) {
        slice path = name_slice(made->run->names, each->key);
        /* Rows in brackets, such as (optimizer), are phases or gaps in the labels, and not modules. */
        if (!slice_starts(path, "("))
            survey_path(&state, path, separator, each->time_ns, (uint32_t)(each - state.paths.at) + 1);
    }
    double whole_model_ns = WHOLE_MODEL_SHARE * state.modules_ns;
    bool has_parts = false;
    EACH(row, &state.modules)
        has_parts |= row->time_ns <= whole_model_ns && row->time_ns > LEAST_SHARE * state.work_ns;

    change_list changes = {0};
    add_top(&changes, made, &state, &state.modules, MOST_MODULES, has_parts ? whole_model_ns : DBL_MAX);
    add_top(&changes, made, &state, &state.classes, MOST_CLASSES, DBL_MAX);
    add_top(&changes, made, &state, &state.phases, PHASE_COUNT, DBL_MAX);
    /* A graph repeats a step. Without steps, the time between launches may be start-up or anything else. */
    if (state.has_plain_launches && made->has_steps)
        vec_push(made->arena, &changes, graphs_change());
    return changes;
}
