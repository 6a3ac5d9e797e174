#include "views/overview.h"

#include "analysis/findings/diagnosis.h"
#include "views/views.h"

table_list overview_tables(const question *asked)
{
    static const struct {
        table *(*view)(const question *);
        bool needs_timeline;
    } views[] = {{view_summary, false},    {view_findings, true}, {view_layers, false}, {view_ops, false},
                 {view_kernels, true},     {view_steps, true},    {view_idle, true},    {view_copies, true},
                 {view_collectives, true}, {view_ranks, true},    {view_check, false}};
    question plain = *asked;
    plain.by = NULL;
    plain.raw = false;
    bool is_timed = !untimed_file(question_run(asked, DIAGNOSIS_NEEDS | NEED_DURATIONS), &asked->chosen);
    table_list tables = {0};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (is_timed || !views[i].needs_timeline)
            vec_push(asked->scratch, &tables, views[i].view(&plain));
    add_run_notes(tables.at[0], asked);
    return tables;
}
