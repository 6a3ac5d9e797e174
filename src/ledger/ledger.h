/* Charges every nanosecond of each device's window to one event or to one gap. */
#ifndef OPL_LEDGER_LEDGER_H
#define OPL_LEDGER_LEDGER_H

#include "ledger/activity.h"
#include "link/sources.h"

typedef struct ledger {
    trace *trace;
    const links *links;
    uint32_t *order;                   /* events by device, start, best kind, longer first, then stream */
    int64_t *exposed_ns;               /* of each event */
    uint32_t *last_to_end;             /* What last_to_end() gives, for some of the positions. */
    struct overruns *overruns;         /* See ledger/trust.h. */
    span_vec profiler_stalls;          /* by start */
    const host_activities *activities; /* NULL unless needed */
    const source_map *sources;         /* NULL unless needed, and without Python frames */
} ledger;

/* Fills `order` and `exposed_ns`. It only reads the trace's events, so linking can run beside it. */
void charge_events(ledger *ledger, arena *owner);

/* Finishes the ledger. Where the links show that an event's kind or end was wrong, it mends that and charges again. */
void ledger_add_links(ledger *ledger, const links *linked);

/* The position in `order` after the last event of the device whose first event is at `first`. */
size_t device_end(const ledger *ledger, size_t first);

/* Of the events of one device up to this position in `order`, the one that ends last; among equals, the later. */
uint32_t last_to_end(const ledger *ledger, size_t position);

/* From a copy's being asked for to its start; UNKNOWN if that was not recorded. */
int64_t event_wait_ns(const ledger *ledger, uint32_t event);

/* When the runtime or the host call took an event, or UNKNOWN. */
int64_t event_received_ns(const ledger *ledger, uint32_t event);

#endif
