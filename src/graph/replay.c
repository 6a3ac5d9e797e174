/* Each member runs through its nodes until it comes to a collective that others have yet to reach, and then the next
 * member has its turn. A collective starts when the last of them arrives, and takes its transfer time from there. */
#include "graph/replay.h"

#include <assert.h>
#include <math.h>

#include "base/sort.h"

/* Even at the highest level, the program's own code needs some of the host's time. */
#define NEARLY_ALL 0.9

/* Among more steps than this, the first few that run from empty queues do not move the median. */
enum { MOST_WARMED_STEPS = 8 };

#define NEVER ((moment){-INFINITY, NONE})

typedef struct runner {
    const replay_member *member;
    const label_change *changes;
    moment *lanes, *ends; /* `ends` is for each node from `first_node` on. */
    uint32_t first_node, end_node;
    moment events_end; /* The latest end of an event so far. */
    double step_start_ns;
    size_t first_vertex;

    /* Where it stands. A part is a step or, when replaying as recorded, also the nodes before the first step. */
    unsigned pass;
    size_t part, chosen; /* `chosen` is the first of the member's steps that is not behind it. */
    uint32_t node, collective;
    bool has_arrived;
    double offset_ns;
} runner;

typedef struct {
    moment last_arrival;
    uint32_t missing;
} gathering;

typedef struct {
    replay *model;
    arena *arena;
    replay_options options;
    bool is_as_recorded, meets;
    unsigned passes;
    gathering *gatherings; /* For each pass and meeting. */
    step_samples samples;
    double weights[3]; /* Of a host node's duration, usual cost and most cost, in its time at this level. */
} simulation;

replay *replay_new(arena *owner, const replay_member *members, size_t count, bool matches)
{
    replay *model = NEW(owner, replay);
    *model = (replay){
        .arena = owner, .meeting_of = NEW_ARRAY(owner, uint32_t *, count), .runners = NEW_ARRAY(owner, runner, count)};
    vec_append(owner, &model->members, members, count);
    for (size_t at = 0; at < count; at++) {
        size_t collectives = members[at].graph->collectives.count;
        assert(members[at].steps.count);
        model->meeting_of[at] = memset(NEW_ARRAY(owner, uint32_t, collectives), 0xFF, collectives * sizeof(uint32_t));
    }
    if (matches)
        match_meetings(model);
    for (size_t at = 0; at < count; at++) {
        const graph *whole = members[at].graph;
        for (size_t row = 0; row < whole->collectives.count; row++)
            model->unmatched +=
                model->meeting_of[at][row] == NONE &&
                whole->collectives.at[row].node >= whole->steps.at[members[at].steps.at[0]].first_node &&
                whole->collectives.at[row].node < whole->steps.at[vec_last(&members[at].steps)].end_node;
    }
    return model;
}

/* The moment at which something that waits for both inputs, and then takes `own_ns`, ends. */
ALWAYS_INLINE moment follow(simulation *run, const runner *who, uint32_t label, moment a, double a_lag_ns, moment b,
                            double b_lag_ns, double own_ns)
{
    double a_ns = a.ns + a_lag_ns, b_ns = b.ns + b_lag_ns;
    moment end = {MAX(a_ns, b_ns) + own_ns, NONE};
    replay_log *log = run->options.log;
    if (log) {
        end.vertex = (uint32_t)log->count;
        vec_push(run->arena, log,
                 (vertex){end.ns,
                          INFINITY,
                          (float)own_ns,
                          {(float)a_lag_ns, (float)b_lag_ns},
                          {a.vertex, b.vertex},
                          (uint32_t)(who - run->model->runners),
                          label,
                          who->node});
    }
    return end;
}

static uint32_t first_collective_from(const graph *whole, uint32_t node)
{
    size_t from = 0, to = whole->collectives.count;
    while (from < to) {
        size_t middle = from + (to - from) / 2;
        if (whole->collectives.at[middle].node < node)
            from = middle + 1;
        else
            to = middle;
    }
    return (uint32_t)from;
}

static size_t count_parts(const simulation *run, const runner *who)
{
    return run->is_as_recorded ? vec_last(&who->member->steps) + 2 : who->member->steps.count;
}

static graph_step part_at(const simulation *run, const runner *who, size_t part)
{
    const graph_step *steps = who->member->graph->steps.at;
    if (!run->is_as_recorded)
        return steps[who->member->steps.at[part]];
    return part ? steps[part - 1] : (graph_step){.end_node = steps[0].first_node};
}

static void enter_part(const simulation *run, runner *who)
{
    who->node = part_at(run, who, who->part).first_node;
    who->collective = first_collective_from(who->member->graph, who->node);
    who->first_vertex = run->options.log ? run->options.log->count : 0;
}

/* Returns false while the collective still waits for others. */
static bool meet(simulation *run, runner *who, uint32_t label, uint32_t met, moment *start)
{
    gathering *all = &run->gatherings[who->pass * run->model->meetings.count + met];
    if (!who->has_arrived) {
        all->last_arrival = follow(run, who, label, all->last_arrival, 0, *start, 0, 0);
        all->missing -= all->missing > 0;
        who->has_arrived = true;
    }
    if (all->missing)
        return false;
    who->has_arrived = false;
    *start = all->last_arrival;
    return true;
}

static bool run_event(simulation *run, runner *who, const graph_node *node, const node_label *label,
                      label_change change)
{
    const graph *whole = who->member->graph;
    moment *stream = &who->lanes[label->lane], launch = who->lanes[label->host_lane];
    double gap_ns = node->event.queue_gap_ns * change.gap_scale;
    bool is_collective =
        who->collective < whole->collectives.count && whole->collectives.at[who->collective].node == who->node;
    uint32_t met =
        is_collective && run->meets ? run->model->meeting_of[who - run->model->runners][who->collective] : NONE;
    if (met != NONE && change.is_gone) {
        gathering *all = &run->gatherings[who->pass * run->model->meetings.count + met];
        all->missing -= all->missing > 0;
    } else if (met != NONE) {
        moment start = who->has_arrived
                           ? NEVER
                           : follow(run, who, node->label, *stream, gap_ns, launch, node->event.launch_lag_ns, 0);
        moment own_start = start;
        bool has_met = meet(run, who, node->label, met, &start);
        if (is_posted_send(whole, &whole->collectives.at[who->collective])) {
            who->has_arrived = false;
            *stream = own_start;
        } else if (has_met) {
            *stream = follow(run, who, node->label, start, 0, NEVER, 0,
                             run->model->meetings.at[met].transfer_ns * change.time_scale);
        } else {
            return false;
        }
    } else if (!change.is_gone) {
        *stream = follow(run, who, node->label, *stream, gap_ns, launch, node->event.launch_lag_ns,
                         node->event.duration_ns * change.time_scale);
    }
    who->collective += is_collective;
    who->events_end = stream->ns > who->events_end.ns ? *stream : who->events_end;
    return true;
}

/* Returns false if it stopped at a collective. */
static bool run_nodes(simulation *run, runner *who, uint32_t end_node)
{
    const graph *whole = who->member->graph;
    for (; who->node < end_node; who->node++) {
        const graph_node *node = &whole->nodes.at[who->node];
        const node_label *label = &whole->labels.at[node->label];
        label_change change = who->changes ? who->changes[node->label] : NO_CHANGE;
        moment *lane = &who->lanes[label->lane];
        if (label->role == NODE_EVENT) {
            if (!run_event(run, who, node, label, change))
                return false;
        } else if (change.is_gone) {
            /* The lane's clock stays as it is. */
        } else if (label->role != NODE_HOST) {
            if (node->wait.after >= who->first_node)
                *lane = follow(run, who, node->label, *lane, 0, who->ends[node->wait.after - who->first_node],
                               node->wait.lag_ns, 0);
        } else if (run->is_as_recorded || !(label->marks & MARK_PROFILER)) {
            double own_ns = run->weights[0] * node->host.duration_ns + run->weights[1] * node->host.cost_ns +
                            run->weights[2] * node->host.most_cost_ns;
            *lane = follow(run, who, node->label, *lane, 0, NEVER, 0, own_ns * change.time_scale);
        }
        who->ends[who->node - who->first_node] = *lane;
    }
    return true;
}

static void end_part(simulation *run, runner *who)
{
    const replay_member *member = who->member;
    moment end = who->events_end.ns > who->lanes[MAIN_LANE].ns ? who->events_end : who->lanes[MAIN_LANE];
    replay_log *log = run->options.log;
    graph_step part = part_at(run, who, who->part);
    /* A lane that did nothing in this part has its deadline already, so it is enough to go through the shorter list. */
    size_t lanes = member->graph->lanes.count, nodes = part.end_node - part.first_node;
    for (uint32_t at = 0; log && at < MIN(lanes, nodes); at++) {
        moment last = who->lanes[lanes <= nodes ? at : node_label_of(member->graph, part.first_node + at)->lane];
        if (last.vertex != NONE)
            log->at[last.vertex].deadline_ns = fmin(log->at[last.vertex].deadline_ns, fmax(end.ns, last.ns));
    }
    if (!run->is_as_recorded || who->part == member->steps.at[who->chosen] + 1) {
        if (member->is_sampled && who->pass + 1 == run->passes)
            vec_push(run->arena, &run->samples,
                     (step_sample){(uint32_t)(who - run->model->runners), member->steps.at[who->chosen],
                                   who->step_start_ns, end, who->first_vertex, log ? log->count : 0});
        who->chosen++;
    }
    who->step_start_ns = end.ns;
    if (++who->part == count_parts(run, who)) {
        who->part = who->chosen = 0;
        who->pass++;
    }
    enter_part(run, who);
}

/* Returns whether it got any further. */
static bool take_turn(simulation *run, runner *who)
{
    runner before = *who;
    while (who->pass < run->passes && run_nodes(run, who, part_at(run, who, who->part).end_node))
        end_part(run, who);
    return who->pass != before.pass || who->node != before.node || who->has_arrived != before.has_arrived;
}

static void start_runner(simulation *run, size_t at, arena *scratch)
{
    const replay_member *member = &run->model->members.at[at];
    const graph *whole = member->graph;
    runner *who = &run->model->runners[at];
    moment start = {run->is_as_recorded ? who->offset_ns : 0, NONE};
    *who = (runner){.member = member,
                    .changes = run->options.changes ? run->options.changes[at] : NULL,
                    .lanes = NEW_ARRAY(scratch, moment, whole->lanes.count),
                    .events_end = start,
                    .step_start_ns = start.ns,
                    .offset_ns = who->offset_ns};
    who->first_node = part_at(run, who, 0).first_node;
    who->end_node = part_at(run, who, count_parts(run, who) - 1).end_node;
    who->ends = arena_resize(scratch, NULL, (who->end_node - who->first_node + 1) * sizeof(moment));
    for (size_t lane = 0; lane < whole->lanes.count; lane++)
        who->lanes[lane] = start;
    uint32_t reached = who->first_node;
    for (size_t part = 0; part < count_parts(run, who); part++) {
        graph_step step = part_at(run, who, part);
        /* A wait for a step that is left out waits for nothing. */
        for (; reached < step.first_node; reached++)
            who->ends[reached - who->first_node] = NEVER;
        reached = step.end_node;
        for (uint32_t row = first_collective_from(whole, step.first_node);
             row < whole->collectives.count && whole->collectives.at[row].node < step.end_node; row++)
            for (unsigned pass = 0; run->model->meeting_of[at][row] != NONE && pass < run->passes; pass++)
                run->gatherings[pass * run->model->meetings.count + run->model->meeting_of[at][row]].missing++;
    }
    enter_part(run, who);
}

/* Ranks may ask two groups in different orders, since each group has its stream. Members that take turns cannot follow
 * that, so the first who is stuck goes on with those that have arrived. */
static void release_first_stuck(simulation *run)
{
    for (size_t at = 0;; at++) {
        const runner *who = &run->model->runners[at];
        assert(at < run->model->members.count);
        if (who->pass < run->passes) {
            run->gatherings[who->pass * run->model->meetings.count + run->model->meeting_of[at][who->collective]]
                .missing = 0;
            return;
        }
    }
}

static void simulate(simulation *run, arena *scratch)
{
    size_t count = run->model->members.count, gatherings = run->passes * run->model->meetings.count;
    run->gatherings = NEW_ARRAY(scratch, gathering, gatherings);
    for (size_t at = 0; at < gatherings; at++)
        run->gatherings[at].last_arrival = NEVER;
    for (size_t at = 0; at < count; at++)
        start_runner(run, at, scratch);
    for (size_t running = count; running;) {
        bool any_progress = false;
        running = 0;
        for (runner *who = run->model->runners; who < run->model->runners + count; who++) {
            any_progress |= who->pass < run->passes && take_turn(run, who);
            running += who->pass < run->passes;
        }
        if (running && !any_progress)
            release_first_stuck(run);
    }
}

typedef struct {
    uint32_t leader; /* A member whose clock this one's is tied to, or itself. */
    double ahead_ns; /* What must be added to its times to get the leader's. */
} clock_tie;

static clock_tie find_leader(clock_tie *ties, uint32_t member)
{
    clock_tie found = {member, 0};
    for (; ties[found.leader].leader != found.leader; found.leader = ties[found.leader].leader)
        found.ahead_ns += ties[found.leader].ahead_ns;
    if (found.leader != member)
        ties[member] = found;
    return found;
}

/* Each rank has a clock of its own. A collective ends on all of them at once, so the first that two share ties them. */
static void align_clocks(replay *model, arena *scratch)
{
    clock_tie *ties = NEW_ARRAY(scratch, clock_tie, model->members.count);
    struct first_seen {
        uint32_t member_plus_one;
        double end_ns;
    } *seen = NEW_ARRAY(scratch, struct first_seen, model->meetings.count);
    for (uint32_t at = 0; at < model->members.count; at++) {
        const runner *who = &model->runners[at];
        const graph *whole = who->member->graph;
        ties[at].leader = at;
        for (size_t row = 0; row < whole->collectives.count && whole->collectives.at[row].node < who->end_node; row++) {
            uint32_t met = model->meeting_of[at][row];
            struct first_seen *first = met != NONE && model->meetings.at[met].ends_as_one ? &seen[met] : NULL;
            double end_ns = who->ends[whole->collectives.at[row].node].ns - who->offset_ns;
            if (first && !first->member_plus_one) {
                *first = (struct first_seen){at + 1, end_ns};
            } else if (first) {
                clock_tie mine = find_leader(ties, at), theirs = find_leader(ties, first->member_plus_one - 1);
                if (mine.leader != theirs.leader)
                    ties[mine.leader] =
                        (clock_tie){theirs.leader, first->end_ns + theirs.ahead_ns - end_ns - mine.ahead_ns};
            }
        }
    }
    for (uint32_t at = 0; at < model->members.count; at++)
        model->runners[at].offset_ns = find_leader(ties, at).ahead_ns;
}

step_samples replay_as_recorded(replay *model, arena *owner)
{
    arena *scratch = arena_child(owner);
    simulation alone = {.model = model, .arena = owner, .is_as_recorded = true, .passes = 1, .weights = {1}},
               together = alone;
    simulate(&alone, scratch);
    if (model->meetings.count) {
        align_clocks(model, scratch);
        arena_clear(scratch);
        together.meets = true;
        simulate(&together, scratch);
    }
    arena_clear(scratch);
    return together.meets ? together.samples : alone.samples;
}

step_samples replay_steady(replay *model, arena *owner, replay_options options)
{
    double level = options.cost_level;
    assert(level >= COST_NONE && level <= COST_NEARLY_ALL);
    simulation run = {.model = model, .arena = owner, .options = options, .meets = true, .passes = 1};
    EACH(member, &model->members)
        if (member->graph->steps.at[0].number != UNKNOWN && member->steps.count <= MOST_WARMED_STEPS)
            run.passes = 2;
    if (level <= COST_USUAL)
        memcpy(run.weights, (double[]){1, -level, 0}, sizeof run.weights);
    else if (level <= COST_MOST)
        memcpy(run.weights, (double[]){1, level - COST_MOST, COST_USUAL - level}, sizeof run.weights);
    else
        memcpy(run.weights, (double[]){1 - NEARLY_ALL * (level - COST_MOST), 0, level - COST_NEARLY_ALL},
               sizeof run.weights);
    arena *scratch = arena_child(owner);
    simulate(&run, scratch);
    arena_clear(scratch);
    return run.samples;
}

static int compare_lengths(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(sample_ns(a), sample_ns(b));
}

double typical_step_ns(step_samples *samples, arena *scratch)
{
    assert(samples->count);
    vec_sort(scratch, samples, compare_lengths, NULL);
    return (sample_ns(&samples->at[(samples->count - 1) / 2]) + sample_ns(&samples->at[samples->count / 2])) / 2;
}
