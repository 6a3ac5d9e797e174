/* Finds a file's reader, runs it, and then does what every format needs, such as giving kernels and counters their
 * plain names. */
#include "read/read.h"

#include <assert.h>

#include "base/sort.h"
#include "read/formats.h"
#include "read/inputs.h"
#include "read/near_miss.h"
#include "semantics/collective.h"
#include "semantics/demangle.h"
#include "semantics/metric.h"
#include "semantics/server_file.h"

trace *reading_add_trace(reading *job)
{
    trace *added = trace_new(job->arena, job->traces.count ? job->traces.at[0]->names : NULL, job->needs);
    added->file = job->name;
    vec_push(job->arena, &job->traces, added);
    return added;
}

static int compare_pids(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE((*(trace *const *)a)->pid, (*(trace *const *)b)->pid);
}

void reading_sort_by_pid(reading *job)
{
    vec_sort(job->arena, &job->traces, compare_pids, NULL);
}

void reading_not_a_trace(const reading *job, const char *why)
{
    fail(FAIL_NOT_A_TRACE, "%s: not a trace that opledger reads: %s", job->name, why);
}

void reading_open(reading *job)
{
    job->input = source_open(job->arena, job->path, job->progress);
    job->name = job->input->path;
}

static _Noreturn void refuse_unknown_file(const reading *job)
{
    if (source_was_cut_off(job->input))
        fail(FAIL_INPUT, "%s: the file is cut off before anything in it can be read; copy or record it again",
             job->name);
    /* In a folder, an empty file that is named like a trace is a rank that failed, and not a stray file. */
    bool is_named_like_trace =
        holds_any(slice_of(file_name_of(job->name)), ".json|.sqlite|.db|.rpd|_trace.csv|.opl|.xplane.pb|.nsys-rep");
    if (!source_head(job->input).length)
        fail(is_named_like_trace ? FAIL_INPUT : FAIL_NOT_A_TRACE,
             "%s: the file is empty; check that the profiler finished writing it", job->input->path);
    const char *why = explain_near_miss(job->input);
    reading_not_a_trace(job, why ? why : "give it " KNOWN_FORMATS);
}

void read_file(reading *job)
{
    if (!job->input)
        reading_open(job);
    const file_format *format = find_format(job->input);
    if (!format)
        refuse_unknown_file(job);
    format->read(job);
    assert(job->traces.count > 0);
    bool is_graph_capture = shows_graph_capture(job->traces.at[0]);
    EACH(each, &job->traces) {
        trace_note_at(*each, ANOMALY_GRAPH_CAPTURE, 0, is_graph_capture, -1);
        demangle_kernels(*each);
        name_series(*each);
        mark_communication_by_name(*each);
        trace_finish(*each);
    }
}
