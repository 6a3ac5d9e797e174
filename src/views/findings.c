/* Why a step is slow: one row for each finding. */
#include <math.h>

#include "analysis/findings/diagnosis.h"
#include "views/replay.h"
#include "views/views.h"

static void put_bound(table *out, double bound_ns)
{
    put_integer_if(out, !isnan(bound_ns), round_capped(bound_ns));
}

void put_findings(table *out, const diagnosis *found)
{
    TABLE_COLUMNS(out, {"finding", COLUMN_TEXT}, {"title", COLUMN_TEXT}, {"saving_ns", COLUMN_NS},
                  {"share", COLUMN_SHARE}, {"evidence", COLUMN_TEXT}, {"remedy", COLUMN_TEXT}, {"command", COLUMN_TEXT},
                  {"is_guess", COLUMN_BOOLEAN}, {"low_ns", COLUMN_NS}, {"high_ns", COLUMN_NS}, {"source", COLUMN_TEXT},
                  {"is_bound", COLUMN_BOOLEAN}, {"once_ns", COLUMN_NS});
    EACH(each, &found->findings) {
        put_text(out, each->code);
        put_text(out, each->title);
        put_integer(out, round_capped(each->saved.saving_ns));
        put_real(out, ratio(each->saved.saving_ns, each->is_rare ? found->mean_step_ns : priced_step_ns(found)));
        put_text(out, each->evidence);
        put_text(out, each->remedy);
        put_text(out, arena_printf(found->arena, "opledger %s", each->command));
        put_integer(out, each->is_guess);
        put_bound(out, each->saved.low_ns);
        put_bound(out, each->saved.high_ns);
        put_text(out, each->sources.count ? each->sources.at->name : NULL);
        put_integer(out, each->is_bound);
        put_integer_if(out, each->once_ns > 0, round_capped(each->once_ns));
    }
}

void explain_findings(table *to, const diagnosis *found)
{
    headline_add_text(to, "verdict", found->verdict);
    headline_add_text(to, "verdict_code", found->verdict_code);
    explain_prediction(to, found->real);
    headline_add_integer(to, "joint_findings", COLUMN_COUNT, (int64_t)found->joint_count);
    headline_add_integer(
        to, "joint_after_ns", COLUMN_NS,
        found->joint_count ? round_capped(real_step_ns(found->real)) - round_capped(found->joint.saving_ns) : UNKNOWN);
    table *out = table_add_detail(to, "sources");
    TABLE_COLUMNS(out, {"finding", COLUMN_TEXT}, {"source", COLUMN_TEXT}, {"time_ns", COLUMN_NS},
                  {"waits", COLUMN_REAL}, {"library_source", COLUMN_TEXT});
    EACH(each, &found->findings) {
        EACH(place, &each->sources) {
            put_text(out, each->code);
            put_text(out, place->name);
            put_integer(out, round_capped(place->time_ns));
            put_real(out, place->waits);
            put_text(out, place->library);
        }
    }
}

static table *tabulate(const question *question)
{
    const diagnosis *found = diagnose(question);
    table *out = table_new(question->answer, "findings");
    put_findings(out, found);
    explain_findings(out, found);
    headline_add_integer(out, "withholds_findings", COLUMN_BOOLEAN, found->withholds_findings);
    explain_basis(out, &found->basis);
    if (found->real->refusal && found->findings.count)
        table_note(out, "savings are bounds from the trace as recorded, and not predictions, because %s",
                   found->real->refusal);
    return out;
}

const view findings_view = {
    .name = "findings",
    .needs = DIAGNOSIS_NEEDS,
    .further_needs = prediction_needs,
    .tabulate = tabulate,
};
