/* Makes the tables of the HTML report and the workbook. Their needs are joined first, so the files are read once. */
#include "views/overview.h"

#include "views/views.h"

enum { MOST_LISTED_STEPS = 1000 };

static const view *const overview[] = {&summary_view, &findings_view, &layers_view, &ops_view,         &kernels_view,
                                       &steps_view,   &idle_view,     &copies_view, &collectives_view, &ranks_view,
                                       &check_view,   &whatif_view,   &path_view,   &roofline_view,    NULL};

unsigned overview_needs(const question *question)
{
    struct question plain = *question;
    plain.by = 0;
    plain.is_overview = true;
    unsigned needs = 0;
    for (size_t i = 0; overview[i]; i++)
        needs |= view_needs(overview[i], &plain);
    return needs;
}

/* The same question about no more steps than a page has room for. */
static question about_first_steps(const question *question)
{
    struct question few = *question;
    EACH(one, &question_run(question, 0)->digests) {
        size_t chosen = 0;
        int64_t last = 0;
        for (uint32_t at = 0; selects_digest(&question->chosen, *one) && at < (*one)->steps.count; at++) {
            if (selects_digest_step(&question->chosen, *one, at) && ++chosen <= MOST_LISTED_STEPS)
                last = MAX(last, (*one)->steps.at[at].number);
        }
        if (chosen <= MOST_LISTED_STEPS)
            continue;
        few.chosen.steps = (number_set){0};
        EACH(range, &question->chosen.steps)
            vec_push(question->scratch, &few.chosen.steps, (struct number_range){range->first, MIN(range->last, last)});
        if (!few.chosen.steps.count)
            vec_push(question->scratch, &few.chosen.steps, (struct number_range){0, last});
        break;
    }
    return few;
}

static table *tabulate_first_steps(const question *question)
{
    struct question few = about_first_steps(question);
    table *rows = steps_view.tabulate(&few);
    if (few.chosen.steps.at != question->chosen.steps.at)
        table_note(rows, "only the first steps of this long capture are listed and compared; `opledger steps` has all");
    return rows;
}

/* `basis` is NULL for totals. */
static table *tabulate_view(const view *of, const question *question, const step_basis *basis)
{
    if (basis && of == &steps_view)
        return tabulate_first_steps(question);
    table *rows = of->tabulate(question);
    if (!basis || !basis->has_steps || !of->undivided)
        return rows;
    struct question in_steps = *question;
    in_steps.chosen = basis->in_steps.chosen;
    if (basis->has_work_outside)
        table_adopt_detail(rows, IN_STEPS, of->tabulate(&in_steps));
    /* Its notes are about a flag. The page says once what it leaves out. */
    size_t notes = rows->notes.count;
    divide_by_steps(rows, of, question);
    rows->notes.count = notes;
    return rows;
}

static table_list tabulate_overview(const question *question, const step_basis *basis)
{
    struct question plain = *question;
    plain.by = 0;
    plain.is_overview = true;
    plain.raw = false;
    bool is_timed = !is_all_untimed(question_run(question, overview_needs(question)), &question->chosen);
    table_list tables = {0};
    /* What a view works with, such as a replay, can be far larger than its table. */
    plain.scratch = arena_child(question->scratch);
    for (size_t i = 0; overview[i]; i++) {
        if (is_timed || overview[i]->takes_untimed)
            vec_push(question->scratch, &tables, tabulate_view(overview[i], &plain, basis));
        arena_clear(plain.scratch);
    }
    add_run_notes(tables.at[0], question);
    return tables;
}

table_list overview_tables(const question *question)
{
    return tabulate_overview(question, NULL);
}

table_list overview_tables_per_step(const question *question, const step_basis *basis)
{
    table_list tables = tabulate_overview(question, basis);
    struct question by_shapes = *question;
    by_shapes.by = BY_SHAPES;
    by_shapes.raw = false;
    by_shapes.scratch = arena_child(question->scratch);
    table *shapes = tabulate_view(&ops_view, &by_shapes, basis);
    arena_clear(by_shapes.scratch);
    shapes->command = "shapes";
    vec_push(question->scratch, &tables, shapes);
    return tables;
}
