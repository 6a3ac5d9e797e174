#include "analysis/step_list.h"

#include "analysis/step_difference.h"
#include "base/sort.h"

/* A step is slow from this many times the median of its rank's steps of the same kind. */
#define SLOW_RATIO 1.1
enum { FEWEST_PEERS = 3 };

typedef MAP(listed_step) step_map;

static void add_cell(listed_step *to, const site *where, const cell *one)
{
    if (where->role == SITE_DEVICE) {
        to->events += one->count;
        to->device_ns += one->total_ns;
        to->kind_ns[where->kind] += one->own_ns;
    } else if (where->role == SITE_IDLE) {
        to->idle_ns += one->own_ns;
    }
}

static void add_digest(step_map *steps, const question *question, const digest *one, const bool *site_is_chosen)
{
    const run *whole = question_run(question, 0);
    for (uint32_t at = 0; at < one->steps.count; at++) {
        if (!selects_digest_step(&question->chosen, one, at))
            continue;
        step_identity key = key_of_step(one, at);
        listed_step *step = map_row(question->scratch, steps, &key);
        step->range = &one->steps.at[at];
        step->host_ns += step->range->host_ns;
    }
    EACH(each, &one->cells) {
        if (!site_is_chosen[each->key.site] || !selects_digest_step(&question->chosen, one, each->key.step))
            continue;
        step_identity key = key_of_step(one, each->key.step);
        add_cell(map_row(question->scratch, steps, &key), &whole->sites.at[each->key.site], each);
    }
}

static void add_times(step_map *steps, const question *question)
{
    struct question apart = *question;
    apart.scratch = arena_child(question->scratch);
    step_times times = find_step_times(&apart, !has_device_events(question_run(question, 0), &question->chosen));
    EACH(step, steps) {
        uint32_t timed = map_find(&times, &step->key);
        step->time_ns = timed == NONE ? UNKNOWN : times.at[timed].time_ns;
    }
    arena_clear(apart.scratch);
}

/* Steps compare as unsigned, so that the work outside them comes last. */
static bool comes_before(const void *context, uint32_t a, uint32_t b)
{
    const step_identity *x = &((const listed_step *)context)[a].key, *y = &((const listed_step *)context)[b].key;
    return x->rank != y->rank         ? x->rank < y->rank
           : x->capture != y->capture ? x->capture < y->capture
                                      : (uint64_t)x->step < (uint64_t)y->step;
}

static int compare_falling_times(const void *a, const void *b, const void *context)
{
    const listed_step *steps = context;
    return COMPARE(steps[*(const uint32_t *)b].time_ns, steps[*(const uint32_t *)a].time_ns);
}

static void explain_slow_steps(const question *question, step_list *list)
{
    arena *scratch = arena_child(question->scratch);
    MAP(struct peer_group {
        struct peer_key {
            int32_t rank;
            uint32_t kind;
        } key;
        u32_vec rows;
    }) peers = {0};
    EACH(row, &list->order) {
        const listed_step *step = &list->steps[*row];
        if (!step->range || step->time_ns <= 0)
            continue;
        struct peer_group *same =
            map_row(scratch, &peers, &((struct peer_key){step->key.rank, step->range->batch.kind}));
        vec_push(scratch, &same->rows, *row);
    }
    /* Each begins with its row, which is what the comparison reads. */
    VEC(struct slow_step { uint32_t row, typical_row; }) slow = {0};
    EACH(same, &peers) {
        vec_sort(scratch, &same->rows, compare_falling_times, list->steps);
        for (size_t at = 0; same->rows.count >= FEWEST_PEERS && at < MOST_EXPLAINED_STEPS; at++) {
            struct slow_step pair = {same->rows.at[at], same->rows.at[same->rows.count / 2]};
            if ((double)list->steps[pair.row].time_ns >= SLOW_RATIO * (double)list->steps[pair.typical_row].time_ns)
                vec_push(scratch, &slow, pair);
        }
    }
    vec_sort(scratch, &slow, compare_falling_times, list->steps);
    for (size_t at = 0; at < MIN(slow.count, MOST_EXPLAINED_STEPS); at++) {
        list->slow[at].step = &list->steps[slow.at[at].row];
        list->slow[at].difference =
            step_difference(question, &list->slow[at].step->key, &list->steps[slow.at[at].typical_row].key);
    }
    arena_clear(scratch);
}

step_list list_steps(const question *question)
{
    arena *scratch = question->scratch;
    step_list list = {.run = question_run(question, 0)};
    const bool *site_is_chosen = chosen_sites(scratch, list.run, &question->chosen, OF_ALL);
    step_map steps = {0};
    EACH(one, &list.run->digests)
        if (selects_digest(&question->chosen, *one))
            add_digest(&steps, question, *one, site_is_chosen);
    arena_release(scratch, steps.index.slots);
    add_times(&steps, question);
    list.steps = steps.at;

    MAP(int32_t) ranks_with_steps = {0};
    EACH(step, &steps)
        if (step->range)
            map_intern(scratch, &ranks_with_steps, &step->key.rank);
    list.has_ranges = ranks_with_steps.count > 0;
    const uint32_t *order = sorted_rows(scratch, steps.count, comes_before, steps.at);
    for (size_t at = 0; at < steps.count; at++) {
        const listed_step *step = &steps.at[order[at]];
        /* Ops outside steps would make a row of nothing but zeros. */
        if (step->range || step->events || step->idle_ns || map_find(&ranks_with_steps, &step->key.rank) == NONE)
            vec_push(scratch, &list.order, order[at]);
    }
    explain_slow_steps(question, &list);
    return list;
}
