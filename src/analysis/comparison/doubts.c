/* Reasons why the traced change may not be the real one: a capture is damaged, or the two were not made alike. A gate
 * that meets one of these cannot decide. */
#include <math.h>

#include "analysis/comparison/comparison.h"

/* Time outside ops varies by some percent of a step. A change of more than this share is one that the rows miss. */
#define NOTABLE_UNSEEN_SHARE 0.1

/* How a run was captured, over all its chosen files. */
typedef struct {
    bool is_known; /* Reports without a timeline, and the digests of older releases, do not say. */
    unsigned profiler, options;
} capture_setup;

static const char *const profiler_names[] = {
    [PROFILER_KINETO] = "PyTorch's profiler",
    [PROFILER_NSIGHT] = "Nsight Systems",
    [PROFILER_ROCPROF] = "AMD's profiler",
    [PROFILER_ASCEND] = "Ascend's profiler",
    [PROFILER_OPLEDGER] = "opledger's recorder",
    [PROFILER_XLA] = "the profiler of JAX or TensorFlow",
    [PROFILER_OPLEDGER_CUPTI] = "opledger's recorder with CUPTI",
};

static void add_doubt(comparison *found, const char *code, const char *evidence, const char *remedy)
{
    vec_push(found->arena, &found->doubts, (comparison_doubt){code, evidence, remedy});
}

static const char *damage_of(const diagnosis *side)
{
    if (side->incomplete || side->lost_kernels)
        return side->incomplete ? side->incomplete : side->lost_kernels;
    const question *question = &side->basis.in_steps;
    const run *whole = question_run(question, 0);
    EACH(one, &whole->digests)
        EACH(each, &(*one)->anomalies)
            if (damage_in_words(each->key.code) && selects_digest(&question->chosen, *one))
                return damage_in_words(each->key.code);
    EACH(each, &whole->file_notes)
        if (each->code == ANOMALY_UNREADABLE_FILE)
            return "a file could not be read";
    return NULL;
}

static capture_setup setup_of(const question *question)
{
    capture_setup setup = {0};
    EACH(one, &question_run(question, 0)->digests) {
        if (!(*one)->graph.facts.count || !selects_digest(&question->chosen, *one))
            continue;
        const graph_facts *facts = (*one)->graph.facts.at;
        setup.is_known = true;
        setup.options |= facts->capture_options;
        /* A newer release's digest may name a profiler that this one does not know. */
        if (facts->profiler < COUNT_OF(profiler_names))
            setup.profiler = MAX(setup.profiler, facts->profiler);
    }
    return setup;
}

/* Adds "only the new run recorded shapes and stacks", or nothing if there are no such options. */
static void add_own_options(text *to, int side, unsigned options)
{
    static const struct {
        capture_option option;
        const char *name;
    } all[] = {{CAPTURED_SHAPES, "shapes"}, {CAPTURED_STACKS, "stacks"}, {CAPTURED_MEMORY, "memory"}};
    const char *own[COUNT_OF(all)];
    size_t count = 0;
    for (size_t at = 0; at < COUNT_OF(all); at++)
        if (options & all[at].option)
            own[count++] = all[at].name;
    if (count)
        text_printf(to, "%sonly the %s run recorded ", to->count ? ", and " : "", side_name(side));
    for (size_t at = 0; at < count; at++)
        text_printf(to, "%s%s", !at ? "" : at + 1 == count ? " and " : ", ", own[at]);
}

static void compare_setups(comparison *found)
{
    capture_setup old = setup_of(&found->bases[OLD].in_steps), new = setup_of(&found->bases[NEW].in_steps);
    if (!old.is_known || !new.is_known)
        return;
    if (old.profiler && new.profiler && old.profiler != new.profiler) {
        add_doubt(found, "profilers_differ",
                  arena_printf(found->arena, "the profilers differ: the old run was captured by %s, the new by %s",
                               profiler_names[old.profiler], profiler_names[new.profiler]),
                  "each slows the program by its own amount, so capture both with the same one");
        return;
    }
    text options = {.arena = found->arena};
    add_own_options(&options, OLD, old.options & ~new.options);
    add_own_options(&options, NEW, new.options & ~old.options);
    if (options.count)
        add_doubt(found, "options_differ",
                  arena_printf(found->arena, "the capture options differ: %s", text_string(&options)),
                  "each option slows the host and adds evidence for findings, so capture both with the same ones");
}

/* Without a device the rows hold only the ops' time, and so miss a change in Python, a sleep or a wait for data. */
static void compare_time_outside_ops(comparison *found)
{
    const step_basis *old = &found->bases[OLD], *new = &found->bases[NEW];
    if (!old->by_host || !new->by_host || !old->has_steps || !new->has_steps)
        return;
    double whole_ns = (double)(new->median_ns - old->median_ns),
           least_ns = NOTABLE_UNSEEN_SHARE * (double)old->median_ns;
    if (fabs(whole_ns) > least_ns && fabs(whole_ns - step_delta_ns(found)) > fmax(least_ns, fabs(whole_ns) / 2))
        add_doubt(found, "change_outside_ops",
                  arena_printf(found->arena, "a whole step went from %s to %s, mostly outside the ops",
                               as_duration((double)old->median_ns).text, as_duration((double)new->median_ns).text),
                  "`opledger path` on each run shows where that time lies");
}

void find_doubts(comparison *found)
{
    for (int side = 0; side < SIDES; side++) {
        const char *damage = damage_of(found->diagnoses[side]);
        if (damage)
            add_doubt(found, "damaged_capture",
                      arena_printf(found->arena, "the %s capture cannot be trusted: %s", side_name(side), damage),
                      "see `opledger check`, and capture it again");
    }
    compare_setups(found);
    compare_time_outside_ops(found);
    if (found->bases[OLD].by_host != found->bases[NEW].by_host)
        add_doubt(found, "one_without_device",
                  arena_printf(found->arena, "only the %s run has device events",
                               side_name(found->bases[OLD].by_host ? NEW : OLD)),
                  "the ops' host time is compared, and that leaves out what the device did");
}

const char *describe_doubts(arena *owner, const comparison *found)
{
    text all = {.arena = owner};
    EACH(each, &found->doubts)
        text_printf(&all, "%s%s", all.count ? "; " : "", each->evidence);
    return all.count ? text_string(&all) : NULL;
}
