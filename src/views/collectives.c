/* Collectives by type, group and size, or one by one. */
#include "analysis/collective_totals.h"
#include "base/sort.h"
#include "semantics/collective.h"
#include "views/views.h"

static void put_description(table *out, const run *whole, collective_key key)
{
    put_text(out, collective_names[key.type]);
    put_text(out, name_or_null(whole->names, key.group));
    put_known(out, key.group_size);
    put_known(out, key.bytes);
}

static void put_one(table *out, const run *whole, const digest *one, const collective *each, collective_key key)
{
    put_description(out, whole, key);
    put_integer(out, one->header.rank);
    put_known(out, digest_step_number(one, one->cells.at[each->cell].key.step));
    put_known(out, each->sequence);
    put_integer(out, each->start_ns);
    put_integer(out, each->device_ns);
    put_integer(out, each->exposed_ns);
    put_real(out, bus_bandwidth(key, (double)each->device_ns));
    put_known(out, each->peer);
}

static table *tabulate(const question *question)
{
    const run *whole = question_run(question, NEED_COLLECTIVES);
    table *out = table_new(question->answer, "collectives");
    TABLE_COLUMNS(out, {"type", COLUMN_TEXT}, {"group", COLUMN_TEXT}, {"group_size", COLUMN_COUNT},
                  {"bytes", COLUMN_BYTES});
    if (question->raw)
        TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"step", COLUMN_ID}, {"sequence", COLUMN_ID}, {"start_ns", COLUMN_ID},
                      {"device_ns", COLUMN_NS}, {"exposed_ns", COLUMN_NS}, {"bus_gb_per_s", COLUMN_REAL},
                      {"awaited_peer", COLUMN_ID});
    else
        TABLE_COLUMNS(out, {"calls", COLUMN_COUNT}, {"device_ns", COLUMN_NS}, {"exposed_ns", COLUMN_NS},
                      {"median_ns", COLUMN_NS}, {"bus_gb_per_s", COLUMN_REAL});
    EACH(one, &whole->digests)
        EACH(each, &(*one)->collectives)
            if (question->raw && selects_cell(&question->chosen, whole, *one, each->cell))
                put_one(out, whole, *one, each, key_of_collective(each));
    collective_totals groups = question->raw ? (collective_totals){0} : total_collectives(question);
    EACH(total, &groups) {
        put_description(out, whole, total->key);
        put_integer(out, (int64_t)total->durations.count);
        put_integer(out, total->device_ns);
        put_integer(out, total->exposed_ns);
        put_integer(out, median(total->durations.at, total->durations.count));
        put_real(out, bus_bandwidth(total->key, (double)total->device_ns / (double)total->durations.count));
    }
    if (!table_rows(out))
        table_note(out, "no collectives ran on a device");
    return out;
}

static void explain(table *to, const question *question)
{
    explain_per_step(to, question, tabulate);
}

const view collectives_view = {
    .name = "collectives",
    .needs = NEED_COLLECTIVES,
    .takes_raw = true,
    .tabulate = tabulate,
    .explain = explain,
};
