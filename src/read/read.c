#include "read/read.h"

#include "read/kineto/kineto.h"

/* The first that recognises a file's beginning reads it. */
static const struct {
    bool (*recognise)(source *input);
    void (*read)(reading *job);
} formats[] = {
    {kineto_recognise, kineto_read},
};

trace *reading_add_trace(reading *job)
{
    trace *added = trace_new(job->arena, job->traces.count ? job->traces.at[0]->names : NULL, job->needs);
    vec_push(job->arena, &job->traces, added);
    return added;
}

void reading_not_a_trace(const reading *job)
{
    fail(FAIL_NOT_A_TRACE,
         "%s: not a trace that opledger reads; give it the JSON that torch.profiler's "
         "export_chrome_trace() writes",
         job->input->path);
}

void read_file(reading *job)
{
    job->input = source_open(job->arena, job->path, job->progress);
    if (!source_head(job->input).length)
        fail(FAIL_NOT_A_TRACE, "%s: the file is empty; check that the profiler finished writing it", job->input->path);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!formats[i].recognise(job->input))
            continue;
        formats[i].read(job);
        EACH(each, &job->traces)
            trace_finish(*each);
        return;
    }
    reading_not_a_trace(job);
}
