/* Threads reduce ranges of rows into parts, which are then added up in the order of their ranges. So labels, sites and
 * cells get the numbers that one thread would have given them, and a digest's bytes do not depend on the threads. */
#include "base/number.h"
#include "digest/reducer.h"

reducer reducer_part(const reducer *state, arena *owner)
{
    reducer part = {.ledger = state->ledger,
                    .links = state->links,
                    .sources = state->sources,
                    .trace = state->trace,
                    .arena = arena_child(owner),
                    .needs = state->needs,
                    .out = NEW(owner, lone_digest),
                    .kernel_lists = state->kernel_lists,
                    .kernels_are_gradient_sync = state->kernels_are_gradient_sync,
                    .event_cells = state->event_cells,
                    .op_cells = state->op_cells};
    map_intern(part.arena, &part.out->labels, &((call_labels){0}));
    return part;
}

uint32_t *adopt_sites(reducer *state, const reducer *part)
{
    const lone_digest *from = part->out;
    uint32_t *labels = NEW_ARRAY(part->arena, uint32_t, from->labels.count);
    uint32_t *sites = NEW_ARRAY(part->arena, uint32_t, from->sites.count);
    for (size_t at = 0; at < from->labels.count; at++)
        labels[at] = map_intern(state->arena, &state->out->labels, &from->labels.at[at]);
    for (size_t at = 0; at < from->sites.count; at++) {
        site where = from->sites.at[at];
        where.labels = labels[where.labels];
        sites[at] = map_intern(state->arena, &state->out->sites, &where);
    }
    return sites;
}

uint32_t *adopt_part(reducer *state, const reducer *part)
{
    const uint32_t *sites = adopt_sites(state, part);
    uint32_t *cells = NEW_ARRAY(part->arena, uint32_t, part->cells.count);
    for (size_t at = 0; at < part->cells.count; at++) {
        cell added = part->cells.at[at];
        added.key.site = sites[added.key.site];
        cells[at] = map_intern(state->arena, &state->cells, &added.key);
        cell *total = &state->cells.at[cells[at]];
        total->count += added.count;
        total->total_ns = add_capped(total->total_ns, added.total_ns);
        total->own_ns = add_capped(total->own_ns, added.own_ns);
    }
    EACH(each, &part->measures)
        reducer_measure(state, cells[each->key.cell], each->key.name, each->sum);
    return cells;
}
