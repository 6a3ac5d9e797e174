/* Answers a view from its descriptor: reads what it needs, makes its rows, and adds what its screen will say. */
#include "views/view.h"

bool is_raw(const question *question)
{
    return question->raw;
}

unsigned view_needs(const view *of, const question *question)
{
    return of->needs | (of->further_needs ? of->further_needs(question) : 0) |
           rollup_needs(of->grouped_by | question->by, 0);
}

table *answer_view(const view *of, const question *question)
{
    struct question adjusted = *question;
    if (!of->visits_events || !of->visits_events(question)) {
        const run *whole = question_run(question, view_needs(of, question));
        const char *older = of->refuses_older_digests ? digest_made_without(question, of->needs) : NULL;
        if (older)
            fail(FAIL_INPUT, "%s: an older opledger made this digest, without what %s needs; give the trace itself",
                 older, of->name);
        adjusted.by |= adjusted.by & BY_STEP && whole->has_further_captures ? BY_CAPTURE : 0;
    }
    table *rows = of->tabulate(&adjusted);
    const run *whole = question_run(question, 0);
    const char *untimed = of->takes_untimed ? NULL : untimed_file(whole, &question->chosen);
    if (untimed && is_all_untimed(whole, &question->chosen))
        require_timeline(question, of->name);
    if (untimed)
        table_note(rows, "%s: this report has durations but no timeline, so it has no part in %s", untimed, of->name);
    /* The view of memory has sources of its own, and so its own note. */
    if (question->by & BY_SOURCE && !question->raw && !(of->groupings & BY_STACK))
        note_about_sources(rows, question);
    if (of->explain && !question->raw)
        of->explain(rows, &adjusted);
    const char *streamless = question->by & BY_STREAM ? digest_made_without(question, NEED_STREAMS) : NULL;
    if (streamless)
        table_note(rows, "%s: an older opledger made this digest, without streams; give the trace itself", streamless);
    if (question->is_per_step) {
        step_basis basis = find_step_basis(&adjusted);
        divide_by_steps(rows, of, &basis);
    }
    return rows;
}

void explain_basis(table *to, const step_basis *basis)
{
    headline_add_integer(to, "has_steps", COLUMN_BOOLEAN, basis->has_steps);
    if (basis->kind)
        headline_add_text(to, "step_kind", basis->kind);
    if (basis->kind_note)
        table_note(to, "%s", basis->kind_note);
    headline_add_integer(to, "by_host", COLUMN_BOOLEAN, basis->by_host);
    headline_add_integer(to, "ranks", COLUMN_COUNT, (int64_t)basis->ranks);
    headline_add_integer(to, "devices", COLUMN_COUNT, (int64_t)basis->devices);
    headline_add_integer(to, "steps", COLUMN_COUNT, (int64_t)basis->steps);
    headline_add_integer(to, "samples", COLUMN_COUNT, (int64_t)basis->samples);
    headline_add_integer(to, "median_ns", COLUMN_NS, basis->median_ns);
    headline_add_integer(to, "shortest_ns", COLUMN_NS, basis->shortest_ns);
    headline_add_integer(to, "longest_ns", COLUMN_NS, basis->longest_ns);
    headline_add_integer(to, "outside_ns", COLUMN_NS,
                         round_capped(ratio((double)basis->outside_ns, (double)basis->devices)));
}

step_basis explain_per_step(table *to, const question *question, table *(*tabulate)(const struct question *question))
{
    step_basis basis = find_step_basis(question);
    explain_basis(to, &basis);
    struct question in_steps = basis.in_steps;
    in_steps.answer = to->arena;
    if (basis.has_work_outside)
        table_adopt_detail(to, IN_STEPS, tabulate(&in_steps));
    return basis;
}
