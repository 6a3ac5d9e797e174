/* The time of each kernel of the block that repeats in a graph without labels, and that of each repeat in each step. */
#include "base/number.h"
#include "digest/reducer.h"
#include "link/blocks.h"

void reduce_replays(reducer *state)
{
    const trace *whole = state->trace;
    digest *out = &state->out->digest;
    replay_list replays = find_unlabelled_replays(state->arena, state->links, state->ledger->order);
    VEC(size_t) first_rows = {0};
    MAP(block_total) totals = {0};
    EACH(one, &replays) {
        const uint32_t *block = one->events.at + one->first;
        if (one->graph == first_rows.count) {
            vec_push(state->arena, &first_rows, out->replay_blocks.count);
            for (size_t at = 0; at < one->length; at++)
                vec_push(state->arena, &out->replay_blocks,
                         (replay_kernel){.graph = one->graph,
                                         .position = (uint32_t)at,
                                         .name = whole->events.at[block[at]].name,
                                         .repeats = (uint32_t)one->repeats});
        }
        for (size_t at = 0; at < one->length * one->repeats; at++) {
            const device_event *event = &whole->events.at[block[at]];
            replay_kernel *row = &out->replay_blocks.at[first_rows.at[one->graph] + at % one->length];
            row->device_ns = add_capped(row->device_ns, event->end_ns - event->start_ns);
            row->replays += at < one->length;
            block_key key = {state->links->events[block[at]].step,
                             (uint32_t)block_number(state->links, one, one->first + at), (uint32_t)one->repeats, 0};
            if (!key.number || key.step == NONE || !state->links->steps.at[key.step].batch.kind)
                continue;
            block_total *total = map_row(state->arena, &totals, &key);
            total->device_ns = add_capped(total->device_ns, event->end_ns - event->start_ns);
        }
    }
    vec_append(state->arena, &out->block_totals, totals.at, totals.count);
}
