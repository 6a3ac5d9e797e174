/* Collectives by type, group and size, or one by one. */
#include "base/sort.h"
#include "semantics/collective.h"
#include "views/views.h"

typedef struct {
    int64_t bytes, group_size;
    name_id group;
    uint32_t type;
} collective_key;

typedef struct {
    collective_key key;
    int64_t device_ns, exposed_ns;
    i64_vec durations;
} collective_total;

static void put_description(table *out, const run *whole, collective_key key)
{
    put_text(out, collective_names[key.type]);
    put_text(out, name_or_null(whole->names, key.group));
    put_known(out, key.group_size);
    put_known(out, key.bytes);
}

static void put_bandwidth(table *out, collective_key key, double time_ns)
{
    double moved = bus_factor(key.type, key.group_size) * (double)key.bytes;
    put_real_if(out, key.bytes > 0 && moved > 0 && time_ns > 0, ratio(moved, time_ns));
}

static int compare_totals(const void *a, const void *b, const void *context)
{
    const collective_total *x = a, *y = b;
    int order = COMPARE(y->device_ns, x->device_ns);
    order = order ? order : strcmp(collective_names[x->key.type], collective_names[y->key.type]);
    order = order ? order : names_compare(context, x->key.group, y->key.group);
    return order ? order : COMPARE(y->key.bytes, x->key.bytes);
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
    put_bandwidth(out, key, (double)each->device_ns);
    put_known(out, each->peer);
}

table *view_collectives(const question *question)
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
    MAP(collective_total) groups = {0};
    EACH(one, &whole->digests) {
        EACH(each, &(*one)->collectives) {
            if (!selects_cell(&question->chosen, whole, *one, each->cell))
                continue;
            collective_key key = {each->bytes, each->group_size, each->group, each->type};
            if (question->raw) {
                put_one(out, whole, *one, each, key);
                continue;
            }
            collective_total *total = map_row(question->scratch, &groups, &key);
            total->device_ns = add_capped(total->device_ns, each->device_ns);
            total->exposed_ns = add_capped(total->exposed_ns, each->exposed_ns);
            vec_push(question->scratch, &total->durations, each->device_ns);
        }
    }
    vec_sort(question->scratch, &groups, compare_totals, whole->names);
    EACH(total, &groups) {
        put_description(out, whole, total->key);
        put_integer(out, (int64_t)total->durations.count);
        put_integer(out, total->device_ns);
        put_integer(out, total->exposed_ns);
        put_integer(out, median(total->durations.at, total->durations.count));
        put_bandwidth(out, total->key, (double)total->device_ns / (double)total->durations.count);
    }
    if (!table_rows(out))
        table_note(out, "no collectives ran on a device");
    return out;
}
