#include "analysis/replay/changes.h"

#include "analysis/replay/selector.h"

/* Inside a graph the device starts the next kernel without the driver, in about a third of the usual gap. */
#define GRAPH_GAP_SHARE 0.3f

/* Beyond these, a time would leave the range of a float. */
#define LEAST_FACTOR 1e-6
#define MOST_FACTOR 1e12

typedef struct {
    selector *chosen;
    float time_scale;
    bool of_host; /* It speeds up host time too, not only events. */
} speedup;

static speedup parse_speedup(arena *owner, const char *words)
{
    const char *equals = strrchr(words, '=');
    slice digits = slice_trim(slice_of(equals ? equals + 1 : ""));
    digits.length -= slice_ends(digits, "x");
    double factor;
    if (!parse_real(digits, &factor) || factor < LEAST_FACTOR || factor > MOST_FACTOR)
        fail(FAIL_USAGE,
             "--speedup takes SELECTOR=FACTOR with a positive factor, as in 'class:matrix product=2'; not '%s'", words);
    return (speedup){parse_selector(owner, arena_printf(owner, "%.*s", (int)(equals - words), words)),
                     (float)(1 / factor), false};
}

unsigned needs_of_changes(const question *question)
{
    unsigned needs = 0;
    for (const char *const *words = question->speedups; words && *words; words++)
        needs |= selector_needs(parse_speedup(question->scratch, *words).chosen);
    for (const char *const *words = question->removals; words && *words; words++)
        needs |= selector_needs(parse_selector(question->scratch, *words));
    return needs;
}

static void apply_speedup(const void *context, const replay_member *member, const node_label *label, outlook assumed,
                          label_change *effect)
{
    (void)assumed;
    const speedup *asked = context;
    if ((label->role == NODE_EVENT || (label->role == NODE_HOST && asked->of_host)) &&
        selects_label(asked->chosen, member, label))
        effect->time_scale *= asked->time_scale;
}

change speedup_change(const prediction *made, const char *words, table *to)
{
    speedup *asked = NEW(made->arena, speedup);
    *asked = parse_speedup(made->arena, words);
    bind_selector(asked->chosen, made->run);
    bool has_events = selects_any(asked->chosen, made->model, NODE_EVENT);
    if (!has_events && !selects_any(asked->chosen, made->model, NODE_HOST))
        fail_unmatched(asked->chosen, made->model);
    note_if_frames_are_missing(to, asked->chosen, made->model);
    asked->of_host = !has_events || !made->has_events;
    if (to && !has_events && made->has_events)
        table_note(to, "'%s' selects no device event, so it is the host's time there that was sped up", words);
    return (change){.apply = apply_speedup,
                    .context = asked,
                    .words = arena_printf(made->arena, "--speedup %s", shell_word(made->arena, words))};
}

/* Hand-overs, a stream's waits and the driver's queue keep the rest of the program in order, so they stay. */
void remove_work(const node_label *label, label_change *effect)
{
    effect->is_gone |= label->role != NODE_HANDOVER && label->role != NODE_STREAM_WAIT && !(label->marks & MARK_QUEUE);
}

static void apply_removal(const void *context, const replay_member *member, const node_label *label, outlook assumed,
                          label_change *effect)
{
    (void)assumed;
    if (selects_label(context, member, label))
        remove_work(label, effect);
}

static change removal_change(const prediction *made, const char *words, table *to)
{
    selector *chosen = parse_selector(made->arena, words);
    bind_selector(chosen, made->run);
    if (!selects_any(chosen, made->model, NODE_EVENT) && !selects_any(chosen, made->model, NODE_HOST))
        fail_unmatched(chosen, made->model);
    note_if_frames_are_missing(to, chosen, made->model);
    EACH(member, &made->model->members)
        if (selector_needs(chosen) && !member->graph->facts.at->has_detail)
            table_note(to,
                       "a digest does not hold every op and frame around host time, so the host's part of '%s' "
                       "is rough; give the trace itself",
                       words);
    return (change){.apply = apply_removal,
                    .context = chosen,
                    .words = arena_printf(made->arena, "--remove %s", shell_word(made->arena, words))};
}

void put_in_graph(const node_label *label, label_change *effect)
{
    if (label->role == NODE_HOST && label->marks & MARK_BETWEEN && !is_loading(label) &&
        label->activity != ACTIVITY_BLOCKED)
        effect->time_scale = 0;
    else if (label->role == NODE_EVENT && !(label->marks & MARK_REPLAYED))
        effect->gap_scale = GRAPH_GAP_SHARE;
    effect->is_gone |= label->role == NODE_HOST_WAIT && label->marks & MARK_QUEUE;
}

static void apply_graphs(const void *context, const replay_member *member, const node_label *label, outlook assumed,
                         label_change *effect)
{
    (void)context, (void)member, (void)assumed;
    put_in_graph(label, effect);
}

change graphs_change(void)
{
    return (change){.apply = apply_graphs, .words = "--graphs"};
}

change_list asked_changes(const question *question, const prediction *made, table *to)
{
    change_list changes = {0};
    for (const char *const *words = question->speedups; words && *words; words++) {
        change added = speedup_change(made, *words, to);
        vec_push(made->arena, &changes, added);
    }
    for (const char *const *words = question->removals; words && *words; words++) {
        change added = removal_change(made, *words, to);
        vec_push(made->arena, &changes, added);
    }
    if (question->uses_graphs && !made->has_events)
        fail(FAIL_USAGE, "--graphs changes how kernels are launched, and the trace has no device events");
    if (question->uses_graphs)
        vec_push(made->arena, &changes, graphs_change());
    return changes;
}
