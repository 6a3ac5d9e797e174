/* Counts a run's steps and finds how long each took. A sample is one step on one device, and a total is given per
 * step by dividing it by the number of samples. */
#include "analysis/basis.h"

#include <assert.h>

#include "base/sort.h"
#include "base/units.h"

sample_map find_samples(const question *question, bool by_host)
{
    const run *whole = question_run(question, 0);
    const bool *is_chosen = chosen_sites(question->scratch, whole, &question->chosen, by_host ? OF_HOST : OF_WALL);
    sample_map samples = {0};
    EACH(one, &whole->digests) {
        if (!selects_digest(&question->chosen, *one))
            continue;
        /* Cells come mostly step by step, so the last sample is tried first. */
        struct device_sample *last = NULL;
        EACH(each, &(*one)->cells) {
            if (!is_chosen[each->key.site] || !selects_digest_step(&question->chosen, *one, each->key.step))
                continue;
            struct sample_key key = {key_of_step(*one, each->key.step), whole->sites.at[each->key.site].device};
            if (!last || memcmp(&last->key, &key, sizeof key) != 0)
                last = map_row(question->scratch, &samples, &key);
            last->time_ns += each->own_ns;
        }
    }
    return samples;
}

static step_times times_of_samples(const question *question, const sample_map *samples, bool by_host)
{
    step_times times = {0};
    EACH(each, samples) {
        struct step_time *step = map_row(question->scratch, &times, &each->key.of);
        /* The ranges of steps are added below. Work outside them has none. */
        step->time_ns = by_host && step->key.step != UNKNOWN ? 0 : MAX(step->time_ns, each->time_ns);
    }
    EACH(one, &question_run(question, 0)->digests) {
        for (uint32_t at = 0; by_host && at < (*one)->steps.count; at++) {
            step_identity key = key_of_step(*one, at);
            uint32_t row = map_find(&times, &key);
            if (row != NONE)
                times.at[row].time_ns = MAX(times.at[row].time_ns, (*one)->steps.at[at].host_ns);
        }
    }
    return times;
}

step_times find_step_times(const question *question, bool by_host)
{
    sample_map samples = find_samples(question, by_host);
    arena_release(question->scratch, samples.index.slots);
    step_times times = times_of_samples(question, &samples, by_host);
    vec_free(question->scratch, &samples);
    return times;
}

static void count_samples(step_basis *basis, const sample_map *samples, arena *scratch)
{
    MAP(int32_t) ranks = {0};
    MAP(struct {
        struct device_key {
            int32_t rank, device;
        } key;
        size_t steps;
    }) devices = {0};
    EACH(each, samples) {
        if (basis->has_steps && each->key.of.step == UNKNOWN)
            continue;
        struct device_key key = {each->key.of.rank, (int32_t)each->key.device};
        size_t steps = ++map_row(scratch, &devices, &key)->steps;
        if (steps == 1)
            map_intern(scratch, &ranks, &key.rank);
        basis->steps = MAX(basis->steps, steps);
        basis->samples++;
    }
    basis->ranks = ranks.count;
    basis->devices = devices.count;
    assert(basis->ranks <= basis->devices && (double)basis->devices <= basis->samples);
    basis->samples = MAX(basis->samples, 1);
}

/* What this works with grows with the steps, and is freed at once. */
static void measure_steps(step_basis *basis)
{
    /* A step counts even if the chosen module or phase has nothing in it. */
    question whole_steps = about_whole_steps(&basis->in_steps);
    arena *scratch = whole_steps.scratch = arena_child(whole_steps.scratch);
    sample_map samples = find_samples(&whole_steps, basis->by_host);
    arena_release(scratch, samples.index.slots);
    EACH(each, &samples)
        basis->has_steps |= each->key.of.step != UNKNOWN;
    count_samples(basis, &samples, scratch);

    step_times steps = times_of_samples(&whole_steps, &samples, basis->by_host);
    vec_free(scratch, &samples);
    i64_vec times = {0};
    EACH(each, &steps)
        if (!basis->has_steps || each->key.step != UNKNOWN)
            vec_push(scratch, &times, each->time_ns);
    basis->median_ns = median(times.at, times.count);
    basis->shortest_ns = times.count ? times.at[0] : 0;
    basis->longest_ns = times.count ? vec_last(&times) : 0;
    arena_clear(scratch);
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
    measure_steps(&basis);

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
