/* Each collective: those on the device or, in a process that has none there, those that a library runs on the host. */
#include "base/number.h"
#include "base/sort.h"
#include "digest/reducer.h"

static collective stored(collective_call call)
{
    return (collective){.type = call.type,
                        .group = call.group,
                        .members = call.members,
                        .bytes = call.bytes,
                        .group_size = call.group_size,
                        .sequence = call.sequence,
                        .peer = call.peer,
                        .peer_wait_ns = call.peer_wait_ns,
                        .partner_plus_one = call.partner == UNKNOWN || call.type != COLLECTIVE_SEND_RECV
                                                ? 0
                                                : (uint32_t)call.partner + 1,
                        .direction = (uint8_t)call.direction,
                        .role = (uint8_t)call.role};
}

static void add_event(reducer *state, uint32_t event_at)
{
    const trace *whole = state->trace;
    const device_event *event = &whole->events.at[event_at];
    uint32_t launch = state->links->events[event_at].launch;
    collective found = stored(describe_collective(whole, state->links, event->name, event->attributes, launch));
    found.cell = state->event_cells[event_at];
    found.start_ns = event->start_ns;
    found.device_ns = event->end_ns - event->start_ns;
    found.exposed_ns = state->ledger->exposed_ns[event_at];
    found.launch_ns = launch == NONE ? UNKNOWN : whole->spans.at[launch].start_ns;
    vec_push(state->arena, &state->out->digest.collectives, found);
}

/* Older files have no op for asking, and then the thread's last op before the range stands in. NONE without any. */
static uint32_t owning_op(const reducer *state, const host_collective *one)
{
    const span_order *sorted = &state->links->sorted;
    if (one->op != NONE)
        return one->op;
    uint32_t position = order_seek(sorted, one->thread, sorted->spans[one->range].start_ns, 0);
    for (int tries = 0; position > sorted->thread_start[one->thread] && tries < NEARBY_SPANS; position--, tries++)
        if (span_op(state->links, sorted->order[position - 1]) != NONE)
            return span_op(state->links, sorted->order[position - 1]);
    return NONE;
}

/* A send's or a receive's range lasts until the thread asks for the result, however long ago the data went. So its time
 * is only that for which it held the thread. */
static void add_host_collective(reducer *state, const host_collective *one)
{
    const span *spans = state->trace->spans.at, *range = &spans[one->range];
    uint32_t op = owning_op(state, one);
    if (op == NONE)
        return;
    collective found = stored(one->call);
    int64_t asking_ns = one->call.direction && one->op != NONE ? spans[op].end_ns - spans[op].start_ns : 0;
    found.cell = state->op_cells[op];
    found.is_on_host = true;
    found.launch_ns = one->op != NONE ? spans[op].start_ns : range->start_ns;
    found.start_ns = range->start_ns;
    found.exposed_ns = asking_ns + one->blocked_ns;
    found.device_ns = one->call.direction ? found.exposed_ns : range->end_ns - range->start_ns;
    vec_push(state->arena, &state->out->digest.collectives, found);
}

/* Every rank asks for its collectives in the same order, though streams may run them in another. */
static int compare_order(const void *a, const void *b, const void *context)
{
    (void)context;
    const collective *x = a, *y = b;
    return x->launch_ns != y->launch_ns ? COMPARE(x->launch_ns, y->launch_ns) : COMPARE(x->start_ns, y->start_ns);
}

/* A named group has the role that its collectives show, if they all show the same. */
static void share_roles(reducer *state)
{
    MAP(struct group_roles {
        name_id key;
        unsigned roles;
    }) groups = {0};
    EACH(each, &state->out->digest.collectives)
        map_row(state->arena, &groups, &each->group)->roles |= each->role ? 1u << each->role : 0;
    EACH(each, &state->out->digest.collectives) {
        unsigned roles = groups.at[map_find(&groups, &each->group)].roles;
        for (group_role role = GROUP_DATA; each->group && role < GROUP_ROLE_COUNT; role++)
            each->role = roles == 1u << role ? (uint8_t)role : each->role;
    }
}

host_collective_map host_collectives_to_reduce(const reducer *state)
{
    /* Beside a device's own collectives, those of the host are barriers and small talk in other groups. */
    EACH(event, &state->trace->events)
        if (event->kind == KIND_COMM)
            return (host_collective_map){0};
    return find_host_collectives(state->arena, state->trace, state->links);
}

void reduce_collectives(reducer *state, const host_collective_map *on_host)
{
    for (size_t i = 0; i < state->trace->events.count; i++)
        if (state->trace->events.at[state->ledger->order[i]].kind == KIND_COMM)
            add_event(state, state->ledger->order[i]);
    EACH(one, on_host)
        add_host_collective(state, one);
    vec_sort(state->arena, &state->out->digest.collectives, compare_order, NULL);
    share_roles(state);
    reduce_micro_batches(state, on_host);
}
