/* The stretches of a device's window in which it ran nothing, each divided among what held it up. The window covers
 * whole steps, so there can be a gap before the first event and one after the last. docs/definitions.md has the rules.
 * Finding them takes one pass over the events, and one over the spans of the threads that launch them. */
#ifndef OPL_LEDGER_GAPS_H
#define OPL_LEDGER_GAPS_H

#include "base/ranges.h"
#include "ledger/ledger.h"

/* Stored in digests, so these grow only at the end. */
typedef enum { CAUSE_UNKNOWN, CAUSE_HOST, CAUSE_QUEUED, CAUSE_COUNT } gap_cause;
typedef enum {
    DETAIL_NONE,
    DETAIL_RUNTIME_QUEUE,
    DETAIL_GRAPH,
    DETAIL_DATA,
    DETAIL_COMPILATION,
    DETAIL_COLLECTION,
    DETAIL_ALLOCATION,
    DETAIL_AFTER_SYNC,
    DETAIL_OPS,
    DETAIL_PYTHON,
    DETAIL_PROFILER,
    DETAIL_LOST_KERNELS,
    DETAIL_COUNT
} gap_detail;

extern const char *const cause_names[CAUSE_COUNT];
extern const char *const detail_names[DETAIL_COUNT]; /* NULL for none */

typedef struct {
    int64_t start_ns, end_ns;
    name_id module;
    uint32_t step; /* a row of the links' steps, or NONE */
    uint8_t phase, detail;
    bool is_total; /* It stands for several pieces, so only its length is real. See visit_gap_totals(). */
} gap_piece;

typedef VEC(gap_piece) piece_list;

/* The first among equals, and never a total. */
const gap_piece *longest_piece(const gap_piece *pieces, size_t count);

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t event; /* the one that starts next or, for the gap that closes the window, the one that ended last */
    gap_cause cause;
    piece_list pieces; /* in order, covering it all */
    const gap_piece *longest;
    uint32_t held_by;   /* of a host gap: the span that the thread spent its longest stretch in, or NONE */
    code_source source; /* of the middle of that stretch; for another gap, the next event's */
    /* Until `launched_ns` a host gap goes by what this thread was doing. That is INT64_MAX for the gap that closes the
     * window, and the start of a gap that did not wait for the host. */
    uint32_t thread;
    int64_t launched_ns;
} gap;

/* --window keeps or drops a gap together with its event. */
static inline bool gap_is_outside_window(const ledger *ledger, const gap *found)
{
    return is_outside_window(ledger->links, ledger->trace->events.at[found->event].start_ns);
}

/* The name of `held_by`, or of its op; 0 for none. */
name_id gap_holder_name(const ledger *ledger, const gap *found);

/* By device, then in order of time. A gap is valid only during its call. */
void visit_gaps(const ledger *ledger, arena *scratch, void (*visit)(void *context, const gap *found), void *context);

/* The same for a caller that only adds pieces up. With many devices this is far quicker. `held_by` then
 * holds only if the ledger has activities or sources. */
void visit_gap_totals(const ledger *ledger, arena *scratch, void (*visit)(void *context, const gap *found),
                      void *context);

/* Either of those, for the gaps of the events at some positions of the ledger's order. */
void visit_gaps_of(const ledger *ledger, row_range positions, bool takes_totals, arena *scratch,
                   void (*visit)(void *context, const gap *found), void *context);

#endif
