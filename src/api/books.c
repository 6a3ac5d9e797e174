#include "api/books.h"

#include "base/workers.h"

typedef struct {
    ledger *books;
    const link_options *options;
    unsigned threads;
    arena *for_charging; /* linking has the trace's */
    const links *linked;
} book_keeping;

static void link_or_charge(void *context, size_t index)
{
    book_keeping *job = context;
    if (index)
        charge_events(job->books, job->for_charging);
    else
        job->linked = link_trace(job->books->trace, job->options, job->threads);
}

const ledger *make_books(trace *whole, const link_options *options, unsigned threads)
{
    book_keeping job = {NEW(whole->arena, ledger), options, threads, arena_child(whole->arena), NULL};
    job.books->trace = whole;
    run_jobs(threads, 2, link_or_charge, &job);
    ledger_add_links(job.books, job.linked);
    return job.books;
}
