/* Reads an export's runtime calls and NVTX ranges. */
#include "read/nsys/export.h"
#include "semantics/runtime_call.h"

enum { PUSH_POP = 59, START_END = 60, IMPORTED_PUSH_POP = 70, IMPORTED_START_END = 71 };

static void take_call(void *context, database_row row)
{
    nsys_export *file = context;
    int64_t global_tid = row_integer(row, 2, UNKNOWN), correlation = row_integer(row, 3, 0);
    trace *process = nsys_process_of(file, global_tid);
    slice name = string_at(file->strings, row, 4);
    span call = {.kind = SPAN_CALL, .correlation = correlation ? trace_link(process, correlation) : 0};
    call.name =
        name.at ? trace_name(process, call_without_version(name)) : string_name_at(file->strings, process, row, 4);
    nsys_add_span(process, global_tid, row, call);
}

static void take_overhead(void *context, database_row row)
{
    nsys_export *file = context;
    trace *process = nsys_process_of(file, row_integer(row, 2, UNKNOWN));
    trace_add_overhead(process, (overhead){row_integer(row, 0, UNKNOWN), row_integer(row, 1, UNKNOWN),
                                           string_name_at(file->strings, process, row, 3)});
}

void nsys_read_calls(nsys_export *file)
{
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_RUNTIME", "start,end,globalTid,correlationId,nameId", take_call,
                  file);
    /* These are CUPTI's own, as in Kineto. PROFILER_OVERHEAD is mostly work on threads of Nsight's, which stops
     * nothing. */
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_OVERHEAD", "start,end,globalTid,nameId", take_overhead, file);
}

static void take_range(void *context, database_row row)
{
    nsys_export *file = context;
    int64_t type = row_integer(row, 2, PUSH_POP), global_tid = row_integer(row, 3, UNKNOWN);
    if (type != PUSH_POP && type != START_END && type != IMPORTED_PUSH_POP && type != IMPORTED_START_END)
        return;
    trace *process = nsys_process_of(file, global_tid);
    slice whole = row_text(row, 4);
    whole = whole.length ? whole : string_at(file->strings, row, 5);
    span range = whole.at
                     ? nvtx_range_span(&file->labels, process, whole, type == START_END || type == IMPORTED_START_END)
                     : (span){.kind = SPAN_RANGE, .name = string_name_at(file->strings, process, row, 5)};
    nsys_add_span(process, global_tid, row, range);
}

void nsys_read_ranges(nsys_export *file)
{
    database_scan(file->database, "NVTX_EVENTS", "start,end,eventType,globalTid,text,textId", take_range, file);
}
