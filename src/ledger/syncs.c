/* A call's name says whether it waits, except that of a copy. There the copy's memory and timing decide. */
#include "ledger/syncs.h"

#include "base/number.h"

bool copy_blocks_its_call(const links *linked, uint32_t event, int64_t margin_ns)
{
    const device_event *copy = &linked->trace->events.at[event];
    uint32_t launch = linked->events[event].launch;
    /* The call's kind tells a copy, and not the event's, since ROCm runs small copies as kernels. */
    if (copy->direction == COPY_FILL || launch == NONE)
        return false;
    const span *call = &linked->trace->spans.at[launch];
    call_kind kind = span_call_kind(linked, launch);
    if (!call_is_copy(kind) || copy->start_ns > call->end_ns + margin_ns)
        return false;
    bool covers_copy = copy->end_ns <= call->end_ns + margin_ns;
    bool is_slow = call->end_ns - call->start_ns >= BLOCKING_CALL_NS;
    /* The driver stages a small pageable copy to the device and returns, but cannot return from one to the host. */
    if (copy->host_memory == HOST_MEMORY_PAGEABLE)
        return is_slow || (copy->direction == COPY_D2H && covers_copy);
    return covers_copy && copy->direction != COPY_D2D &&
           (kind == CALL_BLOCKING_COPY || (is_slow && copy->host_memory != HOST_MEMORY_PINNED));
}

enum { COPY_NOT_RECORDED, COPY_LETS_CALL_RETURN, COPY_BLOCKS_CALL };

static bool call_waits(call_kind kind, uint8_t copy)
{
    return call_is_host_wait(kind) || kind == CALL_SYNCHRONISING_FREE || copy == COPY_BLOCKS_CALL ||
           (kind == CALL_BLOCKING_COPY && copy == COPY_NOT_RECORDED);
}

static int64_t duration_of(const span *one)
{
    return one->end_ns - one->start_ns;
}

host_syncs find_syncs(const ledger *ledger, arena *owner)
{
    const links *linked = ledger->links;
    const span *spans = ledger->trace->spans.at;
    arena *scratch = arena_child(owner);
    uint8_t *copies = NEW_ARRAY(scratch, uint8_t, ledger->trace->spans.count);
    for (uint32_t event = 0; event < ledger->trace->events.count; event++) {
        uint32_t launch = linked->events[event].launch;
        if (launch != NONE && copies[launch] != COPY_BLOCKS_CALL)
            copies[launch] =
                copy_blocks_its_call(linked, event, CLOCK_MARGIN_NS) ? COPY_BLOCKS_CALL : COPY_LETS_CALL_RETURN;
    }
    host_syncs found = {0};
    const span *last = NULL;
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        const span *call = &spans[at];
        /* A runtime's call can hold the driver's call that does its work. */
        if (!call_waits(span_call_kind(linked, at), copies[at]) ||
            (last && last->thread == call->thread && call->start_ns < last->end_ns))
            continue;
        last = call;
        if (!found.count || linked->op[at] == NONE || linked->op[at] != linked->op[vec_last(&found).call])
            vec_push(owner, &found, (host_sync){at, 0});
        host_sync *sync = &vec_last(&found);
        sync->call = duration_of(call) > duration_of(&spans[sync->call]) ? at : sync->call;
        sync->wait_ns = add_capped(sync->wait_ns, duration_of(call));
    }
    arena_clear(scratch);
    return found;
}
