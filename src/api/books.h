/* From a trace that has been read to its ledger. */
#ifndef OPL_API_BOOKS_H
#define OPL_API_BOOKS_H

#include "ledger/ledger.h"

const ledger *make_books(trace *whole, const link_options *options, unsigned threads);

#endif
