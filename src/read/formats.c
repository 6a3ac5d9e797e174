/* Two containers, SQLite and the Trace Event Format, each hold the data of several profilers. Each is one entry in the
 * list of formats, and has a list of its own. */
#include "read/formats.h"

#include "read/ascend/ascend.h"
#include "read/kineto/kineto.h"
#include "read/nsys/nsys.h"
#include "read/opl/opl.h"
#include "read/rocprof/rocprof.h"
#include "read/tvm/tvm.h"
#include "read/xplane/xplane.h"

/* Ascend's takes any interval without a category, so it follows the legacy one. It shares PyTorch's host events, which
 * are enough for Kineto's to accept a file, so it comes before that. */
static const dialect *const dialects[] = {&legacy_dialect, &ascend_dialect, &kineto_dialect, NULL};

static const struct {
    bool (*probe)(const database *file);
    void (*read)(reading *job, database *file);
} schemas[] = {
    {nsys_probe_tables, nsys_read_tables},
    {ascend_probe_tables, ascend_read_tables},
    {rpd_probe_tables, rpd_read_tables},
    {rocpd_probe_tables, rocpd_read_tables},
};

static void read_trace_events(reading *job)
{
    trace_event_read(job, dialects);
}

static void read_database(reading *job)
{
    database *file = database_open(job->input, job->threads);
    size_t at = 0;
    while (at < COUNT_OF(schemas) && !schemas[at].probe(file))
        at++;
    bool has_log = database_has_pending_log(file), has_journal = database_has_open_journal(file);
    if (at == COUNT_OF(schemas) && (has_log || has_journal))
        fail(FAIL_INPUT, "%s: the database has no profile in it yet, and its journal is open; let its writer finish",
             job->name);
    if (at == COUNT_OF(schemas))
        reading_not_a_trace(job, "the database has none of the tables of an Nsight Systems export, an Ascend "
                                 "profile or one of AMD's; give one of those");
    schemas[at].read(job, file);
    trace_note_at(job->traces.at[0], ANOMALY_PENDING_LOG, 0, has_log, -1);
    trace_note_at(job->traces.at[0], ANOMALY_OPEN_JOURNAL, 0, has_journal, -1);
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

/* Where two probes accept a file, the narrower comes first: a TVM report is JSON too. */
static const file_format formats[] = {
    {ascend_probe_raw, ascend_read_raw},
    {database_recognise, read_database},
    {recording_probe, recording_read},
    {xplane_probe, xplane_read},
    {xplane_probe_json, xplane_read_json},
    {rocprof_probe_json, rocprof_read_json},
    {tvm_probe_json, tvm_read_json},
    {trace_event_probe, read_trace_events},
    {rocprof_probe_csv, rocprof_read_csv},
    {ascend_probe_csv, ascend_read_csv},
    {tvm_probe_csv, tvm_read_csv},
    {nsys_probe_report, read_nsys_report},
    {is_unfinished_database, refuse_unfinished_database},
};

const file_format *find_format(source *input)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].probe(input))
            return &formats[i];
    return NULL;
}

bool is_profile(source *input)
{
    /* The probe for trace events takes any JSON, so that needs a further sign. */
    const file_format *format = find_format(input);
    return format && (format->read != read_trace_events ||
                      holds_any(source_head(input), "\"traceevents\"|\"ph\"|\"deviceproperties\""));
}
