/* Signs that a capture's device times are not what happened. Each is counted as an anomaly, and each costs one pass
 * over the events in the ledger's order. Lost kernels are found by linking; see link/unmatched.c. */
#ifndef OPL_LEDGER_TRUST_H
#define OPL_LEDGER_TRUST_H

#include "ledger/ledger.h"

/* Notes the events that outlast the next of their stream. It needs only the ledger's order, so linking can run beside
 * it. */
void find_overruns(ledger *ledger, arena *owner);

/* Ends an event that runs over later ones of its own stream where the next starts. Returns whether there was any. */
bool mend_overruns(ledger *ledger);

void check_device_clocks(const ledger *ledger);
void check_profiler_stalls(const ledger *ledger);

#endif
