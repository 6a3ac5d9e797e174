/* Turns the counters that ops carry into columns, in the order of their names. A count is added up over the calls,
 * and a ratio is averaged. */
#include "analysis/counts.h"

#include <math.h>

#include "base/sort.h"

static const char *label_of(const names *pool, name_id measure_name)
{
    return strchr(name_text(pool, measure_name), ':') + 1;
}

static int compare_labels(const void *a, const void *b, const void *context)
{
    int order = strcmp(label_of(context, *(const name_id *)a), label_of(context, *(const name_id *)b));
    return order ? order : names_compare(context, *(const name_id *)a, *(const name_id *)b);
}

static bool is_ratio(const rollup *rolled, name_id measure_name)
{
    return starts_with(rollup_text(rolled, measure_name), MEASURE_RATIO);
}

count_columns add_count_columns(table *to, const rollup *rolled)
{
    MAP(name_id) seen = {0};
    bool has_flops = table_column(to, MEASURE_FLOPS) != NONE;
    EACH(each, &rolled->measures) {
        const char *name = rollup_text(rolled, each->key.name);
        if (has_flops && strcmp(name, MEASURE_STATED_FLOPS) == 0)
            continue;
        if (starts_with(name, MEASURE_COUNT) || is_ratio(rolled, each->key.name))
            map_intern(rolled->arena, &seen, &each->key.name);
    }
    count_columns columns = {seen.at, seen.count, seen.capacity};
    vec_sort(rolled->arena, &columns, compare_labels, rolled->run->names);
    /* There can be thousands of counters, so the labels that are taken are kept in a set. */
    names *taken = names_new(rolled->arena);
    EACH(each, &to->columns)
        names_add(taken, slice_of(each->name));
    EACH(name, &columns) {
        const char *label = label_of(rolled->run->names, *name);
        label = *label && names_find(taken, slice_of(label)) != NONE ? rollup_text(rolled, *name) : label;
        names_add(taken, slice_of(label));
        table_add_column(to, label, is_ratio(rolled, *name) ? COLUMN_REAL : COLUMN_COUNT);
    }
    return columns;
}

void put_counts(table *to, const count_columns *columns, const rollup *rolled, const group *one)
{
    EACH(name, columns) {
        int64_t sum = group_measure(rolled, one, rollup_text(rolled, *name));
        if (is_ratio(rolled, *name))
            put_real_if(to, sum != UNKNOWN, ratio((double)sum, (double)one->sum.calls) / pow(10, RATIO_DECIMALS));
        else
            put_known(to, sum);
    }
}
