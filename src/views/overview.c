#include "views/overview.h"

#include "analysis/findings/diagnosis.h"
#include "views/views.h"

table_list overview_tables(const question *question)
{
    static const struct {
        table *(*view)(const struct question *);
        bool needs_timeline;
    } views[] = {{view_summary, false},    {view_findings, true}, {view_layers, false}, {view_ops, false},
                 {view_kernels, true},     {view_steps, true},    {view_idle, true},    {view_copies, true},
                 {view_collectives, true}, {view_ranks, true},    {view_check, false}};
    struct question plain = *question;
    plain.by = NULL;
    plain.raw = false;
    bool is_timed = !untimed_file(question_run(question, DIAGNOSIS_NEEDS | NEED_DURATIONS), &question->chosen);
    table_list tables = {0};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (is_timed || !views[i].needs_timeline)
            vec_push(question->scratch, &tables, views[i].view(&plain));
    add_run_notes(tables.at[0], question);
    return tables;
}
