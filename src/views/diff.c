/* The rows of `diff`, which are never folded, and the lists that its screen and page show beside them. */
#include "views/diff.h"

#include <math.h>

/* Only some work has these. */
#define MAY_BE_NULL (BY_SOURCE | BY_LIBRARY_SOURCE | BY_SHAPES)

static void add_columns(table *out, const comparison *found)
{
    add_grouping_columns(out, found->by);
    TABLE_COLUMNS(out, {"old_ns", COLUMN_NS}, {"new_ns", COLUMN_NS}, {"delta_ns", COLUMN_NS}, {"low_ns", COLUMN_NS},
                  {"high_ns", COLUMN_NS}, {"verdict", COLUMN_TEXT}, {"min_ns", COLUMN_NS}, {"max_ns", COLUMN_NS},
                  {"old_device_ns", COLUMN_NS}, {"new_device_ns", COLUMN_NS}, {"margin_ns", COLUMN_NS});
}

static void put_row(table *out, const comparison *found, const compared_row *row)
{
    const row_side *old = &row->sides[OLD], *new = &row->sides[NEW];
    for (size_t at = 0; at < LABEL_COUNT; at++)
        if (found->by & label_groupings[at])
            put_text(out, label_groupings[at] & MAY_BE_NULL ? name_or_null(found->names, row->key.labels[at])
                                                            : name_text(found->names, row->key.labels[at]));
    double low_ns = row_delta_ns(row) - row->margin_ns, high_ns = row_delta_ns(row) + row->margin_ns;
    int64_t delta_ns = new->mean_ns - old->mean_ns;
    put_integer(out, old->mean_ns);
    put_integer(out, new->mean_ns);
    put_integer(out, delta_ns);
    put_integer_if(out, found->has_interval, MIN(round_capped(low_ns), delta_ns));
    put_integer_if(out, found->has_interval, MAX(round_capped(high_ns), delta_ns));
    put_text(out, !old->members          ? "added"
                  : !new->members        ? "removed"
                  : !found->has_interval ? "unsure"
                  : low_ns >= 0.5        ? "slower"
                  : high_ns <= -0.5      ? "faster"
                                         : "same");
    put_integer(out, round_capped(fmin(old->summary.least, new->summary.least)));
    put_integer(out, round_capped(fmax(old->summary.most, new->summary.most)));
    put_integer(out, round_capped(old->device_ns));
    put_integer(out, round_capped(new->device_ns));
    put_integer_if(out, found->has_interval, round_capped(row->margin_ns));
}

static void add_runs(table *to, const comparison *found)
{
    table *out = table_add_detail(to, "runs");
    TABLE_COLUMNS(out, {"run", COLUMN_TEXT}, {"steps", COLUMN_COUNT}, {"mean_ns", COLUMN_NS},
                  {"shortest_ns", COLUMN_NS}, {"longest_ns", COLUMN_NS}, {"real_step_ns", COLUMN_NS});
    for (int side = 0; side < SIDES; side++) {
        const sample_summary *steps = &found->steps[side];
        const prediction *real = found->diagnoses[side]->real;
        put_text(out, side_name(side));
        put_integer(out, (int64_t)steps->count);
        put_integer(out, round_capped(steps->mean));
        put_integer_if(out, steps->count > 0, round_capped(steps->least));
        put_integer_if(out, steps->count > 0, round_capped(steps->most));
        put_known(out, real->refusal ? UNKNOWN : round_capped(real_step_ns(real)));
    }
}

static void add_folded(table *to, const comparison *found)
{
    table *out = table_add_detail(to, "folded");
    add_columns(out, found);
    TABLE_COLUMNS(out, {"old_members", COLUMN_COUNT}, {"new_members", COLUMN_COUNT});
    EACH(row, &found->folded) {
        put_row(out, found, row);
        for (int side = 0; side < SIDES; side++)
            put_integer(out, (int64_t)row->sides[side].members);
    }
}

static const char *describe_outlier(const comparison *found, const changed_alone *one)
{
    text told = {.arena = found->arena};
    text_add(&told, one->name);
    size_t labels = 0;
    for (size_t at = LABEL_MODULE + 1; at < LABEL_COUNT; at++)
        if (one->row.key.labels[at])
            text_printf(&told, "%s%s", labels++ ? ", " : " (", name_text(found->names, one->row.key.labels[at]));
    text_printf(&told, "%s stands out: %s%s", labels ? ")" : "",
                !one->row.sides[OLD].members   ? "added, "
                : !one->row.sides[NEW].members ? "removed, "
                                               : "",
                as_change(row_delta_ns(&one->row)).text);
    if (found->has_interval)
        text_printf(&told, " ± %s", as_duration(one->row.margin_ns).text);
    if (one->siblings > 1)
        text_printf(&told, ", where its %zu siblings typically", one->siblings);
    else
        text_add(&told, ", where its sibling");
    text_printf(&told, " changed by %s.", as_change(one->typical_delta_ns).text);
    return text_string(&told);
}

static void add_outliers(table *to, const comparison *found)
{
    table *out = table_add_detail(to, "outliers");
    add_columns(out, found);
    TABLE_COLUMNS(out, {"siblings", COLUMN_COUNT}, {"typical_delta_ns", COLUMN_NS}, {"explanation", COLUMN_TEXT});
    EACH(each, &found->outliers) {
        put_row(out, found, &each->row);
        put_integer(out, (int64_t)each->siblings);
        put_integer(out, round_capped(each->typical_delta_ns));
        put_text(out, describe_outlier(found, each));
    }
}

static void add_findings(table *to, const comparison *found)
{
    table *out = table_add_detail(to, "findings");
    TABLE_COLUMNS(out, {"finding", COLUMN_TEXT}, {"title", COLUMN_TEXT}, {"change", COLUMN_TEXT},
                  {"old_saving_ns", COLUMN_NS}, {"new_saving_ns", COLUMN_NS});
    EACH(pair, &found->findings) {
        const finding *latest = pair->sides[pair->sides[NEW] ? NEW : OLD];
        put_text(out, latest->code);
        put_text(out, latest->title);
        put_text(out, !pair->sides[OLD] ? "new" : !pair->sides[NEW] ? "gone" : "remains");
        for (int side = 0; side < SIDES; side++)
            put_known(out, pair->sides[side] ? round_capped(pair->sides[side]->saved.saving_ns) : UNKNOWN);
    }
}

static void add_doubts(table *to, const comparison *found)
{
    table *out = table_add_detail(to, "doubts");
    TABLE_COLUMNS(out, {"doubt", COLUMN_TEXT}, {"evidence", COLUMN_TEXT}, {"remedy", COLUMN_TEXT});
    EACH(each, &found->doubts) {
        put_text(out, each->code);
        put_text(out, each->evidence);
        put_text(out, each->remedy);
    }
}

table *view_diff(arena *answer, const comparison *found)
{
    table *out = table_new(answer, "diff");
    add_columns(out, found);
    EACH(row, &found->rows)
        put_row(out, found, row);
    add_comparison_notes(out, found);
    add_comparison_headline(out, found);
    add_runs(out, found);
    if (found->folded.count)
        add_folded(out, found);
    add_outliers(out, found);
    add_findings(out, found);
    add_doubts(out, found);
    return out;
}
