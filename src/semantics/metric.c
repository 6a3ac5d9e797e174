/* The spellings are those of Nsight Systems, which differ between its releases and between generations of GPUs. */
#include "semantics/metric.h"

#include "semantics/rule.h"

#define PERCENT_SUFFIX " [Throughput %]"

const char *const main_metric_names[MAIN_METRIC_COUNT] = {"sm_active", "sm_issue", "tensor_active", "dram_read",
                                                          "dram_write"};

/* Each is one more than its place in the list above, since 0 stands for no match. */
enum { SM_ACTIVE = 1, SM_ISSUE, TENSOR_ACTIVE, DRAM_READ, DRAM_WRITE };

FIRST_MATCH_RULES(main_metrics,
                  {SM_ACTIVE, NAME_IS_ANY_CASE, "sm_active|SM Active|SMs Active", "SMs Active", "GR Active"},
                  {SM_ISSUE, NAME_IS_ANY_CASE, "sm_issue|SM Issue|SMs Issue", "SM Issue", "SM Issue Stalls"},
                  {TENSOR_ACTIVE, NAME_IS_ANY_CASE, "tensor_active|Tensor Active|Tensor Active / FP16 Active",
                   "Tensor Active", "FP16 Active"},
                  {DRAM_READ, NAME_IS_ANY_CASE, "dram_read|DRAM Read Throughput|DRAM Read Bandwidth",
                   "DRAM Read Bandwidth", "DRAM Read Bandwidth [GB/s]"},
                  {DRAM_WRITE, NAME_IS_ANY_CASE, "dram_write|DRAM Write Throughput|DRAM Write Bandwidth",
                   "DRAM Write Throughput", "PCIe Write Throughput"});

FIRST_MATCH_RULES(clock_rates, {true, NAME_HOLDS_ANY_CASE, "clock", "GPC Clock Frequency [MHz]", "Compute Blocks"});

bool metric_is_clock_rate(slice spelling)
{
    return meaning_of(&clock_rates, spelling);
}

/* Other units than percent stay in the name, since one counter can come in several. */
static series plainly_named(trace *whole, series spelled)
{
    slice spelling = name_slice(whole->names, spelled.key.name);
    bool has_suffix = slice_ends(spelling, PERCENT_SUFFIX);
    spelling.length -= has_suffix ? strlen(PERCENT_SUFFIX) : 0;
    unsigned main_metric = meaning_of(&main_metrics, spelling);
    spelled.key.name = trace_name(whole, main_metric ? slice_of(main_metric_names[main_metric - 1]) : spelling);
    spelled.is_percent = has_suffix || main_metric;
    return spelled;
}

void name_series(trace *whole)
{
    size_t count = whole->series.count;
    if (!count)
        return;
    __typeof__(whole->series) named = {0};
    uint32_t *new_rows = NEW_ARRAY(whole->arena, uint32_t, count);
    for (size_t at = 0; at < count; at++) {
        series plain = plainly_named(whole, whole->series.at[at]);
        new_rows[at] = map_intern(whole->arena, &named, &plain.key);
        named.at[new_rows[at]] = plain;
    }
    whole->series = named;
    for (size_t at = 0; named.count < count && at < whole->samples.count; at++)
        whole->samples.at[at].series = new_rows[whole->samples.at[at].series];
}
