/* What every call that asks something of a run has in common. */
#ifndef OPL_API_ASKING_H
#define OPL_API_ASKING_H

#include "api/session.h"
#include "export/exports.h"
#include "screen/screens.h"
#include "views/views.h"

typedef struct asking {
    opl_run *session;
    const opl_query *given;
    void (*body)(struct asking *call);
    const void *argument; /* the body's own */

    /* Ready for the body: */
    arena scratch;
    opl_query query;
    question question;
    opl_table *answer; /* the body sets its rows */
} asking;

opl_status answer_with(opl_table **out, asking *call, opl_error *error);

/* False if the query wants no screen. */
bool start_screen(asking *call, screen *out);
void keep_screen(asking *call, const screen *painted);

/* The answer's table must exist, to take notes. Finishing refuses to replace one of the session's inputs. */
export_target start_export(asking *call, const char *path);
void finish_export(const asking *call, export_target *target);
void refuse_if_input(const opl_run *session, const char *path);

/* The first input's name, without the folders that lead to it. */
const char *session_title(arena *owner, const opl_run *session);

#endif
