/* --per-step: turns a view's totals into those of the mean step, as its screen shows them.
 *
 * A sample is one step on one device. A row is divided by the samples that it covers: all of them, or those of the
 * rank, device or step that it names. Times and bytes stay whole numbers; a count may become a fraction. */
#include "views/view.h"

static const struct {
    grouping by;
    const char *column;
} sample_columns[] = {{BY_RANK, "rank"}, {BY_DEVICE, "device"}, {BY_CAPTURE, "capture"}, {BY_STEP, "step"}};

typedef MAP(struct sample_count {
    struct sample_key key;
    double samples;
}) sample_counts;

/* A view of ops may have a column `device` that holds a place's name, which tells no samples apart. */
static unsigned named_by_rows(const table *rows)
{
    unsigned by = 0;
    for (size_t at = 0; at < COUNT_OF(sample_columns); at++) {
        uint32_t found = table_column(rows, sample_columns[at].column);
        by |= found != NONE && rows->columns.at[found].type == COLUMN_ID ? sample_columns[at].by : 0;
    }
    return by;
}

static struct sample_key key_of_sample(unsigned by, int64_t rank, int64_t device, int64_t capture, int64_t step)
{
    return (struct sample_key){
        {by & BY_RANK ? (int32_t)rank : 0, by & BY_CAPTURE ? (uint32_t)capture : 0, by & BY_STEP ? step : 0},
        by & BY_DEVICE ? device : 0};
}

static sample_counts count_samples(arena *scratch, const step_basis *basis, unsigned by, bool counts_ranks)
{
    sample_counts counts = {0};
    /* The basis has counted them all already, and a long capture takes a while to count. */
    if (!by && (!counts_ranks || basis->devices == basis->ranks)) {
        map_row(scratch, &counts, &((struct sample_key){0}))->samples = basis->samples;
        return counts;
    }
    question whole_steps = about_whole_steps(&basis->in_steps);
    whole_steps.scratch = scratch;
    sample_map samples = find_samples(&whole_steps, basis->by_host);
    MAP(step_identity) seen = {0};
    EACH(each, &samples) {
        const step_identity *of = &each->key.of;
        if (counts_ranks && map_find(&seen, of) != NONE)
            continue;
        if (counts_ranks)
            map_intern(scratch, &seen, of);
        struct sample_key key = key_of_sample(by, of->rank, each->key.device, of->capture, of->step);
        map_row(scratch, &counts, &key)->samples++;
    }
    return counts;
}

static void divide_cell(value *cell, column_type type, double samples)
{
    double mean = (double)cell->integer / samples;
    if (type == COLUMN_COUNT && cell->integer % (int64_t)samples)
        *cell = (value){.type = VALUE_REAL, .real = mean};
    else
        cell->integer = samples > 1 ? round_capped(mean) : cell->integer;
}

void divide_by_steps(table *rows, const view *of, const step_basis *basis)
{
    const table *in_steps = table_detail(rows, IN_STEPS);
    if (in_steps) {
        rows->columns.count = rows->values.count = 0;
        table_add_columns(rows, in_steps->columns.at, in_steps->columns.count);
        vec_append(rows->arena, &rows->values, in_steps->values.at, in_steps->values.count);
        table_remove_detail(rows, IN_STEPS);
    }
    if (!basis->has_steps)
        table_note(rows, "no steps are marked, so --per-step takes the whole trace as one");
    else if (basis->outside_ns > 0)
        table_note(rows, "--per-step leaves out the work outside steps, which the headline's outside_ns gives");
    headline_add_integer(rows, "is_per_step", COLUMN_BOOLEAN, true);

    unsigned by = named_by_rows(rows);
    arena *scratch = arena_child(basis->in_steps.scratch);
    sample_counts counts = count_samples(scratch, basis, by, of->counts_ranks);
    bool *is_total = NEW_ARRAY(scratch, bool, rows->columns.count);
    EACH(each, &rows->columns)
        is_total[each - rows->columns.at] =
            (each->type == COLUMN_NS || each->type == COLUMN_COUNT || each->type == COLUMN_BYTES) &&
            !is_one_of(slice_of(each->name), of->undivided);
    for (size_t row = 0; row < table_rows(rows); row++) {
        struct sample_key key =
            key_of_sample(by, table_integer(rows, row, "rank"), table_integer(rows, row, "device"),
                          table_integer(rows, row, "capture"),
                          table_has(rows, row, "step") ? table_integer(rows, row, "step") : UNKNOWN);
        uint32_t found = map_find(&counts, &key);
        value *cells = rows->values.at + row * rows->columns.count;
        for (size_t at = 0; found != NONE && at < rows->columns.count; at++)
            if (is_total[at] && cells[at].type == VALUE_INTEGER)
                divide_cell(&cells[at], rows->columns.at[at].type, counts.at[found].samples);
    }
    arena_clear(scratch);
}
