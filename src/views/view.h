/* A view is one question that opledger answers, described once: what it needs from the files, which options it takes
 * and how it makes its table. The digest's reducers fill what it needs, and screen/ draws the table. */
#ifndef OPL_VIEWS_VIEW_H
#define OPL_VIEWS_VIEW_H

#include "query/question.h"

typedef struct {
    const char *name;

    /* What the digests must hold for it: the needs of the groupings that it always uses, of those that --by adds, and
     * `needs`, which are those of the measures and sections that it reads. */
    unsigned grouped_by;
    unsigned needs;

    unsigned groupings; /* Those that --by may name. */
    bool takes_raw;
    bool takes_untimed;         /* It can answer from a report that has durations but no timeline. */
    bool refuses_older_digests; /* It would mistake a digest that was made without its needs for an empty one. */

    /* True if this question needs single events. `tabulate` then does the reading, through question_visit(). NULL means
     * never. */
    bool (*visits_events)(const question *question);

    /* Makes the rows, in the question's `answer` arena. */
    table *(*tabulate)(const question *question);
} view;

/* For `visits_events`. */
bool is_raw(const question *question);

unsigned view_needs(const view *of, const question *question);

/* Reads the files, once, and gives the view's table. */
table *answer_view(const view *of, const question *question);

#endif
