/* Runs the graphs of a job's processes forward from their durations, with or without changes. A run costs one or two
 * passes over the nodes of the chosen steps, and changes nothing but the replay's own scratch state. */
#ifndef OPL_GRAPH_REPLAY_H
#define OPL_GRAPH_REPLAY_H

#include "graph/graph.h"

/* One process that takes part. */
typedef struct {
    const graph *graph;
    int64_t rank;
    u32_vec steps;   /* The rows of the graph's steps to run, rising. */
    bool is_sampled; /* Its steps count towards the typical step. Other members only hold it up. */
} replay_member;

/* What a change does to the nodes of one label. */
typedef struct {
    float time_scale;  /* Of host time, or of an event's duration. */
    float gap_scale;   /* Of the gap before an event on its stream. */
    bool is_gone;      /* Work takes no time and waits for nothing, and a wait is not made. */
    float stage_scale; /* The part of `time_scale` that evens out a pipeline's stages, which applies only once; or 0. */
} label_change;

#define NO_CHANGE ((label_change){1, 1, false, 0})

/* How much of the host's time is taken to be the profiler's. Values in between give costs in between. */
#define COST_NONE 0.0
#define COST_USUAL 1.0
#define COST_MOST 2.0
#define COST_NEARLY_ALL 3.0

/* An instant in a run, and the logged vertex that ends at it, or NONE. */
typedef struct {
    double ns;
    uint32_t vertex;
} moment;

/* One node as it ran. It started when the later of its two inputs, each with its lag, had ended. */
typedef struct {
    double end_ns;
    double deadline_ns; /* The end of the step that it must not outlast, or infinity. */
    float own_ns, lag_ns[2];
    uint32_t input[2]; /* Earlier vertices, or NONE. */
    uint32_t member, label, node;
} vertex;

typedef VEC(vertex) replay_log;

typedef struct {
    uint32_t member, step;
    double start_ns;
    moment end;
    size_t first_vertex, end_vertex; /* The member's vertices of this step lie among these. */
} step_sample;

typedef VEC(step_sample) step_samples;

static inline double sample_ns(const step_sample *sample)
{
    return sample->end.ns - sample->start_ns;
}

/* A collective that is matched across members. */
typedef struct {
    float transfer_ns; /* Its shortest duration, which is that of the member that came last and did not wait. */
    uint32_t attendants;
    bool is_one_way;  /* Its send is only posted. */
    bool ends_as_one; /* All its members were recorded to leave it at the same moment. */
} meeting;

typedef struct {
    arena *arena;
    VEC(replay_member) members;
    VEC(meeting) meetings;
    uint32_t **meeting_of; /* For each member and each collective of its graph: a meeting, or NONE. */
    size_t unmatched;      /* Collectives in the chosen steps whose recorded duration stands. */
    struct runner *runners;
    replay_log spare_log; /* The room of the last log, which the next one takes over. */
} replay;

/* Copies the members. With `matches`, collectives wait for each other across them. */
replay *replay_new(arena *owner, const replay_member *members, size_t count, bool matches);

/* The chosen steps with the profiler's cost left in, starting from the recorded state. Samples go to `owner`. */
step_samples replay_as_recorded(replay *model, arena *owner);

typedef struct {
    double cost_level;
    label_change *const *changes; /* For each member, one for each label. It or any of its entries may be NULL. */
    replay_log *log;              /* NULL unless the path is wanted. It holds until the model's next logged run. */
} replay_options;

/* The chosen steps in a steady state: a few steps run once from empty queues, and are measured when they run again. A
 * capture without steps is no loop, and runs once. */
step_samples replay_steady(replay *model, arena *owner, replay_options options);

/* Sorts the samples by their length, and returns the median. */
double typical_step_ns(step_samples *samples, arena *scratch);

/* meetings.c */
void match_meetings(replay *model);

#endif
