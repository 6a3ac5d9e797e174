/* From a trace that has been read to its ledger. */
#ifndef OPL_API_MAKE_LEDGER_H
#define OPL_API_MAKE_LEDGER_H

#include "ledger/ledger.h"

const ledger *make_ledger(trace *whole, const link_options *options, unsigned threads);

#endif
