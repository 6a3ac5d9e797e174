/* A timeline is a few steps of a few ranks on one clock, with what replay knows about their events. It is put together
 * from the excerpts that were kept while the files were read. */
#ifndef OPL_ANALYSIS_TIMELINE_TIMELINE_H
#define OPL_ANALYSIS_TIMELINE_TIMELINE_H

#include "analysis/findings/diagnosis.h"
#include "analysis/timeline/excerpt.h"

/* What the files must be read for, beyond a diagnosis. */
#define TIMELINE_NEEDS (NEED_SHAPES | NEED_GEOMETRY | NEED_GRAPH_TIMES)

/* A light picks out the events that one finding or one change concerns. A set of lights has a bit for each. */
typedef uint64_t light_set;
enum { LIGHT_OF_PATH, MOST_LIGHTS = 64 };

typedef struct {
    const finding *finding; /* NULL for a change, and for the critical path. */
    change fix;             /* Its `apply` is NULL where there is none to replay. */
} light;

typedef struct {
    excerpt *excerpt;
    int64_t shift_ns;           /* Add it to a time of the process for the common clock. */
    struct lit_process *lights; /* Set by find_lights(). */
} shown_process;

/* One process in one step. */
typedef struct {
    const shown_process *process;
    step_excerpt *step;
    int64_t shift_ns; /* Add it to a time of the process for the time since the step began on any rank. */
    bool is_replayed;
} shown_part;

/* In the order in which they get room on the page. */
typedef enum { STEP_IS_TYPICAL, STEP_IS_SLOWEST, STEP_IS_OF_OTHER_KIND, STEP_IS_ASKED_FOR, STEP_IS_SPARE } step_role;

typedef struct {
    struct step_identity {
        int64_t number, capture;
    } key;
    step_kind kind;
    step_role role;
    int64_t time_ns;   /* The longest of any rank. */
    int64_t length_ns; /* From the first rank's start to the last one's end. */
    bool is_realigned; /* Some rank ran it at another time altogether, and was moved to start with the first. */
    VEC(shown_part) parts;
} shown_step;

typedef struct {
    arena *arena;
    const diagnosis *found;
    const char *refusal; /* Why there is no timeline, as a clause; NULL if there is one. */
    VEC(const char *) notes;
    VEC(shown_process) processes; /* By rank. */
    MAP(shown_step) steps;        /* By role. */
    VEC(light) lights;
} timeline;

/* `kept` is NULL if the files could not be read again. The question is the one that was diagnosed. */
timeline *make_timeline(const question *question, const diagnosis *found, const excerpts *kept, size_t most_processes);

/* clocks.c */

/* Sets the shifts of the processes and of their parts, and the lengths of the steps. */
void align_clocks(timeline *made);

/* lights.c */

/* Lists the lights, and adds the tracks of the critical path. */
void find_lights(timeline *made);

light_set lights_of_bar(const timeline *made, const shown_part *part, const track_key *track, const bar *one);

/* Whether replay covers that step of that process, so that its critical path is known. */
bool is_step_replayed(const prediction *real, const digest *one, int64_t number);

#endif
