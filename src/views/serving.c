/* The rows of `serving`: an inference server's steps, by their kind and the size of their batch. */
#include "analysis/serving.h"

#include <math.h>

#include "base/sort.h"
#include "base/units.h"
#include "link/blocks.h"
#include "views/views.h"

static void put_batch(table *out, const batch_total *total)
{
    const i64_vec *times = &total->times_ns, *gaps = &total->gaps_ns;
    double samples = (double)times->count, busy_ns = 0;
    bool decodes = total->key.kind == STEP_DECODE || total->key.kind == STEP_MIXED;
    put_text(out, step_kind_names[total->key.kind]);
    put_integer_if(out, total->key.requests > 0, total->key.requests);
    put_integer(out, total->steps);
    put_real_if(out, !total->lacks_tokens, total->tokens / samples);
    put_integer(out, sorted_median(times->at, times->count));
    put_integer(out, times->at[(times->count * 99 + 99) / 100 - 1]);
    put_real_if(out, !total->lacks_tokens, 1e9 * total->tokens / total->total_ns);
    put_integer_if(out, decodes, round_capped(total->total_ns / samples));
    put_known(out, gaps->count ? sorted_median(gaps->at, gaps->count) : UNKNOWN);
    put_integer(out, round_capped(total->total_ns / samples));
    for (unsigned at = 1; at <= PART_COUNT; at++) {
        put_integer(out, round_capped(total->part_ns[at % PART_COUNT] / samples));
        busy_ns += total->part_ns[at % PART_COUNT];
    }
    put_integer(out, round_capped(fmax(total->total_ns - busy_ns, 0) / samples));
}

static void add_headline(table *to, const serving_totals *totals)
{
    bool is_known = totals->decoding_steps > 0 && !isnan(totals->held_ns);
    double all_ns = totals->decoding_ns + totals->held_ns;
    headline_add_integer(to, "ranks", COLUMN_COUNT, (int64_t)totals->ranks);
    headline_add_integer(to, "by_host", COLUMN_BOOLEAN, totals->by_host);
    headline_add_integer(to, "held_up_ns", COLUMN_NS, is_known ? round_capped(totals->held_ns) : UNKNOWN);
    headline_add_real(to, "held_up_share", COLUMN_SHARE, is_known ? ratio(totals->held_ns, all_ns) : NAN);
    headline_add_integer(to, "holding_steps", COLUMN_COUNT, round_capped(totals->holding_steps));
    headline_add_integer(to, "longest_hold_ns", COLUMN_NS, is_known ? round_capped(totals->longest_hold_ns) : UNKNOWN);
    headline_add_integer(to, "token_ns", COLUMN_NS, is_known ? round_capped(all_ns / totals->decoding_steps) : UNKNOWN);
    headline_add_integer(to, "unheld_token_ns", COLUMN_NS,
                         is_known ? round_capped(totals->decoding_ns / totals->decoding_steps) : UNKNOWN);
    headline_add_integer(to, "waiting_ns", COLUMN_NS, round_capped(totals->waiting_ns));
    headline_add_integer(to, "stalled_ns", COLUMN_NS, round_capped(totals->stalled_ns));
}

static void add_blocks(table *to, const serving_totals *totals)
{
    table *out = table_add_detail(to, "blocks");
    TABLE_COLUMNS(out, {"module", COLUMN_TEXT}, {"device_ns", COLUMN_NS}, {"evidence", COLUMN_TEXT});
    EACH(each, &totals->blocks) {
        put_text(out, arena_printf(to->arena, BLOCK_NAME_FORMAT, (size_t)each->key.number, (size_t)each->key.repeats));
        put_integer(out, round_capped(each->device_ns / each->steps));
        put_text(out, evidence_names[EVIDENCE_INFERRED]);
    }
}

static void add_notes(table *to, const question *question, const serving_totals *totals)
{
    const run *whole = question_run(question, 0);
    bool serves = false;
    EACH(one, &whole->digests) {
        bool has_kinds = false;
        EACH(step, &(*one)->steps)
            has_kinds |= step->batch.kind != STEP_PLAIN;
        if (has_kinds && !(*one)->served_steps.count && selects_digest(&question->chosen, *one))
            fail(FAIL_INPUT,
                 "%s: an older opledger made this digest, without what serving needs; give the trace itself",
                 name_text(whole->names, (*one)->header.file));
        serves |= has_kinds;
    }
    if (!serves)
        table_note(to, "no step of a server or of generate(): vLLM marks its steps from 0.12 and SGLang from 0.5.11; "
                       "record a loop of your own with `record_shapes=True`");
    EACH(total, &totals->batches) {
        if (!total->key.requests)
            table_note(to, "the size of a batch is unknown: record with `record_shapes=True`");
        else if (total->lacks_tokens)
            table_note(to, "the server's ranges do not say how many tokens some steps had");
        if (total->key.kind == STEP_VERIFY)
            table_note(to, "the trace does not say how many drafted tokens were accepted, so a token's time is that of "
                           "a round of drafting and verifying");
    }
    if (totals->stalled_ns > 0)
        table_note(to,
                   "for %s the device had work queued and did not start it, so it ran something that the trace lacks, "
                   "such as an earlier step; that time is left out here, and `opledger steps` includes it",
                   as_duration(totals->stalled_ns).text);
    if (isnan(totals->held_ns))
        table_note(to, "cannot tell how long prefills held decoding up: no step only decodes, to compare with");
}

static table *tabulate(const question *question)
{
    serving_totals totals = add_up_serving(question);
    table *out = table_new(question->answer, "serving");
    TABLE_COLUMNS(out, {"kind", COLUMN_TEXT}, {"requests", COLUMN_COUNT}, {"steps", COLUMN_COUNT},
                  {"tokens", COLUMN_REAL}, {"median_ns", COLUMN_NS}, {"p99_ns", COLUMN_NS},
                  {"tokens_per_s", COLUMN_REAL}, {"token_ns", COLUMN_NS}, {"gap_ns", COLUMN_NS},
                  {"mean_ns", COLUMN_NS});
    /* The rest comes after the named parts. */
    for (unsigned at = 1; at <= PART_COUNT; at++)
        table_add_column(out, arena_printf(question->answer, "%s_ns", part_names[at % PART_COUNT]), COLUMN_NS);
    table_add_column(out, "idle_ns", COLUMN_NS);
    EACH(total, &totals.batches)
        put_batch(out, total);
    add_headline(out, &totals);
    add_blocks(out, &totals);
    add_notes(out, question, &totals);
    return out;
}

const view serving_view = {
    .name = "serving",
    .needs = SERVING_NEEDS,
    .tabulate = tabulate,
};
