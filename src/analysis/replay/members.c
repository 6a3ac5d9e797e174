/* Chooses the processes and steps that a prediction replays, and judges whether their capture is whole. */
#include "analysis/replay/prediction.h"
#include "base/units.h"

/* All ranks together replay no more work than this, which takes some tens of milliseconds, unless that leaves too few
 * steps for a median. */
enum { MOST_WORK = 600000, FEWEST_STEPS = 3 };

/* Without its launch an event has no place in the program, so a step that is mostly such events cannot be changed. */
#define MOST_UNLINKED_SHARE 0.5

/* A wait that nothing explains stays as it is under every change, or is left out. Beyond this share of the step, that
 * would make any saving a guess. */
#define MOST_STALLED_SHARE 0.15

unsigned prediction_needs(const question *question)
{
    return PREDICTION_NEEDS |
           (question->chosen.steps.count || question->has_kinds || question->has_window ? NEED_GRAPH_STEPS : 0) |
           (question->chosen.ranks.count ? NEED_GRAPH_RANKS : 0);
}

typedef struct {
    size_t steps;     /* The most that a member may take. */
    double step_work; /* Of all the members together. */
    bool is_cut;      /* Some selected step is left out. */
} allowance;

static u32_vec choose_steps(arena *owner, const digest *one, const selection *chosen, allowance *allowed)
{
    const graph *whole = &one->graph;
    MAP(int64_t) of_kind = {0};
    for (uint32_t at = 0; chosen->kinds && at < one->steps.count; at++)
        if (selects_digest_step(chosen, one, at))
            map_intern(owner, &of_kind, &one->steps.at[at].number);
    u32_vec rows = {0};
    size_t work = 0;
    bool is_cut = whole->facts.at->later_steps && !chosen->steps.count;
    for (uint32_t row = 0; row < whole->steps.count; row++) {
        const graph_step *step = &whole->steps.at[row];
        if (step->is_outside || !number_set_has(&chosen->steps, step->number) ||
            (chosen->kinds && map_find(&of_kind, &step->number) == NONE))
            continue;
        if (is_enough_to_replay(rows.count, work)) {
            is_cut = true;
            break;
        }
        vec_push(owner, &rows, row);
        work += step->work;
    }
    /* Ranks must stop at the same step, or the last collectives would lack some of them. */
    allowed->steps = is_cut && rows.count ? MIN(allowed->steps, rows.count) : allowed->steps;
    allowed->is_cut |= is_cut;
    allowed->step_work += ratio((double)work, (double)rows.count);
    return rows;
}

static const char *explain_no_members(const prediction *made, const question *question)
{
    const char *older = digest_made_without(question, NEED_GRAPH),
               *untimed = untimed_file(made->run, &question->chosen);
    if (older)
        return arena_printf(made->arena, "an older opledger made the digest %s; give the trace itself", older);
    if (untimed)
        return arena_printf(made->arena, "%s has durations but no timeline", untimed);
    EACH(one, &made->run->digests)
        if ((*one)->is_stored && (*one)->graph.facts.count && (*one)->graph.facts.at->later_steps)
            return "a digest can replay only the first steps of a long capture; give the trace itself";
    EACH(one, &made->run->digests)
        if (!(*one)->graph.facts.count && (*one)->header.has_events && selects_digest(&question->chosen, *one))
            return "the file has no launches, so nothing says what its events wait for";
    return "no selected step has any work";
}

member_list choose_members(prediction *made, const question *question, unsigned needs)
{
    member_list members = {0};
    allowance allowed = {.steps = SIZE_MAX};
    size_t left_out = 0, sampled = 0;
    made->has_events = has_device_events(made->run, &question->chosen);
    EACH(one, &made->run->digests) {
        const graph *whole = &(*one)->graph;
        /* Beside ranks with a device, a process without one is a helper, such as a worker of the data loader. */
        if ((*one)->header.has_events != made->has_events)
            continue;
        if (!(needs & NEED_GRAPH_RANKS) && one - made->run->digests.at >= USUAL_GRAPHS) {
            left_out++;
            continue;
        }
        replay_member added = {whole, (*one)->header.rank, {0}, selects_digest(&question->chosen, *one)};
        if (whole->facts.count && (added.steps = choose_steps(made->arena, *one, &question->chosen, &allowed)).count) {
            vec_push(made->arena, &members, added);
            sampled += added.is_sampled;
        }
    }
    if (!sampled) {
        made->refusal = explain_no_members(made, question);
        return (member_list){0};
    }
    allowed.steps = MIN(allowed.steps, MAX((size_t)(MOST_WORK / MAX(allowed.step_work, 1)), FEWEST_STEPS));
    EACH(member, &members) {
        allowed.is_cut |= member->steps.count > allowed.steps;
        member->steps.count = MIN(member->steps.count, allowed.steps);
        made->steps = MAX(made->steps, member->steps.count);
        made->has_steps |= member->graph->steps.at[0].number != UNKNOWN;
    }
    if (allowed.is_cut)
        vec_push(made->arena, &made->notes,
                 arena_printf(made->arena, "the first %zu steps were replayed; --steps picks others", made->steps));
    if (left_out)
        vec_push(made->arena, &made->notes,
                 arena_printf(made->arena, "%zu of %zu ranks were replayed; `opledger whatif` replays them all",
                              members.count, members.count + left_out));
    return members;
}

static double unlinked_share(const replay *model)
{
    double all_ns = 0, unlinked_ns = 0;
    EACH(member, &model->members) {
        const graph *whole = member->graph;
        for (size_t at = 0; member->is_sampled && at < member->steps.count; at++) {
            const graph_step *step = &whole->steps.at[member->steps.at[at]];
            for (uint32_t node = step->first_node; node < step->end_node; node++) {
                const node_label *label = node_label_of(whole, node);
                if (label->role != NODE_EVENT || whole->lanes.at[label->lane].device == HOST_DEVICE)
                    continue;
                all_ns += whole->nodes.at[node].event.duration_ns;
                unlinked_ns += label->marks & MARK_UNLINKED ? whole->nodes.at[node].event.duration_ns : 0;
            }
        }
    }
    return ratio(unlinked_ns, all_ns);
}

/* Stalls in a few steps do not move the typical one, so this gives a reason only if half of the steps have them. */
static const char *find_stalls(const prediction *made)
{
    size_t steps = 0, stalled = 0;
    double device_ns = 0, host_ns = 0;
    EACH(member, &made->model->members) {
        for (size_t at = 0; member->is_sampled && at < member->steps.count; at++, steps++) {
            const graph_step *step = &member->graph->steps.at[member->steps.at[at]];
            if ((double)MAX(step->device_stall_ns, step->host_stall_ns) <= MOST_STALLED_SHARE * (double)step->traced_ns)
                continue;
            stalled++;
            device_ns += (double)step->device_stall_ns;
            host_ns += (double)step->host_stall_ns;
        }
    }
    if (2 * stalled < steps)
        return NULL;
    return arena_printf(made->arena, "%s for %s%s, so the step waits for something that was not recorded",
                        device_ns >= host_ns ? "the device stands idle with work queued"
                                             : "the host waits beyond the device's recorded work",
                        as_duration(MAX(device_ns, host_ns) / (double)stalled).text, made->has_steps ? " a step" : "");
}

/* NULL for an anomaly that leaves the work and its times whole. */
const char *damage_in_words(anomaly_code code)
{
    switch (code) {
    case ANOMALY_LOST_KERNELS:
    case ANOMALY_LOST_DEVICE_WORK:
        return "the profiler lost some of the device's work";
    case ANOMALY_LOST_SPANS:
    case ANOMALY_BAD_CHUNK:
        return "part of the recording is lost";
    case ANOMALY_CUT_OFF:
        return "the file is cut off";
    case ANOMALY_OVERRUN_DURATION:
    case ANOMALY_HUGE_DURATION:
        return "some durations are impossible";
    case ANOMALY_LATE_DEVICE_CLOCK:
        return "the device's clock runs late against the host's";
    case ANOMALY_ROUNDED_TIMES:
        return "its times were rounded";
    case ANOMALY_OPEN_JOURNAL:
    case ANOMALY_PENDING_LOG:
        return "the database is still being written";
    default:
        return NULL;
    }
}

const char *find_damage(const prediction *made, const question *question)
{
    EACH(one, &made->run->digests) {
        EACH(each, &(*one)->anomalies) {
            const char *words = damage_in_words(each->key.code);
            if (words && selects_digest(&question->chosen, *one))
                return arena_printf(made->arena, "the capture is damaged: %s; see `opledger check`", words);
        }
    }
    double share = unlinked_share(made->model);
    return share <= MOST_UNLINKED_SHARE
               ? find_stalls(made)
               : arena_printf(made->arena, "%s of the device's time has no launch, so nothing says what it waits for",
                              as_percent(share).text);
}
