/* Puts ranks on one clock. That is Unix time, as each file states it. Hosts' clocks can be milliseconds apart, which
 * would pass for one rank waiting for another, so they are checked against the collectives that the ranks left
 * together. */
#include <inttypes.h>

#include "analysis/timeline/timeline.h"
#include "base/sort.h"

/* The ranks of a ring leave a collective one after another, which can take this long without any clock being wrong. */
enum { LEAST_SKEW_NS = 500000 };

/* A skew is believed if this many collectives show it, and it is this many times their scatter. */
enum { FEWEST_WITNESSES = 3, SKEW_OVER_SCATTER = 10 };

typedef VEC(const collective *) collective_list;

/* Every rank needs every other's data for these, so none can leave long before the last. */
static bool ends_together(const collective *each)
{
    return !each->is_on_host && each->launch_ns != UNKNOWN &&
           (each->type == COLLECTIVE_ALL_REDUCE || each->type == COLLECTIVE_ALL_GATHER ||
            each->type == COLLECTIVE_REDUCE_SCATTER);
}

/* Only in a collective of the whole job is it sure that two given ranks both take part. Where the file names no groups,
 * one that was matched on every rank counts as such, unless sends and receives tell of stages that work apart. */
static collective_list collectives_of_all(const timeline *made, const digest *one)
{
    bool may_assume = made->found->standings != NULL;
    EACH(each, &one->collectives)
        may_assume &= each->type != COLLECTIVE_SEND_RECV;
    collective_list list = {0};
    EACH(each, &one->collectives) {
        bool is_of_all = each->group_size != UNKNOWN ? each->group_size == one->header.world_size
                                                     : may_assume && !each->group &&
                                                           transfer_time(made->found->standings, one, each) != UNKNOWN;
        if (is_of_all && ends_together(each))
            vec_push(made->arena, &list, each);
    }
    return list;
}

static int64_t unix_end_ns(const digest *one, const collective *each)
{
    return add_capped(one->header.epoch_ns, add_capped(each->start_ns, each->device_ns));
}

static int64_t difference_ns(int64_t a_ns, int64_t b_ns)
{
    return MAX(add_capped(a_ns, -MAX(b_ns, -INT64_MAX)), -INT64_MAX);
}

static int64_t step_of_collective(const digest *one, const collective *each)
{
    return digest_step_number(one, one->cells.at[each->cell].key.step);
}

/* How far the clock of `other` is ahead of that of `first`; 0 unless that is clear. */
static int64_t find_skew_ns(const timeline *made, const digest *first, const digest *other)
{
    collective_list ours = collectives_of_all(made, first), theirs = collectives_of_all(made, other);
    if (ours.count != theirs.count || ours.count < FEWEST_WITNESSES || first->capture != other->capture)
        return 0;
    int64_t *offsets_ns = NEW_ARRAY(made->arena, int64_t, ours.count);
    for (size_t at = 0; at < ours.count; at++) {
        const collective *a = ours.at[at], *b = theirs.at[at];
        if (a->type != b->type || a->sequence != b->sequence ||
            step_of_collective(first, a) != step_of_collective(other, b))
            return 0;
        offsets_ns[at] = difference_ns(unix_end_ns(other, b), unix_end_ns(first, a));
    }
    int64_t skew_ns = median(offsets_ns, ours.count);
    for (size_t at = 0; at < ours.count; at++)
        offsets_ns[at] = imaxabs(difference_ns(offsets_ns[at], skew_ns));
    int64_t least_ns = MAX(LEAST_SKEW_NS, multiply_capped(SKEW_OVER_SCATTER, median(offsets_ns, ours.count)));
    return imaxabs(skew_ns) > least_ns ? skew_ns : 0;
}

static void align_processes(timeline *made)
{
    const digest *first = made->processes.at->excerpt->digest;
    text moved = {.arena = made->arena};
    EACH(process, &made->processes) {
        const digest *one = process->excerpt->digest;
        int64_t skew_ns = find_skew_ns(made, first, one);
        process->shift_ns = difference_ns(difference_ns(one->header.epoch_ns, first->header.epoch_ns), skew_ns);
        if (skew_ns)
            text_printf(&moved, "%srank %" PRId64 " by %s", moved.count ? ", " : "", one->header.rank,
                        as_change((double)-skew_ns).text);
    }
    if (moved.count)
        vec_push(made->arena, &made->notes,
                 arena_printf(made->arena,
                              "the ranks' clocks disagree, so they were moved to leave their collectives together: %s",
                              text_string(&moved)));
}

/* Ranks of one job are never further apart than a step takes. Beyond that, their clocks have nothing in common. */
static void align_step(shown_step *step)
{
    const shown_part *first = step->parts.at;
    int64_t origin_ns = 0, end_ns = 0, reach_ns = 0;
    EACH(part, &step->parts)
        reach_ns = MAX(reach_ns, MIN(part->step->end_ns - part->step->start_ns, LONGEST_EVENT_NS));
    EACH(part, &step->parts) {
        int64_t after_ns = difference_ns(add_capped(part->step->start_ns, part->process->shift_ns),
                                         add_capped(first->step->start_ns, first->process->shift_ns));
        step->is_realigned |= imaxabs(after_ns) > reach_ns;
        after_ns = imaxabs(after_ns) > reach_ns ? 0 : after_ns;
        part->shift_ns = after_ns - part->step->start_ns;
        origin_ns = MIN(origin_ns, after_ns);
        end_ns = MAX(end_ns, add_capped(part->step->end_ns, part->shift_ns));
    }
    EACH(part, &step->parts)
        part->shift_ns -= origin_ns;
    step->length_ns = add_capped(end_ns, -origin_ns);
}

void align_clocks(timeline *made)
{
    align_processes(made);
    EACH(step, &made->steps)
        align_step(step);
}
