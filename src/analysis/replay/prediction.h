/* The real step of a run, which is its replay with the profiler's cost taken out, and what changes would make of it.
 * docs/replay.md has the method. Setting up costs about ten passes over the graphs, and each change six more. */
#ifndef OPL_ANALYSIS_REPLAY_PREDICTION_H
#define OPL_ANALYSIS_REPLAY_PREDICTION_H

#include "graph/replay.h"
#include "query/question.h"

/* Frames count towards the profiler's cost, and activities tell a launch that blocked from one that was slow. */
#define PREDICTION_NEEDS (NEED_GRAPH | NEED_ACTIVITIES | NEED_FRAMES | NEED_COLLECTIVES)

/* What a question's selection adds to those: a step or rank that it names may be one that a graph usually leaves out.
 */
unsigned prediction_needs(const question *question);

/* A remedy's effect is often known only roughly, so a change may differ by outlook. */
typedef enum { OUTLOOK_LIKELY, OUTLOOK_POOR, OUTLOOK_GOOD } outlook;

typedef struct {
    /* Adjusts `effect`, which earlier changes may have adjusted already. */
    void (*apply)(const void *context, const replay_member *member, const node_label *label, outlook assumed,
                  label_change *effect);
    const void *context;
    bool has_outlooks;
    const char *words; /* As on the command line. */

    /* Replay lets streams run side by side at full speed. A remedy that frees them must not be credited with that, so
     * it sets this, and says how much device time it takes out of a step. */
    bool keeps_overlap;
    double device_gain_ns;
} change;

typedef VEC(change) change_list;

typedef enum { COST_ESTIMATED, COST_MEASURED, COST_GIVEN } cost_source;

typedef struct {
    double level; /* See COST_USUAL. */
    double step_ns;
} cost_case;

typedef struct {
    arena *arena;
    const run *run;
    replay *model;       /* NULL if there is nothing to replay. */
    const char *refusal; /* Why there is no prediction, as a clause; NULL if there is one. */
    bool has_steps, has_events;
    bool is_apart; /* Matching the ranks' collectives gave another step than the traced one, so none is matched. */
    size_t steps;  /* Those that are replayed on each rank. */
    double traced_ns, replayed_ns; /* These hold whenever there is a model. */

    /* The rest holds only without a refusal. */
    cost_source source;
    cost_case likely, cheap, costly; /* The profiler as it probably is, and at the two ends of what is credible. */
    double scale;                    /* Of every replayed time, where no cost explains a step that was measured. */
    double computing_ns; /* How long a step has any compute running, if it uses several streams for that; else 0. */
    VEC(const char *) notes;
} prediction;

/* Only the ranks and steps of the selection count. `needs` are those that the question stated. */
prediction *predict_step(const question *question, unsigned needs);

static inline double real_step_ns(const prediction *made)
{
    return made->likely.step_ns;
}

typedef MAP(struct rank_step {
    int64_t key; /* The rank. */
    double step_ns;
    step_samples samples;
}) rank_steps;

/* The same for each selected rank alone; none after a refusal. */
rank_steps real_steps_of_ranks(const prediction *made);

typedef struct {
    double saving_ns, low_ns, high_ns;
} saving;

saving predict_saving(const prediction *made, const change *changes, size_t count);

/* The same without its bounds, which take most of the time. */
double predict_likely_saving_ns(const prediction *made, const change *changes, size_t count);

/* The real step's samples after the changes, shortest first, with every vertex in `log`. Times are not yet scaled. */
step_samples replay_logged(const prediction *made, const change *changes, size_t count, arena *owner, replay_log *log);

/* The notes, or the refusal. */
void add_prediction_notes(table *to, const prediction *made);

/* members.c */
typedef VEC(replay_member) member_list;

/* The processes and steps to replay. With none, it sets the refusal. */
member_list choose_members(prediction *made, const question *question, unsigned needs);

/* What an anomaly says is wrong with a capture's times, as a clause; NULL for one that leaves them sound. */
const char *damage_in_words(anomaly_code code);

/* Why the capture is too damaged to predict from, or NULL. */
const char *find_damage(const prediction *made, const question *question);

#endif
