/* Reduces a ledger to its digest: one pass over the events, one over the ops and one over the gaps, each in ranges.
 * Each further section has a reducer in a file of its own, which runs only if the question needs it. */
#include <assert.h>

#include "base/number.h"
#include "base/ranges.h"
#include "base/workers.h"
#include "digest/reducer.h"
#include "semantics/kernel_class.h"

/* With fewer rows in a step there is nearly a cell for each row, and adding parts up is as much work as it saves. */
enum { FEWEST_ROWS_PER_STEP = 64 };

/* run_adopt() refuses a digest in which a sum was capped. */
static inline void add_ns(int64_t *total, int64_t more)
{
    *total = add_capped(*total, more);
}

uint32_t reducer_cell(reducer *state, const site *where, uint32_t step)
{
    bool same_site = state->has_last && !memcmp(where, &state->last_site, sizeof *where);
    if (same_site && step == state->last_key.step)
        return state->last_cell;
    if (!same_site) {
        state->last_site = *where;
        state->last_key.site = map_intern(state->arena, &state->out->sites, where);
    }
    state->has_last = true;
    state->last_key.step = step;
    return state->last_cell = map_intern(state->arena, &state->cells, &state->last_key);
}

void reducer_measure(reducer *state, uint32_t cell_at, name_id name, int64_t amount)
{
    if (amount == UNKNOWN)
        return;
    measure *row = map_row(state->arena, &state->measures, &((measure_key){cell_at, name}));
    row->sum = add_capped(row->sum, amount);
}

void reducer_label_source(reducer *state, site *where, code_source source)
{
    call_labels labels = state->out->labels.at[where->labels];
    labels.source = source.user;
    labels.library_source = source.library;
    where->labels = map_intern(state->arena, &state->out->labels, &labels);
}

static void list_kernels(reducer *state)
{
    const trace *whole = state->trace;
    /* Chains each op's events, last first, so that walking a chain gives the order of time. */
    uint32_t *first = NEW_ARRAY(state->arena, uint32_t, whole->spans.count);
    uint32_t *next = NEW_ARRAY(state->arena, uint32_t, whole->events.count);
    state->kernels_are_gradient_sync = NEW_ARRAY(state->arena, bool, whole->spans.count);
    name_id sync = names_find(whole->names, slice_of(GRADIENT_SYNC));
    for (size_t i = whole->events.count; i--;) {
        uint32_t event = state->ledger->order[i], op = event_op(state->links, event);
        if (op != NONE) {
            next[event] = first[op];
            first[op] = event + 1;
            state->kernels_are_gradient_sync[op] |= state->links->events[event].owner.module == sync;
        }
    }
    text list = {.arena = state->arena};
    for (size_t op = 0; op < whole->spans.count; op++) {
        list.count = 0;
        for (uint32_t event = first[op]; event; event = next[event - 1]) {
            text_add(&list, list.count ? ", " : "");
            text_add_slice(&list, name_slice(whole->names, whole->events.at[event - 1].name));
        }
        first[op] = names_add(whole->names, text_slice(&list));
    }
    state->kernel_lists = first;
}

static inline void describe_call(reducer *state, uint32_t op, site *where)
{
    uint32_t set_at = state->needs & NEED_SHAPES ? state->trace->spans.at[op].attributes : 0;
    if (!set_at && !state->kernel_lists)
        return;
    const attributes *set = &state->trace->attributes.at[set_at];
    call_labels labels = {.shapes = set->shapes,
                          .hash = set->hash,
                          .place = set->place,
                          .notes = set->notes,
                          .kernels = state->kernel_lists ? state->kernel_lists[op] : 0};
    where->labels = map_intern(state->arena, &state->out->labels, &labels);
    where->kernels_are_gradient_sync =
        where->role == SITE_HOST && state->kernel_lists && state->kernels_are_gradient_sync[op];
}

static uint8_t class_of(reducer *state, const device_event *event, name_id op)
{
    const names *pool = state->trace->names;
    kernel_class stated = stated_class(state->trace, event);
    if (stated)
        return stated;
    struct known_class *known =
        map_row(state->arena, &state->classes, &((struct class_key){event->name, op, event->kind}));
    if (!known->class_plus_one)
        known->class_plus_one = 1 + classify_kernel(event->kind, name_slice(pool, event->name), name_slice(pool, op));
    return known->class_plus_one - 1;
}

/* An op that the file states has no span, so its calls are counted from its events, with no host time. */
static void count_stated_calls(reducer *state)
{
    const trace *whole = state->trace;
    for (size_t at = 0; at < whole->events.count; at++) {
        const attributes *set = &whole->attributes.at[whole->events.at[at].attributes];
        if (!set->op || set->continues_call)
            continue;
        site of_event = state->out->sites.at[state->cells.at[state->event_cells[at]].key.site];
        site where = {.module = of_event.module,
                      .op = of_event.op,
                      .labels = of_event.labels,
                      .device = -1,
                      .role = SITE_HOST,
                      .phase = of_event.phase,
                      .is_outside = of_event.is_outside};
        uint32_t cell_at = reducer_cell(state, &where, state->links->events[at].step);
        state->cells.at[cell_at].count++;
    }
}

/* A pass that threads share, each with a part of its own. */
typedef struct {
    void (*reduce)(reducer *part, row_range positions);
    /* Turns the cells that the pass noted for single rows into those of the whole. It may be NULL. */
    void (*renumber)(const reducer *part, row_range positions, const uint32_t *cells);
    reducer *parts;
    const uint32_t *cells[MOST_RANGES];
} shared_pass;

static void reduce_range(void *context, row_range positions)
{
    const shared_pass *pass = context;
    reducer part = pass->parts[positions.index]; /* Neighbours in the array would share lines of the cache. */
    pass->reduce(&part, positions);
    pass->parts[positions.index] = part;
}

static void renumber_range(void *context, row_range positions)
{
    const shared_pass *pass = context;
    pass->renumber(&pass->parts[positions.index], positions, pass->cells[positions.index]);
}

static void reduce_in_ranges(reducer *state, size_t rows, shared_pass pass)
{
    size_t count = range_count(rows);
    if (count == 1 || state->links->steps.count > MAX(rows / FEWEST_ROWS_PER_STEP, count)) {
        pass.reduce(state, (row_range){.to = rows});
        return;
    }
    arena *scratch = arena_child(state->arena);
    pass.parts = NEW_ARRAY(scratch, reducer, count);
    for (size_t at = 0; at < count; at++)
        pass.parts[at] = reducer_part(state, scratch);
    run_ranges(rows, reduce_range, &pass);
    for (size_t at = 0; at < count; at++)
        pass.cells[at] = adopt_part(state, &pass.parts[at]);
    if (pass.renumber)
        run_ranges(rows, renumber_range, &pass);
    arena_clear(scratch);
}

static void reduce_range_events(reducer *state, row_range positions)
{
    const trace *whole = state->trace;
    name_id bytes = names_find(whole->names, slice_of(MEASURE_BYTES)),
            wait = names_find(whole->names, slice_of(MEASURE_WAIT));
    for (size_t i = positions.from; i < positions.to; i++) {
        uint32_t at = state->ledger->order[i];
        const device_event *event = &whole->events.at[at];
        const event_links *found = &state->links->events[at];
        site where = {.module = found->owner.module,
                      .device = event->device,
                      .role = SITE_DEVICE,
                      .phase = found->owner.phase,
                      .kind = event->kind,
                      .evidence = found->owner.evidence,
                      .direction = event->direction,
                      .host_memory = event->host_memory,
                      .is_unlinked = found->launch == NONE,
                      .is_outside = is_outside_window(state->links, event->start_ns)};
        if (state->needs & NEED_STREAMS)
            set_site_stream(&where, event->stream);
        if (state->needs & NEED_OPS) {
            where.op = found->op;
            where.kernel = event->name;
            where.work_class = class_of(state, event, found->op);
            if (event_op(state->links, at) != NONE)
                describe_call(state, event_op(state->links, at), &where);
            else if (event_captured_op(state->links, at) != NONE)
                describe_call(state, event_captured_op(state->links, at), &where);
            else if (state->needs & NEED_SHAPES && whole->attributes.at[event->attributes].op)
                where.labels = map_intern(state->arena, &state->out->labels,
                                          &((call_labels){.shapes = whole->attributes.at[event->attributes].shapes}));
        }
        if (state->sources)
            reducer_label_source(state, &where, event_source(state->sources, at));
        uint32_t cell_at = state->event_cells[at] = reducer_cell(state, &where, found->step);
        cell *total = &state->cells.at[cell_at];
        total->count++;
        add_ns(&total->total_ns, event->end_ns - event->start_ns);
        total->own_ns += state->ledger->exposed_ns[at];
        if (event->kind == KIND_COPY) {
            reducer_measure(state, cell_at, bytes, event->bytes);
            reducer_measure(state, cell_at, wait, event_wait_ns(state->ledger, at));
        }
    }
}

static void renumber_events(const reducer *part, row_range positions, const uint32_t *cells)
{
    for (size_t i = positions.from; i < positions.to; i++) {
        uint32_t *cell_at = &part->event_cells[part->ledger->order[i]];
        *cell_at = cells[*cell_at];
    }
}

static void reduce_events(reducer *state)
{
    trace *whole = state->trace;
    names_add(whole->names, slice_of(MEASURE_BYTES));
    names_add(whole->names, slice_of(MEASURE_WAIT));
    for (size_t first = 0; first < whole->events.count; first = device_end(state->ledger, first)) {
        int32_t device = whole->events.at[state->ledger->order[first]].device;
        device_info used = {device, names_add(whole->names, slice_of(trace_device_name(whole, device))),
                            trace_device_properties(whole, device)};
        vec_push(state->arena, &state->out->digest.devices, used);
    }
    state->event_cells = NEW_ARRAY(state->arena, uint32_t, whole->events.count);
    reduce_in_ranges(state, whole->events.count,
                     (shared_pass){.reduce = reduce_range_events, .renumber = renumber_events});
}

/* Runs while the device cells are the only ones. */
static void keep_durations(reducer *state)
{
    const trace *whole = state->trace;
    i64_vec *durations = &state->out->digest.durations;
    vec_extend(state->arena, durations, whole->events.count);
    uint32_t *fill = NEW_ARRAY(state->arena, uint32_t, state->cells.count + 1);
    for (size_t at = 0; at < state->cells.count; at++)
        fill[at + 1] = fill[at] + (uint32_t)state->cells.at[at].count;
    for (size_t at = 0; at < whole->events.count; at++)
        durations->at[fill[state->event_cells[at]]++] = whole->events.at[at].end_ns - whole->events.at[at].start_ns;
}

static void reduce_counts(reducer *state)
{
    trace *whole = state->trace;
    name_id *measure_names = NEW_ARRAY(state->arena, name_id, 2 * names_count(whole->names));
    EACH(count, &whole->counts) {
        name_id *name = &measure_names[2 * count->name + count->is_ratio];
        if (!*name)
            *name = trace_name_printf(whole, "%s%s", count->is_ratio ? MEASURE_RATIO : MEASURE_COUNT,
                                      name_text(whole->names, count->name));
        if (whole->spans.at[count->span].kind == SPAN_OP)
            reducer_measure(state, state->op_cells[count->span], *name, count->amount);
    }
}

/* No op is open at a span outside all ops, so a range may begin there. */
static inline bool begins_afresh(const links *linked, size_t position)
{
    uint32_t at = linked->sorted.order[position];
    span_kind kind = linked->trace->spans.at[at].kind;
    return linked->op[at] == NONE && kind != SPAN_CALL && kind != SPAN_FRAME;
}

/* Moves both ends of a range on to such places. It comes out empty if it holds none. */
static row_range between_ops(const links *linked, row_range positions)
{
    while (positions.index && positions.from < positions.to && !begins_afresh(linked, positions.from))
        positions.from++;
    while (positions.from < positions.to && positions.to < linked->sorted.count && !begins_afresh(linked, positions.to))
        positions.to++;
    return positions;
}

static inline uint32_t op_cell(reducer *state, cell_memo *memo, uint32_t at, uint32_t step)
{
    const span *op = &state->trace->spans.at[at];
    ownership owner = span_surroundings(state->links, at)->owner;
    bool is_outside = is_outside_window(state->links, op->start_ns);
    name_id name = state->needs & NEED_OPS ? op->name : 0;
    bool has_labels = state->sources || state->kernel_lists || (state->needs & NEED_SHAPES && op->attributes);
    uint32_t not_kept = 0,
             *cell_plus_one =
                 has_labels ? &not_kept
                            : memo_cell(memo, owner.module, step, (uint64_t)name << 32 | owner.phase << 1 | is_outside);
    if (*cell_plus_one)
        return *cell_plus_one - 1;
    site where = {.module = owner.module,
                  .op = name,
                  .device = -1,
                  .role = SITE_HOST,
                  .is_outside = is_outside,
                  .phase = owner.phase};
    if (state->needs & NEED_OPS)
        describe_call(state, at, &where);
    if (state->sources)
        reducer_label_source(state, &where, span_source(state->sources, at));
    *cell_plus_one = 1 + reducer_cell(state, &where, step);
    return *cell_plus_one - 1;
}

static void reduce_range_ops(reducer *state, row_range positions)
{
    const links *linked = state->links;
    const span *spans = state->trace->spans.at;
    VEC(struct open_op { uint32_t span, cell; }) open = {0};
    size_t step_hint = 0;
    cell_memo memo = {0};
    positions = between_ops(linked, positions);
    for (size_t position = positions.from; position < positions.to; position++) {
        uint32_t at = linked->sorted.order[position];
        const span *each = &spans[at];
        if (each->kind == SPAN_CALL || each->kind == SPAN_FRAME)
            continue;
        while (open.count && vec_last(&open).span != linked->op[at])
            open.count--;
        if (each->directly_in_op && open.count)
            add_ns(&state->cells.at[vec_last(&open).cell].own_ns,
                   MIN(each->start_ns - MIN(each->end_ns, spans[linked->op[at]].end_ns), 0));
        if (each->kind != SPAN_OP)
            continue;
        uint32_t cell_at = op_cell(state, &memo, at, step_of(linked, each, &step_hint));
        cell *total = &state->cells.at[cell_at];
        total->count++;
        add_ns(&total->total_ns, each->end_ns - each->start_ns);
        add_ns(&total->own_ns, each->end_ns - each->start_ns);
        vec_push(state->arena, &open, (struct open_op){at, cell_at});
        if (state->op_cells)
            state->op_cells[at] = cell_at;
    }
}

static void renumber_ops(const reducer *part, row_range positions, const uint32_t *cells)
{
    positions = between_ops(part->links, positions);
    for (size_t position = positions.from; position < positions.to; position++) {
        uint32_t at = part->links->sorted.order[position];
        if (part->trace->spans.at[at].kind == SPAN_OP)
            part->op_cells[at] = cells[part->op_cells[at]];
    }
}

static void reduce_work(reducer *state)
{
    const trace *whole = state->trace;
    if (state->needs & NEED_KERNEL_LISTS)
        list_kernels(state);
    reduce_events(state);
    if (state->needs & NEED_DURATIONS)
        keep_durations(state);
    if (state->needs & NEED_SYNCS)
        reduce_syncs(state);
    if (state->needs & NEED_REPLAYS) {
        reduce_replays(state);
        reduce_serving(state);
    }
    if (state->needs & NEED_GEOMETRY)
        reduce_grids(state);
    bool has_costs = state->needs & NEED_COSTS && whole->attributes.count > 1;
    host_collective_map on_host =
        state->needs & NEED_COLLECTIVES ? host_collectives_to_reduce(state) : (host_collective_map){0};
    if (has_costs || whole->counts.count || on_host.count)
        state->op_cells = NEW_ARRAY(state->arena, uint32_t, whole->spans.count);
    reduce_in_ranges(state, whole->spans.count,
                     (shared_pass){.reduce = reduce_range_ops, .renumber = state->op_cells ? renumber_ops : NULL});
    if (trace_is_recording(whole) && !trace_has_ops(whole))
        reduce_ranges(state);
    /* This doubles the cells, so it is done only for the views of ops, which all ask for their costs too. */
    if (state->needs & NEED_OPS && state->needs & NEED_COSTS)
        count_stated_calls(state);
    if (state->needs & NEED_COLLECTIVES)
        reduce_collectives(state, &on_host);
    if (whole->counts.count)
        reduce_counts(state);
    if (has_costs)
        reduce_costs(state);
    if (state->ledger->activities)
        reduce_host_activity(state);
    if (state->needs & NEED_METRICS)
        reduce_metrics(state);
    if (state->needs & NEED_MEMORY)
        reduce_memory(state);
    reduce_fingerprint(state);
}

/* The three parts of a digest that are made side by side. */
typedef struct {
    reducer *work;
    reducer_list idle;
    const ledger *for_graph; /* NULL if no graph is needed. */
    arena *graph_arena;
    graph graph;
} reduction;

static void reduce_part(void *context, size_t index)
{
    reduction *parts = context;
    if (index == 0)
        reduce_work(parts->work);
    else if (index == 2)
        reduce_gaps(&parts->idle);
    else if (parts->for_graph)
        parts->graph = build_graph(parts->for_graph, parts->graph_arena, parts->work->needs);
}

/* Reducing the work adds names, so the graph reads those that there were before. */
static const ledger *with_fixed_names(const ledger *shared, arena *owner)
{
    ledger *own = NEW(owner, ledger);
    *own = *shared;
    own->trace = NEW(owner, trace);
    *own->trace = *shared->trace;
    names_add(shared->trace->names, slice_of(NO_MODULE));
    own->trace->names = names_snapshot(owner, shared->trace->names);
    return own;
}

static void describe_process(reducer *state)
{
    trace *whole = state->trace;
    digest *out = &state->out->digest;
    out->header = (digest_header){.rank = whole->rank,
                                  .world_size = whole->world_size,
                                  .pid = whole->pid,
                                  .epoch_ns = whole->epoch_ns,
                                  .scopes = state->links->scopes,
                                  .is_untimed = whole->is_untimed,
                                  .states_rank = whole->rank != UNKNOWN,
                                  .step_hint = state->links->step_hint,
                                  .has_scopes = state->links->has_scopes,
                                  .has_events = whole->events.count > 0,
                                  .needs = state->needs};
    out->header.file = names_add(whole->names, slice_of(whole->file));
    out->header.module_hint = names_add(whole->names, slice_of(whole->module_hint));
    out->header.op_hint = names_add(whole->names, slice_of(whole->op_hint));
    vec_append(state->arena, &out->configuration, whole->configuration.at, whole->configuration.count);
    vec_append(state->arena, &out->stated_totals, whole->stated_totals.at, whole->stated_totals.count);
    EACH(step, &state->links->steps) {
        const span *range = &whole->spans.at[step->span];
        vec_push(
            state->arena, &out->steps,
            (digest_step){step->number, range->start_ns, range->end_ns - range->start_ns, range->name, 0, step->batch});
    }
}

lone_digest *digest_ledger(const ledger *ledger, unsigned needs, unsigned threads)
{
    trace *whole = ledger->trace;
    assert(!(needs & ~whole->needs));
    reducer state = {.ledger = ledger,
                     .needs = needs,
                     .sources = needs & NEED_SOURCES ? ledger->sources : NULL,
                     .links = ledger->links,
                     .trace = whole,
                     .arena = whole->arena,
                     .out = NEW(whole->arena, lone_digest)};
    state.out->names = whole->names;
    map_intern(state.arena, &state.out->labels, &((call_labels){0}));
    describe_process(&state);
    arena *own = arena_child(state.arena);
    reduction parts = {.work = &state,
                       .idle = gap_reducers(&state, own),
                       .for_graph = needs & NEED_GRAPH ? with_fixed_names(ledger, own) : NULL,
                       .graph_arena = arena_child(state.arena)};
    run_jobs(threads, 3, reduce_part, &parts);
    state.out->digest.graph = parts.graph;
    adopt_gaps(&state, &parts.idle);
    arena_clear(own);

    digest *out = &state.out->digest;
    out->cells = (__typeof__(out->cells)){state.cells.at, state.cells.count, state.cells.capacity};
    vec_append(state.arena, &out->measures, state.measures.at, state.measures.count);
    vec_append(state.arena, &out->anomalies, whole->anomalies.at, whole->anomalies.count);
    return state.out;
}
