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
    return needs;
}

table_list overview_tables(const question *question)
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
            vec_push(question->scratch, &tables, overview[i]->tabulate(&plain));
        arena_clear(plain.scratch);
    }
    add_run_notes(tables.at[0], question);
    return tables;
}
