/* Work that a program does only once: loading code, compiling, trying algorithms and filling the allocator's cache.
 *
 * With several steps, the first ones are cold if they are slow for such a reason. The diagnosis then leaves them out.
 * With one step there is nothing to compare, and only a first use that later ones put to shame counts. */
#include "analysis/findings/diagnosis.h"
#include "analysis/replay/changes.h"
#include "base/sort.h"

/* Steps vary by some percent, so a cold one is slower by at least this share. */
#define NOTABLY_SLOWER 0.2

/* Importing or initialising anything takes longer than this, and a scheduler's hiccup less. */
#define SHORTEST_COLD_WORK_NS 10e6

/* cuDNN tries several algorithms for each convolution when it first meets the shapes. */
enum { TUNING_FACTOR = 2 };

typedef enum { COLD_COMPILING, COLD_FIRST_USE, COLD_ALLOCATING, COLD_TUNING, COLD_HOST, COLD_COUNT } cold_cause;

static const char *const cause_words[COLD_COUNT] = {"compiling or loading code", "the first use of some kernels",
                                                    "allocating device memory", "trying algorithms for convolutions",
                                                    "host work that later steps do not repeat"};

typedef struct {
    double step_ns; /* Without the profiler's stalls. */
    double cause_ns[COLD_COUNT];
    double convolutions;
    name_id source; /* Of the longest stretch of host time. */
} step_profile;

static step_profile profile_step(const graph *whole, uint32_t row)
{
    const graph_step *step = &whole->steps.at[row];
    step_profile found = {.step_ns = (double)step->traced_ns};
    double longest_ns = 0;
    for (uint32_t at = step->first_node; at < step->end_node; at++) {
        const node_label *label = node_label_of(whole, at);
        if (label->role == NODE_EVENT && label->work_class == CLASS_CONVOLUTION) {
            found.cause_ns[COLD_TUNING] += whole->nodes.at[at].event.duration_ns;
            found.convolutions++;
        }
        if (label->role != NODE_HOST || is_loading(label) || label->activity == ACTIVITY_COLLECTING)
            continue;
        double time_ns = whole->nodes.at[at].host.duration_ns;
        if (label->marks & MARK_PROFILER) {
            found.step_ns -= time_ns;
            continue;
        }
        found.cause_ns[label->activity == ACTIVITY_COMPILING    ? COLD_COMPILING
                       : label->activity == ACTIVITY_ALLOCATING ? COLD_ALLOCATING
                       : label->patterns & PATTERN_FIRST_USE    ? COLD_FIRST_USE
                                                                : COLD_HOST] += time_ns;
        found.source = time_ns > longest_ns ? label->source : found.source;
        longest_ns = MAX(longest_ns, time_ns);
    }
    return found;
}

/* COLD_COUNT if the step is not cold beside the warm one. */
static cold_cause judge_step(const graph *whole, const step_profile *step, const step_profile *warm)
{
    cold_cause main = COLD_COUNT;
    double most_ns = NOTABLY_SLOWER * warm->step_ns;
    for (cold_cause cause = 0; step->step_ns - warm->step_ns > NOTABLY_SLOWER * warm->step_ns && cause < COLD_COUNT;
         cause++) {
        double excess_ns = step->cause_ns[cause] - warm->cause_ns[cause];
        if (cause == COLD_TUNING &&
            (warm->convolutions == 0 || step->convolutions < TUNING_FACTOR * warm->convolutions))
            continue;
        /* Unexplained host time must double the step. Without a device, a larger input would explain that too. */
        if (cause == COLD_HOST && (main != COLD_COUNT || !whole->facts.at->has_events ||
                                   excess_ns < MAX(warm->step_ns, SHORTEST_COLD_WORK_NS)))
            continue;
        main = excess_ns > most_ns ? cause : main;
        most_ns = MAX(most_ns, excess_ns);
    }
    return main;
}

static int compare_profiles(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const step_profile *)a)->step_ns, ((const step_profile *)b)->step_ns);
}

static cold_steps find_in_member(const prediction *made, const replay_member *member)
{
    const graph *whole = member->graph;
    size_t count = member->steps.count;
    VEC(step_profile) later = {0};
    for (size_t at = count / 2; at < count; at++)
        vec_push(made->arena, &later, profile_step(whole, member->steps.at[at]));
    vec_sort(made->arena, &later, compare_profiles, NULL);
    const step_profile *warm = &later.at[(later.count - 1) / 2];
    cold_steps found = {.warm_ns = warm->step_ns};
    for (; found.count + 1 < count; found.count++) {
        step_profile step = profile_step(whole, member->steps.at[found.count]);
        cold_cause cause = judge_step(whole, &step, warm);
        if (cause == COLD_COUNT)
            break;
        found.excess_ns += step.step_ns - warm->step_ns;
        found.cause = found.cause ? found.cause : cause_words[cause];
        found.source = found.source ? found.source : step.source;
    }
    found.first_warm = whole->steps.at[member->steps.at[found.count]].number;
    /* What a later step does again is no start, but a cost that comes and goes. */
    for (size_t at = found.count; found.count && at < count; at++) {
        step_profile step = profile_step(whole, member->steps.at[at]);
        if (judge_step(whole, &step, warm) != COLD_COUNT &&
            2 * (step.step_ns - warm->step_ns) > found.excess_ns / (double)found.count)
            return (cold_steps){0};
    }
    return found;
}

cold_steps find_cold_steps(const prediction *made)
{
    cold_steps most = {0};
    for (size_t at = 0; made->model && made->has_steps && at < made->model->members.count; at++) {
        const replay_member *member = &made->model->members.at[at];
        cold_steps found = member->is_sampled && member->steps.count > 1 ? find_in_member(made, member) : most;
        most = found.excess_ns > most.excess_ns ? found : most;
    }
    return most;
}

static bool fix_first_use(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context, (void)assumed;
    /* A library makes its first allocations then too. Compiling in a lone step has a finding of its own. */
    if (!is_host_time(item) || !(item->label->patterns & PATTERN_FIRST_USE) ||
        (item->label->activity != ACTIVITY_NONE && item->label->activity != ACTIVITY_ALLOCATING))
        return false;
    remove_work(item->label, effect);
    return true;
}

void find_cold_start(diagnosis *found)
{
    const cold_steps *cold = &found->cold;
    finding added = {
        .code = "cold_start", .title = "A cold start", .remedy = "Run a few steps before you measure or serve"};
    if (cold->count) {
        const char *steps = cold->count > 1 ? arena_printf(found->arena, "%zu steps take", cold->count) : "step takes";
        added.evidence = arena_printf(
            found->arena,
            "the first %s %s longer than later ones of %s, mostly for %s; the other figures are from step %lld on",
            steps, as_duration(cold->excess_ns).text, as_duration(cold->warm_ns).text, cold->cause,
            (long long)cold->first_warm);
        added.once_ns = cold->excess_ns;
        added.command = "steps";
        if (cold->source)
            vec_push(found->arena, &added.sources,
                     (struct work_place){name_text(found->work.run->names, cold->source), cold->excess_ns, 0, NULL});
    } else if (found->real->steps == 1) {
        added.picked = pick_work(&found->work, fix_first_use, NULL, TAKES_ALL);
        added.evidence = arena_printf(found->arena, "first calls, which load code or choose algorithms, take %s%s",
                                      as_duration(added.picked->host_ns).text, name_places(added.picked));
        added.command = "idle --raw";
    } else {
        return;
    }
    add_finding(found, added);
}
