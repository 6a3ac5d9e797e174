/* Decides which processes keep an excerpt, of which steps, and how large it may be. Each file decides alone, so the
 * result does not depend on the order in which threads read them. */
#include "analysis/timeline/excerpt.h"
#include "base/number.h"
#include "base/sort.h"

/* All the excerpts of a run together have about this many bars, which is 60 MB. No page could hold more of one step
 * than the second, and less than the third would show nothing. */
enum { RUN_BARS = 1500000, MOST_STEP_BARS = 200000, FEWEST_STEP_BARS = 100 };

/* The first steps are those that replay covers, and that every rank keeps. Ranks that wait for each other agree on the
 * slowest steps, though a delay may count in one rank's step and in another's next. */
enum { FIRST_STEPS = 6, FIRST_ASKED_STEPS = 32, SLOWEST_STEPS = 3 };

excerpts *excerpts_new(arena *owner, const selection *chosen, size_t files)
{
    excerpts *made = NEW(owner, excerpts);
    *made = (excerpts){*chosen, files, NEW_ARRAY(owner, struct file_excerpts, files)};
    for (size_t at = 0; at < files; at++)
        made->of_files[at].arena = arena_child(owner);
    return made;
}

static bool is_timed_cell(const lone_digest *from, const cell *each)
{
    const site *where = &from->sites.at[each->key.site];
    return !where->is_outside && (where->role == SITE_HOST) != from->digest.header.has_events;
}

/* For ranking a process's steps: the wall time of all its devices or, without any, the step's range. It is 0 for a
 * step that has no work or is not chosen. */
static int64_t *weigh_steps(arena *scratch, const lone_digest *from, const selection *chosen)
{
    const digest *one = &from->digest;
    int64_t *weights_ns = NEW_ARRAY(scratch, int64_t, one->steps.count);
    EACH(each, &one->cells) {
        uint32_t step = each->key.step;
        if (step != NONE && is_timed_cell(from, each) && selects_digest_step(chosen, one, step))
            weights_ns[step] =
                one->header.has_events ? add_capped(weights_ns[step], each->own_ns) : one->steps.at[step].host_ns;
    }
    return weights_ns;
}

static bool is_heavier(const void *context, uint32_t a, uint32_t b)
{
    const int64_t *weights_ns = context;
    return weights_ns[a] > weights_ns[b];
}

/* Of the commonest kind the first steps and the slowest, and of every kind the median one. The rows rise. */
static u32_vec choose_steps(arena *scratch, const lone_digest *from, const selection *chosen)
{
    const digest *one = &from->digest;
    const int64_t *weights_ns = weigh_steps(scratch, from, chosen);
    size_t counts[STEP_KIND_COUNT] = {0}, seen[STEP_KIND_COUNT] = {0};
    for (size_t at = 0; at < one->steps.count; at++)
        counts[one->steps.at[at].batch.kind] += weights_ns[at] > 0;
    step_kind typical = typical_step_kind(counts);
    bool *is_kept = NEW_ARRAY(scratch, bool, one->steps.count);
    const uint32_t *order = sorted_rows(scratch, one->steps.count, is_heavier, weights_ns);
    for (size_t at = 0; at < one->steps.count && weights_ns[order[at]] > 0; at++) {
        step_kind kind = one->steps.at[order[at]].batch.kind;
        is_kept[order[at]] = seen[kind] == counts[kind] / 2 || seen[kind] < (kind == typical ? SLOWEST_STEPS : 1);
        seen[kind]++;
    }
    u32_vec rows = {0};
    size_t first_left = chosen->steps.count ? FIRST_ASKED_STEPS : FIRST_STEPS;
    for (uint32_t at = 0; at < one->steps.count; at++) {
        bool is_first =
            first_left && weights_ns[at] > 0 && (chosen->steps.count || one->steps.at[at].batch.kind == typical);
        first_left -= is_first;
        if (is_first || is_kept[at])
            vec_push(scratch, &rows, at);
    }
    return rows;
}

/* A rank's devices work side by side, so a step takes as long as the longest of their wall times. */
static void time_steps(excerpt *out, arena *scratch, const lone_digest *from, const u32_vec *rows)
{
    MAP(uint32_t) kept = {0};
    EACH(row, rows)
        map_intern(scratch, &kept, row);
    MAP(struct device_time {
        struct device_step {
            uint32_t kept;
            int32_t device;
        } key;
        int64_t wall_ns;
    }) walls = {0};
    EACH(each, &from->digest.cells) {
        struct device_step key = {map_find(&kept, &each->key.step), from->sites.at[each->key.site].device};
        if (key.kept == NONE || !is_timed_cell(from, each))
            continue;
        struct device_time *wall = map_row(scratch, &walls, &key);
        if (from->digest.header.has_events)
            wall->wall_ns = add_capped(wall->wall_ns, each->own_ns);
        else if (each->key.step != NONE)
            wall->wall_ns = from->digest.steps.at[each->key.step].host_ns;
        out->steps.at[key.kept].time_ns = MAX(out->steps.at[key.kept].time_ns, wall->wall_ns);
    }
}

static bool has_work_in_steps(const lone_digest *from)
{
    EACH(each, &from->digest.cells)
        if (each->key.step != NONE && is_timed_cell(from, each))
            return true;
    return false;
}

static excerpt make_excerpt(arena *owner, const ledger *ledger, const lone_digest *from, const selection *chosen,
                            size_t bars)
{
    arena *scratch = arena_child(ledger->trace->arena);
    excerpt made = {.names = names_new(owner)};
    u32_vec rows = choose_steps(scratch, from, chosen);
    EACH(row, &rows) {
        const digest_step *step = &from->digest.steps.at[*row];
        vec_push(owner, &made.steps, (step_excerpt){.number = step->number, .kind = step->batch.kind});
    }
    if (!selects_some_steps(chosen) && !has_work_in_steps(from)) {
        vec_push(scratch, &rows, NONE);
        vec_push(owner, &made.steps, (step_excerpt){.number = UNKNOWN});
    }
    time_steps(&made, scratch, from, &rows);
    if (rows.count)
        cut_excerpt(&made, owner, ledger, chosen, rows.at,
                    MIN(MAX(bars / rows.count, FEWEST_STEP_BARS), MOST_STEP_BARS));
    arena_clear(scratch);
    return made;
}

/* How many files share the room with this one; 0 if it gets none. A rank that its file does not state may turn out to
 * be any. */
static size_t count_sharers(const excerpts *kept, size_t file, int64_t rank)
{
    const number_set *ranks = &kept->chosen.ranks;
    if (!ranks->count)
        return file < USUAL_GRAPHS ? MIN(kept->files, USUAL_GRAPHS) : 0;
    if (rank == UNKNOWN)
        return kept->files;
    int64_t chosen = 0;
    EACH(range, ranks)
        chosen = add_capped(chosen, add_capped(range->last - range->first, 1));
    return number_set_has(ranks, rank) ? (size_t)MIN(chosen, (int64_t)kept->files) : 0;
}

void keep_excerpts(void *context, size_t file, size_t count, const ledger *const *ledgers,
                   const lone_digest *const *reduced, digest *const *adopted)
{
    const excerpts *kept = context;
    struct file_excerpts *own = &kept->of_files[file];
    arena_clear(own->arena);
    *own = (struct file_excerpts){.arena = own->arena};
    /* Beside a process with a device, one without is a helper, such as a worker of the data loader. */
    size_t with_events = 0;
    for (size_t at = 0; at < count; at++)
        with_events += reduced[at]->digest.header.has_events;
    for (size_t at = 0; at < count; at++) {
        size_t sharers = count_sharers(kept, file, ledgers[at]->trace->rank) * (with_events ? with_events : count);
        if (!sharers || ledgers[at]->trace->is_untimed || (with_events && !reduced[at]->digest.header.has_events))
            continue;
        excerpt made = make_excerpt(own->arena, ledgers[at], reduced[at], &kept->chosen, RUN_BARS / sharers);
        made.digest = adopted[at];
        vec_push(own->arena, &own->processes, made);
    }
}
