/* Which host spans a timeline export keeps under a selection. It keeps more than those that match, so that each
 * selected device event can still be traced to its layer. */
#ifndef OPL_EXPORT_KEPT_SPANS_H
#define OPL_EXPORT_KEPT_SPANS_H

#include "query/selection.h"

/* For each span: whether it is selected, launched a selected event, is the forward op of a kept backward node, or
 * lies around one of those. */
const bool *kept_spans(const selection *chosen, const ledger *ledger);

/* The first and last instant of the kept spans and selected events; *from_ns > *to_ns if there are none. */
void kept_times(const selection *chosen, const ledger *ledger, const bool *kept, int64_t *from_ns, int64_t *to_ns);

#endif
