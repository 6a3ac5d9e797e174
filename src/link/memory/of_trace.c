/* Makes a history of a trace's allocation events. Linking already knows their modules, phases and steps. */
#include "link/memory/history.h"

#include "semantics/memory_frame.h"

/* What a frame and those around it say about an allocation. */
typedef struct {
    uint32_t frame;
    name_id stack;
    uint32_t purposes;
} known_frame;

typedef struct {
    memory_history *history;
    const source_map *sources;
    span_cursor cursor; /* Over the frames. */
    MAP(known_frame) frames;
    MAP(struct {
        name_id name;
        uint32_t purposes_plus_one;
    }) purposes;
    u32_vec users;
    text spelling;
} origin_finder;

static unsigned purposes_of(origin_finder *finder, name_id name)
{
    uint32_t *known = &map_row(finder->history->arena, &finder->purposes, &name)->purposes_plus_one;
    if (!*known)
        *known = 1 + python_frame_purposes(name_slice(finder->history->names, name), &finder->spelling);
    return *known - 1;
}

static known_frame describe_frame(origin_finder *finder, uint32_t frame)
{
    /* Python's own limit on recursion. It bounds the work that a damaged file can cause. */
    enum { MOST_DEPTH = 1000 };
    uint32_t row = map_find(&finder->frames, &frame);
    if (row != NONE)
        return finder->frames.at[row];
    const source_map *map = finder->sources;
    known_frame found = {.frame = frame};
    finder->users.count = 0;
    for (uint32_t at = frame, depth = 0; at != NONE && depth < MOST_DEPTH; at = map->frames[at].outer, depth++) {
        found.purposes |= purposes_of(finder, map->sorted.spans[at].name);
        if (map->frames[at].user == at)
            vec_push(finder->history->arena, &finder->users, map->sorted.spans[at].name);
    }
    found.stack = name_of_stack(finder->history->names, &finder->users, &finder->spelling);
    return *map_row(finder->history->arena, &finder->frames, &frame) = found;
}

static block_origin origin_of(origin_finder *finder, const allocation *made, const placed_allocation *placed)
{
    block_origin origin = {.module = placed->owner.module, .phase = placed->owner.phase};
    const source_map *map = finder->sources;
    if (!map)
        return origin;
    int64_t until_ns;
    uint32_t frame =
        made->thread == NONE ? NONE : span_open_at(&finder->cursor, made->thread, made->time_ns, &until_ns);
    origin.source = source_in(map, frame, placed->span);
    if (frame == NONE && placed->span != NONE)
        frame = map->span_frames[placed->span];
    /* A backward node has its forward op's source, and so takes that op's stack too. */
    uint32_t forward = forward_frame(map, placed->span);
    if (forward != NONE && map->frames[forward].user != NONE &&
        map->sorted.spans[map->frames[forward].user].name == origin.source.user)
        frame = forward;
    known_frame known = describe_frame(finder, frame);
    origin.stack = known.stack;
    origin.purposes = known.purposes;
    return origin;
}

memory_history *history_of_trace(arena *owner, const links *linked, const source_map *sources, const allocation *all,
                                 const placed_allocation *placed, size_t count)
{
    /* No device holds a petabyte, and smaller sizes are safe to add up. */
    const int64_t most_bytes = MIN((int64_t)1 << 50, INT64_MAX / 4 / (int64_t)MAX(count, 1));
    memory_history *history = NEW(owner, memory_history);
    *history = (memory_history){.arena = owner, .names = linked->trace->names, .device = all->device, .failure = NONE};
    origin_finder finder = {.history = history, .sources = sources, .spelling = {.arena = owner}};
    if (sources)
        finder.cursor = span_cursor_new(owner, &sources->sorted);
    MAP(struct {
        uint64_t address;
        uint32_t block_plus_one;
    }) live = {0};
    for (size_t at = 0; at < count; at++) {
        uint32_t *held = &map_row(owner, &live, &all[at].address)->block_plus_one;
        memory_event event = {.time_ns = all[at].time_ns,
                              .total_bytes = MAX(MIN(all[at].total_bytes, INT64_MAX / 4), 0),
                              .block = *held - 1,
                              .step = placed[at].step,
                              .phase = placed[at].owner.phase == PHASE_OPTIMIZER ? PHASE_OPTIMIZER : PHASE_UNKNOWN,
                              .is_outside = is_outside_window(linked, all[at].time_ns)};
        if (*held)
            history->blocks.at[*held - 1].died = (uint32_t)history->events.count;
        /* An address that is allocated twice was freed unseen. That death gets an event of its own, which is no peak.
         */
        if (*held && all[at].bytes > 0) {
            memory_event death = event;
            death.total_bytes = MAX(event.total_bytes - all[at].bytes, 0);
            vec_push(owner, &history->events, death);
        }
        *held = 0;
        if (all[at].bytes > 0) {
            block_origin origin = origin_of(&finder, &all[at], &placed[at]);
            block_life born = {MIN(all[at].bytes, most_bytes), map_intern(owner, &history->origins, &origin),
                               (uint32_t)history->events.count, NONE, CATEGORY_UNKNOWN};
            event.block = (uint32_t)history->blocks.count;
            event.phase = placed[at].owner.phase;
            *held = event.block + 1;
            vec_push(owner, &history->blocks, born);
        }
        vec_push(owner, &history->events, event);
    }
    infer_categories(history);
    return history;
}
