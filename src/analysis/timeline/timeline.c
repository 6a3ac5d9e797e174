/* Chooses the ranks and steps of a timeline among those that were kept. */
#include "analysis/timeline/timeline.h"

#include <inttypes.h>
#include <math.h>

#include "base/sort.h"

/* A step that has a critical path is taken for the typical one, unless another is this much nearer to the median. */
#define WORTH_A_PATH 0.05

typedef VEC(excerpt *) excerpt_list;

/* One step, as all the processes that kept it saw it. */
typedef struct {
    struct step_identity key;
    step_kind kind;
    size_t processes;
    double sum_ns;
    int64_t longest_ns;
    const excerpt *slowest;
    bool is_replayed;
} step_candidate;

typedef MAP(step_candidate) step_candidates;

static void add_note(timeline *made, const char *note)
{
    vec_push(made->arena, &made->notes, note);
}

static int64_t rank_of(const excerpt *one)
{
    return one->digest->header.rank;
}

static int compare_ranks(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(rank_of(*(excerpt *const *)a), rank_of(*(excerpt *const *)b));
}

/* The excerpts of the chosen processes that count, by rank. */
static excerpt_list gather_excerpts(const timeline *made, const question *question, const excerpts *kept)
{
    MAP(struct known_excerpt {
        digest_key key;
        excerpt *excerpt;
    }) known = {0};
    for (size_t file = 0; file < kept->files; file++)
        EACH(each, &kept->of_files[file].processes)
            map_row(made->arena, &known, &((digest_key){each->digest}))->excerpt = each;
    excerpt_list list = {0};
    const step_basis *basis = &made->found->basis;
    EACH(one, &question_run(question, 0)->digests) {
        uint32_t at = map_find(&known, &((digest_key){*one}));
        excerpt *own = at == NONE ? NULL : known.at[at].excerpt;
        if (own && own->steps.count && selects_digest(&question->chosen, *one) &&
            (*one)->header.has_events != basis->by_host && (own->steps.at->number != UNKNOWN) == basis->has_steps)
            vec_push(made->arena, &list, own);
    }
    vec_sort(made->arena, &list, compare_ranks, NULL);
    return list;
}

/* The first chosen process that comes from a file of digests, or NULL. */
static const digest *first_stored(const question *question)
{
    const run *whole = question_run(question, 0);
    EACH(one, &whole->digests)
        if ((*one)->is_stored && selects_digest(&question->chosen, *one))
            return *one;
    return NULL;
}

static const char *explain_no_excerpts(const timeline *made, const question *question, const excerpts *kept)
{
    if (first_stored(question))
        return "a digest holds totals, and not single events; give the trace itself";
    if (untimed_file(question_run(question, 0), &question->chosen))
        return "the input has durations, but not the times at which they began";
    if (!kept)
        return "the run's events are gone, and its input cannot be read again; ask before any other question";
    return made->found->basis.has_steps && !question->chosen.ranks.count
               ? "none of the first files has a chosen step; --rank picks others"
               : "nothing that is chosen takes any time";
}

static step_candidates gather_steps(const timeline *made, const excerpt_list *list)
{
    step_candidates steps = {0};
    EACH(each, list) {
        const digest *one = (*each)->digest;
        EACH(step, &(*each)->steps) {
            step_candidate *own = map_row(made->arena, &steps, &((struct step_identity){step->number, one->capture}));
            own->kind = step->kind;
            own->processes++;
            own->sum_ns += (double)step->time_ns;
            own->slowest = !own->slowest || step->time_ns > own->longest_ns ? *each : own->slowest;
            own->longest_ns = MAX(own->longest_ns, step->time_ns);
            own->is_replayed |= is_step_replayed(made->found->real, one, step->number);
        }
    }
    return steps;
}

static double mean_time_ns(const step_candidate *step)
{
    return step->sum_ns / (double)step->processes;
}

static bool is_of_typical_kind(const step_basis *basis, const step_candidate *step)
{
    return !basis->kind || basis->kind == step_kind_names[step->kind];
}

/* Of two that are as near to the median, the shorter, so that the other can be the slowest. */
static bool is_more_typical(const step_basis *basis, const step_candidate *a, const step_candidate *b)
{
    if (is_of_typical_kind(basis, a) != is_of_typical_kind(basis, b))
        return is_of_typical_kind(basis, a);
    if (a->processes != b->processes)
        return a->processes > b->processes;
    double median_ns = (double)basis->median_ns;
    double margin_ns = fabs(mean_time_ns(b) - median_ns) - fabs(mean_time_ns(a) - median_ns) +
                       WORTH_A_PATH * median_ns * (a->is_replayed - b->is_replayed);
    return fabs(margin_ns) > 2 ? margin_ns > 0 : mean_time_ns(a) < mean_time_ns(b);
}

static void show_step(timeline *made, const step_candidate *step, step_role role)
{
    if (map_find(&made->steps, &step->key) == NONE)
        *map_row(made->arena, &made->steps, &step->key) =
            (shown_step){.key = step->key, .kind = step->kind, .role = role, .time_ns = step->longest_ns};
}

/* Returns the process that took longest in the slowest step. */
static const excerpt *choose_steps(timeline *made, const question *question, const step_candidates *steps)
{
    const step_basis *basis = &made->found->basis;
    const step_candidate *typical = steps->at, *of_kind[STEP_KIND_COUNT] = {0};
    EACH(step, steps) {
        typical = is_more_typical(basis, step, typical) ? step : typical;
        if (!of_kind[step->kind] || step->longest_ns > of_kind[step->kind]->longest_ns)
            of_kind[step->kind] = step;
    }
    show_step(made, typical, STEP_IS_TYPICAL);
    show_step(made, of_kind[typical->kind], STEP_IS_SLOWEST);
    for (step_kind kind = STEP_PREFILL; kind < STEP_KIND_COUNT; kind++)
        if (of_kind[kind])
            show_step(made, of_kind[kind], STEP_IS_OF_OTHER_KIND);
    EACH(step, steps)
        if (step->processes >= typical->processes)
            show_step(made, step, question->chosen.steps.count ? STEP_IS_ASKED_FOR : STEP_IS_SPARE);
    return of_kind[typical->kind]->slowest;
}

/* The rank that the others wait for most, or UNKNOWN. */
static int64_t awaited_rank(const diagnosis *found)
{
    const rank_standing *worst = NULL;
    for (size_t at = 0; found->standings && at < found->standings->ranks.count; at++) {
        const rank_standing *one = &found->standings->ranks.at[at];
        worst = one->caused_ns > (worst ? worst->caused_ns : 0) ? one : worst;
    }
    return worst ? worst->rank : UNKNOWN;
}

/* The rank that holds most of the critical path, or UNKNOWN. */
static int64_t critical_rank(const timeline *made)
{
    MAP(struct rank_time {
        int64_t key;
        double ns;
    }) ranks = {0};
    struct rank_time most = {UNKNOWN, 0};
    EACH(piece, &made->found->path.pieces) {
        struct rank_time *own = map_row(made->arena, &ranks, &piece->member->rank);
        own->ns += piece->ns;
        most = own->ns > most.ns ? *own : most;
    }
    return most.key;
}

/* Those that explain most come first, and then the lowest. */
static void choose_processes(timeline *made, const excerpt_list *list, const excerpt *slowest, size_t most)
{
    const int64_t wanted[] = {awaited_rank(made->found), critical_rank(made), rank_of(slowest)};
    bool *is_shown = NEW_ARRAY(made->arena, bool, list->count);
    for (size_t round = 0; round <= COUNT_OF(wanted); round++) {
        for (size_t at = 0; most && at < list->count; at++) {
            bool is_due = round == COUNT_OF(wanted) || rank_of(list->at[at]) == wanted[round];
            most -= is_due && !is_shown[at];
            is_shown[at] |= is_due;
        }
    }
    for (size_t at = 0; at < list->count; at++)
        if (is_shown[at])
            vec_push(made->arena, &made->processes, (shown_process){.excerpt = list->at[at]});
}

static void note_missing_ranks(timeline *made, const question *question)
{
    MAP(int64_t) ranks = {0};
    EACH(process, &made->processes)
        map_intern(made->arena, &ranks, &process->excerpt->digest->header.rank);
    if (ranks.count >= made->found->basis.ranks)
        return;
    add_note(made, arena_printf(made->arena, "%zu of %zu ranks are drawn; --rank picks others", ranks.count,
                                made->found->basis.ranks));
    int64_t awaited = awaited_rank(made->found);
    if (awaited != UNKNOWN && number_set_has(&question->chosen.ranks, awaited) && map_find(&ranks, &awaited) == NONE)
        add_note(made, arena_printf(made->arena, "rank %" PRId64 ", which the others wait for most, is not among them",
                                    awaited));
    if (first_stored(question))
        add_note(made, arena_printf(made->arena, "rank %" PRId64 " is given as a digest, which has no single events",
                                    first_stored(question)->header.rank));
}

static void gather_parts(timeline *made)
{
    EACH(process, &made->processes) {
        const digest *one = process->excerpt->digest;
        EACH(step, &process->excerpt->steps) {
            uint32_t at = map_find(&made->steps, &((struct step_identity){step->number, one->capture}));
            if (at != NONE)
                vec_push(made->arena, &made->steps.at[at].parts,
                         (shown_part){process, step, 0, is_step_replayed(made->found->real, one, step->number)});
        }
    }
    size_t kept = 0;
    EACH(step, &made->steps)
        if (step->parts.count)
            made->steps.at[kept++] = *step;
    made->steps.count = kept;
}

timeline *make_timeline(const question *question, const diagnosis *found, const excerpts *kept, size_t most_processes)
{
    timeline *made = NEW(question->scratch, timeline);
    *made = (timeline){.arena = question->scratch, .found = found};
    excerpt_list list = kept ? gather_excerpts(made, question, kept) : (excerpt_list){0};
    if (list.count) {
        step_candidates steps = gather_steps(made, &list);
        choose_processes(made, &list, choose_steps(made, question, &steps), most_processes);
        gather_parts(made);
    }
    if (!made->steps.count) {
        made->refusal = explain_no_excerpts(made, question, kept);
        return made;
    }
    note_missing_ranks(made, question);
    align_clocks(made);
    find_lights(made);
    return made;
}
