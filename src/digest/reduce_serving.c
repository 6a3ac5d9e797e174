/* What each step of an inference server spent its time on.
 *
 * A server may sample its tokens after the step's range has closed. So here a step also takes the work that is launched
 * outside steps until the next one begins. A trace without such steps costs nothing. */
#include "base/number.h"
#include "digest/reducer.h"
#include "semantics/compiled.h"
#include "semantics/torch.h"

/* A free device starts queued work within microseconds. */
enum { LONGEST_QUEUING_NS = 1000000 };

typedef struct {
    reducer *reducer;
    bool *extends_cache; /* For each span; NULL unless the steps are passes of generate(). */
    served_step *steps;  /* One for each of the links' steps. */
    MAP(struct known_part {
        struct part_key {
            name_id work, outer_op, module;
            uint16_t kind, extends_cache;
        } key;
        uint8_t part_plus_one;
    }) parts;
} step_splitter;

static const span *range_of(const links *linked, size_t step)
{
    return &linked->trace->spans.at[linked->steps.at[step].span];
}

static bool is_generation(const links *linked, const span *range)
{
    return slice_starts(name_slice(linked->trace->names, range->name), GENERATE_STEP_PREFIX);
}

/* For a span outside steps: the step before it, or NONE. The last step takes no more than its own length again. */
static uint32_t step_before(const links *linked, const span *outside)
{
    size_t after = 0;
    for (size_t end = linked->steps.count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (range_of(linked, middle)->start_ns <= outside->start_ns)
            after = middle + 1;
        else
            end = middle;
    }
    if (!after)
        return NONE;
    const span *range = range_of(linked, after - 1);
    /* A pass of generate() ends where its loop does, so what follows it is the rest of the program. */
    if (range->thread != outside->thread || is_generation(linked, range))
        return NONE;
    bool is_near = outside->start_ns - range->end_ns < range->end_ns - range->start_ns;
    return after < linked->steps.count || is_near ? (uint32_t)after - 1 : NONE;
}

/* The op that the program called. A compiled region is an op too, but says nothing of the work in it. */
static uint32_t outer_op(const links *linked, uint32_t op)
{
    const span *spans = linked->trace->spans.at;
    while (op != NONE && linked->op[op] != NONE &&
           slice_starts(name_slice(linked->trace->names, spans[linked->op[op]].name), "aten::"))
        op = linked->op[op];
    return op;
}

static bool *find_cache_ops(arena *owner, const links *linked)
{
    const trace *whole = linked->trace;
    bool *extends = NEW_ARRAY(owner, bool, whole->spans.count);
    name_id before = 0;
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        if (whole->spans.at[at].kind != SPAN_OP || linked->op[at] != NONE)
            continue;
        extends[at] =
            extends_kv_cache(name_slice(whole->names, whole->spans.at[at].name), name_slice(whole->names, before),
                             name_slice(whole->names, span_surroundings(linked, at)->owner.module));
        before = whole->spans.at[at].name;
    }
    return extends;
}

static void add_work(step_splitter *state, uint32_t step, struct part_key key, int64_t time_ns)
{
    const names *pool = state->reducer->trace->names;
    struct known_part *known = map_row(state->reducer->arena, &state->parts, &key);
    if (!known->part_plus_one)
        known->part_plus_one = key.extends_cache
                                   ? 1 + PART_CACHE
                                   : 1 + model_part_of(key.kind, name_slice(pool, key.work),
                                                       name_slice(pool, key.outer_op), name_slice(pool, key.module));
    int64_t *total_ns = &state->steps[step].part_ns[known->part_plus_one - 1];
    *total_ns = add_capped(*total_ns, time_ns);
}

static uint32_t step_before_event(const links *linked, uint32_t event)
{
    const event_links *found = &linked->events[event];
    return found->step != NONE || found->launch == NONE ? NONE
                                                        : step_before(linked, &linked->trace->spans.at[found->launch]);
}

static void add_events(step_splitter *state)
{
    const links *linked = state->reducer->links;
    for (uint32_t at = 0; at < linked->trace->events.count; at++) {
        const device_event *event = &linked->trace->events.at[at];
        const event_links *found = &linked->events[at];
        uint32_t before = step_before_event(linked, at), op = outer_op(linked, event_op(linked, at));
        int64_t exposed_ns = state->reducer->ledger->exposed_ns[at];
        if (before != NONE)
            state->steps[before].after_ns = add_capped(state->steps[before].after_ns, exposed_ns);
        struct part_key key = {event->name, op == NONE ? found->op : linked->trace->spans.at[op].name,
                               found->owner.module, event->kind,
                               op != NONE && state->extends_cache && state->extends_cache[op]};
        if (found->step != NONE || before != NONE)
            add_work(state, before != NONE ? before : found->step, key, exposed_ns);
    }
}

static void add_gap(void *context, const gap *found)
{
    step_splitter *state = context;
    const links *linked = state->reducer->links;
    uint32_t before = step_before_event(linked, found->event);
    bool is_stall = found->cause == CAUSE_QUEUED && found->end_ns - found->start_ns > LONGEST_QUEUING_NS;
    EACH(piece, &found->pieces) {
        if (is_stall && piece->step != NONE) {
            served_step *own = &state->steps[piece->step];
            own->stalled_ns = add_capped(own->stalled_ns, piece->end_ns - piece->start_ns);
        } else if (piece->step != NONE) {
            int64_t early_ns = MIN(piece->end_ns, range_of(linked, piece->step)->start_ns) - piece->start_ns;
            state->steps[piece->step].before_ns = add_capped(state->steps[piece->step].before_ns, MAX(early_ns, 0));
        } else if (before != NONE) {
            state->steps[before].after_ns = add_capped(state->steps[before].after_ns, piece->end_ns - piece->start_ns);
        }
    }
}

/* Without a device, the time of each op that the program called stands for that of its kernels. */
static void add_ops(step_splitter *state)
{
    const links *linked = state->reducer->links;
    const span *spans = linked->trace->spans.at;
    size_t hint = 0;
    int64_t covered_ns = INT64_MIN;
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        const span *op = &spans[at];
        covered_ns =
            position && spans[linked->sorted.order[position - 1]].thread == op->thread ? covered_ns : INT64_MIN;
        bool communicates = linked->traits[op->name] & TRAIT_COMMUNICATES;
        if (op->kind != SPAN_OP || op->start_ns < covered_ns ||
            compiled_op_of(name_slice(linked->trace->names, op->name)))
            continue;
        covered_ns = op->end_ns;
        uint32_t step = step_of(linked, op, &hint);
        struct part_key key = {op->name, op->name, span_surroundings(linked, at)->owner.module,
                               communicates ? KIND_COMM : KIND_COMPUTE,
                               state->extends_cache && state->extends_cache[at]};
        if (step != NONE && range_of(linked, step)->thread == op->thread)
            add_work(state, step, key, op->end_ns - op->start_ns);
    }
}

void reduce_serving(reducer *reducing)
{
    const links *linked = reducing->links;
    bool serves = false;
    EACH(step, &linked->steps)
        serves |= step->batch.kind != STEP_PLAIN;
    if (!serves)
        return;
    digest *out = &reducing->out->digest;
    vec_extend(reducing->arena, &out->served_steps, linked->steps.count);
    step_splitter state = {.reducer = reducing, .steps = out->served_steps.at};
    const span *last = NULL;
    for (size_t at = 0; at < linked->steps.count; at++) {
        uint32_t engine_step = linked->steps.at[at].engine_step;
        const span *range = engine_step == NONE ? NULL : &linked->trace->spans.at[engine_step];
        bool has_scheduler = range && !is_generation(linked, range);
        state.steps[at].gap_ns = has_scheduler && last ? MAX(range->start_ns - last->end_ns, 0) : UNKNOWN;
        last = range ? range : last;
        if (range && !has_scheduler && !state.extends_cache)
            state.extends_cache = find_cache_ops(reducing->arena, linked);
    }
    if (!linked->trace->events.count) {
        add_ops(&state);
        return;
    }
    add_events(&state);
    arena *scratch = arena_child(reducing->arena);
    visit_gaps(reducing->ledger, scratch, add_gap, &state);
    arena_clear(scratch);
}
