/* Reduces a snapshot one device at a time, and hands the result to a run. */
#include "digest/snapshot_digest.h"

#include "digest/memory_owners.h"

static failed_allocation describe_failure(const snapshot_device *device, const memory_history *history)
{
    failed_allocation found = {0};
    if (history->failure == NONE)
        return found;
    EACH(event, &history->events)
        found.count += event->is_failure;
    uint32_t done = history->events.at[history->failure].action;
    found.requested_bytes = device->actions.at[done - 1].bytes;
    found.device_free_bytes = device->actions.at[done - 1].device_free_bytes;
    found.source = history->origins.at[history->failed_from].source;
    found.stack = history->origins.at[history->failed_from].stack;
    found.was_survived = history->events.at[history->failure].step != vec_last(&history->events).step;
    found.cache = cache_after(history->arena, device, done);
    return found;
}

static void reduce_device(snapshot *whole, const snapshot_device *device, snapshot_digest *out)
{
    arena *owner = whole->arena, *scratch = arena_child(owner);
    const memory_history *history = history_of_snapshot(scratch, whole, device);
    uint32_t last_step = vec_last(&history->events).step;
    for (size_t step = out->digest->steps.count; last_step != NONE && step <= last_step; step++)
        vec_push(owner, &out->digest->steps, (digest_step){.number = (int64_t)step});
    reduce_memory_history(owner, out->digest, history);
    reduce_final_owners(owner, &out->final_owners, history);
    leak_search growth = find_leaks(history);
    device_digest kept = {.id = device->id,
                          .has_history = device->actions.count > 0,
                          .capacity_bytes = device->capacity_bytes,
                          .at_peak = cache_after(scratch, device, history->events.at[history_peak(history)].action),
                          .at_dump = cache_after(scratch, device, device->actions.count),
                          .failure = describe_failure(device, history),
                          .growth = {.compared_steps = growth.compared_steps, .step_ns = growth.step_ns},
                          .huge_temporary = find_huge_temporary(history),
                          .activations = find_layer_activations(history)};
    vec_append(owner, &kept.growth.leaks, growth.leaks.at, growth.leaks.count);
    EACH(origin, &history->origins)
        kept.has_stacks |= origin->source.user || origin->source.library;
    vec_push(owner, &out->devices, kept);
    arena_clear(scratch);
}

snapshot_digest *digest_snapshot(snapshot *whole)
{
    snapshot_digest *out = NEW(whole->arena, snapshot_digest);
    *out = (snapshot_digest){.digest = NEW(whole->arena, digest), .skipped = whole->skipped};
    out->digest->header = (digest_header){.rank = whole->rank,
                                          .states_rank = whole->rank != UNKNOWN,
                                          .file = names_add(whole->names, slice_of(whole->file)),
                                          .needs = NEED_MEMORY | NEED_SOURCES};
    EACH(device, &whole->devices)
        if (device->actions.count || device->segments.count)
            reduce_device(whole, device, out);
    return out;
}

static void rename_to(run *into, const names *pool, name_id *name)
{
    *name = names_add(into->names, name_slice(pool, *name));
}

static void rename_source(run *into, const names *pool, code_source *source)
{
    rename_to(into, pool, &source->user);
    rename_to(into, pool, &source->library);
}

snapshot_digest *run_adopt_snapshot(run *into, const snapshot_digest *from, names *pool)
{
    snapshot_digest *copy = NEW(into->arena, snapshot_digest);
    copy->digest = run_adopt(into, &(lone_digest){.digest = *from->digest, .names = pool});
    copy->skipped = from->skipped;
    vec_append(into->arena, &copy->final_owners, from->final_owners.at, from->final_owners.count);
    EACH(each, &copy->final_owners) {
        rename_to(into, pool, &each->source);
        rename_to(into, pool, &each->library_source);
        rename_to(into, pool, &each->stack);
        rename_to(into, pool, &each->held.module);
    }
    EACH(device, &from->devices) {
        device_digest kept = *device;
        kept.growth.leaks = (__typeof__(kept.growth.leaks)){0};
        vec_append(into->arena, &kept.growth.leaks, device->growth.leaks.at, device->growth.leaks.count);
        EACH(leak, &kept.growth.leaks)
            rename_source(into, pool, &leak->source);
        rename_source(into, pool, &kept.failure.source);
        rename_to(into, pool, &kept.failure.stack);
        rename_source(into, pool, &kept.huge_temporary.source);
        rename_source(into, pool, &kept.activations.source);
        vec_push(into->arena, &copy->devices, kept);
    }
    return copy;
}

void run_number_snapshots(run *whole)
{
    MAP(int64_t) stated = {0};
    EACH(one, &whole->snapshots)
        if ((*one)->digest->header.states_rank)
            map_intern(whole->arena, &stated, &(*one)->digest->header.rank);
    int64_t next = 0;
    EACH(one, &whole->snapshots) {
        while (map_find(&stated, &next) != NONE)
            next++;
        if (!(*one)->digest->header.states_rank)
            (*one)->digest->header.rank = next++;
    }
}
