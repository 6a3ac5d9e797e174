/* Follows flows from ops to the loose intervals that they started. It costs a few hash look-ups for each op and flow.
 */
#include "read/trace_event/dialect.h"

typedef struct {
    int64_t pid, tid, time_ns, name;
} place;

/* Ids repeat when two targets start together, so the n-th start of an id goes with its n-th end. */
typedef struct {
    int64_t id, occurrence;
} flow_key;

struct flow_index {
    bool by_name;
    MAP(struct {
        place at;
        uint32_t op_plus_one;
    }) origins;
    MAP(struct {
        flow_key key;
        uint32_t origin_plus_one;
        uint32_t starts, ends; /* How many of this id have been met. Only occurrence 0 counts them. */
    }) flows;
    MAP(struct {
        place at;
        uint32_t flow;
    }) targets;
};

static place place_of(const flow_index *index, const loose_event *event)
{
    return (place){event->pid, event->tid, event->start_ns, index->by_name ? event->name : 0};
}

static void add_flow_end(arena *owner, flow_index *index, const loose_event *end)
{
    place at = place_of(index, end);
    flow_key key = {end->id, 0};
    uint32_t first = map_intern(owner, &index->flows, &key);
    key.occurrence = end->kind == LOOSE_FLOW_END ? index->flows.at[first].ends++ : index->flows.at[first].starts++;
    uint32_t flow = map_intern(owner, &index->flows, &key);
    if (end->kind == LOOSE_FLOW_END)
        map_row(owner, &index->targets, &at)->flow = flow;
    else
        index->flows.at[flow].origin_plus_one = 1 + map_intern(owner, &index->origins, &at);
}

flow_index *index_flows(const event_set *rank, bool by_name)
{
    const trace *whole = rank->trace;
    flow_index *index = NEW(whole->arena, flow_index);
    index->by_name = by_name;
    EACH(each, &rank->loose)
        if (each->kind == LOOSE_FLOW_START || each->kind == LOOSE_FLOW_END)
            add_flow_end(whole->arena, index, each);
    for (uint32_t at = 0; at < whole->spans.count; at++) {
        const span *op = &whole->spans.at[at];
        if (op->kind != SPAN_OP)
            continue;
        thread_key thread = whole->threads.at[op->thread];
        uint32_t origin =
            map_find(&index->origins, &((place){thread.pid, thread.tid, op->start_ns, by_name ? op->name : 0}));
        uint32_t *innermost = origin == NONE ? NULL : &index->origins.at[origin].op_plus_one;
        if (innermost && (!*innermost || op->end_ns <= whole->spans.at[*innermost - 1].end_ns))
            *innermost = at + 1;
    }
    return index;
}

uint32_t flow_origin(const flow_index *flows, const loose_event *target)
{
    place at = place_of(flows, target);
    uint32_t found = map_find(&flows->targets, &at);
    uint32_t origin_plus_one = found == NONE ? 0 : flows->flows.at[flows->targets.at[found].flow].origin_plus_one;
    return origin_plus_one ? flows->origins.at[origin_plus_one - 1].op_plus_one - 1 : NONE;
}
