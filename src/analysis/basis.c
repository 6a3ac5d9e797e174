#include "analysis/basis.h"

#include "base/sort.h"

static void add_range_durations(const question *question, const rollup *samples, i64_vec *times)
{
    EACH(one, &samples->run->digests)
        EACH(step, &(*one)->steps) {
            group_key key = {.site.device = -1, .rank = (int32_t)(*one)->header.rank, .step = step->number};
            if (map_find(&samples->groups, &key) != NONE)
                vec_push(question->scratch, times, step->host_ns);
        }
}

step_basis find_step_basis(const question *question)
{
    step_basis basis = {.in_steps = *question,
                        .by_host = !has_device_events(question_run(question, 0), &question->chosen)};
    basis.in_steps.answer = question->scratch;
    unsigned of = basis.by_host ? OF_HOST : OF_WALL;

    /* A step counts even if the chosen module or phase has nothing in it. */
    struct question whole_steps = about_whole_steps(question);
    rollup *samples = question_rollup(&whole_steps, 0, BY_RANK | BY_DEVICE | BY_STEP, of);
    EACH(each, &samples->groups)
        basis.has_steps |= each->key.step != UNKNOWN;
    i64_vec times = {0};
    if (basis.by_host)
        add_range_durations(question, samples, &times);
    bool times_are_ranges = times.count > 0;

    rollup_sort(samples, ORDER_BY_KEY);
    const group *previous = NULL;
    size_t steps = 0;
    EACH(each, &samples->groups) {
        if (basis.has_steps && each->key.step == UNKNOWN)
            continue;
        bool new_rank = !previous || previous->key.rank != each->key.rank;
        bool new_device = new_rank || previous->key.site.device != each->key.site.device;
        basis.ranks += new_rank;
        basis.devices += new_device;
        steps = new_device ? 1 : steps + 1;
        basis.steps = MAX(basis.steps, steps);
        basis.samples++;
        previous = each;
        if (!times_are_ranges)
            vec_push(question->scratch, &times, basis_time(&basis, &each->sum));
    }
    basis.samples = MAX(basis.samples, 1);
    basis.median_ns = median(times.at, times.count);
    basis.shortest_ns = times.count ? times.at[0] : 0;
    basis.longest_ns = times.count ? vec_last(&times) : 0;

    basis.in_steps.chosen.in_steps_only = basis.has_steps;
    basis.sum = question_rollup(&basis.in_steps, 0, 0, OF_ALL)->sum;
    basis.outside_ns = basis_time(&basis, &question_rollup(question, 0, 0, of)->sum) - basis_time(&basis, &basis.sum);
    return basis;
}
