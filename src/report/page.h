/* What the pages share. A page's data is one JSON object, which begin_page() opens and end_page() closes. The page is
 * held whole until then, so that the timeline can be given the room that is left. */
#ifndef OPL_REPORT_PAGE_H
#define OPL_REPORT_PAGE_H

#include "analysis/timeline/timeline.h"
#include "export/exports.h"
#include "views/overview.h"

void begin_page(export_target *to, const char *kind, const char *verdict);
void end_page(export_target *to);

void add_member(text *out, const char *key, const char *content);

/* A whole table, as `--format json` gives it. */
void add_rows(text *out, const table *rows);

/* The member "tables". Each is cut to the rows that fit. */
void add_tables(export_target *to, const table_list *tables);

/* About what a row takes on the page. */
size_t row_bytes(const table *rows, size_t row);
size_t rows_that_fit(const table *rows);

size_t room_for_timelines(const export_target *to);

/* timeline.c */

/* Drops spare steps, and then merges bars, until the timeline fits. */
void add_timeline(text *out, timeline *made, size_t most_bytes);

#endif
