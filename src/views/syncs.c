/* The rows of `syncs`: each place that waits for the device, with what the real step would gain without its waits. */
#include "analysis/syncs.h"
#include "base/sort.h"
#include "semantics/runtime_call.h"
#include "views/replay.h"
#include "views/views.h"

/* Each price costs three passes over the graphs, and this many fill a screen and more. */
enum { MOST_PRICED = 32 };

typedef struct {
    sync_place place;
    bool is_replayed, is_priced;
    saving saved;
} priced_place;

typedef VEC(priced_place) priced_places;

static int compare_waits(const void *a, const void *b, const void *context)
{
    const sync_place *x = &((const priced_place *)a)->place, *y = &((const priced_place *)b)->place;
    int order = COMPARE(y->wait_ns, x->wait_ns);
    order = order ? order : names_compare(context, x->key.source, y->key.source);
    order = order ? order : names_compare(context, x->key.library_source, y->key.library_source);
    order = order ? order : names_compare(context, x->key.module, y->key.module);
    return order ? order : names_compare(context, x->key.op, y->key.op);
}

static int compare_savings(const void *a, const void *b, const void *context)
{
    int order = COMPARE(round_capped(((const priced_place *)b)->saved.saving_ns),
                        round_capped(((const priced_place *)a)->saved.saving_ns));
    return order ? order : compare_waits(a, b, context);
}

static priced_places list_places(const question *question)
{
    sync_places places = find_sync_places(question);
    priced_places list = {0};
    EACH(each, &places)
        vec_push(question->scratch, &list, (priced_place){.place = *each});
    vec_sort(question->scratch, &list, compare_waits, question_run(question, 0)->names);
    return list;
}

static void price_places(table *to, const question *question, const prediction *made, priced_places *places)
{
    place_keys replayed = made->refusal ? (place_keys){0} : replayed_sync_places(question, made);
    size_t candidates = 0;
    EACH(each, places) {
        each->is_replayed = map_find(&replayed, &each->place.key) != NONE;
        if (!each->is_replayed || ++candidates > MOST_PRICED)
            continue;
        change removal = sync_removal(question, made, &each->place.key);
        each->saved = predict_saving(made, &removal, 1);
        each->is_priced = true;
    }
    if (candidates > MOST_PRICED)
        table_note(to, "only the %d places that wait longest were priced, of %zu", MOST_PRICED, candidates);
    change removal = sync_removal(question, made, NULL);
    saving all = candidates ? predict_saving(made, &removal, 1) : (saving){0};
    headline_add_integer(to, "joint_saving_ns", COLUMN_NS, candidates ? round_capped(all.saving_ns) : UNKNOWN);
    headline_add_integer(to, "joint_low_ns", COLUMN_NS, candidates ? round_capped(all.low_ns) : UNKNOWN);
    headline_add_integer(to, "joint_high_ns", COLUMN_NS, candidates ? round_capped(all.high_ns) : UNKNOWN);
}

static void put_places(table *out, const question *question, priced_places *places)
{
    const names *pool = question_run(question, 0)->names;
    TABLE_COLUMNS(out, {"source", COLUMN_TEXT}, {"library_source", COLUMN_TEXT}, {"module", COLUMN_TEXT},
                  {"phase", COLUMN_TEXT}, {"op", COLUMN_TEXT}, {"outer_op", COLUMN_TEXT}, {"call", COLUMN_TEXT},
                  {"count", COLUMN_COUNT}, {"wait_ns", COLUMN_NS}, {"saving_ns", COLUMN_NS}, {"low_ns", COLUMN_NS},
                  {"high_ns", COLUMN_NS});
    vec_sort(question->scratch, places, compare_savings, pool);
    EACH(each, places) {
        const sync_place *place = &each->place;
        slice call = call_without_version(name_slice(pool, place->call));
        put_source(out, pool, (code_source){place->key.source, place->key.library_source});
        put_text(out, name_or_null(pool, place->module));
        put_text(out, place->phase < PHASE_COUNT ? phase_names[place->phase] : NULL);
        put_text(out, place->key.op ? name_text(pool, place->key.op) : NO_OP);
        put_text(out, place->outer_op ? name_text(pool, place->outer_op) : NO_OP);
        put_text(out, arena_copy(out->arena, call.at, call.length));
        put_integer(out, place->count);
        put_integer(out, place->wait_ns);
        put_integer_if(out, each->is_priced, round_capped(each->saved.saving_ns));
        put_integer_if(out, each->is_priced, round_capped(each->saved.low_ns));
        put_integer_if(out, each->is_priced, round_capped(each->saved.high_ns));
    }
}

/* The screen's figures are per step, so it needs the rows without what lies outside the steps. */
static void explain_steps(table *to, const question *question, const prediction *made, const priced_places *all)
{
    step_basis basis = find_step_basis(question);
    explain_basis(to, &basis);
    sync_places in_steps = find_sync_places(&basis.in_steps);
    priced_places kept = {0};
    int64_t outside = 0;
    bool all_are_replayed = true;
    EACH(each, all) {
        uint32_t at = map_find(&in_steps, &each->place.key);
        outside += each->place.count - (at == NONE ? 0 : in_steps.at[at].count);
        if (at == NONE)
            continue;
        vec_push(question->scratch, &kept, *each);
        vec_last(&kept).place = in_steps.at[at];
        all_are_replayed &= each->is_replayed;
    }
    if (!made->refusal && !all_are_replayed)
        table_note(to, "a place has no price if, in the steps that were replayed, it waited for no recorded work or "
                       "only on a thread that launches nothing");
    headline_add_integer(to, "syncs_outside_steps", COLUMN_COUNT, outside);
    if (outside)
        put_places(table_add_detail(to, IN_STEPS), question, &kept);
}

static table *tabulate(const question *question)
{
    table *out = table_new(question->answer, "syncs");
    const prediction *made = predict_step(question, whole_replay_needs(question));
    priced_places places = list_places(question);
    price_places(out, question, made, &places);
    put_places(out, question, &places);
    explain_steps(out, question, made, &places);
    explain_prediction(out, made);
    note_if_host_only(out, question);
    if (!places.count)
        return out;
    add_prediction_notes(out, made);
    bool has_frames = false;
    EACH(each, &places)
        has_frames |= each->place.key.source || each->place.key.library_source;
    table_note(out, "%s", has_frames ? SOURCE_LINE_NOTE : NO_FRAMES_NOTE);
    return out;
}

const view syncs_view = {
    .name = "syncs",
    .needs = SYNC_NEEDS,
    .further_needs = whole_replay_needs,
    .refuses_older_digests = true,
    .undivided = "saving_ns|low_ns|high_ns",
    .counts_ranks = true,
    .takes_order = true,
    .tabulate = tabulate,
};
