/* What every call that asks something of a run has in common. */
#ifndef OPL_API_QUESTION_CALL_H
#define OPL_API_QUESTION_CALL_H

#include "api/pipeline.h"
#include "export/exports.h"
#include "screen/screens.h"
#include "views/views.h"

typedef struct question_call {
    opl_run *handle;
    const opl_query *given;
    void (*body)(struct question_call *call);
    const void *argument; /* Whatever else the body needs. */

    /* Ready for the body: */
    arena scratch;
    opl_query query;
    question question;
    opl_table *answer;      /* the body sets its rows */
    bool read_no_traces;    /* The body sets it if there is no run to take notes from. */
    const char *ordered_by; /* The column that apply_order() used. */
} question_call;

opl_status answer_question(opl_table **out, question_call *call, opl_error *error);

/* Orders the answer's rows, if the query says how. A body that does not call it refuses such a query. */
void apply_order(question_call *call);

/* False if the query wants no screen. */
bool start_screen(question_call *call, screen *out);
void keep_screen(question_call *call, const screen *painted);

/* The answer's table must exist, to take notes. Finishing refuses to replace one of the run's inputs. */
export_target start_export(question_call *call, const char *path);
void finish_export(const question_call *call, export_target *target);
void refuse_if_input(const opl_run *handle, const char *path);

/* The first input's name, without the folders that lead to it. */
const char *run_title(arena *owner, const opl_run *handle);

#endif
