/* The finding about a rank that holds the others up. Its fix makes that rank's work as long as the median rank's. */
#include <math.h>

#include "analysis/findings/diagnosis.h"
#include "base/sort.h"

/* Comparing a rank with the others takes a pass over all their work, so only this many are compared. */
enum { MOST_SLOW_RANKS = 4 };

/* Equal ranks differ by some percent from step to step, so a gain must be this share of the step to be more than that.
 */
#define LEAST_SHARE_IN_TURNS 0.08

/* Work that would shrink by less than this share is as long as on the other ranks. */
#define LEAST_EXCESS 0.02

/* The same work on every rank. Fields that would differ for no reason of the program's are left out. */
typedef struct {
    name_id module, op, source;
    uint8_t is_event, phase, activity, unused;
} work_key;

typedef struct {
    work_key key;
    double own_ns, usual_ns;
    double scale; /* Of its own time, once the rank is no slower than the others. */
    VEC(struct rank_time { int64_t rank, time_ns; }) others;
} spread;

typedef struct {
    int64_t rank;
    bool is_replayed; /* So is another rank, and their collectives are matched. */
    MAP(spread) spreads;
    name_id source; /* The line of code that explains it, or 0. */
} slow_rank;

typedef VEC(const slow_rank *) slow_ranks;

static bool is_own_work(const work_item *item)
{
    return is_host_time(item) || (is_event(item) && item->label->kind != KIND_COMM);
}

static work_key key_of(const work_item *item)
{
    const node_label *label = item->label;
    return (work_key){label->module, label->op, label->source, is_event(item), label->phase, label->activity, 0};
}

/* By chance, some work is slower on any rank and other work faster. Only the net excess of each phase can be won back.
 */
static void share_out_excess(slow_rank *slow)
{
    double net_ns[2][PHASE_COUNT] = {0}, gross_ns[2][PHASE_COUNT] = {0};
    EACH(times, &slow->spreads) {
        net_ns[times->key.is_event][times->key.phase] += times->own_ns - times->usual_ns;
        gross_ns[times->key.is_event][times->key.phase] += fmax(times->own_ns - times->usual_ns, 0);
    }
    EACH(times, &slow->spreads) {
        double real_share = ratio(fmax(net_ns[times->key.is_event][times->key.phase], 0),
                                  gross_ns[times->key.is_event][times->key.phase]);
        times->scale = 1 - real_share * ratio(fmax(times->own_ns - times->usual_ns, 0), times->own_ns);
    }
}

static slow_rank *compare_with_others(diagnosis *found, int64_t rank)
{
    slow_rank *slow = NEW(found->arena, slow_rank);
    MAP(struct rank_captures {
        int64_t key;
        double count;
    }) ranks = {0};
    slow->rank = rank;
    for (size_t at = 0; found->work.model && at < found->work.model->members.count; at++)
        map_row(found->arena, &ranks, &found->work.model->members.at[at].rank)->count++;
    slow->is_replayed = ranks.count > 1 && map_find(&ranks, &rank) != NONE && found->work.model->meetings.count;
    for (size_t at = 0; ranks.count > 1 && at < found->work.items.count; at++) {
        const work_item *item = &found->work.items.at[at];
        if (!is_own_work(item))
            continue;
        work_key key = key_of(item);
        spread *times = map_row(found->arena, &slow->spreads, &key);
        double time_ns = item->time_ns / ranks.at[map_find(&ranks, &item->rank)].count;
        if (item->rank != rank && (!times->others.count || vec_last(&times->others).rank != item->rank))
            vec_push(found->arena, &times->others, (struct rank_time){item->rank, 0});
        if (item->rank == rank)
            times->own_ns += time_ns;
        else
            vec_last(&times->others).time_ns += round_capped(time_ns);
    }
    i64_vec others = {0};
    EACH(times, &slow->spreads) {
        others.count = 0;
        EACH(other, &times->others)
            vec_push(found->arena, &others, other->time_ns);
        vec_extend(found->arena, &others, ranks.count - 1);
        times->usual_ns = (double)median(others.at, others.count);
    }
    share_out_excess(slow);
    return slow;
}

static bool fix_slow_ranks(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)assumed;
    work_key key = key_of(item);
    EACH(each, (const slow_ranks *)context) {
        const slow_rank *slow = *each;
        uint32_t at = item->rank == slow->rank && is_own_work(item) ? map_find(&slow->spreads, &key) : NONE;
        if (at == NONE || slow->spreads.at[at].scale > 1 - LEAST_EXCESS || (slow->source && slow->source != key.source))
            continue;
        effect->time_scale *= (float)slow->spreads.at[at].scale;
        return true;
    }
    return false;
}

/* "it spends 50.1 ms in train.py(12): read_batch, where the median rank spends 20.0 us"; NULL unless one line of code
 * explains half of the wait. */
static const char *explain_by_source(const diagnosis *found, slow_rank *slow, double caused_ns, work_places *sources)
{
    MAP(struct source_time {
        name_id key;
        double own_ns, usual_ns;
    }) lines = {0};
    EACH(times, &slow->spreads) {
        struct source_time *line = map_row(found->arena, &lines, &times->key.source);
        line->own_ns += times->own_ns;
        line->usual_ns += times->usual_ns;
    }
    struct source_time most = {0};
    EACH(line, &lines)
        most = line->key && line->own_ns - line->usual_ns > most.own_ns - most.usual_ns ? *line : most;
    if (2 * (most.own_ns - most.usual_ns) < caused_ns)
        return NULL;
    slow->source = most.key;
    const char *name = name_text(found->work.run->names, most.key);
    vec_push(found->arena, sources, (struct work_place){name, most.own_ns - most.usual_ns, 0, NULL});
    return arena_printf(found->arena, "it spends %s in %s, where the median rank spends %s",
                        as_duration(most.own_ns).text, name, as_duration(most.usual_ns).text);
}

/* Ranks that are equally fast take turns at coming last. One that holds the others up far more than most do is slow. */
static bool stands_out(const diagnosis *found, const rank_standing *slow)
{
    enum { FAR_MORE = 4 };
    i64_vec others = {0};
    EACH(other, &found->standings->ranks)
        if (other != slow)
            vec_push(found->arena, &others, round_capped(other->caused_ns));
    return slow->caused_ns >= FAR_MORE * (double)median(others.at, others.count);
}

/* Fixing one of two slow ranks would save nothing, so the price is that of fixing them all. */
static const char *add_other_slow_ranks(diagnosis *found, const rank_standing *slowest, slow_ranks *all)
{
    text words = {.arena = found->arena};
    EACH(other, &found->standings->ranks) {
        if (other == slowest || all->count == MOST_SLOW_RANKS || !is_straggler(found->standings, other) ||
            !stands_out(found, other))
            continue;
        text_printf(&words, "%s%lld", all->count == 1 ? "; also slow: rank " : ", ", (long long)other->rank);
        const slow_rank *slow = compare_with_others(found, other->rank);
        vec_push(found->arena, all, slow);
    }
    return text_string(&words);
}

void find_straggler(diagnosis *found)
{
    if (!found->standings)
        return;
    const rank_standing *slowest = NULL;
    EACH(each, &found->standings->ranks)
        if (!slowest && is_straggler(found->standings, each) && each->caused_ns >= found->standings->most_caused_ns)
            slowest = each;
    double caused_ns = slowest ? slowest->caused_ns / (double)MAX(found->basis.steps, 1) : 0;
    if (!is_worth_telling(found, caused_ns))
        return;
    finding added = {.code = "straggler",
                     .title = "A slow rank",
                     .remedy = "Even out its work or its data, or check its host and device",
                     .command = "ranks",
                     .idle_ns = caused_ns,
                     .is_certain = stands_out(found, slowest)};
    slow_rank *slow = compare_with_others(found, slowest->rank);
    const char *cause = explain_by_source(found, slow, caused_ns, &added.sources);
    slow_ranks *all = NEW(found->arena, slow_ranks);
    vec_push(found->arena, all, slow);
    const char *others = add_other_slow_ranks(found, slowest, all);
    const picked_work *picked = slow->is_replayed ? pick_work(&found->work, fix_slow_ranks, all, TAKES_ALL) : NULL;
    added.picked = picked && picked->items ? picked : NULL;
    /* Ranks that take turns may still be unevenly loaded, but then evening them out must be worth something. */
    added.is_doubtful = !added.is_certain && picked && !picked->items;
    added.least_share = added.is_certain ? 0 : LEAST_SHARE_IN_TURNS;
    added.evidence = arena_printf(
        found->arena, "rank %lld comes last to %lld of %lld collectives, and the others wait %s for it: %s%s",
        (long long)slowest->rank, (long long)(slowest->last_count - slowest->skew_count), (long long)slowest->matched,
        as_duration(caused_ns).text, cause ? cause : explain_slow_rank(&found->basis.in_steps, slowest), others);
    double whole_ns = found->basis.by_host ? priced_step_ns(found) : found->kind_ns[KIND_COMM];
    found->slow_rank = added.is_certain && 2 * caused_ns >= whole_ns ? slowest : NULL;
    add_finding(found, added);
}
