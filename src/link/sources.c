/* Nests the frames, settles whose code each is, and gives each backward node the source of its forward op.
 *
 * A name alone cannot settle two cases, so the stack does. The file at the bottom of a stack is the script that the
 * user ran, whatever it is called. And an unknown package that only a self-contained library ever calls is one that the
 * library depends on. */
#include "link/sources.h"

#include "base/sort.h"
#include "semantics/frame.h"

typedef struct {
    uint8_t kind; /* A frame_kind, or 0 until the name is met. */
    bool runs_backward;
    uint32_t package; /* Of a frame that may be the user's. */
} frame_meaning;

typedef struct {
    source_map *map;
    const trace *trace;
    arena *scratch;
    text spelling;
    frame_meaning *meanings; /* For each name. */
    names *packages;
    VEC(bool) is_users;      /* For each package. */
    span_vec backward_calls; /* Copies of those frames, all on thread 0, with their rows as `link`. */
    span_cursor calls;
    bool *has_nodes; /* For each thread. */
} source_finder;

static const frame_meaning *meaning_of_frame(source_finder *finder, name_id name)
{
    frame_meaning *known = &finder->meanings[name];
    if (known->kind)
        return known;
    slice frame = name_slice(finder->trace->names, name);
    known->kind = frame_kind_of(frame, &finder->spelling);
    known->runs_backward = frame_runs_backward(frame);
    if (known->kind == FRAME_USER || known->kind == FRAME_LIKELY_LIBRARY) {
        known->package = names_add(finder->packages, frame_package(frame, &finder->spelling));
        vec_extend(finder->scratch, &finder->is_users, names_count(finder->packages));
    }
    return known;
}

static void nest_frames(source_finder *finder)
{
    const span_order *sorted = &finder->map->sorted;
    frame_links *frames = finder->map->frames;
    bool *is_in_self_contained = NEW_ARRAY(finder->scratch, bool, sorted->count);
    uint32_t open = NONE;
    for (size_t position = 0; position < sorted->count; position++) {
        uint32_t at = sorted->order[position];
        const span *each = &sorted->spans[at];
        while (open != NONE &&
               (sorted->spans[open].thread != each->thread || !span_is_inside(each, &sorted->spans[open])))
            open = frames[open].outer;
        const frame_meaning *meaning = meaning_of_frame(finder, each->name);
        is_in_self_contained[at] =
            meaning->kind == FRAME_SELF_CONTAINED || (open != NONE && is_in_self_contained[open]);
        bool is_script = open == NONE && meaning->kind == FRAME_LIKELY_LIBRARY &&
                         is_top_level_frame(name_slice(finder->trace->names, each->name));
        if (is_script || (meaning->kind == FRAME_USER && !is_in_self_contained[at]))
            finder->is_users.at[meaning->package] = true;
        frames[at].outer = open;
        open = at;
    }
}

static void find_nearest_frames(source_finder *finder)
{
    const span_order *sorted = &finder->map->sorted;
    for (size_t position = 0; position < sorted->count; position++) {
        uint32_t at = sorted->order[position];
        frame_links *own = &finder->map->frames[at];
        const frame_meaning *meaning = &finder->meanings[sorted->spans[at].name];
        own->user = own->outer == NONE ? NONE : finder->map->frames[own->outer].user;
        own->library = own->outer == NONE ? NONE : finder->map->frames[own->outer].library;
        if (meaning->package && finder->is_users.at[meaning->package]) {
            own->user = at;
            own->library = NONE;
        } else if (meaning->kind != FRAME_PLUMBING && meaning->kind != FRAME_BUILT_IN) {
            own->library = at;
        }
        if (meaning->runs_backward && own->user != NONE) {
            const span *call = &sorted->spans[at];
            vec_push(finder->scratch, &finder->backward_calls,
                     (span){.start_ns = call->start_ns, .end_ns = call->end_ns, .link = at});
        }
    }
}

/* For a device, autograd has a thread of its own, which works for the thread that waits in backward(). Returns that
 * call's frame, or NONE. */
static uint32_t backward_call_behind(source_finder *finder, const span *work)
{
    int64_t until_ns;
    uint32_t call = finder->has_nodes[work->thread] ? span_open_at(&finder->calls, 0, work->start_ns, &until_ns) : NONE;
    return call == NONE ? NONE : finder->backward_calls.at[call].link;
}

static void lend_callers_to_autograd(source_finder *finder)
{
    source_map *map = finder->map;
    EACH(node, &map->links->nodes)
        finder->has_nodes[finder->trace->spans.at[node->span].thread] = true;
    for (size_t position = 0; position < map->sorted.count; position++) {
        uint32_t at = map->sorted.order[position];
        uint32_t call = map->frames[at].user == NONE ? backward_call_behind(finder, &map->sorted.spans[at]) : NONE;
        if (call != NONE)
            map->frames[at].user = map->frames[call].user;
    }
}

static void place_spans(source_finder *finder)
{
    source_map *map = finder->map;
    const span_order *spans = &map->links->sorted;
    span_cursor cursor = span_cursor_new(finder->scratch, &map->sorted);
    for (size_t position = 0; position < spans->count; position++) {
        const span *each = &spans->spans[spans->order[position]];
        int64_t until_ns;
        uint32_t frame = span_open_at(&cursor, each->thread, each->start_ns, &until_ns);
        map->span_frames[spans->order[position]] = frame == NONE ? backward_call_behind(finder, each) : frame;
    }
    /* The file ties these calls to their ops, where their own times and threads would mislead. */
    EACH(tie, &finder->trace->stated_ops)
        if (map->links->op[tie->call] == tie->op)
            map->span_frames[tie->call] = map->span_frames[tie->op];
}

static name_id frame_name(const source_map *map, uint32_t frame)
{
    return frame == NONE ? 0 : map->sorted.spans[frame].name;
}

static code_source frame_source(const source_map *map, uint32_t frame)
{
    if (frame == NONE)
        return (code_source){0};
    return (code_source){frame_name(map, map->frames[frame].user), frame_name(map, map->frames[frame].library)};
}

static bool node_before(const void *context, uint32_t a, uint32_t b)
{
    const links *linked = context;
    return linked->trace->spans.at[linked->nodes.at[a].span].start_ns <
           linked->trace->spans.at[linked->nodes.at[b].span].start_ns;
}

/* A forward op may itself lie in an earlier node, so nodes are taken in order of time. */
static void find_node_sources(source_finder *finder)
{
    source_map *map = finder->map;
    const links *linked = map->links;
    size_t count = linked->nodes.count;
    uint32_t *order = NEW_ARRAY(finder->scratch, uint32_t, 2 * count);
    for (uint32_t at = 0; at < count; at++)
        order[at] = at;
    sort_rows(order, count, order + count, node_before, linked);
    for (size_t position = 0; position < count; position++) {
        const backward_node *node = &linked->nodes.at[order[position]];
        code_source found = span_source(map, node->forward);
        if (!found.user) {
            code_source caller = frame_source(map, map->span_frames[node->span]);
            found = (code_source){caller.user, found.library ? found.library : caller.library};
        }
        map->of_nodes[order[position]] = found;
    }
}

const source_map *find_sources(const links *linked)
{
    const trace *whole = linked->trace;
    if (!whole->frames.count)
        return NULL;
    arena *owner = whole->arena, *scratch = arena_child(owner);
    source_map *map = NEW(owner, source_map);
    *map = (source_map){.links = linked,
                        .sorted = order_spans(owner, whole->frames.at, whole->frames.count, whole->threads.count),
                        .frames = NEW_ARRAY(owner, frame_links, whole->frames.count),
                        .span_frames = NEW_ARRAY(owner, uint32_t, whole->spans.count),
                        .of_nodes = NEW_ARRAY(owner, code_source, linked->nodes.count)};
    source_finder finder = {.map = map,
                            .trace = whole,
                            .scratch = scratch,
                            .spelling = {.arena = scratch},
                            .meanings = NEW_ARRAY(scratch, frame_meaning, names_count(whole->names)),
                            .has_nodes = NEW_ARRAY(scratch, bool, whole->threads.count),
                            .packages = names_new(scratch)};
    nest_frames(&finder);
    find_nearest_frames(&finder);
    span_order calls = order_spans(scratch, finder.backward_calls.at, finder.backward_calls.count, 1);
    finder.calls = span_cursor_new(scratch, &calls);
    lend_callers_to_autograd(&finder);
    place_spans(&finder);
    find_node_sources(&finder);
    arena_clear(scratch);
    return map;
}

static bool lies_in(const source_map *map, uint32_t frame, const span *node)
{
    return frame != NONE && map->sorted.spans[frame].start_ns >= node->start_ns &&
           map->sorted.spans[frame].end_ns <= node->end_ns;
}

code_source source_in(const source_map *map, uint32_t frame, uint32_t span_at)
{
    if (!map)
        return (code_source){0};
    uint32_t node = span_at == NONE ? NONE : span_surroundings(map->links, span_at)->node;
    if (node == NONE)
        return frame_source(map, frame == NONE && span_at != NONE ? map->span_frames[span_at] : frame);
    /* Python that runs inside the node, such as a hook or a recomputed layer, is nearer than the forward op. */
    code_source found = map->of_nodes[node];
    const span *around = &map->links->trace->spans.at[map->links->nodes.at[node].span];
    if (frame != NONE && lies_in(map, map->frames[frame].user, around))
        return frame_source(map, frame);
    if (frame != NONE && lies_in(map, map->frames[frame].library, around))
        found.library = frame_name(map, map->frames[frame].library);
    return found;
}

uint32_t forward_frame(const source_map *map, uint32_t span_at)
{
    /* A recomputed op has a forward op in turn. A damaged file could make that a loop. */
    enum { MOST_HOPS = 4 };
    uint32_t frame = NONE;
    for (unsigned hop = 0; map && span_at != NONE && hop < MOST_HOPS; hop++) {
        uint32_t node = span_surroundings(map->links, span_at)->node;
        span_at = node == NONE ? NONE : map->links->nodes.at[node].forward;
        frame = span_at == NONE ? frame : map->span_frames[span_at];
    }
    return frame;
}
