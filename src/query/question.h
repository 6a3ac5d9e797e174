/* A question is what a view is asked: a selection and a grouping, together with the way to the run's data.
 *
 * A question reads each file once. Its first call of question_run() or question_visit() does the reading, and so must
 * state all that it will need. Later calls only assert that their needs are met. */
#ifndef OPL_QUERY_QUESTION_H
#define OPL_QUERY_QUESTION_H

#include "base/number.h"
#include "base/table.h"
#include "query/rollup.h"

typedef void (*ledger_visitor)(void *context, const ledger *ledger, int64_t rank);

typedef struct provider provider;

struct provider {
    /* The run's digests, read now unless those at hand meet the needs. Valid until the question is answered. */
    const run *(*digests)(provider *self, unsigned needs);
    /* Shows the events of each chosen rank, one process at a time. */
    void (*visit)(provider *self, unsigned needs, const number_set *ranks, ledger_visitor visitor, void *context);
    /* For long work that reads no file, and so reports no progress. It never fails. */
    bool (*is_cancelled)(provider *self);
};

typedef struct question {
    arena *scratch, *answer; /* the table is made in `answer` */
    provider *data;
    selection chosen;
    unsigned needs; /* Those of the selection as the user gave it. Every reading meets them, whichever comes first. */
    unsigned by;    /* The groupings that --by names. */
    bool raw;
    bool has_window;
    bool unfolded;       /* Repeated layers are to be listed one by one. */
    bool infers;         /* --infer or --labels-from was given. */
    double peak_tflops;  /* 0 if not given */
    double peak_gbps;    /* Likewise. */
    double tokens;       /* Of one step, over the whole job; 0 if not given. */
    bool has_step_range; /* The user said which ranges are steps. */
    bool has_kinds;      /* The user chose kinds of steps. A view may narrow `chosen` to one kind without that. */
    bool shows_critical;
    bool is_ordered;      /* The user chose the order of the rows. */
    bool is_per_step;     /* The rows are to hold the mean step, and not totals. */
    bool is_overview;     /* It is one of many that are asked together, so replay keeps to the usual graphs. */
    int64_t step_time_ns; /* The real step as the user measured it, or 0. */

    /* The changes to predict. Each list ends with NULL, or is NULL. */
    const char *const *speedups, *const *removals, *const *fixes;
    bool uses_graphs;

    size_t limit;      /* The most rows to give; SIZE_MAX for all. */
    size_t most_steps; /* The most rows of `steps` to make, where its headline is not wanted; 0 for all. */
} question;

static inline const run *question_run(const question *question, unsigned needs)
{
    return question->data->digests(question->data, needs | question->needs);
}

/* `needs` are those of the measures that the caller will read. The grouping's own are added. */
static inline rollup *question_rollup(const question *question, unsigned needs, unsigned by, unsigned of)
{
    return roll_up(question->scratch, question_run(question, needs | rollup_needs(by, of)), &question->chosen, by, of);
}

static inline void question_visit(const question *question, unsigned needs, ledger_visitor visitor, void *context)
{
    question->data->visit(question->data, needs | question->needs, &question->chosen.ranks, visitor, context);
}

/* The same question about all the work in its steps. */
static inline question about_whole_steps(const question *question)
{
    struct question widened = *question;
    widened.chosen.module = widened.chosen.op = widened.chosen.kernel = NULL;
    widened.chosen.phases = 0;
    return widened;
}

/* The groupings in the list of --by, which may be NULL. Fails with FAIL_USAGE for one that is not `allowed`. */
unsigned parse_grouping(arena *scratch, const char *list, unsigned allowed);

/* One column for each grouping, and a key's values for them. */
void add_grouping_columns(table *to, unsigned by);
void put_group_key(table *to, const names *pool, const group_key *key, unsigned by);

static inline void put_known(table *to, int64_t number)
{
    put_integer_if(to, number != UNKNOWN, number);
}

/* The values of the columns `source` and `library_source`. */
static inline void put_source(table *to, const names *pool, code_source source)
{
    put_text(to, name_or_null(pool, source.user));
    put_text(to, name_or_null(pool, source.library));
}

/* Whether a chosen rank has device events. */
bool has_device_events(const run *whole, const selection *chosen);

/* The first chosen file that has durations but no timeline, or NULL. */
const char *untimed_file(const run *whole, const selection *chosen);

/* Whether every chosen file is such a report. */
bool is_all_untimed(const run *whole, const selection *chosen);

/* Fails if any chosen file is. */
void require_timeline(const question *question, const char *purpose);

/* The first chosen file that is a digest and was made without one of these needs, or NULL. */
const char *digest_made_without(const question *question, unsigned needs);

/* Whether something was selected, and nothing in the run matches it. */
bool selection_is_empty(const question *question);

/* For a run that was read with NEED_SOURCES: whether any work has a source or a library source. */
bool has_sources(const run *whole);

#define NO_FRAMES_NOTE "no Python frames, and so no sources: record with PyTorch's `with_stack=True`"
#define SOURCE_LINE_NOTE "a source's line is the one on which its function begins: the profiler records no other"

/* Says how to read the sources or, without any, how to get them. */
void note_about_sources(table *to, const question *question);

void note_if_host_only(table *to, const question *question);

#endif
