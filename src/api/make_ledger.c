/* Links a trace and charges its events. Neither needs the other's result, so they can run on two threads. */
#include "api/make_ledger.h"

#include "base/workers.h"
#include "ledger/trust.h"

typedef struct {
    ledger *ledger;
    const link_options *options;
    arena *for_charging; /* Linking uses the trace's arena meanwhile. */
    const links *linked;
} ledger_job;

static void link_or_charge(void *context, size_t index)
{
    ledger_job *job = context;
    if (index) {
        charge_events(job->ledger, job->for_charging);
        find_overruns(job->ledger, job->for_charging);
    } else {
        job->linked = link_trace(job->ledger->trace, job->options);
    }
}

const ledger *make_ledger(trace *whole, const link_options *options, unsigned threads)
{
    ledger_job job = {NEW(whole->arena, ledger), options, arena_child(whole->arena), NULL};
    job.ledger->trace = whole;
    run_jobs(threads, 2, link_or_charge, &job);
    ledger_add_links(job.ledger, job.linked);
    return job.ledger;
}
