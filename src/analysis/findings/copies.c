/* Findings about copies between the host and the device. */
#include "analysis/findings/diagnosis.h"
#include "analysis/replay/changes.h"

/* A shorter copy is all latency. Pinning gains nothing there, and what it costs is its wait. */
#define SHORTEST_TRANSFER_NS 20000.0

static bool is_transfer(const work_item *item)
{
    return is_event(item) && item->label->kind == KIND_COPY && item->time_ns >= SHORTEST_TRANSFER_NS * item->count;
}

typedef MAP(name_id) name_set;

/* Pinned memory moves at the link's speed, which is two to eight times what the driver's staging reaches, and on a
 * stream of its own the copy is hidden altogether. The host no longer waits for it. */
static bool fix_pageable(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    const node_label *label = item->label;
    if (!(label->marks & MARK_PAGEABLE) || map_find((const name_set *)context, &label->kernel) == NONE)
        return false;
    if (label->role == NODE_HOST_WAIT)
        remove_work(label, effect);
    else if (is_event(item))
        effect->time_scale *= by_outlook(assumed, 0.15, 0.5, 0);
    return is_event(item) || label->role == NODE_HOST_WAIT;
}

static void find_pageable_copies(diagnosis *found)
{
    /* A copy's name tells its direction, which ties the host's waits to the transfers that they are for. */
    name_set *transfers = NEW(found->arena, name_set);
    EACH(item, &found->work.items)
        if (is_transfer(item) && item->label->marks & MARK_PAGEABLE)
            map_intern(found->arena, transfers, &item->label->kernel);
    const picked_work *picked = pick_work(&found->work, fix_pageable, transfers, TAKES_ALL);
    /* Where the transfers themselves are slight, what costs is their waits, which have a finding of their own. */
    if (!is_worth_telling(found, 2 * picked->device_ns))
        return;
    add_finding(
        found,
        (finding){.code = "pageable_copies",
                  .title = "Pageable copies",
                  .evidence = arena_printf(found->arena, "copies through pageable memory take %s, and hold the host up",
                                           time_and_real_share(found, picked->device_ns)),
                  .remedy = for_program(
                      found, "Use pin_memory=True and .to(device, non_blocking=True), best on a stream of its own",
                      "Copy from pinned memory, asynchronously and on a stream of its own"),
                  .command = "copies --by module,memory",
                  .picked = picked,
                  .idle_ns = picked->device_ns});
}

static bool hide_copies(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context;
    if (!is_event(item) || item->label->kind != KIND_COPY)
        return false;
    effect->time_scale *= by_outlook(assumed, 0, 0.5, 0);
    return true;
}

/* Every step has some copies and fills, so this is told only where they take this share of the device's time. */
#define LEAST_COPY_SHARE 0.15

void find_copy_causes(diagnosis *found)
{
    find_pageable_copies(found);
    const picked_work *picked = pick_work(&found->work, hide_copies, NULL, TAKES_UNCLAIMED);
    if (found->kind_ns[KIND_COPY] < LEAST_COPY_SHARE * found->busy_ns)
        return;
    add_finding(
        found,
        (finding){.code = "exposed_copies",
                  .title = "Exposed copies",
                  .evidence = arena_printf(found->arena, "copies run with no compute beside them for %s",
                                           time_and_share(found, found->kind_ns[KIND_COPY])),
                  .remedy =
                      "Copy the next inputs on another stream meanwhile, copy less, or keep the data on the device",
                  .command = "copies",
                  .picked = picked,
                  .is_bound = true});
}
