/* One sentence on what binds the step. */
#include <math.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/roofline.h"
#include "base/text.h"
#include "semantics/kernel_name.h"

#define MOSTLY 0.5
#define NEARLY_ALL 0.7

/* With less slack than this, and this much of the step in host gaps, the host sets the pace whatever the device does.
 */
#define NO_SLACK 0.1
#define SOME_IDLE 0.15

/* A verdict should fit two lines, and the time from launch to start is what it can best spare. */
enum { LONGEST_WITH_LEAD = 150 };

static void decide(diagnosis *found, const char *code, const char *sentence)
{
    found->verdict_code = code;
    found->verdict = sentence;
}

/* "The device idles 168 ms (76%) of a 220 ms step" ends so. */
static const char *of_whole(const diagnosis *found)
{
    /* The verdict is about the mean step. A few long steps can put that far from the median, which a screen shows too.
     */
    const double far = 1.25;
    if (found->basis.has_steps && found->wall_ns > far * (double)found->basis.median_ns)
        return arena_printf(found->arena, "of the %s mean step (the median is %s)", as_duration(found->wall_ns).text,
                            as_duration((double)found->basis.median_ns).text);
    return arena_printf(found->arena, found->basis.has_steps ? "of the %s step" : "of %s",
                        as_duration(found->wall_ns).text);
}

static void judge_pipeline(diagnosis *found)
{
    const pipeline *stages = &found->pipeline;
    decide(found, "communication",
           arena_printf(
               found->arena, "Pipeline bubble: a stage waits for its neighbours for %s of the step on average; %s",
               as_percent(ratio(stages->bubble_ns, stages->step_ns)).text, describe_stages(found->arena, stages)));
}

static void judge_host_only(diagnosis *found)
{
    if (found->wall_ns > 0 && found->loading_ns > found->wall_ns)
        decide(found, "data",
               arena_printf(found->arena, "Data-bound: the loader takes %s, and all the ops %s",
                            as_duration(found->loading_ns).text, as_duration(found->wall_ns).text));
    else if (has_bubble(found) && found->pipeline.bubble_ns >= SOME_IDLE * found->pipeline.step_ns)
        judge_pipeline(found);
    else if (found->slow_rank)
        decide(found, "communication",
               arena_printf(found->arena,
                            "Waiting for rank %lld: the other ranks spend most of the step waiting for it",
                            (long long)found->slow_rank->rank));
    else
        decide(found, "unknown",
               found->wall_ns > 0 ? "No device events, so this is the host's time alone"
                                  : "Cannot tell: there is no op and no device event");
}

static void judge_idle(diagnosis *found)
{
    const char *idles =
        arena_printf(found->arena, "the device idles %s %s, with %s of compute", time_and_share(found, found->idle_ns),
                     of_whole(found), as_duration(found->kind_ns[KIND_COMPUTE]).text);
    double hosts_ns = found->cause_ns[CAUSE_HOST] + found->detail_ns[DETAIL_RUNTIME_QUEUE];
    if (hosts_ns < MOSTLY * found->idle_ns)
        decide(found, "unknown",
               arena_printf(found->arena, "Cannot tell why: %s, and %s", idles,
                            found->cause_ns[CAUSE_UNKNOWN] > found->cause_ns[CAUSE_QUEUED]
                                ? "the launches were not recorded"
                            : found->late_clock ? "the clocks disagree on whether it waited for the host"
                                                : "its work was already queued"));
    else if (found->detail_ns[DETAIL_DATA] >= MOSTLY * found->idle_ns)
        decide(found, "data", arena_printf(found->arena, "Data-bound: %s", idles));
    else if (found->short_host_ns >= NEARLY_ALL * (found->idle_ns + found->kind_ns[KIND_COMM]) && !found->inflated_host)
        decide(found, "launches", arena_printf(found->arena, "Launch-bound: %s", idles));
    else
        decide(found, "host", arena_printf(found->arena, "Host-bound: %s", idles));
}

/* The share of device time, communication aside, in ops that wait for the device's memory. A kernel with hardly any
 * work is bound by the time that it takes to start, and does not count. */
static double memory_bound_share(const diagnosis *found, const roof_totals *roof)
{
    return ratio(roof->bound_ns[BOUND_MEMORY] - roof->tiny_ns,
                 (double)(found->basis.sum.device_ns - found->basis.sum.comm_device_ns));
}

static const char *compute_title(const diagnosis *found, const roof_totals *roof)
{
    return memory_bound_share(found, roof) >= NEARLY_ALL ? "Memory" : "Compute";
}

static void add_memory_bound_part(text *sentence, const diagnosis *found, const roof_totals *roof)
{
    if (memory_bound_share(found, roof) >= MOSTLY)
        text_printf(sentence, "; memory-bound ops take %s, at %s of the bandwidth",
                    as_duration(roof->bound_ns[BOUND_MEMORY] / found->basis.samples).text,
                    as_percent(roof->roof_ns[BOUND_MEMORY] / roof->bound_ns[BOUND_MEMORY]).text);
}

static void judge_compute(diagnosis *found)
{
    roof_totals roof = find_roofline(&found->basis.in_steps, 0, false).sum;
    text sentence = {.arena = found->arena};
    text_printf(&sentence, "%s-bound: the device is busy for %s %s", compute_title(found, &roof),
                time_and_share(found, found->busy_ns), of_whole(found));
    rollup *kernels = question_rollup(&found->basis.in_steps, 0, BY_KERNEL, OF_COMPUTE);
    rollup_sort(kernels, ORDER_BY_WALL);
    /* Variants of one kernel differ at the end of its name, as with a fused activation. */
    const char *top = kernels->groups.count ? rollup_text(kernels, kernels->groups.at[0].key.site.kernel) : "";
    int64_t top_ns = 0;
    EACH(each, &kernels->groups)
        top_ns += starts_with(rollup_text(kernels, each->key.site.kernel), top) ? each->sum.exposed_ns : 0;
    double heavy_ns =
        found->class_ns[CLASS_MATRIX] + found->class_ns[CLASS_CONVOLUTION] + found->class_ns[CLASS_ATTENTION];
    if (per_step(&found->basis, top_ns) >= MOSTLY * found->busy_ns)
        text_printf(&sentence, ", %s of it in %.60s", as_duration(per_step(&found->basis, top_ns)).text,
                    short_kernel_name(found->arena, top));
    else if (heavy_ns < MOSTLY * found->busy_ns && found->class_ns[CLASS_OTHER] < MOSTLY * found->busy_ns)
        text_printf(&sentence, ", %s of it outside matrix products, convolutions and attention",
                    as_percent(1 - ratio(heavy_ns, found->busy_ns)).text);
    add_memory_bound_part(&sentence, found, &roof);
    decide(found, "compute", text_string(&sentence));
}

/* The share of the real step's critical path that the host holds. */
static double host_share_of_path(const diagnosis *found)
{
    return ratio(found->path.binding_ns[RESOURCE_HOST] + found->path.binding_ns[RESOURCE_DATA],
                 real_step_ns(found->real));
}

/* The trace shows an idle device, but the device binds the step once the profiler's cost is out. */
static void judge_real_step(diagnosis *found)
{
    static const char *const codes[KIND_COUNT] = {"compute", "communication", "copies"};
    static const char *const titles[KIND_COUNT] = {"Compute", "Communication", "Copy"};
    resource kind = found->path.bound_by;
    roof_totals roof = find_roofline(&found->basis.in_steps, 0, false).sum;
    decide(found, codes[kind],
           arena_printf(found->arena,
                        "%s-bound: the device sets the pace for %s of the real step, which takes about %s; it idles %s "
                        "in this trace mostly because the profiler slows the host",
                        kind == RESOURCE_COMPUTE ? compute_title(found, &roof) : titles[kind],
                        as_percent(1 - host_share_of_path(found)).text, as_duration(real_step_ns(found->real)).text,
                        time_and_share(found, found->idle_ns)));
}

static void judge_device(diagnosis *found)
{
    const double *kind_ns = found->kind_ns;
    double largest_ns = fmax(kind_ns[KIND_COMPUTE], fmax(kind_ns[KIND_COMM], kind_ns[KIND_COPY]));
    bool host_sets_pace =
        of_step(found, found->slack_ns) < NO_SLACK && of_step(found, found->cause_ns[CAUSE_HOST]) >= SOME_IDLE;
    bool looks_idle = found->idle_ns > largest_ns || (host_sets_pace && largest_ns > kind_ns[KIND_COMPUTE]);
    bool is_predicted = !found->real->refusal;
    double cost_ns = is_predicted ? found->real->traced_ns - real_step_ns(found->real) : 0;
    if (looks_idle && is_predicted && found->path.bound_by <= RESOURCE_COPY && host_share_of_path(found) < MOSTLY &&
        cost_ns >= MOSTLY * found->idle_ns) {
        judge_real_step(found);
        return;
    }
    /* A device that is mostly busy can still be fed just in time, and then a faster kernel saves nothing. */
    bool is_fed_late = is_predicted && host_share_of_path(found) >= NEARLY_ALL && kind_ns[KIND_COMPUTE] >= largest_ns &&
                       found->idle_ns - cost_ns >= SOME_IDLE * real_step_ns(found->real);
    if (looks_idle || is_fed_late)
        judge_idle(found);
    else if (kind_ns[KIND_COMPUTE] >= largest_ns)
        judge_compute(found);
    else if (kind_ns[KIND_COMM] >= largest_ns && has_bubble(found) && found->pipeline.bubble_ns >= MOSTLY * largest_ns)
        judge_pipeline(found);
    else if (kind_ns[KIND_COMM] >= largest_ns && found->peer_wait)
        decide(found, "communication",
               arena_printf(found->arena, "Waiting for a peer: %s; exposed communication takes %s %s", found->peer_wait,
                            time_and_share(found, largest_ns), of_whole(found)));
    else if (kind_ns[KIND_COMM] >= largest_ns && found->slow_rank)
        decide(found, "communication",
               arena_printf(found->arena,
                            "Waiting for rank %lld: exposed communication takes %s %s, mostly as a wait for that rank",
                            (long long)found->slow_rank->rank, time_and_share(found, largest_ns), of_whole(found)));
    else if (kind_ns[KIND_COMM] >= largest_ns)
        decide(found, "communication",
               arena_printf(found->arena, "Communication-bound: exposed communication takes %s %s",
                            time_and_share(found, largest_ns), of_whole(found)));
    else
        decide(found, "copies",
               arena_printf(found->arena, "Copy-bound: memory copies run alone for %s %s",
                            time_and_share(found, largest_ns), of_whole(found)));
    if (found->lead_ns > 0 && !found->late_clock && strlen(found->verdict) <= LONGEST_WITH_LEAD)
        found->verdict = arena_printf(found->arena, "%s; a kernel typically starts %s after its launch", found->verdict,
                                      as_duration(found->lead_ns).text);
}

void reach_verdict(diagnosis *found)
{
    if (found->incomplete)
        decide(found, "incomplete", arena_printf(found->arena, "Incomplete capture: %s", found->incomplete));
    else if (found->basis.by_host || found->wall_ns <= 0)
        judge_host_only(found);
    else
        judge_device(found);
    text sentences = {.arena = found->arena};
    text_add(&sentences, found->verdict);
    EACH(doubt, &found->doubts)
        text_printf(&sentences, "%s%s", doubt == found->doubts.at ? ". Beware: " : "; ", *doubt);
    text_add_char(&sentences, '.');
    found->verdict = text_string(&sentences);
}
