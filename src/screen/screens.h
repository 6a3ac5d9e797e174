/* What each command shows to people. A screen has the command's table, and may ask further questions of its own. */
#ifndef OPL_SCREEN_SCREENS_H
#define OPL_SCREEN_SCREENS_H

#include "analysis/findings/diagnosis.h"
#include "screen/terminal.h"
#include "views/diff.h"
#include "views/views.h"

typedef void (*screen_painter)(screen *to, const question *question, const table *rows);

void screen_summary(screen *to, const question *question, const table *rows);
void screen_findings(screen *to, const question *question, const table *rows);
void screen_memory(screen *to, const question *question, const table *rows);
void screen_layers(screen *to, const question *question, const table *rows);
void screen_ops(screen *to, const question *question, const table *rows);
void screen_kernels(screen *to, const question *question, const table *rows);
void screen_steps(screen *to, const question *question, const table *rows);
void screen_idle(screen *to, const question *question, const table *rows);
void screen_copies(screen *to, const question *question, const table *rows);
void screen_metrics(screen *to, const question *question, const table *rows);
void screen_calls(screen *to, const question *question, const table *rows);
void screen_requests(screen *to, const question *question, const table *rows);
void screen_collectives(screen *to, const question *question, const table *rows);
void screen_ranks(screen *to, const question *question, const table *rows);
void screen_replays(screen *to, const question *question, const table *rows);
void screen_diff(screen *to, const question *question, const comparison *found);
void screen_check(screen *to, const question *question, const table *rows);

enum { USUAL_ROWS = 18, BAR_WIDTH = 10 };

/* How to show a table. Zeroed, it shows every column as it is. */
typedef struct {
    const char *hidden;  /* names of columns, joined by `|` */
    const char *divided; /* columns to divide by `divisor` */
    double divisor;
    const char *share_of; /* the column that orders the rows, and gets a share and a bar */
} table_look;

void draw_table(screen *to, const table *rows, const table_look *look);

/* The line that says what figures are per: "... per step (mean of 3 steps, 8 ranks)". */
void draw_basis_title(screen *to, const step_basis *basis, const char *subject);

/* One line for work outside steps, if there is any. */
void draw_outside_steps(screen *to, const step_basis *basis);

/* Draws a view again for the steps alone, with its totals per step; if they have no row, for what is outside them. */
void draw_per_step(screen *to, const step_basis *basis, table *(*view)(const question *), const char *subject,
                   table_look look);

/* From the table of replays_view.tabulate(); nothing if that is empty. */
void draw_replay_block(screen *to, const table *rows);

/* The change of the whole step, as a sentence. */
const char *describe_comparison(arena *owner, const comparison *found);

void draw_efficiency(screen *to, const step_basis *basis);

/* In full, or cut to one line. */
void draw_finding(screen *to, const diagnosis *found, size_t at, bool in_full);

#endif
