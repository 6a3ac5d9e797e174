#include "analysis/replay/prediction.h"

#include <assert.h>
#include <math.h>

#include "analysis/basis.h"
#include "base/units.h"

/* A replay that misses the traced step by more than the first lacks a dependency that matters. From the second on, the
 * miss is worth telling. */
#define MOST_MISS 0.05
#define NOTABLE_MISS 0.02

/* On another machine the profiler costs from 0.7 to 1.4 times what its host's speed suggests. */
#define COST_CHEAP 0.7
#define COST_COSTLY 1.4

/* A measured step is itself no more exact than this. If the usual cost explains it so well, the step says nothing about
 * the host: the device binds it. */
#define MEASURING_ERROR 0.02

/* This much more cost shortens the host's time by several times that error. */
#define CLEAR_LEVELS 0.15

/* A kernel's time also moves by a few percent with its neighbours, through the device's clock and caches. */
#define SAVING_ERROR 0.05

/* So does the rest of the step, which shows beside a small saving. Work that is off the path still saves nothing. */
#define STEP_ERROR 0.015

enum { BISECTIONS = 12 };

static void add_note(prediction *made, const char *note)
{
    vec_push(made->arena, &made->notes, note);
}

static double miss_of(const prediction *made)
{
    return ratio(fabs(made->replayed_ns - made->traced_ns), made->traced_ns);
}

static void check_against_trace(prediction *made, replay *model)
{
    arena *scratch = arena_child(made->arena);
    step_samples samples = replay_as_recorded(model, scratch);
    made->model = model;
    made->replayed_ns = typical_step_ns(&samples, scratch);
    EACH(each, &samples) {
        each->start_ns = 0;
        each->end.ns = (double)model->members.at[each->member].graph->steps.at[each->step].traced_ns;
    }
    made->traced_ns = typical_step_ns(&samples, scratch);
    arena_clear(scratch);
}

static void build_model(prediction *made, const member_list *members)
{
    check_against_trace(made, replay_new(made->arena, members->at, members->count, true));
    if (!made->model->meetings.count || miss_of(made) <= MOST_MISS)
        return;
    /* Ranks whose clocks drift, or that were captured at different times, still replay one by one. */
    prediction apart = *made;
    apart.is_apart = true;
    check_against_trace(&apart, replay_new(made->arena, members->at, members->count, false));
    *made = miss_of(&apart) < miss_of(made) ? apart : *made;
}

static label_change *const *effects_of(const prediction *made, const change *changes, size_t count, outlook assumed,
                                       arena *owner)
{
    label_change **effects = NEW_ARRAY(owner, label_change *, made->model->members.count);
    for (size_t at = 0; count && at < made->model->members.count; at++) {
        const replay_member *member = &made->model->members.at[at];
        effects[at] = NEW_ARRAY(owner, label_change, member->graph->labels.count);
        for (size_t row = 0; row < member->graph->labels.count; row++) {
            effects[at][row] = NO_CHANGE;
            for (const change *each = changes; each < changes + count; each++)
                each->apply(each->context, member, &member->graph->labels.at[row], assumed, &effects[at][row]);
        }
    }
    return effects;
}

static double step_at_level(const prediction *made, double level, label_change *const *effects)
{
    arena *scratch = arena_child(made->arena);
    step_samples samples = replay_steady(made->model, scratch, (replay_options){level, effects, NULL});
    double step_ns = typical_step_ns(&samples, scratch);
    arena_clear(scratch);
    return made->scale * step_ns;
}

static cost_case case_at(const prediction *made, double level)
{
    return (cost_case){level, step_at_level(made, level, NULL)};
}

/* A higher cost never gives a longer step, so bisection finds the level between two cases at which the step is the aim.
 */
static cost_case bisect(const prediction *made, cost_case longer, cost_case shorter, double aim_ns)
{
    for (int i = 0; i < BISECTIONS && longer.step_ns > aim_ns && shorter.step_ns < aim_ns; i++) {
        cost_case middle = case_at(made, (longer.level + shorter.level) / 2);
        *(middle.step_ns > aim_ns ? &longer : &shorter) = middle;
    }
    return longer.step_ns - aim_ns <= aim_ns - shorter.step_ns ? longer : shorter;
}

static cost_case find_case(const prediction *made, double step_ns)
{
    /* A step that is the traced one to the nanosecond says that the profiler cost nothing. */
    if (fabs(step_ns - made->traced_ns) <= 1)
        return case_at(made, COST_NONE);
    if (fabs(made->likely.step_ns - step_ns) <= MEASURING_ERROR * step_ns)
        return made->likely;
    if (step_ns > made->likely.step_ns) {
        cost_case costless = case_at(made, COST_NONE);
        bool shows_host = costless.step_ns > (1 + MEASURING_ERROR) * made->likely.step_ns;
        return shows_host ? bisect(made, costless, made->likely, step_ns) : made->likely;
    }
    cost_case shortest = case_at(made, COST_NEARLY_ALL);
    double bound_ns = (1 + MEASURING_ERROR) * shortest.step_ns;
    if (step_ns > bound_ns)
        return bisect(made, made->likely, shortest, step_ns);
    /* The device binds such a step, so the level is the least at which the host is clearly out of its way. */
    double level = made->likely.step_ns > bound_ns ? bisect(made, made->likely, shortest, bound_ns).level + CLEAR_LEVELS
                                                   : COST_USUAL;
    return case_at(made, fmin(level, COST_NEARLY_ALL));
}

static void fit_to_step(prediction *made, double step_ns)
{
    cost_case near = find_case(made, step_ns);
    made->scale = near.step_ns > 0 ? step_ns / near.step_ns : 1;
    made->likely = made->cheap = made->costly = (cost_case){near.level, step_ns};
    if (fabs(made->scale - 1) > 2 * MOST_MISS)
        add_note(made,
                 arena_printf(made->arena,
                              "no cost of the profiler explains a real step of %s: the nearest is %s, so all times "
                              "were scaled; check that both are the same step of the same job",
                              as_duration(step_ns).text, as_duration(near.step_ns).text));
}

/* The mean over the processes that measured one, or 0. */
static double measured_step_ns(const replay *model)
{
    double sum_ns = 0, count = 0;
    EACH(member, &model->members) {
        int64_t step_ns = member->is_sampled ? member->graph->facts.at->measured_step_ns : 0;
        sum_ns += (double)MAX(step_ns, 0);
        count += step_ns > 0;
    }
    return ratio(sum_ns, count);
}

static void take_out_cost(prediction *made, const question *question)
{
    /* What the capture measured is its own kind of step, and not one that --step-range made up. */
    double measured_ns = made->has_steps && !question->has_step_range ? measured_step_ns(made->model) : 0;
    made->scale = 1;
    made->likely = case_at(made, COST_USUAL);
    made->source = question->step_time_ns ? COST_GIVEN : measured_ns > 0 ? COST_MEASURED : COST_ESTIMATED;
    if (made->source != COST_ESTIMATED) {
        fit_to_step(made, question->step_time_ns ? (double)question->step_time_ns : measured_ns);
        return;
    }
    made->cheap = case_at(made, COST_CHEAP);
    made->costly = case_at(made, COST_COSTLY);
}

/* With one stream there is no doubt about what a wait is for. */
static size_t count_streams(const graph *whole)
{
    size_t streams = 0;
    EACH(lane, &whole->lanes)
        streams += lane->is_stream;
    return streams;
}

static void note_assumptions(prediction *made)
{
    size_t inferred = 0;
    EACH(member, &made->model->members)
        inferred += count_streams(member->graph) > 1 || !made->has_events ? member->graph->facts.at->inferred_waits : 0;
    if (made->source == COST_ESTIMATED && real_step_ns(made) > (1 + NOTABLE_MISS) * made->traced_ns)
        add_note(made,
                 "the real step is longer than the traced one, which had a head start: in a loop, every step waits "
                 "for the slowest rank and for the work that the step before left queued");
    if (miss_of(made) > NOTABLE_MISS)
        add_note(made, arena_printf(made->arena,
                                    "an unchanged replay misses the traced step by %s, because the trace does not show "
                                    "what some work waited for; the bounds allow for that",
                                    as_percent(miss_of(made)).text));
    if (made->has_events && made->model->members.at->graph->facts.at->profiler == PROFILER_OPLEDGER)
        add_note(made, "a recording does not show waits for the device, so one is assumed only where a thread begins "
                       "or ends a span just after the device has finished; put a range around each wait");
    else if (inferred)
        add_note(made, arena_printf(made->arena,
                                    "the trace does not say what %s wait%s waited for, so that was inferred from the "
                                    "order of the calls and from timing",
                                    as_count((double)inferred).text, plural((double)inferred)));
    if (made->model->unmatched)
        add_note(made,
                 arena_printf(made->arena,
                              "%s collective%s could not be matched with another rank's, so the recorded duration "
                              "stands, with any wait for other ranks in it; %s",
                              as_count((double)made->model->unmatched).text, plural((double)made->model->unmatched),
                              made->is_apart ? "the ranks' traces do not line up, so each was replayed alone, and what "
                                               "one rank's change saves the others is not counted"
                                             : "give every rank's file"));
}

static bool computes_on_several_streams(const replay *model)
{
    EACH(member, &model->members) {
        uint32_t seen = NONE;
        EACH(label, &member->graph->labels) {
            if (label->role != NODE_EVENT || label->kind != KIND_COMPUTE)
                continue;
            if (seen != NONE && seen != label->lane)
                return true;
            seen = label->lane;
        }
    }
    return false;
}

static double computing_time_ns(const prediction *made, const question *question)
{
    struct question in_steps = about_whole_steps(question);
    in_steps.chosen.in_steps_only = made->has_steps;
    const totals *sum = &question_rollup(&in_steps, 0, 0, OF_WALL)->sum;
    return made->scale * made->traced_ns * ratio((double)sum->kind_ns[KIND_COMPUTE], (double)wall_ns(sum));
}

prediction *predict_step(const question *question, unsigned needs)
{
    assert((needs & PREDICTION_NEEDS) == PREDICTION_NEEDS);
    prediction *made = NEW(question->scratch, prediction);
    *made = (prediction){.arena = question->scratch, .run = question_run(question, needs)};
    const char *kind_note = typical_kind_note(question);
    if (kind_note)
        vec_push(made->arena, &made->notes, kind_note);
    struct question typical = about_typical_kind(question);
    question = &typical;
    member_list members = choose_members(made, question, needs);
    if (!members.count)
        return made;
    build_model(made, &members);
    made->refusal = find_damage(made, question);
    if (!made->refusal && (miss_of(made) > MOST_MISS || made->traced_ns <= 0))
        made->refusal = arena_printf(made->arena,
                                     "an unchanged replay gives %s where the trace has %s, so the step waits for "
                                     "something that was not recorded",
                                     as_duration(made->replayed_ns).text, as_duration(made->traced_ns).text);
    if (made->refusal)
        return made;
    take_out_cost(made, question);
    note_assumptions(made);
    made->computing_ns = computes_on_several_streams(made->model) ? computing_time_ns(made, question) : 0;
    return made;
}

rank_steps real_steps_of_ranks(const prediction *made)
{
    rank_steps ranks = {0};
    if (made->refusal)
        return ranks;
    step_samples samples = replay_steady(made->model, made->arena, (replay_options){.cost_level = made->likely.level});
    EACH(each, &samples) {
        struct rank_step *own = map_row(made->arena, &ranks, &made->model->members.at[each->member].rank);
        vec_push(made->arena, &own->samples, *each);
    }
    EACH(own, &ranks)
        own->step_ns = made->scale * typical_step_ns(&own->samples, made->arena);
    return ranks;
}

/* The time for which the device computes after the changes, if none of them may add to the streams' overlap; else 0. */
static double shortest_step_ns(const prediction *made, const change *changes, size_t count)
{
    double shortest_ns = made->computing_ns;
    for (size_t at = 0; at < count; at++)
        shortest_ns = changes[at].keeps_overlap ? shortest_ns - changes[at].device_gain_ns : 0;
    return fmax(shortest_ns, 0);
}

static double saving_in_case(const prediction *made, cost_case assumed, label_change *const *effects,
                             double shortest_ns)
{
    return assumed.step_ns - fmax(step_at_level(made, assumed.level, effects), fmin(shortest_ns, assumed.step_ns));
}

double predict_likely_saving_ns(const prediction *made, const change *changes, size_t count)
{
    assert(!made->refusal);
    arena *scratch = arena_child(made->arena);
    double saving_ns = saving_in_case(made, made->likely, effects_of(made, changes, count, OUTLOOK_LIKELY, scratch),
                                      shortest_step_ns(made, changes, count));
    arena_clear(scratch);
    return saving_ns;
}

saving predict_saving(const prediction *made, const change *changes, size_t count)
{
    assert(!made->refusal);
    arena *scratch = arena_child(made->arena);
    label_change *const *effects = effects_of(made, changes, count, OUTLOOK_LIKELY, scratch);
    double shortest_ns = shortest_step_ns(made, changes, count);
    double likely_ns = saving_in_case(made, made->likely, effects, shortest_ns);
    double by_cost[2] = {likely_ns, likely_ns}, by_outlook[2] = {likely_ns, likely_ns};
    if (made->source == COST_ESTIMATED) {
        by_cost[0] = saving_in_case(made, made->cheap, effects, shortest_ns);
        by_cost[1] = saving_in_case(made, made->costly, effects, shortest_ns);
    }
    bool has_outlooks = false;
    for (size_t at = 0; at < count; at++)
        has_outlooks |= changes[at].has_outlooks;
    for (int i = 0; has_outlooks && i < 2; i++)
        by_outlook[i] =
            saving_in_case(made, made->likely,
                           effects_of(made, changes, count, i ? OUTLOOK_GOOD : OUTLOOK_POOR, scratch), shortest_ns);
    arena_clear(scratch);

    /* The doubts are independent, so they add as squares. */
    double noise_ns = fmin(STEP_ERROR * real_step_ns(made), fabs(likely_ns) / 3);
    double model_ns = hypot((SAVING_ERROR + miss_of(made)) * likely_ns, noise_ns);
    double below_ns = hypot(model_ns, hypot(fmax(likely_ns - fmin(by_cost[0], by_cost[1]), 0),
                                            fmax(likely_ns - fmin(by_outlook[0], by_outlook[1]), 0)));
    double above_ns = hypot(model_ns, hypot(fmax(fmax(by_cost[0], by_cost[1]) - likely_ns, 0),
                                            fmax(fmax(by_outlook[0], by_outlook[1]) - likely_ns, 0)));
    double low_ns = likely_ns - below_ns;
    return (saving){likely_ns, likely_ns >= 0 ? fmax(low_ns, 0) : low_ns,
                    fmin(likely_ns + above_ns, made->cheap.step_ns)};
}

step_samples replay_logged(const prediction *made, const change *changes, size_t count, arena *owner, replay_log *log)
{
    assert(!made->refusal);
    replay_options options = {made->likely.level, effects_of(made, changes, count, OUTLOOK_LIKELY, owner), log};
    step_samples samples = replay_steady(made->model, owner, options);
    typical_step_ns(&samples, owner);
    return samples;
}

void add_prediction_notes(table *to, const prediction *made)
{
    if (made->refusal)
        table_note(to, "replay cannot be trusted here: %s", made->refusal);
    EACH(note, &made->notes)
        table_note(to, "%s", *note);
}
