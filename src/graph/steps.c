/* Picks the main thread, and those of its steps that the graph is to have. */
#include "graph/builder.h"

/* The thread with most steps. Without steps, the one that launches most outside the backward pass, which autograd runs
 * for it; and without launches, the one with most spans. NONE if there is no span. */
uint32_t find_main_thread(const builder *state)
{
    const trace *whole = state->trace;
    const links *linked = state->links;
    size_t *votes = NEW_ARRAY(state->scratch, size_t, whole->threads.count), cast = linked->steps.count;
    EACH(step, &linked->steps)
        votes[whole->spans.at[step->span].thread]++;
    for (size_t at = 0; !linked->steps.count && at < whole->events.count; at++) {
        const event_links *found = &linked->events[at];
        if (found->launch != NONE && found->owner.phase != PHASE_BACKWARD && found->owner.phase != PHASE_RECOMPUTE) {
            votes[whole->spans.at[found->launch].thread]++;
            cast++;
        }
    }
    uint32_t best = NONE;
    for (uint32_t thread = 0; thread < whole->threads.count; thread++) {
        if (!cast)
            votes[thread] = linked->sorted.thread_start[thread + 1] - linked->sorted.thread_start[thread];
        if (votes[thread] > (best == NONE ? 0 : votes[best]))
            best = thread;
    }
    return best;
}

static void add_work(planned_step *step, int64_t launch_ns)
{
    step->first_launch_ns = step->work ? MIN(step->first_launch_ns, launch_ns) : launch_ns;
    step->last_launch_ns = step->work ? MAX(step->last_launch_ns, launch_ns) : launch_ns;
    step->work++;
}

/* One entry for each of the links' steps, and a last for the whole capture or its window. That runs from the first
 * launch to the last, or over all spans if nothing is launched. */
static planned_step *survey_steps(builder *state)
{
    const links *linked = state->links;
    const trace *whole = state->trace;
    planned_step *steps = NEW_ARRAY(state->scratch, planned_step, linked->steps.count + 1),
                 *all = steps + linked->steps.count;
    EACH(each, &state->anchors) {
        if (each->kind != ANCHOR_EVENT)
            continue;
        if (!is_outside_window(linked, each->time_ns))
            add_work(all, each->time_ns);
        if (linked->events[each->row].step != NONE)
            add_work(&steps[linked->events[each->row].step], each->time_ns);
    }
    size_t hint = 0;
    /* In a recording without ops, the ranges are the host's work. */
    bool counts_ranges = trace_is_recording(whole) && !trace_has_ops(whole);
    for (size_t at = 0; !whole->events.count && at < whole->spans.count; at++) {
        const span *each = &whole->spans.at[at];
        uint32_t step = each->kind == SPAN_OP || counts_ranges ? step_of(linked, each, &hint) : NONE;
        if (step != NONE)
            add_work(&steps[step], each->start_ns);
        if (is_outside_window(linked, each->start_ns))
            continue;
        add_work(all, each->start_ns);
        all->last_launch_ns = MAX(all->last_launch_ns, each->end_ns - 1);
    }
    return steps;
}

static step_kind commonest_step_kind(const links *linked)
{
    size_t counts[STEP_KIND_COUNT] = {0};
    EACH(step, &linked->steps)
        counts[step->batch.kind]++;
    return typical_step_kind(counts);
}

void plan_steps(builder *state, uint32_t main_thread, bool takes_all)
{
    const links *linked = state->links;
    planned_step *steps = survey_steps(state), all = steps[linked->steps.count];
    int64_t free_ns = INT64_MIN;
    /* Replay takes steps of one kind, so only those count towards enough. */
    step_kind typical = commonest_step_kind(linked);
    size_t work = 0, typical_steps = 0;
    for (uint32_t row = 0; row < linked->steps.count; row++) {
        const span *range = &state->trace->spans.at[linked->steps.at[row].span];
        if (range->thread != main_thread || range->start_ns < free_ns || range->end_ns == range->start_ns ||
            !steps[row].work)
            continue;
        free_ns = range->end_ns;
        if (!takes_all && is_enough_to_replay(typical_steps, work)) {
            state->facts.later_steps++;
            continue;
        }
        steps[row].row = row;
        steps[row].start_ns = range->start_ns;
        steps[row].end_ns = range->end_ns;
        vec_push(state->scratch, &state->plan, steps[row]);
        typical_steps += linked->steps.at[row].batch.kind == typical;
        work += linked->steps.at[row].batch.kind == typical ? steps[row].work : 0;
    }
    if (!state->plan.count && all.work)
        vec_push(state->scratch, &state->plan,
                 (planned_step){NONE, all.work, all.first_launch_ns, all.last_launch_ns + 1, all.first_launch_ns,
                                all.last_launch_ns});
    state->horizon_ns = state->plan.count ? vec_last(&state->plan).end_ns : INT64_MIN;
    for (uint32_t at = 0; at < state->plan.count; at++) {
        if (!at)
            add_anchor(state, ANCHOR_FIRST_STEP, state->plan.at[at].start_ns, MAIN_LANE, at);
        add_anchor(state, ANCHOR_STEP_END, state->plan.at[at].end_ns, MAIN_LANE, at);
    }
}
