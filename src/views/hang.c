/* The rows of `hang`, one for each rank, and the detail `states`, in which ranks in the same state are folded. */
#include "views/hang.h"

#include "analysis/hang/hang.h"
#include "base/sort.h"

enum { RANGES_SHOWN = 12 };

static const char *const state_names[] = {
    [RANK_OK] = "ok",           [RANK_IDLE] = "idle",           [RANK_WAITING] = "waiting",
    [RANK_NO_DUMP] = "no_dump", [RANK_CANDIDATE] = "candidate", [RANK_NEVER_ARRIVED] = "never_arrived",
    [RANK_STOPPED] = "stopped", [RANK_MISMATCH] = "mismatch",   [RANK_OUT_OF_ORDER] = "out_of_order"};

static const char *const verdict_names[] = {
    [JOB_HEALTHY] = "healthy", [JOB_FAULTY] = "faulty", [JOB_UNDECIDED] = "undecided"};

static void add_verdict_columns(table *to)
{
    TABLE_COLUMNS(to, {"state", COLUMN_TEXT}, {"culprit", COLUMN_BOOLEAN}, {"reason", COLUMN_TEXT},
                  {"group", COLUMN_TEXT}, {"collective", COLUMN_TEXT}, {"sequence", COLUMN_ID},
                  {"source", COLUMN_TEXT});
}

static flight_place place_of(const flight_dumps *dumps, const rank_verdict *rank)
{
    return rank->call ? dumps->places.at[rank->call->place] : (flight_place){0};
}

static void put_verdict(table *to, const flight_dumps *dumps, const rank_verdict *rank)
{
    const flight_call *call = rank->call;
    flight_place place = place_of(dumps, rank);
    put_text(to, state_names[rank->state]);
    put_integer(to, rank->is_culprit);
    put_text(to, rank->reason);
    put_text(to, call ? name_text(dumps->names, rank->seat->name) : NULL);
    put_text(to, call ? call_without_backend(name_slice(dumps->names, call->name)).at : NULL);
    put_integer_if(to, call, call ? call->sequence : 0);
    put_text(to, name_or_null(dumps->names, place.user ? place.user : place.library));
}

typedef struct {
    uint32_t state, reason, group, name, sequence, place;
} fold_key;

typedef struct {
    fold_key key;
    rank_verdict verdict;
    u32_vec ranks, holders;
    MAP(uintptr_t) holder_lists;
    MAP(name_id) groups;
} fold;

/* Ranks that wait in the same call of sibling groups, as the stages of parallel pipelines do, are in one state. */
static fold_key key_of(names *pool, const rank_verdict *rank)
{
    bool waits = rank->state == RANK_WAITING;
    fold_key key = {.state = rank->state,
                    .reason = rank->reason && !waits ? names_add(pool, slice_of(rank->reason)) : 0};
    if (rank->call) {
        key.group = waits ? rank->seat->description : rank->seat->name;
        key.name = rank->call->name;
        key.sequence = rank->call->sequence;
        key.place = rank->call->place;
    }
    return key;
}

static void add_to_fold(arena *scratch, fold *same, uint32_t at, const rank_verdict *rank)
{
    same->verdict = *rank;
    vec_push(scratch, &same->ranks, at);
    if (rank->call)
        map_intern(scratch, &same->groups, &rank->seat->name);
    size_t known = same->holder_lists.count;
    if (rank->holders && map_intern(scratch, &same->holder_lists, &(uintptr_t){(uintptr_t)rank->holders}) == known)
        vec_append(scratch, &same->holders, rank->holders->at, rank->holders->count);
}

static int compare_folds(const void *a, const void *b, const void *context)
{
    (void)context;
    const fold *x = a, *y = b;
    int order = COMPARE(y->verdict.is_culprit, x->verdict.is_culprit);
    order = order ? order : COMPARE(y->key.state, x->key.state);
    return order ? order : COMPARE(y->ranks.count, x->ranks.count);
}

static void put_states(table *to, arena *scratch, const flight_dumps *dumps, const hang_verdict *found)
{
    MAP(fold) folds = {0};
    for (uint32_t at = 0; at < found->ranks.count; at++) {
        const rank_verdict *rank = &found->ranks.at[at];
        fold_key key = key_of(dumps->names, rank);
        add_to_fold(scratch, map_row(scratch, &folds, &key), at, rank);
    }
    vec_sort(scratch, &folds, compare_folds, NULL);
    TABLE_COLUMNS(to, {"ranks", COLUMN_TEXT}, {"count", COLUMN_COUNT});
    add_verdict_columns(to);
    TABLE_COLUMNS(to, {"library_source", COLUMN_TEXT}, {"group_description", COLUMN_TEXT});
    EACH(each, &folds) {
        rank_verdict *rank = &each->verdict;
        if (rank->state == RANK_WAITING)
            rank->reason = wait_in_words(scratch, &each->holders);
        flight_place place = place_of(dumps, rank);
        slice description = name_slice(dumps->names, rank->call ? rank->seat->description : 0);
        put_text(to, rank_ranges(scratch, &each->ranks, RANGES_SHOWN));
        put_integer(to, (int64_t)each->ranks.count);
        put_verdict(to, dumps, rank);
        put_text(to, place.user ? name_or_null(dumps->names, place.library) : NULL);
        put_text(to, description.length && !slice_is(description, "undefined") ? description.at : NULL);
        if (each->groups.count > 1)
            table_set_text(to, table_rows(to) - 1, "group", arena_printf(scratch, "%zu groups", each->groups.count));
    }
}

static void add_ranks(table *to, arena *scratch, const char *name, const u32_vec *ranks)
{
    headline_add_text(to, name, ranks->count ? rank_ranges(scratch, ranks, RANGES_SHOWN) : NULL);
}

table *tabulate_hang(const question *question, flight_dumps *dumps)
{
    arena *scratch = question->scratch;
    hang_verdict found = explain_hang(scratch, dumps);
    table *out = table_new(question->answer, "hang");
    table_add_column(out, "rank", COLUMN_ID);
    add_verdict_columns(out);
    u32_vec culprits = {0}, candidates = {0}, waiting = {0};
    for (uint32_t at = 0; at < found.ranks.count; at++) {
        const rank_verdict *rank = &found.ranks.at[at];
        u32_vec *list = rank->is_culprit                ? &culprits
                        : rank->state == RANK_CANDIDATE ? &candidates
                        : rank->state == RANK_WAITING   ? &waiting
                                                        : NULL;
        if (list)
            vec_push(scratch, list, at);
        if (!number_set_has(&question->chosen.ranks, at))
            continue;
        put_integer(out, at);
        put_verdict(out, dumps, rank);
    }
    headline_add_text(out, "verdict", verdict_names[found.state]);
    headline_add_text(out, "doubt", found.doubt);
    add_ranks(out, scratch, "culprits", &culprits);
    add_ranks(out, scratch, "candidates", &candidates);
    add_ranks(out, scratch, "waiting", &waiting);
    headline_add_integer(out, "ranks", COLUMN_COUNT, (int64_t)found.ranks.count);
    headline_add_integer(out, "dumps", COLUMN_COUNT, (int64_t)dumps->dumps.count);
    put_states(table_add_detail(out, "states"), scratch, dumps, &found);
    EACH(note, &dumps->notes)
        table_note(out, "%s", *note);
    EACH(note, &found.notes)
        table_note(out, "%s", *note);
    return out;
}
