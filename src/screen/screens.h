/* What each command shows to people. A screen is given only its view's table, with the headline and details. It chooses
 * what fits, converts units and lays them out. It asks nothing of the run, so all that it says is in the JSON too. */
#ifndef OPL_SCREEN_SCREENS_H
#define OPL_SCREEN_SCREENS_H

#include "base/number.h"
#include "base/table.h"
#include "screen/terminal.h"

typedef void (*screen_painter)(screen *to, const table *rows);

void screen_summary(screen *to, const table *rows);
void screen_findings(screen *to, const table *rows);
void screen_memory(screen *to, const table *rows);
void screen_snapshot_findings(screen *to, const table *rows);
void screen_snapshot_diff(screen *to, const table *rows);
void screen_layers(screen *to, const table *rows);
void screen_ops(screen *to, const table *rows);
void screen_roofline(screen *to, const table *rows);
void screen_kernels(screen *to, const table *rows);
void screen_steps(screen *to, const table *rows);
void screen_serving(screen *to, const table *rows);
void screen_idle(screen *to, const table *rows);
void screen_copies(screen *to, const table *rows);
void screen_metrics(screen *to, const table *rows);
void screen_calls(screen *to, const table *rows);
void screen_requests(screen *to, const table *rows);
void screen_collectives(screen *to, const table *rows);
void screen_pipeline(screen *to, const table *rows);
void screen_throughput(screen *to, const table *rows);
void screen_ranks(screen *to, const table *rows);
void screen_replays(screen *to, const table *rows);
void screen_diff(screen *to, const table *rows);
void screen_whatif(screen *to, const table *rows);
void screen_path(screen *to, const table *rows);
void screen_syncs(screen *to, const table *rows);
void screen_hang(screen *to, const table *rows);
void screen_check(screen *to, const table *rows);

enum { USUAL_ROWS = 18, BAR_WIDTH = 10 };

/* How to show a table. Zeroed, it shows every column as it is. */
typedef struct {
    const char *hidden;  /* Names of columns, joined by `|`. */
    const char *divided; /* Likewise, those to divide by `divisor`. */
    double divisor;
    const char *share_of;      /* The column that orders the rows, and gets a share and a bar. */
    const char *first_heading; /* In place of the first column's name. */
    bool names_kernels;        /* The column `name` holds kernels' names, which are shortened. */
} table_look;

void draw_table(screen *to, const table *rows, const table_look *look);

/* Short names, all different, for the kernels in a column's first rows; or in those that `order` lists, if given. */
const char **kernel_labels(arena *owner, const table *rows, const char *name, const uint32_t *order, size_t count);

/* Shapes with spaces only between the tensors: `float32[8,64], float32[64]`. */
const char *compact_shapes(arena *owner, const char *shapes);

/* A column's name as people read it: `device` for `device_ns`. */
const char *column_heading(arena *owner, const column *one);

/* The next four read the headline that explain_basis() writes. */

/* What the rows' totals are divided by to give a step's: 1 if --per-step has divided them already. */
double step_divisor(const table *rows);

/* "8 ranks" or "16 devices"; empty for one. */
const char *count_of_devices(screen *to, const table *rows);

/* The line that says what figures are per: "... per step (mean of 3 steps on 8 ranks)". */
void draw_basis_title(screen *to, const table *rows, const char *subject);

/* A title and the rows within steps, divided by their number. If the steps have no row, it draws what is outside. */
void draw_per_step(screen *to, const table *all, const char *subject, table_look look);

/* One line for work outside steps, if there is any. */
void draw_outside_steps(screen *to, const table *rows);

/* Each of these draws nothing unless the table has that detail or figure. */
void draw_largest_replay(screen *to, const table *rows);
void draw_efficiency(screen *to, const table *rows);

/* One line on the real step, from the headline that explain_prediction() writes. */
void draw_real_step_line(screen *to, const table *rows);

/* The whole screen of a view that was asked for --critical. */
void draw_critical(screen *to, const table *rows, const char *subject, const char *hidden);

/* One row of a table of findings, in full or cut to one line. `whole` has explain_findings()'s additions. */
void draw_finding(screen *to, const table *whole, const table *findings, size_t row, bool in_full);

/* "All three together: 109 ms to 41.0 ms", if the headline has that. */
void draw_joint_saving(screen *to, const table *whole, const table *findings);

#endif
