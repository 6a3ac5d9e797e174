#include "trace/metric.h"

#include <math.h>
#include <strings.h>

#define PERCENT_SUFFIX " [Throughput %]"

const char *const main_metric_names[MAIN_METRIC_COUNT] = {"sm_active", "sm_issue", "tensor_active", "dram_read",
                                                          "dram_write"};

static const char *main_name_of(slice spelling)
{
    static const char *const spellings[MAIN_METRIC_COUNT] = {
        "sm_active|SM Active|SMs Active", "sm_issue|SM Issue|SMs Issue",
        "tensor_active|Tensor Active|Tensor Active / FP16 Active", "dram_read|DRAM Read Throughput|DRAM Read Bandwidth",
        "dram_write|DRAM Write Throughput|DRAM Write Bandwidth"};
    for (size_t i = 0; i < MAIN_METRIC_COUNT; i++)
        for (slice rest = slice_of(spellings[i]), one; slice_split(&rest, '|', &one);)
            if (one.length == spelling.length && !strncasecmp(one.at, spelling.at, one.length))
                return main_metric_names[i];
    return NULL;
}

uint32_t trace_series(trace *to, int64_t emitter, slice spelling)
{
    series_key spelled = {emitter, trace_name(to, spelling), 0};
    uint32_t known = map_find(&to->series_by_spelling, &spelled);
    if (known != NONE)
        return to->series_by_spelling.at[known].series;

    /* Other units stay in the name, since one counter can come in several. */
    bool is_percent = slice_ends(spelling, PERCENT_SUFFIX);
    spelling.length -= is_percent ? strlen(PERCENT_SUFFIX) : 0;
    const char *main_name = main_name_of(spelling);
    series_key key = {emitter, trace_name(to, main_name ? slice_of(main_name) : spelling), 0};
    uint32_t at = map_intern(to->arena, &to->series, &key);
    to->series.at[at].is_percent = is_percent || main_name;
    map_row(to->arena, &to->series_by_spelling, &spelled)->series = at;
    return at;
}

void trace_add_sample(trace *to, uint32_t series_at, int64_t time_ns, double number)
{
    if (time_in_range(time_ns) && isfinite(number))
        vec_push(to->arena, &to->samples, (sample){time_ns, number, series_at});
    else
        trace_note(to, ANOMALY_SKIPPED_SAMPLE);
}
