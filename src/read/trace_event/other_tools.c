/* Guesses which tool wrote a file from words near its start. The guess only words the refusal. */
#include "read/trace_event/other_tools.h"

#include "semantics/rule.h"

enum { VIZTRACER = 1, ONNX_RUNTIME, PADDLE, ROCPROF, CHROME, MOST_SHOWN_BYTES = 60 };

static const char *const tool_names[] = {[VIZTRACER] = "VizTracer",
                                         [ONNX_RUNTIME] = "ONNX Runtime",
                                         [PADDLE] = "PaddlePaddle",
                                         [ROCPROF] = "rocprof",
                                         [CHROME] = "Chrome or Node.js"};

/* Each is tried on the file's first 64 KB. */
FIRST_MATCH_RULES(tool_signs,
                  {VIZTRACER, NAME_HOLDS, "viztracer_metadata|\"FEE\"|\"fee\"", "{\"cat\": \"FEE\"}",
                   "{\"name\": \"coffee\"}"},
                  {ONNX_RUNTIME, NAME_HOLDS, "session_initialization|model_loading_|\"op_name\"",
                   "{\"name\": \"model_loading_uri\"}", "{\"name\": \"initialization\"}"},
                  {PADDLE, NAME_HOLDS, "\"span_indx\"", "{\"span_indx\": \"0\"}", "{\"pid\": \"Spans\"}"},
                  {ROCPROF, NAME_HOLDS, "CPU HIP API|CPU HSA API|\"BeginNs\"", "{\"name\": \"CPU HIP API\"}",
                   "{\"name\": \"hipLaunchKernel\"}"},
                  {CHROME, NAME_HOLDS, "CrBrowserMain|CrRendererMain|devtools.timeline|\"__metadata\"",
                   "{\"cat\": \"__metadata\"}", "{\"metadata\": {}}"});

static name_id commonest_unknown_category(const trace *whole)
{
    const anomaly *commonest = NULL;
    EACH(each, &whole->anomalies)
        if (each->key.code == ANOMALY_UNKNOWN_CATEGORY && (!commonest || each->count > commonest->count))
            commonest = each;
    return commonest ? commonest->key.subject : 0;
}

void refuse_other_tool(const reading *job, slice head, const trace *whole)
{
    unsigned tool = meaning_of(&tool_signs, head);
    slice category = name_slice(whole->names, commonest_unknown_category(whole));
    text why = {.arena = job->arena};
    if (tool)
        text_printf(&why, "it looks like trace JSON from %s", tool_names[tool]);
    else
        text_add(&why, "it is trace JSON from a tool that opledger does not know");
    if (!tool && category.length && category.length <= MOST_SHOWN_BYTES)
        text_printf(&why, ", with events of the category \"%s\"", category.at);
    text_add(&why, "; give the trace JSON of PyTorch's profiler or of Ascend's");
    reading_not_a_trace(job, text_string(&why));
}
