/* Stands in for the `xlsx` export in a build that has no libxlsxwriter. */
#include "base/fail.h"
#include "export/exports.h"

void export_xlsx(export_target *to, const question *question)
{
    (void)to;
    (void)question;
    fail(FAIL_INPUT,
         "this opledger was built without libxlsxwriter, so it writes no xlsx; use --format csv, or install "
         "that library and build again");
}
