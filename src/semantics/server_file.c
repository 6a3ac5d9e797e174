/* The names are those that vLLM and SGLang give. */
#include "semantics/server_file.h"

#include "semantics/rule.h"
#include "semantics/runtime_call.h"
#include "semantics/serving.h"

FIRST_MATCH_RULES(server_paths,
                  {FILE_OF_FRONT_END, NAME_HOLDS, ".async_llm.|.async_llm_", "out/host_50.async_llm.1.pt.trace.json.gz",
                   "async_llm/rank0.pt.trace.json.gz"},
                  {FILE_OF_GRAPH_CAPTURE, NAME_FITS,
                   "capture_traces/*|*/capture_traces/*|graph_capture_profile/*|*/graph_capture_profile/*",
                   "out/capture_traces/bs_32_rank0.json.gz", "my_capture_traces/rank0.json"});

FIRST_MATCH_RULES(server_file_names, {FILE_OF_GRAPH_CAPTURE, NAME_STARTS, "graph_capture_|cuda_graph_capture",
                                      "graph_capture_rank_0.pt.trace.json.gz", "no_graph_capture_rank0.json"});

/* A batch size and a mode follow. */
FIRST_MATCH_RULES(capture_ranges, {true, NAME_FITS, "capture_%_*", "capture_32_DECODE", "capture_frames"});

server_file server_file_of(slice path)
{
    const char *slash = memrchr(path.at, '/', path.length);
    server_file by_path = meaning_of(&server_paths, path);
    return by_path ? by_path
                   : meaning_of(&server_file_names, slash ? slice_between(slash + 1, path.at + path.length) : path);
}

uint32_t batch_of_capture_range(slice range)
{
    return meaning_of(&capture_ranges, range) ? leading_count(slice_from(range, strlen("capture_"))) : 0;
}

uint32_t batch_of_capture_file(slice path)
{
    uint32_t batch = 0;
    for (size_t at = 0; at < path.length; at++) {
        slice rest = slice_from(path, at);
        if (path.at[at] == '/')
            batch = 0;
        else if (!batch && (!at || !is_letter(path.at[at - 1])) && slice_starts(rest, "bs"))
            batch = leading_count(slice_from(rest, strlen(slice_starts(rest, "bs_") ? "bs_" : "bs")));
    }
    return batch;
}

bool shows_graph_capture(const trace *whole)
{
    /* The spans are many and their names few, so the names settle nearly every file. */
    bool has_capture = false, has_call = false;
    for (name_id name = 0; !has_capture && name < names_count(whole->names); name++)
        has_capture = meaning_of(&capture_ranges, name_slice(whole->names, name));
    for (name_id name = 0; has_capture && name < names_count(whole->names); name++) {
        if (is_server_step(name_slice(whole->names, name)))
            return false;
        has_call |= call_kind_of(name_slice(whole->names, name)) == CALL_BEGIN_CAPTURE;
    }
    return has_call;
}
