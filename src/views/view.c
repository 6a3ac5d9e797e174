#include "views/view.h"

bool is_raw(const question *question)
{
    return question->raw;
}

unsigned view_needs(const view *of, const question *question)
{
    return of->needs | rollup_needs(of->grouped_by | question->by, 0);
}

table *answer_view(const view *of, const question *question)
{
    struct question asked = *question;
    if (!of->visits_events || !of->visits_events(question)) {
        const run *whole = question_run(question, view_needs(of, question));
        const char *older = of->refuses_older_digests ? digest_made_without(question, of->needs) : NULL;
        if (older)
            fail(FAIL_INPUT, "%s: an older opledger made this digest, without what %s needs; give the trace itself",
                 older, of->name);
        asked.by |= asked.by & BY_STEP && whole->has_further_captures ? BY_CAPTURE : 0;
    }
    table *rows = of->tabulate(&asked);
    const run *whole = question_run(question, 0);
    const char *untimed = of->takes_untimed ? NULL : untimed_file(whole, &question->chosen);
    if (untimed && is_all_untimed(whole, &question->chosen))
        require_timeline(question, of->name);
    if (untimed)
        table_note(rows, "%s: this report has durations but no timeline, so it has no part in %s", untimed, of->name);
    return rows;
}
