#include "read/read.h"

#include "base/sort.h"
#include "read/ascend/ascend.h"
#include "read/inputs.h"
#include "read/kineto/kineto.h"
#include "read/near_miss.h"
#include "read/nsys/nsys.h"
#include "read/opl/opl.h"
#include "read/tvm/tvm.h"

static void read_database(reading *job)
{
    database *file = database_open(job->input, job->threads);
    if (nsys_recognise_tables(file))
        nsys_read_tables(job, file);
    else if (ascend_recognise_tables(file))
        ascend_read_tables(job, file);
    else
        reading_not_a_trace(job, "the database has none of the tables of an Nsight Systems export or an Ascend "
                                 "profile; give one of those");
    if (database_has_pending_log(file))
        trace_note(job->traces.at[0], ANOMALY_PENDING_LOG);
}

static void read_nsys_report(reading *job)
{
    job->input = source_open(job->arena, nsys_export_report(job), job->progress);
    read_database(job);
}

/* `nsys export` writes the header last. */
static bool is_unfinished_database(source *input)
{
    slice head = source_head(input);
    return slice_ends(slice_of(input->path), ".sqlite") && head.length >= 8 && !load_u64(head.at);
}

static void refuse_unfinished_database(reading *job)
{
    fail(FAIL_INPUT, "%s: the database's header is blank, as after an interrupted export; export it again", job->name);
}

/* The first that recognises a file's beginning reads it. */
static const struct {
    bool (*recognise)(source *input);
    void (*read)(reading *job);
} formats[] = {
    {ascend_recognise_raw, ascend_read_raw},
    {database_recognise, read_database},
    {recording_recognise, recording_read},
    {tvm_recognise_json, tvm_read_json},
    {kineto_recognise, kineto_read},
    {ascend_recognise_csv, ascend_read_csv},
    {tvm_recognise_csv, tvm_read_csv},
    {nsys_recognise_report, read_nsys_report},
    {is_unfinished_database, refuse_unfinished_database},
};

bool is_profile(source *input)
{
    /* Kineto's probe takes any JSON, so that needs a further sign. */
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].recognise(input))
            return formats[i].read != kineto_read ||
                   holds_any(source_head(input), "\"traceevents\"|\"ph\"|\"deviceproperties\"");
    return false;
}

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

void read_file(reading *job)
{
    if (!job->input)
        reading_open(job);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!formats[i].recognise(job->input))
            continue;
        formats[i].read(job);
        EACH(each, &job->traces)
            trace_finish(*each);
        return;
    }
    if (source_was_cut_off(job->input))
        fail(FAIL_INPUT, "%s: the file is cut off before anything in it can be read; copy or record it again",
             job->name);
    /* In a folder, an empty file that is named like a trace is a rank that failed, and not a stray file. */
    bool is_named_like_trace = holds_any(slice_of(file_name_of(job->name)), ".json|.sqlite|.db|.opl|.nsys-rep");
    if (!source_head(job->input).length)
        fail(is_named_like_trace ? FAIL_INPUT : FAIL_NOT_A_TRACE,
             "%s: the file is empty; check that the profiler finished writing it", job->input->path);
    const char *why = explain_near_miss(job->input);
    reading_not_a_trace(job, why ? why
                                 : "give it PyTorch's trace JSON, an Nsight Systems export, an Ascend profile, a TVM "
                                   "report or a recording");
}
