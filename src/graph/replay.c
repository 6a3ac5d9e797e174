/* Each member runs through its nodes until it comes to a collective that others have yet to reach, and then the next
 * member that can go on has its turn. A collective starts when the last of them arrives, and takes its transfer time
 * from there. */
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
    moment *lanes;
    moment *ends; /* For each node up to the last step's end, at the same place in every run. */
    uint32_t first_node, end_node;
    moment events_end; /* The latest end of an event so far. */
    double step_start_ns;
    size_t first_vertex;

    /* Where it stands. A part is a step or, when replaying as recorded, also the nodes before the first step. */
    unsigned pass;
    size_t part, chosen; /* `chosen` is the first of the member's steps that is not behind it. */
    uint32_t node, collective;
    bool has_arrived;
    uint32_t next_waiting; /* Another member that waits at the same collective, or NONE. */
    double offset_ns;
} runner;

typedef struct {
    moment last_arrival;
    uint32_t missing;
    uint32_t first_waiting; /* A member, or NONE. */
} gathering;

typedef struct {
    replay *model;
    arena *arena;
    replay_options options;
    bool is_as_recorded, meets;
    unsigned passes;
    gathering *gatherings; /* For each pass and meeting. */
    arena *scratch;
    u32_vec turns; /* The members that can go on, from `next_turn` on. */
    size_t next_turn;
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
        size_t nodes = members[at].graph->steps.at[vec_last(&members[at].steps)].end_node;
        model->runners[at].ends = arena_alloc_sparse(owner, (nodes + 1) * sizeof(moment));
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

/* A moment is copied field by field. Read whole just after it was written in parts, it would stall the processor, which
 * takes as long as all the rest of a replay. */
ALWAYS_INLINE void set_moment(moment *to, moment from)
{
    to->ns = from.ns;
    to->vertex = from.vertex;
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
        vec_push(run->model->arena, log,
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

static void release(simulation *run, gathering *all)
{
    all->missing = 0;
    for (; all->first_waiting != NONE; all->first_waiting = run->model->runners[all->first_waiting].next_waiting)
        vec_push(run->scratch, &run->turns, all->first_waiting);
}

static void count_arrival(simulation *run, gathering *all)
{
    if (all->missing <= 1)
        release(run, all);
    else
        all->missing--;
}

/* The one of the collective at which the member stands. */
static gathering *gathering_of(const simulation *run, const runner *who)
{
    uint32_t met = run->model->meeting_of[who - run->model->runners][who->collective];
    return &run->gatherings[who->pass * run->model->meetings.count + met];
}

/* Returns false while the collective still waits for others. */
static bool meet(simulation *run, runner *who, uint32_t label, moment *start)
{
    gathering *all = gathering_of(run, who);
    if (!who->has_arrived) {
        all->last_arrival = follow(run, who, label, all->last_arrival, 0, *start, 0, 0);
        count_arrival(run, all);
        who->has_arrived = true;
    }
    if (all->missing)
        return false;
    who->has_arrived = false;
    *start = all->last_arrival;
    return true;
}

ALWAYS_INLINE bool run_event(simulation *run, runner *who, const graph_node *node, const node_label *label,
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
        count_arrival(run, gathering_of(run, who));
    } else if (met != NONE) {
        moment start = who->has_arrived
                           ? NEVER
                           : follow(run, who, node->label, *stream, gap_ns, launch, node->event.launch_lag_ns, 0);
        moment own_start = start;
        bool has_met = meet(run, who, node->label, &start);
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
    if (stream->ns > who->events_end.ns)
        set_moment(&who->events_end, *stream);
    return true;
}

/* Returns false if it stopped at a collective. This is the loop in which a replay spends its time. */
static bool run_nodes(simulation *run, runner *who, uint32_t end_node)
{
    const graph_node *nodes = who->member->graph->nodes.at;
    const node_label *labels = who->member->graph->labels.at;
    const label_change *changes = who->changes;
    const double of_duration = run->weights[0], of_cost = run->weights[1], of_most_cost = run->weights[2];
    const unsigned skipped_marks = run->is_as_recorded ? 0 : MARK_PROFILER;
    const bool is_logged = run->options.log;
    moment *lanes = who->lanes, *ends = who->ends;
    for (uint32_t at = who->node; at < end_node; at++) {
        const graph_node *node = &nodes[at];
        const node_label *label = &labels[node->label];
        label_change change = changes ? changes[node->label] : NO_CHANGE;
        moment *lane = &lanes[label->lane], end = *lane;
        who->node = at;
        if (label->role == NODE_EVENT) {
            if (!run_event(run, who, node, label, change))
                return false;
            end = *lane;
        } else if (change.is_gone) {
            /* The lane's clock stays as it is. */
        } else if (label->role != NODE_HOST) {
            if (node->wait.after >= who->first_node)
                end = follow(run, who, node->label, end, 0, ends[node->wait.after], node->wait.lag_ns, 0);
        } else if (!(label->marks & skipped_marks)) {
            double own_ns = of_duration * node->host.duration_ns + of_cost * node->host.cost_ns +
                            of_most_cost * node->host.most_cost_ns;
            /* This is the commonest node by far, and without a log it is only a sum. */
            if (is_logged)
                end = follow(run, who, node->label, end, 0, NEVER, 0, own_ns * change.time_scale);
            else
                end.ns += own_ns * change.time_scale;
        }
        set_moment(lane, end);
        set_moment(&ends[at], end);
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
            log->at[last.vertex].deadline_ns = MIN(log->at[last.vertex].deadline_ns, MAX(end.ns, last.ns));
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

static void take_turn(simulation *run, uint32_t member)
{
    runner *who = &run->model->runners[member];
    while (who->pass < run->passes && run_nodes(run, who, part_at(run, who, who->part).end_node))
        end_part(run, who);
    if (who->pass < run->passes) {
        gathering *all = gathering_of(run, who);
        who->next_waiting = all->first_waiting;
        all->first_waiting = member;
    }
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
                    .ends = who->ends,
                    .events_end = start,
                    .step_start_ns = start.ns,
                    .offset_ns = who->offset_ns};
    who->first_node = part_at(run, who, 0).first_node;
    who->end_node = part_at(run, who, count_parts(run, who) - 1).end_node;
    for (size_t lane = 0; lane < whole->lanes.count; lane++)
        who->lanes[lane] = start;
    uint32_t reached = who->first_node;
    for (size_t part = 0; part < count_parts(run, who); part++) {
        graph_step step = part_at(run, who, part);
        /* A wait for a step that is left out waits for nothing. */
        for (; reached < step.first_node; reached++)
            who->ends[reached] = NEVER;
        reached = step.end_node;
        for (uint32_t row = first_collective_from(whole, step.first_node);
             row < whole->collectives.count && whole->collectives.at[row].node < step.end_node; row++)
            for (unsigned pass = 0; run->model->meeting_of[at][row] != NONE && pass < run->passes; pass++)
                run->gatherings[pass * run->model->meetings.count + run->model->meeting_of[at][row]].missing++;
    }
    enter_part(run, who);
}

static void simulate(simulation *run, arena *scratch)
{
    size_t count = run->model->members.count, gatherings = run->passes * run->model->meetings.count;
    run->scratch = scratch;
    run->gatherings = NEW_ARRAY(scratch, gathering, gatherings);
    for (size_t at = 0; at < gatherings; at++)
        run->gatherings[at] = (gathering){NEVER, 0, NONE};
    for (uint32_t at = 0; at < count; at++) {
        start_runner(run, at, scratch);
        vec_push(scratch, &run->turns, at);
    }
    for (const runner *first = run->model->runners; first < run->model->runners + count;) {
        /* Ranks may ask two groups in different orders, since each group has its stream. Members that take turns cannot
         * follow that, so if all are stuck, the first goes on with those that have arrived. */
        if (first->pass == run->passes)
            first++;
        else if (run->next_turn < run->turns.count)
            take_turn(run, run->turns.at[run->next_turn++]);
        else
            release(run, gathering_of(run, first));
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
    if (options.log) {
        *options.log = model->spare_log;
        options.log->count = 0;
    }
    arena *scratch = arena_child(owner);
    simulate(&run, scratch);
    if (options.log)
        model->spare_log = *options.log;
    arena_clear(scratch);
    return run.samples;
}

static int compare_lengths(const void *a, const void *b, const void *context)
{
    (void)context;
    const step_sample *x = a, *y = b;
    int order = COMPARE(sample_ns(x), sample_ns(y));
    return order ? order : COMPARE(x->member, y->member);
}

double typical_step_ns(step_samples *samples, arena *scratch)
{
    assert(samples->count);
    vec_sort(scratch, samples, compare_lengths, NULL);
    return (sample_ns(&samples->at[(samples->count - 1) / 2]) + sample_ns(&samples->at[samples->count / 2])) / 2;
}
