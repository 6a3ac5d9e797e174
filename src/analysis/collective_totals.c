/* Adds up the digests' collectives in one pass, and orders the totals by falling device time. */
#include "analysis/collective_totals.h"

#include <math.h>

#include "base/sort.h"
#include "semantics/collective.h"

static int compare_totals(const void *a, const void *b, const void *context)
{
    const collective_total *x = a, *y = b;
    int order = COMPARE(y->device_ns, x->device_ns);
    order = order ? order : strcmp(collective_names[x->key.type], collective_names[y->key.type]);
    order = order ? order : names_compare(context, x->key.group, y->key.group);
    order = order ? order : names_compare(context, x->key.module, y->key.module);
    return order ? order : COMPARE(y->key.bytes, x->key.bytes);
}

collective_totals total_collectives(const question *question, const standings *all, bool by_module)
{
    const run *whole = question_run(question, NEED_COLLECTIVES);
    collective_totals groups = {0};
    EACH(one, &whole->digests) {
        EACH(each, &(*one)->collectives) {
            if (!selects_cell(&question->chosen, whole, *one, each->cell))
                continue;
            collective_key key = key_of_collective(each);
            const site *where = &whole->sites.at[(*one)->cells.at[each->cell].key.site];
            key.module = by_module ? where->module : 0;
            key.phase = by_module ? where->phase : 0;
            collective_total *total = map_row(question->scratch, &groups, &key);
            total->device_ns = add_capped(total->device_ns, each->device_ns);
            total->exposed_ns = add_capped(total->exposed_ns, each->exposed_ns);
            vec_push(question->scratch, &total->durations, each->device_ns);
            int64_t transfer_ns = transfer_time(all, *one, each);
            if (transfer_ns == UNKNOWN)
                continue;
            total->matched++;
            total->transfer_ns = add_capped(total->transfer_ns, transfer_ns);
            total->wait_ns = add_capped(total->wait_ns, each->device_ns - transfer_ns);
        }
    }
    vec_sort(question->scratch, &groups, compare_totals, whole->names);
    return groups;
}

double bus_bandwidth(collective_key key, double time_ns)
{
    if (key.is_on_host && key.type == COLLECTIVE_SEND_RECV)
        return NAN;
    double moved = bus_factor(key.type, key.group_size) * (double)key.bytes;
    return key.bytes > 0 && moved > 0 && time_ns > 0 ? moved / time_ns : NAN;
}

double total_bandwidth(const collective_total *total)
{
    return bus_bandwidth(total->key, total->matched ? (double)total->transfer_ns / (double)total->matched
                                                    : (double)total->device_ns / (double)total->durations.count);
}
