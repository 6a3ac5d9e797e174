/* Stretches in which a thread was held up by something that is not the program: by the profiler, or by a driver whose
 * queue of launches was full. Each comes back as a span on the thread that it held, with its `activity`.
 *
 * A trace without overheads costs nothing for the first, and one pass over its events for the second. */
#ifndef OPL_LEDGER_STALLS_H
#define OPL_LEDGER_STALLS_H

#include "ledger/ledger.h"

/* The trace's overheads of one activity. One that held up no thread that calls the device is left out. */
span_vec place_overheads(const links *linked, activity wanted);

/* Adds the waits for room in the driver's queue: those that the trace states, and those that only the launches show. */
void add_queue_waits(const ledger *ledger, span_vec *waits);

#endif
