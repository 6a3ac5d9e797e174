/* Takes each rank's steps in order, since what a prefill holds up depends on the steps around it. */
#include "analysis/serving.h"

#include <math.h>

#include "analysis/basis.h"
#include "base/sort.h"

/* A server with a request in hand never sleeps. So a gap before new requests that is this many times the usual gap,
 * and longer than the usual step, was a wait for them. */
enum { WAITING_FACTOR = 10 };

typedef struct {
    const digest_step *step;
    const served_step *served;
    int64_t time_ns;
    bool follows_wait;
} timed_step;

typedef VEC(timed_step) timed_steps;

/* All of a process's steps that have a kind and some work, whatever is selected. */
static timed_steps time_steps(arena *scratch, const digest *one, const step_times *times, serving_totals *totals)
{
    timed_steps steps = {0};
    i64_vec gaps = {0}, lengths = {0};
    int64_t devices = (int64_t)MAX(one->devices.count, 1);
    for (size_t at = 0; at < MIN(one->steps.count, one->served_steps.count); at++) {
        const digest_step *step = &one->steps.at[at];
        const served_step *served = &one->served_steps.at[at];
        step_identity key = key_of_step(one, (uint32_t)at);
        uint32_t row = map_find(times, &key);
        if (!step->batch.kind || row == NONE)
            continue;
        int64_t time_ns = add_capped(times->at[row].time_ns, served->after_ns / devices);
        int64_t stalled_ns = MIN(served->stalled_ns / devices, time_ns);
        time_ns -= stalled_ns;
        totals->stalled_ns += (double)stalled_ns;
        vec_push(scratch, &steps, (timed_step){step, served, time_ns, false});
        vec_push(scratch, &lengths, MAX(time_ns - served->before_ns / devices, 0));
        if (served->gap_ns != UNKNOWN && step->batch.kind == STEP_DECODE)
            vec_push(scratch, &gaps, served->gap_ns);
    }
    int64_t longest_gap_ns =
        MAX(multiply_capped(median(gaps.at, gaps.count), WAITING_FACTOR), median(lengths.at, lengths.count));
    EACH(each, &steps) {
        each->follows_wait = each->step->batch.kind == STEP_PREFILL && each->served->gap_ns > longest_gap_ns;
        int64_t waited_ns = each->follows_wait ? MIN(each->served->before_ns / devices, each->time_ns) : 0;
        each->time_ns -= waited_ns;
        totals->waiting_ns += (double)waited_ns;
    }
    return steps;
}

static bool is_chosen(const question *question, const digest *one, const timed_step *each)
{
    return selects_digest_step(&question->chosen, one, (uint32_t)(each->step - one->steps.at));
}

static void add_batches(serving_totals *to, const question *question, const digest *one, const timed_steps *steps)
{
    MAP(struct own_count {
        uint32_t batch;
        int64_t steps;
    }) counts = {0};
    EACH(each, steps) {
        if (!is_chosen(question, one, each))
            continue;
        const step_batch *batch = &each->step->batch;
        uint32_t row = map_intern(question->scratch, &to->batches, &((struct batch_key){batch->kind, batch->requests}));
        batch_total *total = &to->batches.at[row];
        int64_t own = ++map_row(question->scratch, &counts, &row)->steps;
        total->steps = MAX(total->steps, own);
        vec_push(question->scratch, &total->times_ns, each->time_ns);
        if (each->served->gap_ns != UNKNOWN && !each->follows_wait)
            vec_push(question->scratch, &total->gaps_ns, each->served->gap_ns);
        total->total_ns += (double)each->time_ns;
        total->tokens += batch->tokens;
        total->lacks_tokens |= !batch->tokens;
        for (unsigned part = 0; part < PART_COUNT; part++)
            total->part_ns[part] += (double)each->served->part_ns[part] / (double)MAX(one->devices.count, 1);
    }
}

static int64_t median_decode_ns(arena *scratch, const timed_steps *steps)
{
    i64_vec times = {0};
    EACH(each, steps)
        if (each->step->batch.kind == STEP_DECODE)
            vec_push(scratch, &times, each->time_ns);
    return times.count ? median(times.at, times.count) : UNKNOWN;
}

/* Prefills hold decoding up if some request decodes both before and after them. That shows as more requests decoding
 * afterwards than they brought in. A mixed step holds it up by what it takes beyond a decode step. */
static void add_holds(serving_totals *to, const question *question, const timed_steps *steps)
{
    int64_t decode_ns = median_decode_ns(question->scratch, steps);
    double run_ns = 0, run_steps = 0, arrivals = 0;
    bool was_decoding = false;
    EACH(each, steps) {
        const step_batch *batch = &each->step->batch;
        bool counts = number_set_has(&question->chosen.steps, each->step->number);
        was_decoding &= !each->follows_wait;
        if (batch->kind == STEP_PREFILL) {
            run_ns += counts ? (double)each->time_ns : 0;
            run_steps += counts;
            /* A long prompt is prefilled in chunks, so the same request can be in several of these steps. */
            arrivals = MAX(arrivals, batch->requests);
            continue;
        }
        bool all_arrived = batch->decoding <= arrivals && (batch->decoding || batch->kind != STEP_MIXED);
        if (!was_decoding || all_arrived)
            run_ns = run_steps = 0;
        double extra_ns = batch->kind != STEP_MIXED || !counts ? 0
                          : decode_ns == UNKNOWN               ? NAN
                                                               : (double)MAX(each->time_ns - decode_ns, 0);
        to->held_ns += run_ns + extra_ns;
        to->holding_steps += run_steps + (counts && batch->kind == STEP_MIXED);
        to->longest_hold_ns = fmax(to->longest_hold_ns, run_ns + extra_ns);
        to->decoding_ns += counts ? (double)each->time_ns - extra_ns : 0;
        to->decoding_steps += counts && batch->kind != STEP_DRAFT;
        run_ns = run_steps = arrivals = 0;
        was_decoding = true;
    }
}

static void add_blocks(serving_totals *to, const question *typical, const digest *one)
{
    EACH(each, &one->block_totals) {
        if (!selects_digest_step(&typical->chosen, one, each->key.step))
            continue;
        block_time *total =
            map_row(typical->scratch, &to->blocks, &((struct block_name){each->key.repeats, each->key.number}));
        total->device_ns += (double)each->device_ns / (double)MAX(one->devices.count, 1);
        total->steps++;
    }
}

static int compare_batches(const void *a, const void *b, const void *context)
{
    (void)context;
    const struct batch_key *x = a, *y = b;
    return x->kind != y->kind ? COMPARE(x->kind, y->kind) : COMPARE(x->requests, y->requests);
}

static int compare_blocks(const void *a, const void *b, const void *context)
{
    (void)context;
    const struct block_name *x = a, *y = b;
    return x->repeats != y->repeats ? COMPARE(y->repeats, x->repeats) : COMPARE(x->number, y->number);
}

serving_totals add_up_serving(const question *question)
{
    const run *whole = question_run(question, SERVING_NEEDS);
    serving_totals totals = {.by_host = !has_device_events(whole, &question->chosen)};
    struct question all_steps = *question, typical = about_typical_kind(question);
    all_steps.chosen = (selection){.ranks = question->chosen.ranks};
    step_times times = find_step_times(&all_steps, totals.by_host);
    MAP(int64_t) ranks = {0};
    EACH(one, &whole->digests) {
        if (!selects_digest(&question->chosen, *one) || (*one)->header.has_events == totals.by_host)
            continue;
        timed_steps steps = time_steps(question->scratch, *one, &times, &totals);
        if (steps.count)
            map_intern(question->scratch, &ranks, &(*one)->header.rank);
        add_batches(&totals, question, *one, &steps);
        add_holds(&totals, question, &steps);
        add_blocks(&totals, &typical, *one);
    }
    EACH(total, &totals.batches) {
        sort_integers(total->times_ns.at, total->times_ns.count);
        sort_integers(total->gaps_ns.at, total->gaps_ns.count);
    }
    vec_sort(question->scratch, &totals.batches, compare_batches, NULL);
    vec_sort(question->scratch, &totals.blocks, compare_blocks, NULL);
    totals.ranks = ranks.count;
    double *means[] = {&totals.waiting_ns, &totals.stalled_ns,    &totals.decoding_ns,
                       &totals.held_ns,    &totals.holding_steps, &totals.decoding_steps};
    for (size_t at = 0; at < COUNT_OF(means); at++)
        *means[at] /= (double)MAX(ranks.count, 1);
    return totals;
}
