/* A replay is aligned with a captured graph by the names and the order of their kernels. A model's layers look alike,
 * so the alignment is made from both ends, and a kernel takes a label only where the two agree.
 *
 * Each distinct replay is aligned once, in time that grows with the product of the two lengths. EFFORT bounds it all.
 */
#include "link/captured.h"

#include "semantics/server_file.h"

/* Pairs of kernels that may be compared, in all and in one alignment: about a second, and 64 MiB. */
#define EFFORT 500000000
enum { MOST_PAIRS = 1 << 25 };

static void close_graph(label_source *to, captured_graph *graph)
{
    graph->count = to->captured.count - graph->first;
    bool is_known = !graph->count;
    EACH(other, &to->graphs)
        is_known = is_known || (other->count == graph->count && other->batch == graph->batch &&
                                !memcmp(to->captured.at + other->first, to->captured.at + graph->first,
                                        graph->count * sizeof *to->captured.at));
    if (is_known)
        to->captured.count = graph->first;
    else
        vec_push(to->arena, &to->graphs, *graph);
    graph->first = to->captured.count;
}

static labelled_kernel captured_kernel(label_source *to, const links *linked, uint32_t launch)
{
    const trace *whole = linked->trace;
    ownership owner = span_surroundings(linked, launch)->owner;
    uint32_t op = span_op(linked, launch);
    slice module = name_slice(whole->names, owner.module);
    /* Without stacks, the capture's own range is the only scope, and it names no part of the model. */
    bool has_module = !slice_is(module, NO_MODULE) && (!batch_of_capture_range(module) || slice_find(module, "/"));
    return (labelled_kernel){
        names_add(to->names, name_slice(whole->names, whole->attributes.at[whole->spans.at[launch].attributes].kernel)),
        names_add(to->names, op == NONE ? slice_of(NO_OP) : name_slice(whole->names, whole->spans.at[op].name)),
        has_module ? names_add(to->names, module) : 0, owner.phase};
}

/* vLLM cuts a model into pieces at each attention. The pieces that one range captured are joined, since one step
 * replays them all in the same order. */
void add_captured_graphs(label_source *to, const links *linked)
{
    const trace *whole = linked->trace;
    captured_graph graph = {.first = to->captured.count};
    const span *range = NULL;
    bool is_capturing = false;
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        const span *each = &whole->spans.at[at];
        if (range && (each->thread != range->thread || each->start_ns > range->end_ns)) {
            close_graph(to, &graph);
            range = NULL;
        }
        if (!range && each->kind == SPAN_RANGE && batch_of_capture_range(name_slice(whole->names, each->name)))
            range = each;
        call_kind kind = span_call_kind(linked, at);
        if (kind == CALL_BEGIN_CAPTURE) {
            is_capturing = true;
            graph.batch = range ? batch_of_capture_range(name_slice(whole->names, range->name))
                                : batch_of_capture_file(slice_of(whole->file));
        } else if (kind == CALL_END_CAPTURE) {
            is_capturing = false;
            if (!range)
                close_graph(to, &graph);
        } else if (is_capturing && each->kind == SPAN_CALL && whole->attributes.at[each->attributes].kernel) {
            vec_push(to->arena, &to->captured, captured_kernel(to, linked, at));
        }
    }
    close_graph(to, &graph);
}

typedef struct {
    links *links;
    const label_source *source;
    arena *scratch;
    int64_t effort, labelled;
    names *replays;                   /* Each distinct one, as its batch and then its kernels. */
    VEC(const uint32_t *) alignments; /* Of each of those. */
} matcher;

/* The longest common subsequence that pairs kernels as early as it can or, from the far end, as late. For each replayed
 * kernel, `partners` gets its place in the graph or NONE. Returns how many are paired. */
static size_t pair_kernels(arena *scratch, const name_id *kernels, size_t count, const labelled_kernel *graph,
                           size_t length, bool from_end, uint32_t *partners)
{
    size_t width = length + 1;
    uint16_t *common = NEW_ARRAY(scratch, uint16_t, (count + 1) * width);
    for (size_t i = count; i--;) {
        name_id kernel = kernels[from_end ? count - 1 - i : i];
        partners[i] = NONE;
        for (size_t j = length; j--;)
            common[i * width + j] = kernel == graph[from_end ? length - 1 - j : j].kernel
                                        ? (uint16_t)(common[(i + 1) * width + j + 1] + 1)
                                        : MAX(common[(i + 1) * width + j], common[i * width + j + 1]);
    }
    for (size_t i = 0, j = 0; i < count && j < length;) {
        size_t own = from_end ? count - 1 - i : i, other = from_end ? length - 1 - j : j;
        uint16_t here = common[i * width + j];
        bool is_pair = kernels[own] == graph[other].kernel, skips_both = here == common[(i + 1) * width + j + 1];
        bool skips_own = here == common[(i + 1) * width + j];
        partners[own] = is_pair ? (uint32_t)other : NONE;
        i += is_pair || skips_own;
        j += is_pair || skips_both || !skips_own;
    }
    return common[0];
}

/* A library may pick another kernel for the same call. So equally long stretches between two pairs are paired too. */
static void pair_stretches(uint32_t *partners, size_t count, size_t length)
{
    for (size_t at = 0, start = 0, other_start = 0; at <= count; at++) {
        if (at < count && partners[at] == NONE)
            continue;
        size_t other = at < count ? partners[at] : length;
        for (size_t each = start; at - start == other - other_start && each < at; each++)
            partners[each] = (uint32_t)(other_start + each - start);
        start = at + 1;
        other_start = other + 1;
    }
}

/* Fills `partners`, and returns how many names agree. That is 0 unless it is most of both. */
static size_t align_with(matcher *state, const name_id *kernels, size_t count, const captured_graph *graph,
                         uint32_t *partners)
{
    const labelled_kernel *known = state->source->captured.at + graph->first;
    size_t same = 0, longer = MAX(count, graph->count), pairs = count * graph->count;
    for (; count == graph->count && same < count && kernels[same] == known[same].kernel; same++)
        partners[same] = (uint32_t)same;
    if (same == count)
        return count;
    if (2 * MIN(count, graph->count) <= longer || pairs > MOST_PAIRS || state->effort > EFFORT)
        return 0;
    state->effort += 2 * (int64_t)pairs;
    arena *scratch = arena_child(state->scratch);
    uint32_t *late = NEW_ARRAY(scratch, uint32_t, count);
    pair_kernels(scratch, kernels, count, known, graph->count, true, late);
    same = pair_kernels(scratch, kernels, count, known, graph->count, false, partners);
    for (size_t at = 0; at < count; at++)
        partners[at] = partners[at] == late[at] ? partners[at] : NONE;
    pair_stretches(partners, count, graph->count);
    arena_clear(scratch);
    return 2 * same > longer ? same : 0;
}

/* For each kernel, a row of the source's `captured`, or NONE. Only graphs of this batch are tried, or all if it is 0.
 * NULL if none fits. */
static const uint32_t *best_alignment(matcher *state, const name_id *kernels, size_t count, uint32_t batch)
{
    const labelled_kernel *known = state->source->captured.at;
    uint32_t *donors = NEW_ARRAY(state->scratch, uint32_t, 2 * count), *partners = donors + count;
    size_t best = 0;
    EACH(graph, &state->source->graphs) {
        size_t score = !batch || graph->batch == batch ? align_with(state, kernels, count, graph, partners) : 0;
        for (size_t at = 0; score && score >= best && at < count; at++) {
            uint32_t donor = partners[at] == NONE ? NONE : (uint32_t)graph->first + partners[at];
            if (score > best)
                donors[at] = donor;
            else if (donor == NONE || (donors[at] != NONE && (known[donor].module != known[donors[at]].module ||
                                                              known[donor].op != known[donors[at]].op)))
                donors[at] = NONE;
        }
        best = MAX(best, score);
    }
    return best ? donors : NULL;
}

/* A server pads a batch to the next size that it captured. 0 if there is none. */
static uint32_t padded_batch(const label_source *source, uint32_t size)
{
    uint32_t padded = 0;
    EACH(graph, &source->graphs)
        if (size && graph->batch >= size && (!padded || graph->batch < padded))
            padded = graph->batch;
    return padded;
}

static void label_kernels(matcher *state, const u32_vec *events)
{
    links *linked = state->links;
    names *pool = linked->trace->names;
    const label_source *source = state->source;
    uint32_t step = linked->events[events->at[0]].step;
    step_batch batch = step == NONE ? (step_batch){0} : linked->steps.at[step].batch;
    u32_vec key = {0};
    vec_push(state->scratch, &key, padded_batch(source, batch.tokens ? batch.tokens : batch.requests));
    EACH(event, events)
        vec_push(state->scratch, &key,
                 names_find(source->names, name_slice(pool, linked->trace->events.at[*event].name)));
    size_t number = names_add(state->replays, (slice){(const char *)key.at, key.count * sizeof *key.at}) - 1;
    if (number == state->alignments.count) {
        const uint32_t *found = best_alignment(state, key.at + 1, events->count, key.at[0]);
        found = found || !key.at[0] ? found : best_alignment(state, key.at + 1, events->count, 0);
        vec_push(state->scratch, &state->alignments, found);
    }
    vec_free(state->scratch, &key);
    const uint32_t *donors = state->alignments.at[number];
    for (size_t at = 0; donors && at < events->count; at++) {
        if (donors[at] == NONE)
            continue;
        const labelled_kernel *label = &source->captured.at[donors[at]];
        event_links *found = &linked->events[events->at[at]];
        found->op = names_add(pool, name_slice(source->names, label->op));
        found->owner.module =
            label->module ? names_add(pool, name_slice(source->names, label->module)) : found->owner.module;
        found->owner.evidence = EVIDENCE_INFERRED;
        state->labelled++;
    }
}

/* Copies are left out, because their launches name no kernel. */
static void label_groups(matcher *state, const uint32_t *order, bool by_step)
{
    const links *linked = state->links;
    MAP(struct replayed {
        struct replayed_key {
            uint32_t step_or_launch;
            int32_t device;
        } key;
        u32_vec events;
        bool has_label;
    }) groups = {0};
    for (size_t i = 0; i < linked->trace->events.count; i++) {
        const device_event *event = &linked->trace->events.at[order[i]];
        const event_links *found = &linked->events[order[i]];
        if (!is_replayed(linked, order[i]) || event->kind == KIND_COPY ||
            (by_step && (found->step == NONE || !linked->steps.at[found->step].batch.kind)))
            continue;
        struct replayed *group = map_row(
            state->scratch, &groups, &((struct replayed_key){by_step ? found->step : found->launch, event->device}));
        vec_push(state->scratch, &group->events, order[i]);
        group->has_label |= found->owner.evidence == EVIDENCE_INFERRED;
    }
    EACH(group, &groups)
        if (!group->has_label)
            label_kernels(state, &group->events);
}

int64_t label_from_captures(links *linked, const label_source *from, const uint32_t *order)
{
    if (!from || !from->graphs.count)
        return 0;
    matcher state = {.links = linked, .source = from, .scratch = arena_child(linked->trace->arena)};
    state.replays = names_new(state.scratch);
    label_groups(&state, order, true);
    label_groups(&state, order, false);
    arena_clear(state.scratch);
    return state.labelled;
}
