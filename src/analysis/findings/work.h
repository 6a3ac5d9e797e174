/* The work of a mean step, as the rules of the findings see it, and how a rule picks the part that it would fix.
 *
 * There is one item for each label of each replayed process. A run with nothing to replay has its device work only,
 * from the ledger. Gathering takes one pass over the nodes, and picking one over the items. */
#ifndef OPL_ANALYSIS_FINDINGS_WORK_H
#define OPL_ANALYSIS_FINDINGS_WORK_H

#include "analysis/basis.h"
#include "analysis/replay/prediction.h"
#include "semantics/kernel_traits.h"

typedef struct {
    const node_label *label;
    int64_t rank;
    unsigned traits;         /* Of its kernel's name and its op's. */
    bool lacks_tensor_cores; /* It is a product or a convolution whose name says so. */
    bool is_claimed;         /* A finding that is shown would fix it. */
    double weight;           /* Its process's share of the mean; 0 for one that is not selected. */
    double count, time_ns;   /* In a step of its process. Host time is without the profiler's, and a wait has none. */
} work_item;

typedef struct {
    arena *arena;
    const run *run;
    const replay *model; /* Or NULL. */
    VEC(work_item) items;
    size_t *first_items; /* For each member of the model. */
    unsigned all_traits; /* Those that any item has. */
} step_work;

step_work gather_work(const prediction *made, const step_basis *basis);

static inline bool is_event(const work_item *item)
{
    return item->label->role == NODE_EVENT;
}

static inline bool is_host_time(const work_item *item)
{
    return item->label->role == NODE_HOST;
}

/* A remedy: it says whether it concerns the item, and if so adjusts the effect. */
typedef bool (*work_fix)(const work_item *item, const void *context, outlook assumed, label_change *effect);

/* The value for an outlook. */
static inline float by_outlook(outlook assumed, double likely, double poor, double good)
{
    return (float)(assumed == OUTLOOK_POOR ? poor : assumed == OUTLOOK_GOOD ? good : likely);
}

typedef enum { TAKES_ALL, TAKES_UNCLAIMED } taking;

typedef struct {
    step_work *work;
    work_fix fix;
    const void *context;
    bool *is_picked; /* For each item. */
    size_t items;
    bool has_outlooks;
    bool names_device_time; /* Places are ranked by that alone. It is set if that is most of the work. */
    double events, device_ns, host_ns, waits; /* In a mean step. */
    double device_gain_ns;                    /* The device time that the fix probably takes away. */
} picked_work;

/* `context` must last as long as the result. */
picked_work *pick_work(step_work *work, work_fix fix, const void *context, taking takes);

bool is_label_picked(const picked_work *picked, const replay_member *member, const node_label *label);

void claim_work(const picked_work *picked);

/* The fix as a change that replay can apply. The work must have a model. */
change change_of(const picked_work *picked, const char *words);

typedef enum { PLACE_SOURCE, PLACE_MODULE, PLACE_OP } place_kind;

typedef VEC(struct work_place {
    const char *name;
    double time_ns, waits;
    const char *library; /* Of a source: the library's function in which most of that lies, or NULL. */
}) work_places;

/* The few lines of code, kinds of module or ops with most of the picked work, largest first. */
work_places top_places(const picked_work *picked, place_kind kind);

/* ": Attention has 8.00 ms and RMSNorm 7.40 ms". It names ops where modules hold little of the work. */
const char *name_places(const picked_work *picked);

#endif
