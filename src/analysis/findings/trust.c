/* Signs that a capture does not show what really happened. */
#include "analysis/findings/diagnosis.h"
#include "semantics/torch.h"

#define MISSING_SHARE 0.05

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
    const rollup *rows = question_rollup(question, NEED_OPS, BY_OP | BY_STEP, OF_HOST);
    size_t steps = 0, slow_steps = 0;
    EACH(each, &rows->groups) {
        if (each->key.site.op != op || !each->sum.calls)
            continue;
        steps++;
        slow_steps += each->sum.self_ns / each->sum.calls >= INFLATED_VIEW_NS;
    }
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
