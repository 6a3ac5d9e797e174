/* Writes a run in the formats of other tools. Each export writes only what the question selects, and fails by
 * unwinding; its caller then discards the file. An export works out no figure of its own. docs/exports.md describes the
 * formats. */
#ifndef OPL_EXPORT_EXPORTS_H
#define OPL_EXPORT_EXPORTS_H

#include "io/output.h"
#include "io/output_file.h"
#include "query/question.h"

/* How the exports that can be read back begin. A later export knows by this that it replaces no profiler's file. */
#define CHROME_OPENING "{\"schemaVersion\": 1, \"traceEvents\": ["
#define TVM_OPENING "{\"calls\": ["
#define SQLITE_FIRST_TABLE "CREATE TABLE meta (key TEXT, value TEXT)"

typedef struct {
    output out;
    output_file *file; /* where `out` delivers its bytes */
    table *notes;
    const char *title;
    bool has_several_inputs;
    bool has_spans; /* set by an export that wrote host spans, which a selection can match with no row in the ledger */
} export_target;

void export_perfetto(export_target *to, const question *question);
void export_chrome(export_target *to, const question *question);
void export_folded(export_target *to, const question *question);
void export_sqlite(export_target *to, const question *question);
void export_xlsx(export_target *to, const question *question);
void export_tvm(export_target *target, const question *question);
void export_digest(export_target *to, const question *question);

/* Answers one read-only statement over the tables of export_sqlite(). */
table *answer_sql(const question *question, const char *statement);

#endif
