/* Lays bars out in rows, and merges the short ones when there are too many. */
#include <assert.h>

#include "analysis/timeline/excerpt.h"
#include "base/number.h"

/* Deeper nesting than this is recursion, and more overlap on one stream is damage. */
enum { MOST_ROWS = 40 };

/* The device's own work matters most, so the host's and that of other steps merge this many times sooner. */
enum { COARSER = 4 };

/* The first grain gives a step about this many places. */
enum { FINEST_PLACES = 1 << 20 };

static int64_t length_of(const bar *one)
{
    return one->end_ns - one->start_ns;
}

static int64_t busy_time_of(const bar *one)
{
    return one->count > 1 ? one->busy_ns : length_of(one);
}

static bool merge_into(bar *last, const bar *next, track_type type, int64_t grain_ns)
{
    bool is_coarser = type == TRACK_THREAD || type == TRACK_SOURCES || (last->is_aside && next->is_aside);
    if (!grain_ns || next->end_ns - last->start_ns > multiply_capped(grain_ns, is_coarser ? COARSER : 1))
        return false;
    bar joined = next->longest_ns > last->longest_ns ? *next : *last;
    joined.start_ns = last->start_ns;
    joined.end_ns = next->end_ns;
    joined.busy_ns = MIN(add_capped(busy_time_of(last), busy_time_of(next)), length_of(&joined));
    joined.count = (uint32_t)MIN((int64_t)last->count + next->count, INT32_MAX) & INT32_MAX;
    *last = joined;
    return true;
}

/* A kernel may begin while the one before it drains, and should not get a row of its own for that. */
static bool has_room(const bar_row *row, const bar *added, track_type type)
{
    if (!row->count)
        return true;
    int64_t shorter_ns = MIN(length_of(added), length_of(&vec_last(row)));
    return added->start_ns + (type == TRACK_STREAM ? shorter_ns / 2 : 0) >= vec_last(row).end_ns;
}

void add_bar(step_excerpt *to, arena *owner, track_key key, bar added)
{
    assert(added.start_ns <= added.end_ns);
    added.count = 1;
    added.longest_ns = (float)length_of(&added);
    bar_track *track = map_row(owner, &to->tracks, &key);
    size_t depth = 0;
    while (depth < track->rows.count && !has_room(&track->rows.at[depth], &added, key.type))
        depth++;
    if (depth == MOST_ROWS) {
        to->left_out++;
        return;
    }
    vec_extend(owner, &track->rows, depth + 1);
    bar_row *row = &track->rows.at[depth];
    track->events++;
    if (row->count && merge_into(&vec_last(row), &added, key.type, to->grain_ns))
        return;
    vec_push(owner, row, added);
    to->bars++;
}

static void merge_row(bar_row *row, track_type type, int64_t grain_ns)
{
    size_t kept = 0;
    EACH(next, row)
        if (!kept || !merge_into(&row->at[kept - 1], next, type, grain_ns))
            row->at[kept++] = *next;
    row->count = kept;
}

void merge_bars(step_excerpt *step, size_t most_bars)
{
    int64_t length_ns = step->end_ns - step->start_ns;
    while (step->bars > most_bars && step->grain_ns < length_ns) {
        step->grain_ns = MAX(add_capped(step->grain_ns, step->grain_ns / 4 + 1), length_ns / FINEST_PLACES);
        step->bars = 0;
        EACH(track, &step->tracks) {
            EACH(row, &track->rows) {
                merge_row(row, track->key.type, step->grain_ns);
                step->bars += row->count;
            }
        }
    }
}
