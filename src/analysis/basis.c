/* Counts a run's steps and finds how long each took. A sample is one step on one device, and a total is given per
 * step by dividing it by the number of samples. */
#include "analysis/basis.h"

#include <assert.h>

#include "base/sort.h"
#include "base/units.h"

#define BY_SAMPLE (BY_RANK | BY_DEVICE | BY_CAPTURE | BY_STEP)

static step_times times_of_samples(const question *question, const rollup *samples, bool by_host)
{
    step_times times = {0};
    EACH(each, &samples->groups) {
        group_key key = each->key;
        key.site.device = 0;
        struct step_time *step = map_row(question->scratch, &times, &key);
        /* The ranges of steps are added below. Work outside them has none. */
        step->time_ns = by_host && key.step != UNKNOWN ? 0 : MAX(step->time_ns, wall_or_self_ns(&each->sum, by_host));
    }
    EACH(one, &samples->run->digests) {
        for (size_t at = 0; by_host && at < (*one)->steps.count; at++) {
            const digest_step *step = &(*one)->steps.at[at];
            group_key key = {.rank = (int32_t)(*one)->header.rank, .capture = (*one)->capture, .step = step->number};
            uint32_t row = map_find(&times, &key);
            if (row != NONE)
                times.at[row].time_ns = MAX(times.at[row].time_ns, step->host_ns);
        }
    }
    return times;
}

step_times find_step_times(const question *question, bool by_host)
{
    return times_of_samples(question, question_rollup(question, 0, BY_SAMPLE, by_host ? OF_HOST : OF_WALL), by_host);
}

static void count_samples(step_basis *basis, rollup *samples)
{
    rollup_sort(samples, ORDER_BY_KEY);
    const group *previous = NULL;
    size_t steps = 0;
    EACH(each, &samples->groups) {
        if (basis->has_steps && each->key.step == UNKNOWN)
            continue;
        bool new_rank = !previous || previous->key.rank != each->key.rank;
        bool new_device = new_rank || previous->key.site.device != each->key.site.device;
        basis->ranks += new_rank;
        basis->devices += new_device;
        steps = new_device ? 1 : steps + 1;
        basis->steps = MAX(basis->steps, steps);
        basis->samples++;
        previous = each;
    }
    assert(basis->ranks <= basis->devices && (double)basis->devices <= basis->samples);
    basis->samples = MAX(basis->samples, 1);
}

void count_step_kinds(const question *question, size_t counts[STEP_KIND_COUNT])
{
    size_t most[STEP_KIND_COUNT] = {0};
    EACH(one, &question_run(question, 0)->digests) {
        size_t own[STEP_KIND_COUNT] = {0};
        for (uint32_t at = 0; selects_digest(&question->chosen, *one) && at < (*one)->steps.count; at++)
            own[(*one)->steps.at[at].batch.kind] += selects_digest_step(&question->chosen, *one, at);
        for (step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
            most[kind] = MAX(most[kind], own[kind]);
    }
    for (step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
        counts[kind] += most[kind];
}

question about_typical_kind(const question *question)
{
    size_t counts[STEP_KIND_COUNT] = {0};
    count_step_kinds(question, counts);
    step_kind typical = typical_step_kind(counts);
    struct question narrowed = *question;
    for (step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
        if (kind != typical && counts[kind])
            narrowed.chosen.kinds = 1u << typical;
    return narrowed;
}

const char *typical_kind_note(const question *question)
{
    size_t counts[STEP_KIND_COUNT] = {0};
    count_step_kinds(question, counts);
    step_kind typical = typical_step_kind(counts);
    text others = {.arena = question->scratch};
    for (step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
        if (kind != typical && counts[kind])
            text_printf(&others, "%s%zu %s step%s", others.count ? ", " : "", counts[kind],
                        kind ? step_kind_names[kind] : "other", plural((double)counts[kind]));
    return others.count ? arena_printf(question->scratch,
                                       "figures for a step are about %s steps, and leave out %s; --kind picks another "
                                       "kind, and `opledger serving` shows them all",
                                       step_kind_names[typical], text_string(&others))
                        : NULL;
}

step_basis find_step_basis(const question *question)
{
    size_t counts[STEP_KIND_COUNT] = {0};
    count_step_kinds(question, counts);
    step_basis basis = {.in_steps = about_typical_kind(question),
                        .kind = step_kind_names[typical_step_kind(counts)],
                        .kind_note = typical_kind_note(question),
                        .by_host = !has_device_events(question_run(question, 0), &question->chosen)};
    basis.in_steps.answer = question->scratch;
    unsigned of = basis.by_host ? OF_HOST : OF_WALL;

    /* A step counts even if the chosen module or phase has nothing in it. */
    struct question whole_steps = about_whole_steps(&basis.in_steps);
    rollup *samples = question_rollup(&whole_steps, 0, BY_SAMPLE, of);
    EACH(each, &samples->groups)
        basis.has_steps |= each->key.step != UNKNOWN;
    count_samples(&basis, samples);

    step_times steps = times_of_samples(question, samples, basis.by_host);
    i64_vec times = {0};
    EACH(each, &steps)
        if (!basis.has_steps || each->key.step != UNKNOWN)
            vec_push(question->scratch, &times, each->time_ns);
    basis.median_ns = median(times.at, times.count);
    basis.shortest_ns = times.count ? times.at[0] : 0;
    basis.longest_ns = times.count ? vec_last(&times) : 0;

    basis.in_steps.chosen.in_steps_only = basis.has_steps;
    basis.sum = question_rollup(&basis.in_steps, 0, 0, OF_ALL)->sum;
    const totals *all = &question_rollup(question, 0, 0, OF_ALL)->sum;
    basis.has_work_outside = memcmp(all, &basis.sum, sizeof *all) != 0;
    struct question every_kind = basis.in_steps;
    every_kind.chosen.kinds = question->chosen.kinds;
    const totals *in_steps = basis.kind_note ? &question_rollup(&every_kind, 0, 0, OF_ALL)->sum : &basis.sum;
    basis.outside_ns = basis_time(&basis, all) - basis_time(&basis, in_steps);
    return basis;
}
