/* For a trace without steps, a glob to suggest for --step-range: the numbered range that repeats and covers most
 * time, such as "Batch *". It costs one pass over the spans. */
#include "base/number.h"
#include "link/passes.h"
#include "semantics/user_range.h"

enum { FEWEST_NUMBERS = 3 };

typedef struct {
    name_id stem; /* in the pool of stems */
    uint32_t numbers;
    int64_t total_ns;
} numbered_range;

/* "Batch " of "Batch 12"; empty unless the name ends in a number and its stem is harmless in a glob and in quotes. */
static slice stem_of(slice name)
{
    slice stem = name;
    while (stem.length && is_digit(stem.at[stem.length - 1]))
        stem.length--;
    bool is_usable =
        stem.length < name.length && !holds_any(stem, "*|?|[|'|\\") && !(user_range_words(stem) & RANGE_SAYS_LAYER);
    return is_usable ? stem : (slice){"", 0};
}

void suggest_step_range(linker *state)
{
    trace *whole = state->links->trace;
    names *stems = names_new(state->scratch);
    MAP(numbered_range) ranges = {0};
    uint32_t *range_plus_one = NEW_ARRAY(state->scratch, uint32_t, names_count(whole->names));
    EACH(each, &whole->spans) {
        if (each->kind != SPAN_RANGE)
            continue;
        if (!range_plus_one[each->name]) {
            name_id stem = names_add(stems, stem_of(name_slice(whole->names, each->name)));
            range_plus_one[each->name] = 1 + map_intern(state->scratch, &ranges, &stem);
            ranges.at[range_plus_one[each->name] - 1].numbers++;
        }
        numbered_range *range = &ranges.at[range_plus_one[each->name] - 1];
        range->total_ns = add_capped(range->total_ns, each->end_ns - each->start_ns);
    }
    const numbered_range *best = NULL;
    double best_score = 0;
    EACH(range, &ranges) {
        /* Epochs cover as much time as the batches in them, so a step's usual names count for more. */
        bool named_like_step = user_range_words(name_slice(stems, range->stem)) & RANGE_SAYS_STEP;
        double score = (double)range->total_ns * (named_like_step ? 100 : 1);
        if (range->stem && range->numbers >= FEWEST_NUMBERS - (unsigned)named_like_step &&
            (score > best_score ||
             (best && score == best_score && names_compare(stems, range->stem, best->stem) < 0))) {
            best = range;
            best_score = score;
        }
    }
    if (best)
        state->links->step_hint = trace_name_printf(whole, "%s*", name_text(stems, best->stem));
}
