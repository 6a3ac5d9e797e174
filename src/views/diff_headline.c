/* The headline of `diff`: the change of the whole step, as traced and without the profiler, in figures and in words. */
#include <math.h>

#include "views/diff.h"

/* "40.0 ms to 50.0 ms, +10.0 ms (+25%)" */
static const char *describe_change(arena *owner, double old_ns, double new_ns)
{
    return arena_printf(owner, "%s to %s, %s (%s%s)", as_duration(old_ns).text, as_duration(new_ns).text,
                        as_change(new_ns - old_ns).text, new_ns > old_ns ? "+" : "",
                        as_percent(ratio(new_ns - old_ns, old_ns)).text);
}

/* The codes are those of the rows. */
typedef struct {
    const char *code, *words;
} step_verdict;

static step_verdict judge_step(const comparison *found)
{
    double delta_ns = step_delta_ns(found);
    return !found->has_interval                 ? (step_verdict){"unsure", "Unsure, with too few steps"}
           : fabs(delta_ns) <= found->margin_ns ? (step_verdict){"same", "No detectable change"}
           : delta_ns > 0                       ? (step_verdict){"slower", "Slower"}
                                                : (step_verdict){"faster", "Faster"};
}

static const char *describe_traced_change(const comparison *found)
{
    double delta_ns = step_delta_ns(found);
    const char *interval =
        !found->has_interval
            ? ""
            : arena_printf(found->arena, "; 95%% interval %s to %s, from %zu and %zu steps",
                           as_change(delta_ns - found->margin_ns).text, as_change(delta_ns + found->margin_ns).text,
                           found->steps[OLD].count, found->steps[NEW].count);
    return arena_printf(found->arena, "%s%s: %s%s went from %s%s.", judge_step(found).words,
                        found->has_interval && found->doubts.count ? " as traced" : "",
                        found->by_host ? "the ops' host time in " : "", found->has_steps ? "a step" : "the trace",
                        describe_change(found->arena, found->steps[OLD].mean, found->steps[NEW].mean), interval);
}

static const char *describe_real_change(arena *owner, const prediction *const real[SIDES])
{
    for (int side = 0; side < SIDES; side++)
        if (real[side]->refusal)
            return real[side]->model
                       ? arena_printf(owner, "The change without the profiler is not known: in the %s run, %s.",
                                      side_name(side), real[side]->refusal)
                       : NULL;
    bool is_measured = real[OLD]->source != COST_ESTIMATED && real[NEW]->source != COST_ESTIMATED;
    return arena_printf(owner, "Without the profiler, %s: %s.", is_measured ? "as measured" : "by estimate",
                        describe_change(owner, real_step_ns(real[OLD]), real_step_ns(real[NEW])));
}

void add_comparison_headline(table *to, const comparison *found)
{
    double delta_ns = step_delta_ns(found);
    const char *doubts = describe_doubts(found->arena, found);
    const prediction *const real[SIDES] = {found->diagnoses[OLD]->real, found->diagnoses[NEW]->real};
    headline_add_text(to, "verdict", describe_traced_change(found));
    headline_add_text(to, "verdict_code", judge_step(found).code);
    headline_add_text(to, "warning",
                      doubts ? arena_printf(found->arena, "This may not be the real change, because %s.", doubts)
                             : NULL);
    headline_add_integer(to, "has_steps", COLUMN_BOOLEAN, found->has_steps);
    headline_add_integer(to, "by_host", COLUMN_BOOLEAN, found->by_host);
    headline_add_integer(to, "old_steps", COLUMN_COUNT, (int64_t)found->steps[OLD].count);
    headline_add_integer(to, "new_steps", COLUMN_COUNT, (int64_t)found->steps[NEW].count);
    headline_add_integer(to, "old_ns", COLUMN_NS, round_capped(found->steps[OLD].mean));
    headline_add_integer(to, "new_ns", COLUMN_NS, round_capped(found->steps[NEW].mean));
    headline_add_integer(to, "delta_ns", COLUMN_NS, round_capped(delta_ns));
    headline_add_real(to, "delta_share", COLUMN_SHARE, delta_ns / found->steps[OLD].mean);
    headline_add_integer(to, "low_ns", COLUMN_NS,
                         found->has_interval ? round_capped(delta_ns - found->margin_ns) : UNKNOWN);
    headline_add_integer(to, "high_ns", COLUMN_NS,
                         found->has_interval ? round_capped(delta_ns + found->margin_ns) : UNKNOWN);
    headline_add_text(to, "real_change", describe_real_change(found->arena, real));
    for (int side = 0; side < SIDES; side++)
        headline_add_integer(to, side == OLD ? "real_old_ns" : "real_new_ns", COLUMN_NS,
                             real[side]->refusal ? UNKNOWN : round_capped(real_step_ns(real[side])));
    headline_add_integer(to, "real_delta_ns", COLUMN_NS,
                         real[OLD]->refusal || real[NEW]->refusal
                             ? UNKNOWN
                             : round_capped(real_step_ns(real[NEW])) - round_capped(real_step_ns(real[OLD])));
    headline_add_integer(to, "withholds_findings", COLUMN_BOOLEAN,
                         found->diagnoses[OLD]->withholds_findings || found->diagnoses[NEW]->withholds_findings);
}
