/* Tokens a second and model FLOP utilisation, for the real step.
 *
 * The model's FLOPs are those of its matrix products, convolutions and attention. Recomputed ones do not count, since
 * the model does not need them. Its tokens are the indices that its largest embedding table looks up. */
#include <math.h>

#include "analysis/replay/prediction.h"
#include "analysis/roofline.h"
#include "semantics/kernel_class.h"
#include "semantics/tensors.h"
#include "semantics/torch.h"
#include "views/views.h"

#define THROUGHPUT_NEEDS (NEED_OPS | NEED_SHAPES | NEED_COSTS)
#define SECOND_NS 1e9

/* Where more of the matrix kernels' time than this has no shapes, a sum of FLOPs would be too low to use. */
#define MOST_UNCOUNTED 0.1

typedef struct {
    int64_t rank;
    double steps, devices;
    double flops, peak_ns;        /* `peak_ns` is what they would take at the device's peak; NaN if that is unknown. */
    double counted_ns, matrix_ns; /* The time of the calls with FLOPs, and of all kernels of their classes. */
    double tokens, table_rows;
} rank_output;

typedef MAP(rank_output) rank_outputs;

/* Tables of positions and of token types are looked up beside the vocabulary's, and are smaller. */
static void count_tokens(rank_output *to, slice shapes, double calls)
{
    arguments given;
    parse_arguments(&given, shapes, slice_of(""), slice_of(""));
    if (given.count < 2 || given.tensors[0].rank != 2 || given.tensors[0].sizes[0] < to->table_rows)
        return;
    to->tokens = given.tensors[0].sizes[0] > to->table_rows ? 0 : to->tokens;
    to->table_rows = given.tensors[0].sizes[0];
    to->tokens += calls * elements(&given.tensors[1]);
}

static void add_digest(rank_output *to, const question *question, const digest *one, const peak_rates *peak)
{
    const run *whole = question_run(question, THROUGHPUT_NEEDS);
    EACH(step, &one->steps)
        to->steps += selects_digest_step(&question->chosen, one, (uint32_t)(step - one->steps.at));
    to->devices = fmax(to->devices, (double)one->devices.count);
    EACH(timed, &one->timed_calls) {
        if (!selects_cell(&question->chosen, whole, one, timed->key.cell))
            continue;
        const call_form *form = &one->forms.at[timed->key.form];
        to->counted_ns += form->is_matrix ? (double)timed->time_ns : 0;
        if (whole->sites.at[one->cells.at[timed->key.cell].key.site].phase == PHASE_RECOMPUTE)
            continue;
        if (!form->is_matrix)
            continue;
        double flops = (double)timed->calls * (double)form->flops, rate = peak->flops_per_ns[form->precision];
        to->flops += flops;
        to->peak_ns += rate > 0 ? flops / rate : NAN;
    }
}

static rank_outputs total_outputs(const question *question)
{
    rank_outputs ranks = {0};
    rollup *classes = question_rollup(question, THROUGHPUT_NEEDS, BY_RANK | BY_CLASS, OF_ALL);
    rollup_sort(classes, ORDER_BY_KEY);
    EACH(each, &classes->groups) {
        unsigned kind = each->key.site.work_class;
        bool is_matrix = kind == CLASS_MATRIX || kind == CLASS_CONVOLUTION || kind == CLASS_ATTENTION;
        map_row(question->scratch, &ranks, &((int64_t){each->key.rank}))->matrix_ns +=
            is_matrix ? (double)each->sum.device_ns : 0;
    }
    const rollup *calls = question_rollup(question, THROUGHPUT_NEEDS, BY_RANK | BY_PHASE | BY_OP | BY_SHAPES, OF_HOST);
    const names *pool = calls->run->names;
    EACH(each, &calls->groups)
        if (each->key.site.phase == PHASE_FORWARD && slice_is(name_slice(pool, each->key.site.op), TORCH_EMBEDDING))
            count_tokens(map_row(question->scratch, &ranks, &((int64_t){each->key.rank})),
                         name_slice(pool, each->key.labels.shapes), (double)each->sum.calls);
    peak_rates peak = find_peak_rates(question);
    EACH(one, &classes->run->digests)
        if (selects_digest(&question->chosen, *one) && map_find(&ranks, &(*one)->header.rank) != NONE)
            add_digest(&ranks.at[map_find(&ranks, &(*one)->header.rank)], question, *one, &peak);
    return ranks;
}

/* The ranks that the job had, whether their traces are here or not. */
static double count_job_ranks(const run *whole, arena *scratch)
{
    MAP(int64_t) present = {0};
    int64_t stated = 1;
    EACH(one, &whole->digests) {
        map_intern(scratch, &present, &(*one)->header.rank);
        stated = MAX(stated, (*one)->header.world_size);
    }
    return fmax((double)stated, (double)present.count);
}

static void put_rank(table *out, const rank_output *own, double step_ns, double given_tokens)
{
    double tokens = given_tokens > 0 ? given_tokens : own->tokens > 0 ? own->tokens / own->steps : NAN;
    bool is_counted = own->flops > 0 && own->counted_ns >= (1 - MOST_UNCOUNTED) * own->matrix_ns;
    double flops = is_counted ? own->flops / own->steps : NAN;
    double share = is_counted ? credible_peak_share(own->peak_ns / own->steps / step_ns / fmax(own->devices, 1)) : NAN;
    put_integer(out, own->rank);
    put_integer(out, round_capped(step_ns));
    put_integer_if(out, !isnan(tokens), isnan(tokens) ? 0 : round_capped(tokens));
    put_real(out, tokens * SECOND_NS / step_ns);
    put_integer_if(out, is_counted, is_counted ? round_capped(flops) : 0);
    put_real(out, flops / step_ns / 1000);
    put_real(out, share);
    if (isnan(tokens))
        table_note(out, "a rank shows no embedding with shapes, so its tokens are unknown: give --tokens N");
    if (!is_counted)
        table_note(out, own->flops > 0 ? "over a tenth of the matrix kernels' time has no shapes, as in a graph "
                                         "replay, so the FLOPs are unknown"
                                       : "no FLOPs: record with `record_shapes=True`");
    else if (isnan(share))
        table_note(out, "the device's peak is unknown, or these FLOPs exceed it: give --peak-tflops N");
}

static table *tabulate(const question *question)
{
    const run *whole = question_run(question, THROUGHPUT_NEEDS | prediction_needs(question));
    step_basis basis = find_step_basis(question);
    table *out = table_new(question->answer, "throughput");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"step_ns", COLUMN_NS}, {"tokens", COLUMN_COUNT},
                  {"tokens_per_s", COLUMN_REAL}, {"flops", COLUMN_COUNT}, {"tflops", COLUMN_REAL},
                  {"mfu", COLUMN_SHARE});
    if (!basis.has_steps || basis.median_ns <= 0) {
        table_note(
            out, "no steps: call the profiler's `step()` each iteration, or name a repeating range with --step-range");
        return out;
    }
    const prediction *real = predict_step(question, prediction_needs(question));
    bool is_real = question->step_time_ns || (!real->refusal && real_step_ns(real) > 0);
    double step_ns = question->step_time_ns ? (double)question->step_time_ns
                     : is_real              ? real_step_ns(real)
                                            : (double)basis.median_ns;
    double job_ranks = count_job_ranks(whole, question->scratch);
    rank_outputs ranks = total_outputs(&basis.in_steps);
    EACH(own, &ranks)
        if (own->steps > 0)
            put_rank(out, own, step_ns, question->tokens / job_ranks);
    double job_tokens = question->tokens > 0 ? question->tokens
                        : job_ranks == 1 && table_rows(out) && table_has(out, 0, "tokens")
                            ? table_real(out, 0, "tokens")
                            : NAN;
    if (isnan(job_tokens) && job_ranks > 1)
        table_note(out, "ranks may share their tokens, so the whole job's rate needs --tokens N");
    headline_add_integer(out, "step_ns", COLUMN_NS, round_capped(step_ns));
    headline_add_integer(out, "is_real_step", COLUMN_BOOLEAN, is_real);
    headline_add_real(out, "tokens_per_s", COLUMN_REAL, job_tokens * SECOND_NS / step_ns);
    return out;
}

const view throughput_view = {
    .name = "throughput",
    .needs = THROUGHPUT_NEEDS | PREDICTION_NEEDS,
    .further_needs = prediction_needs,
    .tabulate = tabulate,
};
