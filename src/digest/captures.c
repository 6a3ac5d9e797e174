/* Recognises a copy of a capture by the amount, the times and the fingerprint of its work, never by its file's name.
 * Then numbers the ranks and captures that remain. */
#include "digest/captures.h"

#include <assert.h>

#include "base/number.h"
#include "base/sort.h"

typedef MAP(int64_t) rank_set;

/* Forms of one capture may count time from different origins, so they are compared in Unix time. */
static int64_t unix_ns(const digest *one, int64_t time_ns)
{
    return add_capped(one->header.epoch_ns, time_ns);
}

static void note_pair(run *whole, anomaly_code code, const digest *a, const digest *b)
{
    const char *x = name_text(whole->names, a->header.file), *y = name_text(whole->names, b->header.file);
    const char *message =
        code == ANOMALY_SAME_CAPTURE
            ? arena_printf(whole->arena, "%s holds the same capture as %s, so only the latter counts", x, y)
            : arena_printf(whole->arena,
                           "%s and %s are separate captures of rank %lld, so the steps of both are samples", x, y,
                           (long long)a->header.rank);
    if (!whole->file_notes.count || strcmp(vec_last(&whole->file_notes).message, message) != 0)
        vec_push(whole->arena, &whole->file_notes, (file_note){code, message});
}

/* Whether `part` has some of the steps of `all`, at the same times and with the same work, and no other work. That is
 * what `export --steps` writes. */
static bool has_only_steps_of(arena *owner, const run *whole, const digest *part, const digest *all)
{
    u32_vec shared = {0};
    for (size_t at = 0; at < all->steps.count && shared.count < part->steps.count; at++) {
        const digest_step *x = &part->steps.at[shared.count], *y = &all->steps.at[at];
        if (x->host_ns == y->host_ns && unix_ns(part, x->start_ns) == unix_ns(all, y->start_ns))
            vec_push(owner, &shared, (uint32_t)at);
    }
    if (shared.count < part->steps.count)
        return false;
    bool *is_shared = NEW_ARRAY(owner, bool, all->steps.count);
    EACH(at, &shared)
        is_shared[*at] = true;
    int64_t count = 0, total_ns = 0;
    EACH(each, &all->cells) {
        if (each->key.step == NONE || !is_shared[each->key.step] ||
            whole->sites.at[each->key.site].role != (all->header.has_events ? SITE_DEVICE : SITE_HOST))
            continue;
        count += each->count;
        total_ns += each->total_ns;
    }
    return count == part->work_count && total_ns == part->work_ns;
}

/* A script that merges or trims traces often keeps the events alone, and so loses the origin of their times. */
static bool start_together(const digest *a, const digest *b)
{
    return unix_ns(a, a->header.work_start_ns) == unix_ns(b, b->header.work_start_ns) ||
           ((!a->header.epoch_ns || !b->header.epoch_ns) && a->header.work_start_ns == b->header.work_start_ns);
}

/* `poorer` has no more work than `richer`. */
static bool is_same_capture(arena *scratch, const run *whole, const digest *poorer, const digest *richer)
{
    const digest_header *x = &poorer->header, *y = &richer->header;
    if ((x->states_rank && y->states_rank && x->rank != y->rank) || !poorer->work_count)
        return false;
    if (poorer->work_count < richer->work_count)
        return poorer->steps.count && has_only_steps_of(scratch, whole, poorer, richer);
    if (poorer->work_ns != richer->work_ns)
        return false;
    if (x->fingerprint && y->fingerprint)
        return x->fingerprint == y->fingerprint && start_together(poorer, richer);
    /* A digest of version 1 has no fingerprint. Totals that agree to the nanosecond have to do. */
    return x->pid == y->pid && x->epoch_ns == y->epoch_ns &&
           (!poorer->steps.count || !richer->steps.count || poorer->steps.at->start_ns == richer->steps.at->start_ns);
}

/* A trace is preferred to its digest, because it has single events and options apply to it. A file that has
 * lost the origin of its times has lost the rest of its header too. */
static bool is_richer(const digest *a, const digest *b)
{
    if (a->work_count != b->work_count)
        return a->work_count > b->work_count;
    return a->is_stored != b->is_stored ? b->is_stored : a->header.epoch_ns && !b->header.epoch_ns;
}

/* A process without work cannot be recognised, so it goes when all the work of its file has gone. */
static void drop_copies(run *whole)
{
    digest **all = whole->digests.at;
    size_t kept = 0;
    for (size_t first = 0, end; first < whole->digests.count; first = end) {
        bool any_work_stays = false, any_copy = false;
        for (end = first; end < whole->digests.count && all[end]->header.file == all[first]->header.file; end++) {
            any_work_stays |= all[end]->work_count && !all[end]->is_copy;
            any_copy |= all[end]->is_copy;
        }
        for (size_t at = first; at < end; at++) {
            all[at]->is_copy |= any_copy && !any_work_stays;
            if (!all[at]->is_copy)
                all[kept++] = all[at];
        }
    }
    whole->digests.count = kept;
}

bool is_graph_capture(const digest *one)
{
    EACH(each, &one->anomalies)
        if (each->key.code == ANOMALY_GRAPH_CAPTURE)
            return true;
    return false;
}

/* A server's graph capture counts only if no other device work is given. */
static void drop_graph_captures(run *whole)
{
    bool has_other_work = false;
    for (size_t at = 0; !has_other_work && at < whole->digests.count; at++)
        has_other_work = whole->digests.at[at]->header.has_events && !is_graph_capture(whole->digests.at[at]);
    name_id told = NONE;
    EACH(one, &whole->digests) {
        if (!has_other_work || !is_graph_capture(*one))
            continue;
        (*one)->is_copy = true;
        if ((*one)->header.file != told)
            vec_push(whole->arena, &whole->file_notes,
                     (file_note){ANOMALY_NOT_A_RANK,
                                 arena_printf(whole->arena, "%s: %s", name_text(whole->names, (*one)->header.file),
                                              anomaly_infos[ANOMALY_NOT_A_RANK].message)});
        told = (*one)->header.file;
    }
}

/* Enough of a digest to rule out nearly every other as its copy, without reading either. */
typedef struct {
    digest *digest;
    int64_t work_count, work_ns;
    uint64_t step_bits; /* Each step sets two, by its times. */
} capture_mark;

typedef VEC(capture_mark) capture_marks;

/* A digest that states its rank is compared only with those of that rank and those that state none. */
typedef struct capture_index {
    capture_marks all, unranked;
    MAP(struct rank_marks {
        int64_t rank;
        capture_marks marks;
    }) by_rank;
    bool has_graph_capture;
} capture_index;

static capture_mark mark_of(digest *one)
{
    capture_mark mark = {one, one->work_count, one->work_ns, 0};
    EACH(step, &one->steps) {
        int64_t times[] = {unix_ns(one, step->start_ns), step->host_ns};
        uint32_t hash = hash_bytes(times, sizeof times);
        mark.step_bits |= (uint64_t)1 << hash % 64 | (uint64_t)1 << hash / 64 % 64;
    }
    return mark;
}

static bool may_be_copies(const capture_mark *a, const capture_mark *b)
{
    if (a->work_count == b->work_count)
        return a->work_ns == b->work_ns;
    const capture_mark *poorer = a->work_count < b->work_count ? a : b, *richer = poorer == a ? b : a;
    return poorer->step_bits && !(poorer->step_bits & ~richer->step_bits);
}

/* Returns whether it found any. */
static bool mark_copies(arena *scratch, run *whole, const capture_mark *added, const capture_marks *among)
{
    bool found = false;
    EACH(known, among) {
        if (!may_be_copies(added, known))
            continue;
        digest *richer = is_richer(added->digest, known->digest) ? added->digest : known->digest;
        digest *poorer = richer == added->digest ? known->digest : added->digest;
        if (poorer->is_copy || richer->is_copy || !is_same_capture(scratch, whole, poorer, richer))
            continue;
        poorer->is_copy = found = true;
        note_pair(whole, ANOMALY_SAME_CAPTURE, poorer, richer);
    }
    return found;
}

static capture_marks *marks_of_rank(run *whole, const digest *one)
{
    return one->header.states_rank ? &map_row(whole->arena, &whole->captures->by_rank, &one->header.rank)->marks
                                   : &whole->captures->unranked;
}

void run_add_file(run *whole, digest *const *digests, size_t count)
{
    capture_index *index = whole->captures = whole->captures ? whole->captures : NEW(whole->arena, capture_index);
    arena *scratch = arena_child(whole->arena);
    capture_mark *marks = NEW_ARRAY(scratch, capture_mark, count);
    bool has_copies = false;
    for (size_t at = 0; at < count; at++) {
        marks[at] = mark_of(digests[at]);
        bool states_rank = digests[at]->header.states_rank;
        has_copies |=
            mark_copies(scratch, whole, &marks[at], states_rank ? marks_of_rank(whole, digests[at]) : &index->all);
        has_copies |= states_rank && mark_copies(scratch, whole, &marks[at], &index->unranked);
        index->has_graph_capture |= is_graph_capture(digests[at]);
    }
    /* The processes of one file are no copies of each other, so they join only now. */
    for (size_t at = 0; at < count; at++) {
        capture_marks *of_rank = marks_of_rank(whole, digests[at]);
        vec_push(whole->arena, of_rank, marks[at]);
        vec_push(whole->arena, &index->all, marks[at]);
    }
    arena_clear(scratch);
    vec_append(whole->arena, &whole->digests, digests, count);
    if (index->has_graph_capture)
        drop_graph_captures(whole);
    if (has_copies || index->has_graph_capture)
        drop_copies(whole);
}

/* Numbers the digests of one file. Processes without device work, such as data loader workers, join its first rank. */
static void number_file(digest **first, digest **end, const rank_set *taken, int64_t *next_rank)
{
    bool any_events = false;
    for (digest **each = first; each < end; each++)
        any_events |= (*each)->header.has_events;
    int64_t first_rank = UNKNOWN;
    for (digest **each = first; each < end; each++) {
        digest_header *header = &(*each)->header;
        if (header->rank == UNKNOWN && (any_events ? header->has_events : each == first)) {
            while (map_find(taken, next_rank) != NONE)
                ++*next_rank;
            header->rank = (*next_rank)++;
        }
        first_rank = first_rank == UNKNOWN ? header->rank : first_rank;
    }
    for (digest **each = first; each < end; each++)
        if ((*each)->header.rank == UNKNOWN)
            (*each)->header.rank = first_rank;
}

void run_number_ranks(run *whole)
{
    arena *scratch = arena_child(whole->arena);
    rank_set taken = {0};
    EACH(each, &whole->digests) {
        (*each)->header.rank = (*each)->header.states_rank ? (*each)->header.rank : UNKNOWN;
        map_intern(scratch, &taken, &(*each)->header.rank);
    }
    int64_t next_rank = 0;
    digest **all = whole->digests.at;
    for (size_t first = 0, end; first < whole->digests.count; first = end) {
        for (end = first + 1; end < whole->digests.count && all[end]->header.file == all[first]->header.file;)
            end++;
        number_file(all + first, all + end, &taken, &next_rank);
    }
    arena_clear(scratch);
}

static int compare_ranks_and_times(const void *a, const void *b, const void *context)
{
    (void)context;
    const digest *x = *(const digest *const *)a, *y = *(const digest *const *)b;
    return x->header.rank != y->header.rank
               ? COMPARE(x->header.rank, y->header.rank)
               : COMPARE(unix_ns(x, x->header.work_start_ns), unix_ns(y, y->header.work_start_ns));
}

static bool share_a_device(const digest *a, const digest *b)
{
    for (size_t x = 0, y = 0; x < a->devices.count && y < b->devices.count;) {
        if (a->devices.at[x].id == b->devices.at[y].id)
            return true;
        ++*(a->devices.at[x].id < b->devices.at[y].id ? &x : &y);
    }
    return false;
}

static bool share_a_step_number(arena *scratch, const digest *a, const digest *b)
{
    MAP(int64_t) numbers = {0};
    EACH(step, &a->steps)
        map_intern(scratch, &numbers, &step->number);
    EACH(step, &b->steps)
        if (map_find(&numbers, &step->number) != NONE)
            return true;
    /* A capture without steps is one step. */
    return !a->steps.count && !b->steps.count;
}

/* Whether adding up two digests of one rank would count a step twice. Processes that ran side by side, on different
 * devices or as workers without any, are parts of one capture. */
static bool repeats_steps(arena *scratch, const digest *a, const digest *b)
{
    if (a->header.file == b->header.file || a->header.has_events != b->header.has_events || !a->work_count ||
        !b->work_count)
        return false;
    bool overlap = unix_ns(a, a->header.work_start_ns) < unix_ns(b, b->header.work_end_ns) &&
                   unix_ns(b, b->header.work_start_ns) < unix_ns(a, a->header.work_end_ns);
    bool side_by_side = overlap && (a->header.has_events ? !share_a_device(a, b) : !a->steps.count);
    return !side_by_side && share_a_step_number(scratch, a, b);
}

void run_number_captures(run *whole)
{
    arena *owner = arena_child(whole->arena), *scratch = arena_child(owner);
    VEC(digest *) sorted = {0};
    vec_append(owner, &sorted, whole->digests.at, whole->digests.count);
    vec_sort(owner, &sorted, compare_ranks_and_times, NULL);
    for (size_t at = 0; at < sorted.count; at++) {
        digest *one = sorted.at[at];
        const digest *repeated = NULL;
        assert(one->header.rank >= 0 && !one->is_copy);
        for (size_t before = at; before-- && sorted.at[before]->header.rank == one->header.rank;) {
            if (sorted.at[before]->capture >= one->capture && repeats_steps(scratch, sorted.at[before], one)) {
                repeated = sorted.at[before];
                one->capture = repeated->capture + 1;
            }
            arena_clear(scratch);
        }
        if (repeated)
            note_pair(whole, ANOMALY_FURTHER_RUN, repeated, one);
        whole->has_further_captures |= repeated != NULL;
    }
    arena_clear(owner);
}
