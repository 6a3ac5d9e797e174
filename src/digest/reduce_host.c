/* For each step: how long the host was busy or blocked, how far ahead it ran, and what else it spent time on. */
#include "base/number.h"
#include "base/sort.h"
#include "digest/reducer.h"
#include "semantics/torch.h"

/* Leads are sampled evenly down to this many a step. */
enum { MOST_LEADS = 255 };

typedef struct {
    reducer *reducer;
    step_host *steps; /* the last is for work outside steps */
    span outside;     /* from the first launch outside steps to the last */
    size_t hint;
} host_reducer;

static step_host *host_of_step(const host_reducer *state, uint32_t step)
{
    return &state->steps[step == NONE ? state->reducer->links->steps.count : step];
}

static step_host *host_of_span(host_reducer *state, const span *one)
{
    return host_of_step(state, step_of(state->reducer->links, one, &state->hint));
}

static void add_leads(host_reducer *state)
{
    const links *linked = state->reducer->links;
    const trace *whole = linked->trace;
    size_t slots = linked->steps.count + 1;
    arena *scratch = arena_child(whole->arena);
    struct launch_window {
        i64_vec leads;
        int64_t first_ns, last_ns;
    } *windows = NEW_ARRAY(scratch, struct launch_window, slots);
    for (size_t i = 0; i < whole->events.count; i++) {
        uint32_t at = state->reducer->ledger->order[i], launch = linked->events[at].launch;
        if (launch == NONE)
            continue;
        const span *call = &whole->spans.at[launch];
        struct launch_window *window = &windows[host_of_step(state, linked->events[at].step) - state->steps];
        window->first_ns = window->leads.count ? MIN(window->first_ns, call->start_ns) : call->start_ns;
        window->last_ns = window->leads.count ? MAX(window->last_ns, call->end_ns) : call->end_ns;
        vec_push(scratch, &window->leads, MAX(whole->events.at[at].start_ns - call->end_ns, 0));
    }
    for (size_t slot = 0; slot < slots; slot++) {
        i64_vec *leads = &windows[slot].leads;
        size_t kept = MIN(leads->count, MOST_LEADS);
        for (size_t i = 0; i < kept; i++)
            leads->at[i] = leads->at[i * leads->count / kept];
        state->steps[slot].lead_ns = kept ? median(leads->at, kept) : UNKNOWN;
        vec_free(scratch, leads);
        const span *range = slot < linked->steps.count ? &whole->spans.at[linked->steps.at[slot].span] : NULL;
        state->steps[slot].busy_ns =
            range ? range->end_ns - range->start_ns : windows[slot].last_ns - windows[slot].first_ns;
        if (!range)
            state->outside = (span){.start_ns = windows[slot].first_ns, .end_ns = windows[slot].last_ns};
    }
    arena_clear(scratch);
}

static int compare_starts(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const span *)a)->start_ns, ((const span *)b)->start_ns);
}

/* Time in which any thread waited for the device is not time that the host needs. */
static void subtract_waits(host_reducer *state, const span_order *blocked)
{
    const links *linked = state->reducer->links;
    VEC(span) calls = {0};
    vec_append(state->reducer->arena, &calls, blocked->spans, blocked->count);
    vec_sort(state->reducer->arena, &calls, compare_starts, NULL);
    int64_t covered_ns = INT64_MIN;
    EACH(call, &calls) {
        uint32_t step = step_of(linked, call, &state->hint);
        const span *window = step == NONE ? &state->outside : &linked->trace->spans.at[linked->steps.at[step].span];
        int64_t from_ns = MAX(MAX(call->start_ns, covered_ns), window->start_ns),
                to_ns = MIN(call->end_ns, window->end_ns);
        step_host *host = host_of_step(state, step);
        host->busy_ns -= from_ns < to_ns ? MIN(to_ns - from_ns, host->busy_ns) : 0;
        covered_ns = MAX(covered_ns, call->end_ns);
    }
}

/* Only the outermost of those that nest. */
static void add_chores(host_reducer *state, const span_order *special)
{
    const span *outer[ACTIVITY_BLOCKED] = {0};
    for (size_t position = 0; position < special->count; position++) {
        const span *each = &special->spans[special->order[position]], **last = &outer[each->activity];
        if ((each->activity != ACTIVITY_DATA && each->activity != ACTIVITY_COMPILING) ||
            (*last && (*last)->thread == each->thread && each->start_ns < (*last)->end_ns))
            continue;
        *last = each;
        step_host *host = host_of_span(state, each);
        host_chore *chore = each->activity == ACTIVITY_DATA ? &host->loading : &host->compiling;
        chore->calls++;
        chore->total_ns = add_capped(chore->total_ns, each->end_ns - each->start_ns);
        if (each->activity == ACTIVITY_COMPILING && !host->compiler)
            host->compiler = each->name;
    }
}

/* DDP begins its forward pass by flattening the buffers, broadcasting them and copying them back. */
static void add_buffer_broadcasts(host_reducer *state)
{
    const links *linked = state->reducer->links;
    const trace *whole = linked->trace;
    name_id forward = names_find(whole->names, slice_of(TORCH_DDP_FORWARD));
    for (size_t position = 0; forward != NONE && position < linked->sorted.count; position++) {
        const span *range = &whole->spans.at[linked->sorted.order[position]];
        if (range->name != forward)
            continue;
        uint32_t range_at = linked->sorted.order[position], outer_op = span_op(linked, range_at);
        int64_t end_ns = range->start_ns;
        bool broadcasts = false;
        for (; position + 1 < linked->sorted.thread_start[range->thread + 1]; position++) {
            uint32_t at = linked->sorted.order[position + 1];
            const span *each = &whole->spans.at[at];
            slice name = name_slice(whole->names, each->name);
            if (each->start_ns >= range->end_ns)
                break;
            if (each->kind != SPAN_OP || linked->op[at] != outer_op)
                continue;
            buffer_sync_part part = buffer_sync_part_of(name);
            if (!part)
                break;
            broadcasts |= part == BUFFER_SYNC_BROADCAST;
            end_ns = each->end_ns;
        }
        step_host *host = host_of_span(state, range);
        host->broadcast_ns = add_capped(host->broadcast_ns, broadcasts ? end_ns - range->start_ns : 0);
    }
}

void reduce_host_activity(reducer *reducing)
{
    digest *out = &reducing->out->digest;
    vec_extend(reducing->arena, &out->hosts, reducing->links->steps.count + 1);
    host_reducer state = {.reducer = reducing, .steps = out->hosts.at};
    add_leads(&state);
    subtract_waits(&state, &reducing->ledger->activities->blocked);
    add_chores(&state, &reducing->ledger->activities->special);
    add_buffer_broadcasts(&state);
}
