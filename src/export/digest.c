/* The `digest` export: the totals of the chosen ranks, from which every aggregate view can be answered again. */
#include "digest/digest_file.h"
#include "export/exports.h"

void export_digest(export_target *to, const question *question)
{
    if (selects_some_steps(&question->chosen) || selects_some_work(&question->chosen))
        fail(FAIL_USAGE, "a digest holds whole ranks; select steps, phases and modules when you read it");
    const run *whole = question_run(question, STORED_NEEDS);
    VEC(const digest *) chosen = {0};
    EACH(one, &whole->digests)
        if (selects_digest(&question->chosen, *one))
            vec_push(question->scratch, &chosen, *one);
    if (!chosen.count)
        fail(FAIL_USAGE, "no rank matches --rank; `opledger summary --format csv` lists them");
    output_file_write(to->file, digest_file_make(question->scratch, whole, chosen.at, chosen.count));
}
