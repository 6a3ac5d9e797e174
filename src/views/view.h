/* A view is one question that opledger answers, described once: what it needs from the files, which options it takes
 * and how it makes its table. The digest's reducers fill what it needs, and screen/ draws the table.
 *
 * A screen computes nothing. Whatever it says beyond the rows is in the headline or the details of the table, and so
 * in the JSON too. */
#ifndef OPL_VIEWS_VIEW_H
#define OPL_VIEWS_VIEW_H

#include "analysis/basis.h"

typedef struct {
    const char *name;

    /* What the digests must hold for it: the needs of the groupings that it always uses, of those that --by adds, and
     * `needs`, which are those of the measures and sections that it reads. */
    unsigned grouped_by;
    unsigned needs;
    unsigned (*further_needs)(const question *question); /* Those that depend on the options. It may be NULL. */

    unsigned groupings; /* Those that --by may name. */
    bool takes_raw, takes_critical, takes_changes;
    bool takes_work_globs;      /* It can honour --op and --kernel. */
    bool takes_order;           /* Its rows stand alone, so --sort may order them. */
    bool takes_untimed;         /* It can answer from a report that has durations but no timeline. */
    bool refuses_older_digests; /* It would mistake a digest that was made without its needs for an empty one. */

    /* For --per-step: the columns of amounts that are no totals, joined by `|`. NULL if the view refuses --per-step. */
    const char *undivided;
    bool counts_ranks; /* Its totals are the host's, which takes each step once, however many devices a rank has. */

    /* True if this question needs single events. `tabulate` then does the reading, through question_visit(). NULL means
     * never. */
    bool (*visits_events)(const question *question);

    /* Makes the rows, in the question's `answer` arena. */
    table *(*tabulate)(const question *question);

    /* Adds the headline and details that the screen needs, unless `tabulate` has them at hand and adds them itself. It
     * is not called for --raw, nor for outputs that hold only rows. It may be NULL. */
    void (*explain)(table *to, const question *question);
} view;

/* For `visits_events`. */
bool is_raw(const question *question);

unsigned view_needs(const view *of, const question *question);

/* Reads the files, once, and gives the view's table. */
table *answer_view(const view *of, const question *question);

/* Adds to the headline what a step is: how many there are, how long they take, and what totals are divided by. */
void explain_basis(table *to, const step_basis *basis);

/* The same, for a view whose screen gives its rows per step. Where some work lies outside the steps, the view's rows
 * for the steps alone become the detail IN_STEPS. */
step_basis explain_per_step(table *to, const question *question, table *(*tabulate)(const struct question *question));

#define IN_STEPS "in_steps"

/* Turns the rows of an answered view into those of the mean step, and says so in the headline's `is_per_step`. */
void divide_by_steps(table *rows, const view *of, const step_basis *basis);

/* Orders the rows, and the details that stand for them on a screen, as --sort says. Returns the column's name. */
const char *order_rows(table *rows, const char *order);

#endif
