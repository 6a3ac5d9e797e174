/* Divides the FLOPs of matrix ops by the time that they took, and compares that rate with the device's peak. */
#include "analysis/efficiency.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

efficiency group_efficiency(const rollup *rolled, const group *one, const peak_rates *peak)
{
    efficiency found = {group_measure(rolled, one, MEASURE_FLOPS), UNKNOWN, UNKNOWN, NAN, NAN, 0};
    int64_t stated = group_measure(rolled, one, MEASURE_STATED_FLOPS);
    if (stated != UNKNOWN) /* the program's own count; no time is kept with it */
        found.flops = stated;
    if (stated != UNKNOWN || found.flops == UNKNOWN)
        return found;
    found.bytes = group_measure(rolled, one, MEASURE_TENSOR_BYTES);
    found.estimated_ns = group_measure(rolled, one, MEASURE_ESTIMATED);
    double at_peak_ns = 0;
    for (precision of = 0; of < PRECISION_COUNT; of++) {
        int64_t flops = group_measure(rolled, one, measure_timed_flops[of]);
        if (flops == UNKNOWN)
            continue;
        found.timed_flops += (double)flops;
        at_peak_ns += peak->flops_per_ns[of] > 0 ? (double)flops / peak->flops_per_ns[of] : NAN;
    }
    if (covers_most((double)found.estimated_ns, (double)device_or_self_ns(&one->sum))) {
        found.tflops = found.timed_flops / (double)found.estimated_ns / 1000;
        found.peak_share = credible_peak_share(at_peak_ns / (double)found.estimated_ns);
    }
    return found;
}

void add_efficiency_columns(table *to)
{
    TABLE_COLUMNS(to, {"flops", COLUMN_COUNT}, {"tensor_bytes", COLUMN_BYTES}, {"estimated_ns", COLUMN_NS},
                  {"tflops", COLUMN_REAL}, {"peak_share", COLUMN_SHARE});
}

void put_efficiency(table *to, efficiency found)
{
    put_known(to, found.flops);
    put_known(to, found.bytes);
    put_known(to, found.estimated_ns);
    put_real(to, found.tflops);
    put_real(to, found.peak_share);
}

const char *describe_efficiency(const question *question)
{
    const rollup *rolled = question_rollup(question, 0, 0, OF_ALL);
    peak_rates peak = find_peak_rates(question);
    efficiency found = rolled->groups.count ? group_efficiency(rolled, rolled->groups.at, &peak) : (efficiency){0};
    if (found.estimated_ns <= 0)
        return NULL;
    text line = {.arena = question->scratch};
    text_printf(&line, "Matrix products, convolutions and attention with shapes (%s of %s time) run at %s TFLOP/s",
                as_percent(ratio((double)found.estimated_ns, (double)device_or_self_ns(&rolled->sum))).text,
                rolled->sum.events ? "device" : "op",
                as_real(found.timed_flops / (double)found.estimated_ns / 1000).text);
    roof_totals roof = find_roofline(question, 0, false).of_matrix_ops;
    if (covers_most(judged_ns(&roof), roof.time_ns))
        text_printf(&line, ", %s of their roof, which is mostly %s",
                    as_percent(1 - lost_ns(&roof) / judged_ns(&roof)).text, bound_name(&roof));
    else if (!isnan(found.peak_share))
        text_printf(&line, ", %s of peak", as_percent(found.peak_share).text);
    text_add_char(&line, '.');
    return text_string(&line);
}
