/* The rows of a comparison: the time of each in every step of both runs, with Welch's interval on the change of the
 * mean. It takes four rollups a run. */
#include <math.h>

#include "analysis/comparison/comparison.h"
#include "base/sort.h"

const unsigned label_groupings[LABEL_COUNT] = {
    [LABEL_MODULE] = BY_MODULE, [LABEL_PHASE] = BY_PHASE,
    [LABEL_OP] = BY_OP,         [LABEL_SHAPES] = BY_SHAPES,
    [LABEL_KERNEL] = BY_KERNEL, [LABEL_CLASS] = BY_CLASS,
    [LABEL_SOURCE] = BY_SOURCE, [LABEL_LIBRARY_SOURCE] = BY_LIBRARY_SOURCE,
};

typedef MAP(compared_row) row_map;

typedef struct {
    int64_t capture, number;
} step_key;

typedef struct {
    step_key step;
    double devices;
} step_devices;

typedef struct {
    struct row_in_step {
        uint32_t row, step;
    } key;
    int64_t time_ns;
} row_time;

static row_key key_of(const comparison *found, int side, const rollup *rolled, const group_key *of, bool is_idle)
{
    const char *const labels[LABEL_COUNT] = {
        [LABEL_MODULE] = rollup_text(rolled, of->site.module),
        [LABEL_PHASE] = phase_names[of->site.phase],
        [LABEL_SOURCE] = rollup_text(rolled, of->labels.source),
        /* A function of the user's is one row, whatever it calls. */
        [LABEL_LIBRARY_SOURCE] = of->labels.source ? "" : rollup_text(rolled, of->labels.library_source),
        [LABEL_OP] = is_idle ? IDLE_ROW : rollup_text(rolled, of->site.op),
        [LABEL_SHAPES] = is_idle ? "" : rollup_text(rolled, of->labels.shapes),
        [LABEL_KERNEL] = is_idle ? IDLE_ROW : rollup_text(rolled, of->site.kernel),
        [LABEL_CLASS] = is_idle ? IDLE_ROW : class_names[of->site.work_class],
    };
    row_key key = {0};
    for (size_t at = 0; at < LABEL_COUNT; at++)
        if (found->by & label_groupings[at])
            key.labels[at] = names_add(found->names, slice_of(labels[at]));
    for (size_t at = LABEL_SOURCE; at <= LABEL_LIBRARY_SOURCE; at++) {
        uint32_t renamed = map_find(&found->renamed_sources[side], &key.labels[at]);
        key.labels[at] = renamed == NONE ? key.labels[at] : found->renamed_sources[side].at[renamed].name;
    }
    return key;
}

static void add_side(comparison *found, row_map *rows, int side)
{
    /* A step is the mean over its devices: they are not independent samples. */
    const step_basis *basis = &found->bases[side];
    question whole_steps = about_whole_steps(&basis->in_steps);
    rollup *devices = question_rollup(&whole_steps, 0, BY_RANK | BY_DEVICE | BY_CAPTURE | BY_STEP,
                                      found->by_host ? OF_HOST : OF_WALL);
    rollup_sort(devices, ORDER_BY_KEY);
    MAP(step_devices) steps = {0};
    EACH(each, &devices->groups)
        map_row(found->arena, &steps, &((step_key){each->key.capture, each->key.step}))->devices++;

    MAP(row_time) times = {0};
    const unsigned parts[] = {OF_EVENTS, OF_IDLE, OF_HOST};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        if (parts[part] == OF_HOST ? found->by & (BY_KERNEL | BY_CLASS) : found->by_host)
            continue;
        rollup *rolled = question_rollup(&basis->in_steps, 0, found->by | BY_CAPTURE | BY_STEP, parts[part]);
        rollup_sort(rolled, ORDER_BY_KEY);
        EACH(each, &rolled->groups) {
            row_key key = key_of(found, side, rolled, &each->key, parts[part] == OF_IDLE);
            struct row_in_step place = {map_intern(found->arena, rows, &key),
                                        map_find(&steps, &((step_key){each->key.capture, each->key.step}))};
            rows->at[place.row].sides[side].members = 1;
            rows->at[place.row].sides[side].device_ns += per_step(basis, each->sum.device_ns);
            map_row(found->arena, &times, &place)->time_ns += wall_or_self_ns(&each->sum, found->by_host);
        }
    }
    double *totals_ns = NEW_ARRAY(found->arena, double, steps.count);
    EACH(each, &times) {
        if (each->key.step == NONE || !each->time_ns)
            continue;
        double time_ns = (double)each->time_ns / steps.at[each->key.step].devices;
        totals_ns[each->key.step] += time_ns;
        vec_push(found->arena, &rows->at[each->key.row].sides[side].samples, (row_sample){each->key.step, time_ns});
    }
    found->steps[side] = summarise(totals_ns, steps.count, 0);
}

static void summarise_side(comparison *found, int side)
{
    size_t steps = found->steps[side].count;
    double *times_ns = NEW_ARRAY(found->arena, double, steps);
    EACH(row, &found->rows) {
        row_side *own = &row->sides[side];
        assert(own->samples.count <= steps && "a row has at most one sample in a step");
        for (size_t at = 0; at < own->samples.count; at++)
            times_ns[at] = own->samples.at[at].time_ns;
        own->summary = summarise(times_ns, own->samples.count, steps - own->samples.count);
    }
}

static int compare_rows(const void *a, const void *b, const void *context)
{
    const compared_row *x = a, *y = b;
    int order = COMPARE(fabs(row_delta_ns(y)), fabs(row_delta_ns(x)));
    order = order ? order : COMPARE(y->sides[NEW].summary.mean, x->sides[NEW].summary.mean);
    for (size_t at = 0; !order && at < LABEL_COUNT; at++)
        order = names_compare(context, x->key.labels[at], y->key.labels[at]);
    return order;
}

void bound_and_sort(const comparison *found, compared_rows *rows)
{
    size_t with_time = 0;
    EACH(row, rows)
        with_time += row->sides[OLD].summary.mean != 0 || row->sides[NEW].summary.mean != 0;
    double risk = COMPARISON_RISK / (double)MAX(with_time, 1);
    EACH(row, rows)
        row->margin_ns = found->has_interval ? welch_margin(row->sides[OLD].summary, row->sides[NEW].summary, risk) : 0;
    vec_sort(found->arena, rows, compare_rows, found->names);
}

/* Each row's rounding error is carried to the next, so that the rows add up to the step. */
static void round_means(compared_rows *rows, int side)
{
    double carried = 0;
    EACH(row, rows) {
        row_side *own = &row->sides[side];
        bool is_whole = own->summary.mean == floor(own->summary.mean);
        own->mean_ns = round_capped(own->summary.mean + (is_whole ? 0 : carried));
        carried += own->summary.mean - (double)own->mean_ns;
    }
}

void gather_rows(comparison *found)
{
    row_map rows = {0};
    for (int side = 0; side < SIDES; side++)
        add_side(found, &rows, side);
    found->rows = (compared_rows){rows.at, rows.count, rows.capacity};
    found->has_interval = found->steps[OLD].count > 1 && found->steps[NEW].count > 1;
    found->margin_ns = found->has_interval ? welch_margin(found->steps[OLD], found->steps[NEW], COMPARISON_RISK) : 0;
    for (int side = 0; side < SIDES; side++)
        summarise_side(found, side);
    bound_and_sort(found, &found->rows);
    for (int side = 0; side < SIDES; side++)
        round_means(&found->rows, side);
}
