/* Adds up the host's waits for the device by step and by the place that made them. */
#include "base/number.h"
#include "digest/reducer.h"
#include "ledger/syncs.h"

/* A backward node only wraps the ops that do its work, so it counts only where there is no other. */
static uint32_t outer_op(const links *linked, uint32_t call)
{
    uint32_t op = linked->op[call], node = span_surroundings(linked, call)->node;
    uint32_t wrapper = node == NONE ? NONE : linked->nodes.at[node].span;
    while (op != NONE && op != wrapper && linked->op[op] != NONE && linked->op[op] != wrapper)
        op = linked->op[op];
    return op;
}

static name_id op_name(const trace *whole, uint32_t op)
{
    return op == NONE ? 0 : whole->spans.at[op].name;
}

void reduce_syncs(reducer *state)
{
    const links *linked = state->links;
    trace *whole = state->trace;
    host_syncs syncs = find_syncs(state->ledger, state->arena);
    MAP(sync_total) totals = {0};
    size_t step_hint = 0;
    EACH(each, &syncs) {
        const span *call = &whole->spans.at[each->call];
        if (is_outside_window(linked, call->start_ns))
            continue;
        ownership owner = span_surroundings(linked, each->call)->owner;
        code_source source = span_source(state->ledger->sources, each->call);
        sync_key key = {.source = source.user,
                        .library_source = source.library,
                        .module = owner.module,
                        .op = op_name(whole, linked->op[each->call]),
                        .outer_op = op_name(whole, outer_op(linked, each->call)),
                        .call = call->name,
                        .step = step_of(linked, call, &step_hint),
                        .phase = owner.phase};
        sync_total *total = map_row(state->arena, &totals, &key);
        total->count++;
        total->wait_ns = add_capped(total->wait_ns, each->wait_ns);
    }
    vec_free(state->arena, &syncs);
    vec_append(state->arena, &state->out->digest.syncs, totals.at, totals.count);
}
