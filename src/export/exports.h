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

void export_perfetto(export_target *to, const question *question);
void export_chrome(export_target *to, const question *question);
void export_folded(export_target *to, const question *question);
void export_sqlite(export_target *to, const question *question);
void export_xlsx(export_target *to, const question *question);
void export_tvm(export_target *target, const question *question);
void export_digest(export_target *to, const question *question);
void export_report(export_target *to, const question *question);
void export_diff_report(export_target *to, const question *question, const comparison *found);

/* Answers one read-only statement over the tables of export_sqlite(). */
table *answer_sql(const question *question, const char *statement);

#endif
