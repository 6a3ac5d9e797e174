/* Each collective, described by its kernel and by the host spans around its launch. */
#include "base/number.h"
#include "base/sort.h"
#include "digest/reducer.h"
#include "semantics/collective.h"

enum { MOST_LEVELS = 8 };

static int64_t first_known(int64_t known, int64_t otherwise)
{
    return known != UNKNOWN ? known : otherwise;
}

static void take_attributes(const trace *whole, const attributes *set, collective *found)
{
    found->type = found->type ? found->type : collective_type_of(name_slice(whole->names, set->collective));
    found->group = found->group ? found->group : set->group;
    found->members = found->members ? found->members : set->members;
    found->group_size = first_known(found->group_size, name_as_number(whole, set->group_size));
    found->bytes = first_known(found->bytes, name_as_number(whole, set->bytes));
    found->sequence = first_known(found->sequence, name_as_number(whole, set->sequence));
    found->peer = first_known(found->peer, name_as_number(whole, set->peer));
    found->peer_wait_ns = first_known(found->peer_wait_ns, name_as_number(whole, set->peer_wait_ns));
}

static collective describe(const reducer *state, uint32_t event_at)
{
    const trace *whole = state->trace;
    const device_event *event = &whole->events.at[event_at];
    uint32_t at = state->links->events[event_at].launch;
    collective found = {.cell = state->event_cells[event_at],
                        .start_ns = event->start_ns,
                        .device_ns = event->end_ns - event->start_ns,
                        .exposed_ns = state->ledger->exposed_ns[event_at],
                        .launch_ns = at == NONE ? UNKNOWN : whole->spans.at[at].start_ns,
                        .group_size = UNKNOWN,
                        .bytes = UNKNOWN,
                        .sequence = UNKNOWN,
                        .peer = UNKNOWN,
                        .peer_wait_ns = UNKNOWN};
    take_attributes(whole, &whole->attributes.at[event->attributes], &found);
    /* The host knows better than the kernel's name, which can be SendRecv for an all-reduce. */
    collective_type by_name = COLLECTIVE_UNKNOWN;
    int64_t input_bytes = UNKNOWN;
    for (int level = 0; at != NONE && level < MOST_LEVELS; level++, at = state->links->parent[at]) {
        const span *around = &whole->spans.at[at];
        slice name = name_slice(whole->names, around->name);
        take_attributes(whole, &whole->attributes.at[around->attributes], &found);
        if (by_name)
            continue;
        by_name = collective_asked_by(around->kind, name);
        input_bytes =
            by_name ? first_tensor_bytes(name_slice(whole->names, whole->attributes.at[around->attributes].shapes))
                    : UNKNOWN;
    }
    found.type = found.type ? found.type
                 : by_name  ? by_name
                            : collective_type_of(name_slice(whole->names, event->name));
    found.group_size = first_known(found.group_size, whole->world_size);
    if (found.bytes == UNKNOWN && input_bytes > 0)
        found.bytes = found.type != COLLECTIVE_ALL_GATHER ? input_bytes
                      : found.group_size > 0              ? multiply_capped(input_bytes, found.group_size)
                                                          : UNKNOWN;
    return found;
}

/* Every rank asks for its collectives in the same order, though streams may run them in another. */
static int compare_order(const void *a, const void *b, const void *context)
{
    (void)context;
    const collective *x = a, *y = b;
    return x->launch_ns != y->launch_ns ? COMPARE(x->launch_ns, y->launch_ns) : COMPARE(x->start_ns, y->start_ns);
}

void reduce_collectives(reducer *state)
{
    digest *out = &state->out->digest;
    for (size_t i = 0; i < state->trace->events.count; i++)
        if (state->trace->events.at[state->ledger->order[i]].kind == KIND_COMM)
            vec_push(state->arena, &out->collectives, describe(state, state->ledger->order[i]));
    vec_sort(state->arena, &out->collectives, compare_order, NULL);
}
