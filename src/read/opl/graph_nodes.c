/* Ties each event of a graph's replay to the span in which its node was captured.
 *
 * Instantiating a graph copies its nodes, and an event names the copy. So each copy is followed back to its original.
 */
#include "base/sort.h"
#include "read/opl/traced.h"
#include "semantics/runtime_call.h"

/* A node is copied once for each graph that nests it, and once to run. A longer chain is a loop. */
enum { MOST_COPIES = 64 };

void take_graph_node(player *state, const played_thread *thread, slice payload)
{
    node_record record;
    memcpy(&record, payload.at, sizeof record);
    graph_node_origin *node = map_row(state->traced.arena, &state->traced.nodes, &record.node);
    *node = (graph_node_origin){.id = record.node,
                                .original = record.original ? record.original : node->original,
                                .time_ns = clock_time_ns(&state->clock, thread->tick),
                                .thread = thread->thread,
                                .span = thread->open.count ? vec_last(&thread->open).span : NONE};
}

/* A call that ran nothing, or the making of a node. */
typedef struct {
    int64_t time_ns;
    uint32_t thread, call, node;
} moment;

static int compare_moments(const void *a, const void *b, const void *context)
{
    (void)context;
    const moment *x = a, *y = b;
    return x->thread != y->thread ? COMPARE(x->thread, y->thread) : COMPARE(x->time_ns, y->time_ns);
}

static bool gives_work(call_kind kind)
{
    return kind == CALL_KERNEL_LAUNCH || kind == CALL_FILL || call_is_copy(kind);
}

/* While a graph is captured, a launch makes a node and runs nothing. Each node takes the latest such call of its
 * thread, which then loses its correlation so as not to pass for a launch whose kernel was lost. */
static void claim_captured_calls(player *state, size_t first_call)
{
    trace *whole = state->trace;
    arena *scratch = state->traced.arena;
    MAP(link_id) have_events = {0};
    EACH(event, &whole->events)
        if (!event->names_launch_span)
            map_intern(scratch, &have_events, &event->correlation);
    VEC(moment) moments = {0};
    uint8_t *kinds_plus_one = NEW_ARRAY(scratch, uint8_t, names_count(whole->names));
    for (size_t at = first_call; at < whole->spans.count; at++) {
        const span *call = &whole->spans.at[at];
        if (!kinds_plus_one[call->name])
            kinds_plus_one[call->name] = 1 + call_kind_of(name_slice(whole->names, call->name));
        if (gives_work(kinds_plus_one[call->name] - 1) && map_find(&have_events, &call->correlation) == NONE)
            vec_push(scratch, &moments, (moment){call->start_ns, call->thread, (uint32_t)at, NONE});
    }
    EACH(node, &state->traced.nodes)
        if (!node->original)
            vec_push(scratch, &moments,
                     (moment){node->time_ns, node->thread, NONE, (uint32_t)(node - state->traced.nodes.at)});
    vec_sort(scratch, &moments, compare_moments, NULL);

    u32_vec calls = {0};
    EACH(now, &moments) {
        if (calls.count && whole->spans.at[vec_last(&calls)].thread != now->thread)
            calls.count = 0;
        if (now->call != NONE)
            vec_push(scratch, &calls, now->call);
        if (now->node == NONE || !calls.count)
            continue;
        uint32_t at = calls.at[--calls.count];
        graph_node_origin *node = &state->traced.nodes.at[now->node];
        whole->spans.at[at].correlation = 0;
        /* On a thread with no range open, such as autograd's, the call can still borrow another thread's. */
        if (node->span == NONE && node->time_ns <= whole->spans.at[at].end_ns)
            node->span = at;
    }
}

static const graph_node_origin *original_of(const traced_records *traced, uint64_t id)
{
    for (int copies = 0; copies < MOST_COPIES; copies++) {
        uint32_t at = map_find(&traced->nodes, &id);
        if (at == NONE || !traced->nodes.at[at].original)
            return at == NONE ? NULL : &traced->nodes.at[at];
        id = traced->nodes.at[at].original;
    }
    return NULL;
}

void play_graph_nodes(player *state, size_t first_call)
{
    trace *whole = state->trace;
    if (state->traced.nodes.count)
        claim_captured_calls(state, first_call);
    int64_t unknown = 0;
    EACH(replayed, &state->traced.replayed) {
        const graph_node_origin *node = original_of(&state->traced, replayed->node);
        unknown += !node;
        if (node && node->span != NONE)
            vec_push(whole->arena, &whole->captured_events, (captured_event){replayed->event, node->span});
    }
    trace_note_at(whole, ANOMALY_CAPTURED_EARLIER, 0, unknown, -1);
}
