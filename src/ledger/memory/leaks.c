/* Finds leaks by comparing each line's live bytes at the starts of steps, where the program is at the same point. */
#include "base/sort.h"
#include "ledger/memory/waste.h"

typedef struct {
    code_source source;
    int64_t live_bytes;
    int64_t sampled_bytes; /* At the last start of a step. */
    int64_t grown_bytes;
    int64_t older_bytes;                         /* Still live, and from before the history. */
    uint32_t growths, first_growth, last_growth; /* The last two count samples. */
    bool has_shrunk, is_touched;
} line_growth;

typedef struct {
    MAP(line_growth) lines;
    u32_vec touched; /* The lines that have changed since the last sample. */
    uint32_t samples;
} growth_watch;

static void note_growth(line_growth *line, uint32_t sample)
{
    line->grown_bytes += line->live_bytes - line->sampled_bytes;
    line->first_growth = line->growths++ ? line->first_growth : sample;
    line->last_growth = sample;
}

static void take_sample(growth_watch *watch)
{
    EACH(at, &watch->touched) {
        line_growth *line = &watch->lines.at[*at];
        if (watch->samples && line->live_bytes > line->sampled_bytes)
            note_growth(line, watch->samples);
        line->has_shrunk |= watch->samples && line->live_bytes < line->sampled_bytes;
        line->sampled_bytes = line->live_bytes;
        line->is_touched = false;
    }
    watch->touched.count = 0;
    watch->samples++;
}

/* The steps that the line's growth took, or 0 unless it is steady and still going on. */
static int64_t leaking_steps(line_growth *line, uint32_t samples)
{
    if (line->has_shrunk || !line->growths || line->live_bytes < line->sampled_bytes)
        return 0;
    /* The history may end anywhere in a step, so its end counts only if it adds what the steps before it did. */
    int64_t usual = line->grown_bytes / line->growths, added = line->live_bytes - line->sampled_bytes;
    if (added > usual / 2 && added / 2 < usual)
        note_growth(line, samples);
    if (line->growths < 2)
        return 0;
    uint32_t span = line->last_growth - line->first_growth, gap = (span + line->growths - 2) / (line->growths - 1);
    /* Two growths may be two things that are made once, unless every step had one. */
    bool is_steady = line->growths > 2 || (span == 1 && line->first_growth == 1);
    return is_steady && line->last_growth + gap >= samples ? span + gap : 0;
}

static int compare_leaks(const void *a, const void *b, const void *context)
{
    (void)context;
    const memory_leak *x = a, *y = b;
    return COMPARE(y->grown_bytes / y->steps, x->grown_bytes / x->steps);
}

/* Where a whole graph is kept, many lines of libraries leak below one line of the user's, and that is one leak. */
static void join_by_user_line(arena *owner, leak_search *found)
{
    vec_sort(owner, &found->leaks, compare_leaks, NULL);
    MAP(struct {
        name_id line;
        uint32_t row_plus_one;
    }) firsts = {0};
    size_t kept = 0;
    EACH(leak, &found->leaks) {
        name_id line = leak->source.user ? leak->source.user : leak->source.library;
        uint32_t *first = &map_row(owner, &firsts, &line)->row_plus_one;
        if (!*first) {
            found->leaks.at[kept] = *leak;
            *first = (uint32_t)++kept;
            continue;
        }
        memory_leak *joined = &found->leaks.at[*first - 1];
        joined->grown_bytes += leak->grown_bytes / leak->steps * MIN(joined->steps, leak->steps);
        joined->live_bytes += leak->live_bytes;
    }
    found->leaks.count = kept;
    vec_sort(owner, &found->leaks, compare_leaks, NULL);
}

leak_search find_leaks(const memory_history *history)
{
    arena *owner = history->arena;
    growth_watch watch = {0};
    uint32_t *line_of = NEW_ARRAY(owner, uint32_t, history->origins.count);
    for (size_t at = 0; at < history->origins.count; at++)
        line_of[at] = map_intern(owner, &watch.lines, &history->origins.at[at].source);
    /* A fatal failure unwinds the program, which may free what had leaked. */
    size_t end = history->events.count;
    if (history->failure != NONE && history->events.at[history->failure].step == vec_last(&history->events).step)
        end = history->failure;
    i64_vec lengths = {0};
    int64_t started_ns = UNKNOWN;
    for (uint32_t at = 1; at < end; at++) {
        const memory_event *event = &history->events.at[at];
        /* The first step makes what is made once, such as the optimizer's state. */
        if (event->step != event[-1].step && event->step) {
            take_sample(&watch);
            if (started_ns != UNKNOWN && event->time_ns > started_ns)
                vec_push(owner, &lengths, event->time_ns - started_ns);
            started_ns = event->time_ns;
        }
        /* What the history did not see made has no line that could be compared. */
        if (event->block == NONE || history->blocks.at[event->block].born == NONE)
            continue;
        uint32_t row = line_of[history->blocks.at[event->block].origin];
        line_growth *line = &watch.lines.at[row];
        line->live_bytes += event_change(history, at);
        if (!line->is_touched)
            vec_push(owner, &watch.touched, row);
        line->is_touched = true;
    }
    leak_search found = {.compared_steps = watch.samples, .step_ns = median(lengths.at, lengths.count)};
    EACH(block, &history->blocks) {
        const code_source *source = &history->origins.at[block->origin].source;
        if (block->born == NONE && block->died == NONE && (source->user || source->library))
            watch.lines.at[line_of[block->origin]].older_bytes += block->bytes;
    }
    EACH(line, &watch.lines) {
        int64_t steps = leaking_steps(line, watch.samples);
        if (steps)
            vec_push(owner, &found.leaks,
                     (memory_leak){line->source, line->grown_bytes, steps, line->live_bytes + line->older_bytes});
    }
    join_by_user_line(owner, &found);
    return found;
}
