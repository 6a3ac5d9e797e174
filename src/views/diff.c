/* The rows of `diff`: the mean time of a step in each run, with Welch's interval on the change. The 5% risk is
 * divided among the rows, so that all the intervals hold together. */
#include "views/diff.h"

#include <math.h>

#include "analysis/basis.h"
#include "analysis/replay/prediction.h"
#include "base/sort.h"
#include "base/units.h"
#include "semantics/kernel_class.h"
#include "views/views.h"

#define RISK 0.05
#define DIFF_NEEDS (NEED_OPS | NEED_SHAPES)
enum { OLD, NEW, SIDES };

/* The dimensions, as names in a pool that both runs share. */
typedef struct {
    name_id module, phase, op, kernel, work_class;
} row_key;

typedef struct {
    row_key key;
    struct side {
        bool is_present;
        VEC(double) samples; /* those that are not 0 */
        sample_summary summary;
        int64_t mean_ns;
        double device_ns; /* Its events' whole durations in a step, whatever ran beside them. */
    } sides[SIDES];
} diff_row;

typedef struct {
    arena *arena;
    names *names;
    unsigned by;
    bool by_host;
    MAP(diff_row) rows;
    sample_summary whole[SIDES];
} differ;

static name_id shared_name(const differ *state, unsigned dimension, const char *label)
{
    return state->by & dimension ? names_add(state->names, slice_of(label)) : 0;
}

static row_key key_of(const differ *state, const rollup *rolled, const site *where, bool is_idle)
{
    return (row_key){shared_name(state, BY_MODULE, rollup_text(rolled, where->module)),
                     shared_name(state, BY_PHASE, phase_names[where->phase]),
                     shared_name(state, BY_OP, is_idle ? IDLE_ROW : rollup_text(rolled, where->op)),
                     shared_name(state, BY_KERNEL, is_idle ? IDLE_ROW : rollup_text(rolled, where->kernel)),
                     shared_name(state, BY_CLASS, is_idle ? IDLE_ROW : class_names[where->work_class])};
}

typedef struct {
    int64_t capture, number;
} step_key;

typedef struct {
    step_key step;
    double devices, total_ns;
} whole_sample;

typedef struct {
    struct row_in_step {
        step_key step;
        int64_t row;
    } key;
    int64_t time_ns;
} row_sample;

static void add_side(differ *state, const step_basis *basis, int side)
{
    /* A step is the mean over its devices: they are not independent samples. */
    question whole_steps = about_whole_steps(&basis->in_steps);
    rollup *devices = question_rollup(&whole_steps, 0, BY_RANK | BY_DEVICE | BY_CAPTURE | BY_STEP,
                                      state->by_host ? OF_HOST : OF_WALL);
    rollup_sort(devices, ORDER_BY_KEY);
    MAP(whole_sample) steps = {0};
    EACH(each, &devices->groups)
        map_row(state->arena, &steps, &((step_key){each->key.capture, each->key.step}))->devices++;

    MAP(row_sample) samples = {0};
    const unsigned parts[] = {OF_EVENTS, OF_IDLE, OF_HOST};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        if (parts[part] == OF_HOST ? state->by & (BY_KERNEL | BY_CLASS) : state->by_host)
            continue;
        rollup *rolled = question_rollup(&basis->in_steps, 0, state->by | BY_CAPTURE | BY_STEP, parts[part]);
        rollup_sort(rolled, ORDER_BY_KEY);
        EACH(each, &rolled->groups) {
            row_key key = key_of(state, rolled, &each->key.site, parts[part] == OF_IDLE);
            struct row_in_step place = {{each->key.capture, each->key.step},
                                        map_intern(state->arena, &state->rows, &key)};
            state->rows.at[place.row].sides[side].is_present = true;
            state->rows.at[place.row].sides[side].device_ns += per_step(basis, each->sum.device_ns);
            map_row(state->arena, &samples, &place)->time_ns += wall_or_self_ns(&each->sum, state->by_host);
        }
    }
    EACH(each, &samples) {
        uint32_t step = map_find(&steps, &each->key.step);
        if (step == NONE || !each->time_ns)
            continue;
        double time_ns = (double)each->time_ns / steps.at[step].devices;
        steps.at[step].total_ns += time_ns;
        vec_push(state->arena, &state->rows.at[each->key.row].sides[side].samples, time_ns);
    }
    double *totals_ns = NEW_ARRAY(state->arena, double, steps.count);
    for (size_t at = 0; at < steps.count; at++)
        totals_ns[at] = steps.at[at].total_ns;
    state->whole[side] = summarise(totals_ns, steps.count, 0);
}

static bool has_enough_steps(const differ *state)
{
    return state->whole[OLD].count > 1 && state->whole[NEW].count > 1;
}

static double delta_of(const diff_row *row)
{
    return row->sides[NEW].summary.mean - row->sides[OLD].summary.mean;
}

static int compare_rows(const void *a, const void *b, const void *context)
{
    const diff_row *x = a, *y = b;
    int order = COMPARE(fabs(delta_of(y)), fabs(delta_of(x)));
    order = order ? order : COMPARE(y->sides[NEW].summary.mean, x->sides[NEW].summary.mean);
    for (size_t offset = 0; !order && offset < sizeof(row_key); offset += sizeof(name_id))
        order = names_compare(context, load_u32((const char *)x + offset), load_u32((const char *)y + offset));
    return order;
}

/* Each row's rounding error is carried to the next, so that the rows add up to the step. */
static void round_means(differ *state, int side)
{
    double carried = 0;
    EACH(row, &state->rows) {
        struct side *one = &row->sides[side];
        bool is_whole = one->summary.mean == floor(one->summary.mean);
        one->mean_ns = round_capped(one->summary.mean + (is_whole ? 0 : carried));
        carried += one->summary.mean - (double)one->mean_ns;
    }
}

static void put_row(table *out, const differ *state, const diff_row *row, double risk)
{
    const struct side *old = &row->sides[OLD], *new = &row->sides[NEW];
    const name_id labels[] = {row->key.module, row->key.phase, row->key.op, row->key.kernel, row->key.work_class};
    const unsigned dimensions[] = {BY_MODULE, BY_PHASE, BY_OP, BY_KERNEL, BY_CLASS};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (state->by & dimensions[i])
            put_text(out, name_text(state->names, labels[i]));
    bool has_interval = has_enough_steps(state);
    double margin_ns = has_interval ? welch_margin(old->summary, new->summary, risk) : 0;
    int64_t delta_ns = new->mean_ns - old->mean_ns;
    put_integer(out, old->mean_ns);
    put_integer(out, new->mean_ns);
    put_integer(out, delta_ns);
    put_integer_if(out, has_interval, MIN(round_capped(delta_of(row) - margin_ns), delta_ns));
    put_integer_if(out, has_interval, MAX(round_capped(delta_of(row) + margin_ns), delta_ns));
    put_text(out, !old->is_present                    ? "added"
                  : !new->is_present                  ? "removed"
                  : !has_interval                     ? "unsure"
                  : delta_of(row) - margin_ns >= 0.5  ? "slower"
                  : delta_of(row) + margin_ns <= -0.5 ? "faster"
                                                      : "same");
    put_integer(out, round_capped(fmin(old->summary.least, new->summary.least)));
    put_integer(out, round_capped(fmax(old->summary.most, new->summary.most)));
    put_integer(out, round_capped(old->device_ns));
    put_integer(out, round_capped(new->device_ns));
}

static const char *device_of(const question *question)
{
    const run *whole = question_run(question, 0);
    EACH(one, &whole->digests)
        EACH(device, &(*one)->devices)
            if (selects_digest(&question->chosen, *one))
                return device->name ? name_text(whole->names, device->name) : "an unnamed device";
    return "the host alone";
}

/* Only for ops with shapes on both sides: one that a side lacks shows in the rows. */
static void note_shapes(table *out, const step_basis sides[SIDES])
{
    arena *scratch = sides[OLD].in_steps.scratch;
    names *pool = names_new(scratch);
    MAP(struct {
        struct call {
            name_id op, shapes;
        } key;
        unsigned sides;
    }) calls = {0};
    for (int side = 0; side < SIDES; side++) {
        rollup *rolled = question_rollup(&sides[side].in_steps, 0, BY_OP | BY_SHAPES, OF_ALL);
        rollup_sort(rolled, ORDER_BY_DEVICE);
        EACH(each, &rolled->groups) {
            struct call key = {names_add(pool, slice_of(rollup_text(rolled, each->key.site.op))),
                               names_add(pool, slice_of(rollup_text(rolled, each->key.labels.shapes)))};
            if (!key.shapes)
                continue;
            map_row(scratch, &calls, &key)->sides |= 1u << side;
            map_row(scratch, &calls, &((struct call){key.op, 0}))->sides |= 1u << side;
        }
    }
    EACH(each, &calls) {
        if (each->sides == 3 || calls.at[map_find(&calls, &((struct call){each->key.op, 0}))].sides != 3)
            continue;
        table_note(out, "shapes differ: only the %s run calls %s with %s", each->sides == 1 << OLD ? "old" : "new",
                   name_text(pool, each->key.op), name_text(pool, each->key.shapes));
        return;
    }
}

static void add_notes(table *out, const differ *state, const step_basis sides[SIDES])
{
    const char *old_device = device_of(&sides[OLD].in_steps), *new_device = device_of(&sides[NEW].in_steps);
    if (strcmp(old_device, new_device) != 0)
        table_note(out, "devices differ: the old run is on %s, the new on %s", old_device, new_device);
    if (sides[OLD].devices != sides[NEW].devices)
        table_note(out, "devices differ in number: %zu against %zu; a step is the mean over them", sides[OLD].devices,
                   sides[NEW].devices);
    note_shapes(out, sides);
    if (sides[OLD].has_steps != sides[NEW].has_steps)
        table_note(out, "only the %s run has steps, so a step is set against a whole trace; see --step-range",
                   sides[OLD].has_steps ? "old" : "new");
    if (sides[OLD].outside_ns || sides[NEW].outside_ns)
        table_note(out, "work outside steps is left out: %s of the old run and %s of the new",
                   as_duration((double)sides[OLD].outside_ns).text, as_duration((double)sides[NEW].outside_ns).text);
    if (has_enough_steps(state))
        table_note(out, "intervals come from the steps of one run on each side, which do not measure run-to-run noise");
    else
        table_note(out, "too few steps for an interval: record at least two on each side; even those do not measure "
                        "run-to-run noise");
}

static const char *signed_duration(arena *owner, double ns)
{
    return arena_printf(owner, "%s%s", ns > 0 ? "+" : "", as_duration(ns).text);
}

static const char *describe_comparison(arena *owner, const comparison *found)
{
    double old_ns = found->old_steps.mean, delta_ns = found->new_steps.mean - old_ns;
    const char *verdict = !found->has_interval                 ? "Unsure, with too few steps"
                          : fabs(delta_ns) <= found->margin_ns ? "No detectable change"
                          : delta_ns > 0                       ? "Slower"
                                                               : "Faster";
    const char *interval = !found->has_interval
                               ? ""
                               : arena_printf(owner, "; 95%% interval %s to %s, from %zu and %zu steps",
                                              signed_duration(owner, delta_ns - found->margin_ns),
                                              signed_duration(owner, delta_ns + found->margin_ns),
                                              found->old_steps.count, found->new_steps.count);
    return arena_printf(
        owner, "%s: %s%s went from %s to %s, %s (%s%s)%s.", verdict, found->by_host ? "the ops' host time in " : "",
        found->has_steps ? "a step" : "the trace", as_duration(old_ns).text, as_duration(found->new_steps.mean).text,
        signed_duration(owner, delta_ns), delta_ns > 0 ? "+" : "", as_percent(ratio(delta_ns, old_ns)).text, interval);
}

static const char *describe_real_change(arena *owner, const prediction *const real[SIDES])
{
    for (int side = 0; side < SIDES; side++)
        if (real[side]->refusal)
            return real[side]->model
                       ? arena_printf(owner, "The change without the profiler is not known: in the %s run, %s.",
                                      side == OLD ? "old" : "new", real[side]->refusal)
                       : NULL;
    double old_ns = real_step_ns(real[OLD]), delta_ns = real_step_ns(real[NEW]) - old_ns;
    bool is_measured = real[OLD]->source != COST_ESTIMATED && real[NEW]->source != COST_ESTIMATED;
    return arena_printf(owner, "Without the profiler, %s: %s to %s, %s (%s%s).",
                        is_measured ? "as measured" : "by estimate", as_duration(old_ns).text,
                        as_duration(old_ns + delta_ns).text, signed_duration(owner, delta_ns), delta_ns > 0 ? "+" : "",
                        as_percent(ratio(delta_ns, old_ns)).text);
}

static const prediction *predict_side(const question *side)
{
    /* A step time that the user gives could be that of only one side. */
    question whole_steps = about_whole_steps(side);
    whole_steps.step_time_ns = 0;
    return predict_step(&whole_steps, prediction_needs(side));
}

static void explain(table *to, arena *scratch, const comparison *found, const prediction *const real[SIDES])
{
    double delta_ns = found->new_steps.mean - found->old_steps.mean;
    headline_add_text(to, "verdict", describe_comparison(scratch, found));
    headline_add_integer(to, "has_steps", COLUMN_BOOLEAN, found->has_steps);
    headline_add_integer(to, "by_host", COLUMN_BOOLEAN, found->by_host);
    headline_add_integer(to, "delta_ns", COLUMN_NS, round_capped(delta_ns));
    headline_add_integer(to, "low_ns", COLUMN_NS,
                         found->has_interval ? round_capped(delta_ns - found->margin_ns) : UNKNOWN);
    headline_add_integer(to, "high_ns", COLUMN_NS,
                         found->has_interval ? round_capped(delta_ns + found->margin_ns) : UNKNOWN);
    int64_t real_ns[SIDES];
    for (int side = 0; side < SIDES; side++)
        real_ns[side] = real[side]->refusal ? UNKNOWN : round_capped(real_step_ns(real[side]));
    headline_add_text(to, "real_change", describe_real_change(scratch, real));
    headline_add_integer(to, "real_delta_ns", COLUMN_NS,
                         real_ns[OLD] == UNKNOWN || real_ns[NEW] == UNKNOWN ? UNKNOWN : real_ns[NEW] - real_ns[OLD]);
    table *out = table_add_detail(to, "runs");
    TABLE_COLUMNS(out, {"run", COLUMN_TEXT}, {"steps", COLUMN_COUNT}, {"mean_ns", COLUMN_NS},
                  {"shortest_ns", COLUMN_NS}, {"longest_ns", COLUMN_NS}, {"real_step_ns", COLUMN_NS});
    for (int side = 0; side < SIDES; side++) {
        const sample_summary *steps = side == OLD ? &found->old_steps : &found->new_steps;
        put_text(out, side == OLD ? "old" : "new");
        put_integer(out, (int64_t)steps->count);
        put_integer(out, round_capped(steps->mean));
        put_integer_if(out, steps->count > 0, round_capped(steps->least));
        put_integer_if(out, steps->count > 0, round_capped(steps->most));
        put_known(out, real_ns[side]);
    }
}

comparison compare_runs(const question *old_run, const question *new_run)
{
    unsigned by = new_run->by;
    differ state = {
        .arena = new_run->scratch, .names = names_new(new_run->scratch), .by = by ? by : BY_MODULE | BY_PHASE};
    question_run(old_run, DIFF_NEEDS | prediction_needs(old_run));
    question_run(new_run, DIFF_NEEDS | prediction_needs(new_run));
    step_basis sides[SIDES] = {find_step_basis(old_run), find_step_basis(new_run)};
    state.by_host = sides[OLD].by_host || sides[NEW].by_host;
    for (int side = 0; side < SIDES; side++)
        add_side(&state, &sides[side], side);
    size_t compared = 0;
    EACH(row, &state.rows) {
        for (struct side *one = row->sides; one < row->sides + SIDES; one++)
            one->summary = summarise(one->samples.at, one->samples.count,
                                     state.whole[one - row->sides].count - one->samples.count);
        compared += row->sides[OLD].samples.count || row->sides[NEW].samples.count;
    }
    vec_sort(state.arena, &state.rows, compare_rows, state.names);
    round_means(&state, OLD);
    round_means(&state, NEW);

    table *out = table_new(new_run->answer, "diff");
    add_grouping_columns(out, state.by);
    TABLE_COLUMNS(out, {"old_ns", COLUMN_NS}, {"new_ns", COLUMN_NS}, {"delta_ns", COLUMN_NS}, {"low_ns", COLUMN_NS},
                  {"high_ns", COLUMN_NS}, {"verdict", COLUMN_TEXT}, {"min_ns", COLUMN_NS}, {"max_ns", COLUMN_NS},
                  {"old_device_ns", COLUMN_NS}, {"new_device_ns", COLUMN_NS});
    EACH(row, &state.rows)
        put_row(out, &state, row, RISK / (double)MAX(compared, 1));
    add_notes(out, &state, sides);
    bool has_interval = has_enough_steps(&state);
    comparison found = {out,
                        state.whole[OLD],
                        state.whole[NEW],
                        has_interval,
                        sides[OLD].has_steps || sides[NEW].has_steps,
                        state.by_host,
                        has_interval ? welch_margin(state.whole[OLD], state.whole[NEW], RISK) : 0};
    explain(out, state.arena, &found, (const prediction *[]){predict_side(old_run), predict_side(new_run)});
    return found;
}
