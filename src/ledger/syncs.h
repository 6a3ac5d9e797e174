/* The calls in which a thread waits for the device because the program asked it to: synchronisations, copies that
 * block, and frees. A wait for room in the driver's queue is not one of them; see ledger/stalls.h. */
#ifndef OPL_LEDGER_SYNCS_H
#define OPL_LEDGER_SYNCS_H

#include "ledger/ledger.h"

/* Profilers tie the device's clock to the host's to within some microseconds. */
enum { CLOCK_MARGIN_NS = 20000 };

/* A launch returns in tens of microseconds. A copy's call that lasts this long was waiting for the device. */
enum { BLOCKING_CALL_NS = 50000 };

/* Whether the event is a copy whose call waited for it. The two clocks may differ by `margin_ns`. */
bool copy_blocks_its_call(const links *linked, uint32_t event, int64_t margin_ns);

/* One op may wait in several calls, as item() does with a copy and then a synchronisation. That is one sync. */
typedef struct {
    uint32_t call; /* The span of the call that waited longest. */
    int64_t wait_ns;
} host_sync;

typedef VEC(host_sync) host_syncs;

/* By thread, and then in order of time. It takes one pass over the events and one over the spans. */
host_syncs find_syncs(const ledger *ledger, arena *owner);

#endif
