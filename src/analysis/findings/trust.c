/* Signs that a capture does not show what really happened. Some show in the totals, and are found here. The others were
 * counted as anomalies while the file was read and linked. judge_capture() weighs them all for the verdict. */
#include "analysis/findings/diagnosis.h"
#include "semantics/torch.h"

/* Gaps that hide kernels are suspicious from the first of these shares of the time, and spoil the verdict from the
 * second. */
#define MISSING_SHARE 0.05
#define INCOMPLETE_SHARE 0.15

/* Stalls of the profiler that idle the device for less of the step than this change no conclusion. */
#define STALLED_SHARE 0.01

/* Ops that only make a view take a microsecond or so of their own. */
enum { INFLATED_VIEW_NS = 10000, FEWEST_VIEWS = 20 };

const char *missing_kernels_evidence(const question *question, int64_t *count)
{
    const rollup *rows = question_rollup(question, 0, BY_CAUSE, OF_WALL);
    uint32_t at = map_find(&rows->groups, &((group_key){.site = {.cause = CAUSE_QUEUED, .detail = DETAIL_GRAPH}}));
    if (at == NONE || (double)rows->groups.at[at].sum.idle_ns < MISSING_SHARE * (double)wall_ns(&rows->sum))
        return NULL;
    *count = rows->groups.at[at].sum.gaps;
    return arena_printf(
        question->scratch,
        "%s of %s of idle lies around graph replays that had long been launched, so their kernels were not recorded",
        as_duration((double)rows->groups.at[at].sum.idle_ns).text, as_duration((double)rows->sum.idle_ns).text);
}

/* The profiler slows every step, whereas compiling, which runs views through Python, slows only a few. */
static bool is_slow_in_most_steps(const question *question, uint32_t op)
{
    struct question of_op = *question;
    of_op.scratch = arena_child(question->scratch);
    of_op.chosen.op = name_text(question_run(question, NEED_OPS)->names, op);
    const rollup *rows = question_rollup(&of_op, NEED_OPS, BY_OP | BY_STEP, OF_HOST);
    size_t steps = 0, slow_steps = 0;
    EACH(each, &rows->groups) {
        if (each->key.site.op != op || !each->sum.calls)
            continue;
        steps++;
        slow_steps += each->sum.self_ns / each->sum.calls >= INFLATED_VIEW_NS;
    }
    arena_clear(of_op.scratch);
    return 2 * slow_steps > steps;
}

const char *inflated_host_evidence(const question *question, int64_t *count)
{
    const rollup *rows = question_rollup(question, NEED_OPS, BY_OP, OF_HOST);
    const group *quickest = NULL;
    for (slice rest = slice_of(TORCH_VIEW_OPS), name; slice_split(&rest, '|', &name);) {
        uint32_t at = map_find(&rows->groups, &((group_key){.site.op = names_find(rows->run->names, name)}));
        const group *op = at == NONE || rows->groups.at[at].sum.calls < FEWEST_VIEWS ? NULL : &rows->groups.at[at];
        if (op && op->sum.self_ns / op->sum.calls < INFLATED_VIEW_NS)
            return NULL;
        quickest = quickest ? quickest : op;
    }
    if (!quickest || !is_slow_in_most_steps(question, quickest->key.site.op))
        return NULL;
    *count = quickest->sum.calls;
    return arena_printf(question->scratch, "%s takes %s where 1 us is usual, so profiling probably inflated host time",
                        rollup_text(rows, quickest->key.site.op),
                        as_duration(ratio((double)quickest->sum.self_ns, (double)quickest->sum.calls)).text);
}

/* The sum of the code's counts over the chosen ranks, with the subject of the most frequent. */
static anomaly total_anomaly(const question *question, anomaly_code code)
{
    anomaly total = {0};
    int64_t most = 0;
    EACH(one, &question_run(question, 0)->digests) {
        EACH(each, &(*one)->anomalies) {
            if (each->key.code != code || !selects_digest(&question->chosen, *one))
                continue;
            total.key = each->count > most ? each->key : total.key;
            most = MAX(most, each->count);
            total.count = add_capped(total.count, each->count);
        }
    }
    return total;
}

static void add_doubt(diagnosis *found, const char *evidence)
{
    if (evidence && evidence != found->incomplete)
        vec_push(found->arena, &found->doubts, evidence);
}

static void judge_lost_kernels(diagnosis *found)
{
    double lost = (double)total_anomaly(&found->basis.in_steps, ANOMALY_LOST_KERNELS).count;
    double hole_ns = found->detail_ns[DETAIL_LOST_KERNELS];
    if (lost == 0)
        return;
    found->lost_kernels = arena_printf(
        found->arena, "the profiler lost the kernel%s of %s launch%s%s", plural(lost), as_count(lost).text,
        lost == 1 ? "" : "es",
        found->basis.by_host ? ", and recorded no device event at all"
        : hole_ns > 0        ? arena_printf(found->arena, ", so %s of the %s may only look idle",
                                            time_and_share(found, hole_ns), found->basis.has_steps ? "step" : "time")
                             : "");
    if (found->basis.by_host || of_step(found, hole_ns + found->detail_ns[DETAIL_GRAPH]) >= INCOMPLETE_SHARE) {
        found->incomplete = found->lost_kernels;
        found->withholds_findings = true;
    }
    add_doubt(found, found->lost_kernels);
}

/* These change the figures in ways that cannot be priced, so the verdict only warns of them. */
static const struct {
    anomaly_code code;
    const char *doubt;
} unpriced_doubts[] = {
    {ANOMALY_OVERRUN_DURATION, "a duration ran over later events of its own stream, and was cut short"},
    {ANOMALY_OPEN_JOURNAL, "the database was still being written, so events may be missing"},
    {ANOMALY_PENDING_LOG, "the database has a write-ahead log that was not read, so events may be missing"},
    {ANOMALY_CUT_OFF, "a file is cut off, so events are missing"},
    {ANOMALY_WRITE_FAILED, "the recorder could not write to the end, so events are missing"},
    {ANOMALY_LOST_SPANS, "the recorder lost spans"},
    {ANOMALY_LOST_DEVICE_WORK, "some device work has no times"},
    {ANOMALY_ROUNDED_TIMES, "start times were rounded, so idle time is not exact"},
};

void judge_capture(diagnosis *found)
{
    const question *question = &found->basis.in_steps;
    judge_lost_kernels(found);
    int64_t ignored;
    const char *missing = missing_kernels_evidence(question, &ignored);
    if (!found->incomplete && of_step(found, found->detail_ns[DETAIL_GRAPH]) >= INCOMPLETE_SHARE)
        found->incomplete = missing;
    add_doubt(found, missing);

    anomaly late = total_anomaly(question, ANOMALY_LATE_DEVICE_CLOCK);
    if (late.count)
        found->late_clock =
            arena_printf(found->arena, "the device's clock runs %s late, so work looks queued that was not",
                         name_text(question_run(question, 0)->names, late.key.subject));
    add_doubt(found, found->late_clock);

    double stalled_ns = found->detail_ns[DETAIL_PROFILER];
    if (of_step(found, stalled_ns) >= STALLED_SHARE)
        add_doubt(found, arena_printf(found->arena,
                                      "the profiler's own stalls idle the device for %s, which the verdict leaves out",
                                      time_and_share(found, stalled_ns)));
    /* Shares of a step that is much a stall would make a busy device sound idle. */
    if (of_step(found, stalled_ns) >= INCOMPLETE_SHARE)
        found->wall_ns -= stalled_ns;
    for (size_t i = 0; i < COUNT_OF(unpriced_doubts); i++)
        if (total_anomaly(question, unpriced_doubts[i].code).count)
            add_doubt(found, unpriced_doubts[i].doubt);
    found->inflated_host = inflated_host_evidence(question, &ignored);
    add_doubt(found, found->inflated_host);
}
