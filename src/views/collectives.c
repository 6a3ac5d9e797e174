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

static void put_owner(table *out, const run *whole, name_id module, phase in_phase)
{
    put_text(out, name_text(whole->names, module));
    put_text(out, phase_names[in_phase]);
}

static void put_one(table *out, const run *whole, const standings *all, const digest *one, const collective *each)
{
    collective_key key = key_of_collective(each);
    int64_t transfer_ns = transfer_time(all, one, each);
    const site *where = &whole->sites.at[one->cells.at[each->cell].key.site];
    put_description(out, whole, key);
    put_integer(out, one->header.rank);
    put_known(out, digest_step_number(one, one->cells.at[each->cell].key.step));
    put_known(out, each->sequence);
    put_integer(out, each->start_ns);
    put_integer(out, each->device_ns);
    put_integer(out, each->exposed_ns);
    put_real(out, bus_bandwidth(key, (double)(transfer_ns == UNKNOWN ? each->device_ns : transfer_ns)));
    put_known(out, each->peer);
    put_text(out, group_role_names[key.role]);
    put_known(out, transfer_ns == UNKNOWN ? UNKNOWN : each->device_ns - transfer_ns);
    put_known(out, transfer_ns);
    put_integer(out, each->device_ns - each->exposed_ns);
    put_owner(out, whole, where->module, where->phase);
}

static table *tabulate(const question *question)
{
    const run *whole = question_run(question, NEED_COLLECTIVES);
    const standings *all = match_collectives(question);
    bool by_module = question->by & BY_MODULE && !question->raw;
    table *out = table_new(question->answer, "collectives");
    if (by_module)
        TABLE_COLUMNS(out, {"module", COLUMN_TEXT}, {"phase", COLUMN_TEXT});
    TABLE_COLUMNS(out, {"type", COLUMN_TEXT}, {"group", COLUMN_TEXT}, {"group_size", COLUMN_COUNT},
                  {"bytes", COLUMN_BYTES});
    if (question->raw)
        TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"step", COLUMN_ID}, {"sequence", COLUMN_ID}, {"start_ns", COLUMN_ID},
                      {"device_ns", COLUMN_NS}, {"exposed_ns", COLUMN_NS}, {"bus_gb_per_s", COLUMN_REAL},
                      {"awaited_peer", COLUMN_ID});
    else
        TABLE_COLUMNS(out, {"calls", COLUMN_COUNT}, {"device_ns", COLUMN_NS}, {"exposed_ns", COLUMN_NS},
                      {"median_ns", COLUMN_NS}, {"bus_gb_per_s", COLUMN_REAL});
    TABLE_COLUMNS(out, {"role", COLUMN_TEXT}, {"wait_ns", COLUMN_NS}, {"transfer_ns", COLUMN_NS},
                  {"hidden_ns", COLUMN_NS});
    if (question->raw)
        TABLE_COLUMNS(out, {"module", COLUMN_TEXT}, {"phase", COLUMN_TEXT});
    else
        TABLE_COLUMNS(out, {"matched", COLUMN_COUNT});
    EACH(one, &whole->digests)
        EACH(each, &(*one)->collectives)
            if (question->raw && selects_cell(&question->chosen, whole, *one, each->cell))
                put_one(out, whole, all, *one, each);
    collective_totals groups = question->raw ? (collective_totals){0} : total_collectives(question, all, by_module);
    bool is_on_host = false, is_matched = true;
    EACH(total, &groups) {
        is_on_host |= total->key.is_on_host;
        is_matched &= (size_t)total->matched == total->durations.count;
        if (by_module)
            put_owner(out, whole, total->key.module, total->key.phase);
        put_description(out, whole, total->key);
        put_integer(out, (int64_t)total->durations.count);
        put_integer(out, total->device_ns);
        put_integer(out, total->exposed_ns);
        put_integer(out, median(total->durations.at, total->durations.count));
        put_real(out, total_bandwidth(total));
        put_text(out, group_role_names[total->key.role]);
        put_integer_if(out, total->matched, total->wait_ns);
        put_integer_if(out, total->matched, total->transfer_ns);
        put_integer(out, total->device_ns - total->exposed_ns);
        put_integer(out, total->matched);
    }
    headline_add_integer(out, "is_on_host", COLUMN_BOOLEAN, is_on_host);
    headline_add_integer(out, "is_matched", COLUMN_BOOLEAN, is_matched);
    if (!table_rows(out))
        table_note(out, "no collectives ran");
    return out;
}

static void explain(table *to, const question *question)
{
    explain_per_step(to, question, tabulate);
}

const view collectives_view = {
    .name = "collectives",
    .needs = NEED_COLLECTIVES,
    .groupings = BY_MODULE,
    .takes_raw = true,
    .undivided = "group_size|bytes|median_ns",
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
