/* A run in other tools' formats. Each writes what the question selects. */
#ifndef OPL_EXPORT_EXPORTS_H
#define OPL_EXPORT_EXPORTS_H

#include "io/output.h"
#include "io/output_file.h"
#include "views/diff.h"

typedef struct {
    output out;
    output_file *file; /* that `out` delivers to */
    table *notes;
    const char *title;
} export_target;

void export_perfetto(export_target *to, const question *asked);
void export_chrome(export_target *to, const question *asked);
void export_folded(export_target *to, const question *asked);
void export_sqlite(export_target *to, const question *asked);
void export_xlsx(export_target *to, const question *asked);
void export_tvm(export_target *target, const question *asked);
void export_digest(export_target *to, const question *asked);
void export_report(export_target *to, const question *asked);
void export_diff_report(export_target *to, const question *asked, const comparison *found);

/* Answers one read-only statement over the tables of export_sqlite(). */
table *answer_sql(const question *asked, const char *statement);

#endif
