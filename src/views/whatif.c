/* The rows of `whatif`: the real step before and after the user's changes or, with none, after each candidate. */
#include "analysis/replay/changes.h"
#include "analysis/replay/critical.h"
#include "base/sort.h"
#include "views/replay.h"
#include "views/views.h"

typedef struct {
    const char *words;
    saving saved;
    resource bound_by;
} outcome;

/* A speed-up that saves less than this share of the step leaves the critical path as it was, or as good as that. */
#define SAME_PATH_SHARE 0.005

/* `unchanged` is given only with speed-ups. It spares finding a path, which takes as long as all the rest. */
static outcome try_changes(const prediction *made, const change *changes, size_t count, const outcome *unchanged)
{
    text words = {.arena = made->arena};
    for (size_t at = 0; at < count; at++)
        text_printf(&words, "%s%s", at ? " " : "", changes[at].words);
    outcome found = {.words = count ? text_string(&words) : NULL};
    if (made->refusal)
        return found;
    found.saved = count ? predict_saving(made, changes, count) : (saving){0};
    bool keeps_path = unchanged && found.saved.saving_ns < SAME_PATH_SHARE * real_step_ns(made);
    found.bound_by = keeps_path ? unchanged->bound_by : find_critical(made, changes, count, false).bound_by;
    return found;
}

static void put_outcome(table *out, const prediction *made, const outcome *found)
{
    bool is_known = !made->refusal;
    int64_t before_ns = round_capped(real_step_ns(made)), saving_ns = round_capped(found->saved.saving_ns);
    put_text(out, found->words);
    put_integer_if(out, made->model, round_capped(made->traced_ns));
    put_integer_if(out, made->model, round_capped(made->replayed_ns));
    put_integer_if(out, is_known, before_ns);
    put_integer_if(out, is_known, add_capped(before_ns, -saving_ns));
    put_integer_if(out, is_known, saving_ns);
    put_integer_if(out, is_known, round_capped(found->saved.low_ns));
    put_integer_if(out, is_known, round_capped(found->saved.high_ns));
    put_text(out, is_known ? resource_names[found->bound_by] : NULL);
}

static int compare_savings(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(round_capped(((const outcome *)b)->saved.saving_ns),
                   round_capped(((const outcome *)a)->saved.saving_ns));
}

static void put_candidates(table *out, const prediction *made, const outcome *unchanged)
{
    change_list candidates = candidate_changes(made);
    VEC(outcome) outcomes = {0};
    EACH(each, &candidates) {
        outcome found = try_changes(made, each, 1, unchanged);
        vec_push(made->arena, &outcomes, found);
    }
    vec_sort(made->arena, &outcomes, compare_savings, NULL);
    EACH(each, &outcomes)
        put_outcome(out, made, each);
}

static unsigned further_needs(const question *question)
{
    return whole_replay_needs(question) | needs_of_changes(question) | (question->fixes ? DIAGNOSIS_NEEDS : 0);
}

static table *tabulate(const question *question)
{
    const diagnosis *found = question->fixes ? diagnose_with(question, further_needs(question)) : NULL;
    const prediction *made = found ? found->real : predict_step(question, further_needs(question));
    table *out = table_new(question->answer, "whatif");
    TABLE_COLUMNS(out, {"change", COLUMN_TEXT}, {"traced_ns", COLUMN_NS}, {"replayed_ns", COLUMN_NS},
                  {"before_ns", COLUMN_NS}, {"after_ns", COLUMN_NS}, {"saving_ns", COLUMN_NS}, {"low_ns", COLUMN_NS},
                  {"high_ns", COLUMN_NS}, {"bound_by", COLUMN_TEXT});
    change_list changes = made->model ? asked_changes(question, made, out) : (change_list){0};
    for (const char *const *code = question->fixes; code && *code; code++) {
        change fix = fix_of_finding(found, *code, out);
        vec_push(made->arena, &changes, fix);
    }
    outcome asked = try_changes(made, changes.at, changes.count, NULL);
    put_outcome(out, made, &asked);
    if (!changes.count && !made->refusal)
        put_candidates(out, made, &asked);
    explain_prediction(out, made);
    add_prediction_notes(out, made);
    return out;
}

const view whatif_view = {
    .name = "whatif",
    .further_needs = further_needs,
    .takes_changes = true,
    .tabulate = tabulate,
};
