/* A device's gap is divided among whatever its host thread did meanwhile. With many devices, that would walk the same
 * spans once for each. So the outcome for a block of spans is kept as totals, and a long gap is put together from a
 * few blocks. It then costs the logarithm of its spans, times the number of distinct owners among them. */
#ifndef OPL_LEDGER_HOST_TOTALS_H
#define OPL_LEDGER_HOST_TOTALS_H

#include "ledger/gaps.h"

/* The longest time for which a thread stayed in one span. Among equals it is the first. */
typedef struct {
    int64_t length_ns, middle_ns;
    uint32_t span; /* NONE if no span was open. */
} host_stay;

/* All that decides how an instant of the thread is charged, apart from its spans. It is compared byte by byte. */
typedef struct {
    uint32_t thread;
    uint32_t event_step; /* The step of time that is in none, and of all time unless `follows_steps`. */
    name_id bare_module; /* With `bare_phase`, the owner of time in no op and no scope, if `keeps_bare_time`. */
    uint8_t bare_phase;
    bool keeps_bare_time, follows_steps;
    uint8_t turns_passed; /* For add_host_time() to fill in: a bit for each turn. */
} wait_terms;

/* A turn is an instant from which on the walker charges otherwise, such as the end of the time after a sync. */
enum { TURN_COUNT = 2 };

/* Appends the pieces of an interval, span by span, and lengthens *longest if it finds a longer stay. */
typedef void host_walker(void *context, const wait_terms *terms, int64_t from_ns, int64_t to_ns, piece_list *pieces,
                         host_stay *longest);

typedef struct host_totals host_totals;

/* The lists that are given to the walker and to add_host_time() grow in `owner`. */
host_totals *host_totals_new(arena *owner, const span_order *sorted, host_walker *walk, void *context);

/* Does what the walker would, except that some pieces are replaced by their totals. The first, the last and the longest
 * are never among those. */
void add_host_time(host_totals *totals, wait_terms terms, const int64_t turns_ns[TURN_COUNT], int64_t from_ns,
                   int64_t to_ns, piece_list *pieces, host_stay *longest);

/* Adds a piece at the end, or lengthens the last one if that is charged alike. */
static inline void append_piece(arena *owner, piece_list *pieces, gap_piece added)
{
    gap_piece *last = pieces->count ? &vec_last(pieces) : NULL;
    if (last && last->module == added.module && last->phase == added.phase && last->step == added.step &&
        last->detail == added.detail)
        last->end_ns = added.end_ns;
    else if (added.start_ns < added.end_ns)
        vec_push(owner, pieces, added);
}

#endif
