/* Why a step is slow: one row for each finding, by falling saving. */
#include "analysis/findings/diagnosis.h"
#include "views/views.h"

void put_findings(table *out, const diagnosis *found)
{
    TABLE_COLUMNS(out, {"finding", COLUMN_TEXT}, {"title", COLUMN_TEXT}, {"saving_ns", COLUMN_NS},
                  {"share", COLUMN_SHARE}, {"evidence", COLUMN_TEXT}, {"remedy", COLUMN_TEXT}, {"command", COLUMN_TEXT},
                  {"is_guess", COLUMN_BOOLEAN});
    EACH(each, &found->findings) {
        put_text(out, each->code);
        put_text(out, each->title);
        put_integer(out, round_capped(each->saving_ns));
        put_real(out, of_step(found, each->saving_ns));
        put_text(out, each->evidence);
        put_text(out, each->remedy);
        put_text(out, arena_printf(found->arena, "opledger %s", each->command));
        put_integer(out, each->is_guess);
    }
}

static table *tabulate(const question *question)
{
    const diagnosis *found = diagnose(question);
    table *out = table_new(question->answer, "findings");
    put_findings(out, found);
    headline_add_text(out, "verdict", found->verdict);
    headline_add_integer(out, "withholds_findings", COLUMN_BOOLEAN, found->withholds_findings);
    explain_basis(out, &found->basis);
    return out;
}

const view findings_view = {
    .name = "findings",
    .needs = DIAGNOSIS_NEEDS,
    .further_needs = prediction_needs,
    .tabulate = tabulate,
};
