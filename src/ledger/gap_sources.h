/* Divides the pieces of a gap among the sources that the host was in meanwhile. */
#ifndef OPL_LEDGER_GAP_SOURCES_H
#define OPL_LEDGER_GAP_SOURCES_H

#include "ledger/gaps.h"

typedef struct {
    const ledger *ledger;
    span_cursor spans, frames;
} source_cursor;

/* The ledger must have sources. */
source_cursor source_cursor_new(arena *owner, const ledger *ledger);

/* The source of an instant of a gap. It lowers *until_ns to when that may change. */
code_source gap_source_at(source_cursor *cursor, const gap *found, int64_t time_ns, int64_t *until_ns);

typedef struct {
    code_source key;
    int64_t idle_ns;
} source_share;

typedef MAP(source_share) source_shares;

/* Fills `shares` anew, in order of time, and returns the largest. The piece must not be a total. */
const source_share *share_piece(source_cursor *cursor, const gap *found, const gap_piece *piece, arena *owner,
                                source_shares *shares);

#endif
