/* Makes the tables of the HTML report and the workbook. Their needs are joined first, so the files are read once. */
#include "views/overview.h"

#include "views/views.h"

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
    plain.by = BY_SHAPES;
    return needs | view_needs(&ops_view, &plain);
}

/* `basis` is NULL for totals. */
static table *tabulate_view(const view *of, const question *question, const step_basis *basis)
{
    table *rows = of->tabulate(question);
    /* These two take no --per-step, but a page shows their rows beside the others'. */
    view divided = *of;
    divided.undivided = of == &summary_view ? "real_step_ns" : of == &ranks_view ? "entry_skew_ns" : of->undivided;
    divided.counts_ranks |= of == &ranks_view;
    if (!basis || !basis->has_steps || !divided.undivided)
        return rows;
    struct question in_steps = *question;
    in_steps.chosen = basis->in_steps.chosen;
    if (basis->has_work_outside)
        table_adopt_detail(rows, IN_STEPS, of->tabulate(&in_steps));
    /* Its notes are about a flag. The page says once what it leaves out. */
    size_t notes = rows->notes.count;
    divide_by_steps(rows, &divided, basis);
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
    plain.by = BY_SHAPES;
    table *shapes = tabulate_view(&ops_view, &plain, basis);
    arena_clear(plain.scratch);
    shapes->command = "shapes";
    vec_push(question->scratch, &tables, shapes);
    add_run_notes(tables.at[0], question);
    return tables;
}

table_list overview_tables(const question *question)
{
    return tabulate_overview(question, NULL);
}

table_list overview_tables_per_step(const question *question, const step_basis *basis)
{
    return tabulate_overview(question, basis);
}
