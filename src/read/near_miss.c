/* Knows archives, web pages and tables that lack a column, so that a refusal can say what to do next. */
#include "read/near_miss.h"

#include "io/csv.h"

static const struct {
    size_t offset;
    const char *magic, *explanation;
} signatures[] = {
    {0, "PK\x03\x04", "it is a zip archive or a workbook; unpack it, or save the sheet as CSV"},
    {257, "ustar", "it is a tar archive; unpack it and give the folder"},
    {0, "7z\xBC\xAF", "it is a 7-Zip archive; unpack it and give the folder"},
    {0, "BZh", "it is compressed with bzip2; unpack it with `bunzip2`"},
    {0, "\x04\x22\x4D\x18", "it is compressed with LZ4; unpack it with `unlz4`"},
    {0, "version https://git-lfs", "it is a Git LFS pointer; fetch the file itself with `git lfs pull`"},
};

static const struct {
    const char *headings, *missing;
} partial_headers[] = {
    {"name|accelerator core|duration", "Start Time(us)"},
    {"name|accelerator core|start time", "Duration(us)"},
    {"accelerator core|start time|duration", "Name"},
    {"name|percent|count|argument shapes", "Duration (us)"},
    {"duration (us)|percent|count", "Name"},
    {"kernel_name|correlation_id|end_timestamp", "Start_Timestamp"},
    {"kernel_name|correlation_id|start_timestamp", "End_Timestamp"},
    {"kernel_name|start_timestamp|end_timestamp", "Correlation_Id"},
    {"dispatch_id|start_timestamp|end_timestamp", "Kernel_Name"},
};

static size_t line_of(slice head, const char *at)
{
    size_t line = 1;
    for (const char *each = head.at; each < at; each++)
        line += *each == '\n';
    return line;
}

const char *explain_near_miss(source *input)
{
    slice head = source_head(input);
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (head.length > signatures[i].offset &&
            slice_starts(slice_from(head, signatures[i].offset), signatures[i].magic))
            return signatures[i].explanation;
    slice opening = source_text_head(input);
    if (holds_any((slice){opening.at, MIN(opening.length, strlen("<!doctype html"))}, "<!doctype html|<html"))
        return "it is a web page; if it was downloaded, fetch the raw file";
    const char *brace = memchr(head.at, '{', head.length);
    if (brace && (slice_find(head, "\"traceEvents\"") || slice_find(head, "\"schemaVersion\"") ||
                  slice_find(head, "\"rocprofiler-sdk-tool\"")))
        return arena_printf(input->arena, "other text comes before the JSON on line %zu; keep only the JSON",
                            line_of(head, brace));
    if (csv_has_header(input, "counter_name|counter_value") || csv_has_header(input, "totaldurationns|averagens"))
        return "it holds rocprofv3's counters or totals; record a timeline with `rocprofv3 --runtime-trace`";
    for (size_t i = 0; i < COUNT_OF(partial_headers); i++)
        if (csv_has_header(input, partial_headers[i].headings))
            return arena_printf(input->arena, "the table has no column \"%s\"; give it as the profiler wrote it",
                                partial_headers[i].missing);
    return NULL;
}
