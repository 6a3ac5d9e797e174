/* The table of `hang`. It is made from flight recorder dumps and not from digests, so it is no `view`. */
#ifndef OPL_VIEWS_HANG_H
#define OPL_VIEWS_HANG_H

#include "base/table.h"
#include "query/question.h"
#include "read/flight/flight.h"

table *tabulate_hang(const question *question, flight_dumps *dumps);

#endif
