/* The HTML pages. `kept` has the excerpts that the question's reading will fill, or is NULL if there will be none. */
#ifndef OPL_REPORT_REPORT_H
#define OPL_REPORT_REPORT_H

#include "analysis/comparison/comparison.h"
#include "analysis/timeline/timeline.h"
#include "export/exports.h"

void write_report(export_target *to, const question *question, const excerpts *kept);

/* The timeline alone, to fill a frame. It fails if there is none. */
void write_timeline_page(export_target *to, const question *question, const excerpts *kept);

void write_diff_report(export_target *to, const table *compared, const comparison *found,
                       const excerpts *const kept[SIDES]);
void write_snapshot_diff_report(export_target *to, const table *compared);

#endif
