/* What a view is asked, and how it gets the data to answer. */
#ifndef OPL_QUERY_QUESTION_H
#define OPL_QUERY_QUESTION_H

#include "base/number.h"
#include "base/table.h"
#include "query/rollup.h"

typedef void (*ledger_visitor)(void *context, const ledger *books, int64_t rank);

typedef struct provider provider;

struct provider {
    /* The run's digests, read now unless those at hand meet the needs. Valid until the question is answered. */
    const run *(*digests)(provider *self, unsigned needs);
    /* Shows the events of each chosen rank, one process at a time. */
    void (*visit)(provider *self, unsigned needs, const number_set *ranks, ledger_visitor visitor, void *context);
    /* False once the events cannot be had again, as from a pipe. */
    bool (*can_visit)(provider *self);
    /* For long work that reads no file, and so reports no progress. It never fails. */
    bool (*is_cancelled)(provider *self);
};

typedef struct {
    arena *scratch, *answer; /* the table is made in `answer` */
    provider *data;
    selection chosen;
    const char *by; /* a list of dimensions, or NULL */
    bool raw;
    bool infers;        /* labels are being borrowed */
    double peak_tflops; /* 0 if not given */
    size_t limit;       /* of rows; SIZE_MAX for all */
} question;

static inline const run *question_run(const question *asked, unsigned needs)
{
    return asked->data->digests(asked->data, needs);
}

static inline rollup *question_rollup(const question *asked, unsigned needs, unsigned by, unsigned of)
{
    return roll_up(asked->scratch, question_run(asked, needs), &asked->chosen, by, of);
}

static inline void question_visit(const question *asked, unsigned needs, ledger_visitor visitor, void *context)
{
    asked->data->visit(asked->data, needs, &asked->chosen.ranks, visitor, context);
}

/* The same question about every module and phase. */
static inline question about_whole_steps(const question *asked)
{
    question widened = *asked;
    widened.chosen.module = NULL;
    widened.chosen.phases = 0;
    return widened;
}

/* The groupings that --by names. Fails with FAIL_USAGE for one that is not `allowed`. */
unsigned question_grouping(const question *asked, unsigned allowed);

/* What a digest must hold to be grouped so. */
unsigned grouping_needs(unsigned by);

/* One column for each grouping, and a key's values for them. */
void add_grouping_columns(table *to, unsigned by);
void put_group_key(table *to, const names *pool, const group_key *key, unsigned by);

static inline void put_known(table *to, int64_t number)
{
    put_integer_if(to, number != UNKNOWN, number);
}

/* Whether a chosen rank has device events. */
bool has_device_events(const run *whole, const selection *chosen);

/* The first chosen file that has durations but no timeline, or NULL. */
const char *untimed_file(const run *whole, const selection *chosen);
void require_timeline(const question *asked, const char *purpose);

void note_if_host_only(table *to, const question *asked);

#endif
