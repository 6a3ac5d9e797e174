/* Decides which digests of a run count, and as which rank and capture.
 *
 * - One capture counts once, in however many forms it is given: as a trace, a copy, a digest or an export.
 * - A server's graph capture does not count beside other device work.
 * - A process whose file states no rank gets the lowest that is free, in the order of the files.
 * - Captures of one rank that have the same step numbers are told apart, so that their steps are further samples.
 *
 * Every pair of digests is compared, but nearly always by two numbers alone. */
#ifndef OPL_DIGEST_CAPTURES_H
#define OPL_DIGEST_CAPTURES_H

#include "digest/run.h"

/* Adds the adopted digests of the next file. Where two hold the same capture, the poorer is marked `is_copy` and leaves
 * the run, even if it came earlier. */
void run_add_file(run *whole, digest *const *digests, size_t count);

/* Numbers the ranks that no file states. It may be called again after more files, and then numbers them afresh. */
void run_number_ranks(run *whole);

/* Sets each digest's `capture`. Call it once, when the ranks are final. */
void run_number_captures(run *whole);

/* Whether it comes from a server that was capturing its graphs. */
bool is_graph_capture(const digest *one);

#endif
