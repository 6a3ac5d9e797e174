/* The layers of a model under FSDP, from FSDP's own ranges.
 *
 * FSDP gathers a layer's weights and reduces its gradients in hooks, which run while some other layer is at work. So
 * each of its ranges is given the layer that it serves. FSDP 2 names that layer. FSDP 1 does not, so its units are
 * numbered in the order of the forward pass, and its backward hooks are taken to visit them in reverse.
 *
 * A file without modules also gets a `module:PATH` range around each layer's forward pass. A trace without FSDP costs
 * two look-ups of a name. */
#include "base/sort.h"
#include "link/passes.h"
#include "semantics/torch.h"
#include "semantics/trainer.h"

#define ROOT_LAYER "(root)"

typedef struct {
    uint32_t span;
    fsdp_range kind;
} hook;

typedef struct {
    name_id layer;
    uint32_t span;
} visit;

typedef VEC(visit) visit_list;

typedef struct {
    linker *linker;
    trace *trace;
    bool adds_modules;
    VEC(hook) hooks;  /* By process and start. */
    visit_list open;  /* The layers whose forward pass has begun and not ended. */
    visit_list begun; /* FSDP 1's units in its latest forward pass, by their starts. */
    visit_list ended; /* The same, by their ends. */
} layer_finder;

static int compare_hooks(const void *a, const void *b, const void *context)
{
    const trace *whole = context;
    const span *x = &whole->spans.at[((const hook *)a)->span], *y = &whole->spans.at[((const hook *)b)->span];
    int order = COMPARE(whole->threads.at[x->thread].pid, whole->threads.at[y->thread].pid);
    order = order ? order : COMPARE(x->start_ns, y->start_ns);
    return order ? order : COMPARE(y->end_ns, x->end_ns);
}

static void list_hooks(layer_finder *finder)
{
    const trace *whole = finder->trace;
    arena *scratch = finder->linker->scratch;
    uint8_t *kinds_plus_one = NEW_ARRAY(scratch, uint8_t, names_count(whole->names));
    for (uint32_t at = 0; at < whole->spans.count; at++) {
        const span *each = &whole->spans.at[at];
        finder->adds_modules &= each->kind != SPAN_MODULE;
        if (each->kind != SPAN_RANGE)
            continue;
        if (!kinds_plus_one[each->name]) {
            slice name = name_slice(whole->names, each->name);
            kinds_plus_one[each->name] = 1 + fsdp_range_of(name);
            finder->adds_modules &= !(torch_traits(name) & TRAIT_MODULE_PATH);
        }
        if (kinds_plus_one[each->name] > 1)
            vec_push(scratch, &finder->hooks, (hook){at, kinds_plus_one[each->name] - 1});
    }
    vec_sort(scratch, &finder->hooks, compare_hooks, whole);
}

static void assign(layer_finder *finder, uint32_t at, name_id layer, bool is_backward)
{
    *map_row(finder->linker->scratch, &finder->linker->layer_hooks, &at) = (layer_hook){at, layer, is_backward};
}

/* The first hook that runs inside a layer's own module shows which module that is. */
static void note_home(layer_finder *finder, uint32_t at, name_id layer, bool is_path)
{
    if (map_find(&finder->linker->layer_homes, &layer) == NONE)
        *map_row(finder->linker->scratch, &finder->linker->layer_homes, &layer) = (layer_home){layer, at, is_path};
}

static void add_module(layer_finder *finder, visit begun, uint32_t last)
{
    trace *whole = finder->trace;
    span first = whole->spans.at[begun.span];
    if (!finder->adds_modules || first.thread != whole->spans.at[last].thread)
        return;
    span added = {.start_ns = first.start_ns,
                  .end_ns = whole->spans.at[last].end_ns,
                  .name = trace_name_printf(whole, MODULE_PATH_PREFIX "%s", name_text(whole->names, begun.layer)),
                  .thread = first.thread,
                  .kind = SPAN_RANGE};
    vec_push(whole->arena, &whole->spans, added);
}

static void follow_named_hook(layer_finder *finder, hook each)
{
    trace *whole = finder->trace;
    slice path = fsdp_layer_of(name_slice(whole->names, whole->spans.at[each.span].name));
    name_id layer = trace_name_printf(whole, "%.*s%s", (int)path.length, path.at, path.length ? "" : ROOT_LAYER);
    assign(finder, each.span, layer, each.kind == FSDP2_BACKWARD);
    if (each.kind != FSDP2_PRE_FORWARD && each.kind != FSDP2_POST_FORWARD)
        return;
    size_t depth = finder->open.count;
    while (depth && finder->open.at[depth - 1].layer != layer)
        depth--;
    if (depth && each.kind == FSDP2_POST_FORWARD)
        add_module(finder, finder->open.at[depth - 1], each.span);
    /* A pass that is recomputed may stop early, and then it has no end. */
    finder->open.count = depth ? depth - 1 : finder->open.count;
    if (each.kind == FSDP2_PRE_FORWARD) {
        vec_push(finder->linker->scratch, &finder->open, (visit){layer, each.span});
        note_home(finder, each.span, layer, path.length > 0);
    }
}

static void end_units(layer_finder *finder, int64_t time_ns)
{
    for (; finder->open.count && finder->trace->spans.at[vec_last(&finder->open).span].end_ns <= time_ns;
         finder->open.count--)
        vec_push(finder->linker->scratch, &finder->ended, vec_last(&finder->open));
}

/* Follows one forward pass of the outermost unit, and returns the first hook after it. */
static const hook *follow_units(layer_finder *finder, const hook *each, const hook *end)
{
    trace *whole = finder->trace;
    span root = whole->spans.at[each->span];
    uint32_t prefetch = NONE;
    finder->open.count = finder->begun.count = finder->ended.count = 0;
    for (; each < end && whole->spans.at[each->span].thread == root.thread &&
           (!finder->begun.count || whole->spans.at[each->span].start_ns < root.end_ns);
         each++) {
        end_units(finder, whole->spans.at[each->span].start_ns);
        prefetch = each->kind == FSDP1_FORWARD_PREFETCH ? each->span : prefetch;
        if (each->kind == FSDP1_PRE_FORWARD && finder->open.count)
            note_home(finder, each->span, vec_last(&finder->open).layer, false);
        if (each->kind != FSDP1_UNIT)
            continue;
        visit unit = {finder->begun.count ? trace_name_printf(whole, "unit.%zu", finder->begun.count - 1)
                                          : trace_name(whole, slice_of(ROOT_LAYER)),
                      each->span};
        if (prefetch != NONE)
            assign(finder, prefetch, unit.layer, false);
        prefetch = NONE;
        vec_push(finder->linker->scratch, &finder->open, unit);
        vec_push(finder->linker->scratch, &finder->begun, unit);
        add_module(finder, unit, unit.span);
    }
    end_units(finder, INT64_MAX);
    return each;
}

/* Follows the backward pass of those units, and returns the first hook after it. Where the hooks are not one for each
 * unit, their order tells nothing. A root without weights of its own has no hook after its gradients. */
static const hook *follow_unit_gradients(layer_finder *finder, const hook *first, const hook *end)
{
    size_t units = finder->begun.count, before = 0, after = 0;
    const hook *last = first;
    for (; last < end && last->kind > FSDP1_UNIT; last++) {
        before += last->kind == FSDP1_PRE_BACKWARD;
        after += last->kind == FSDP1_POST_BACKWARD;
    }
    if (before != units || after > units || after + 1 < units)
        return last;
    before = after = units;
    for (const hook *each = first; each < last; each++) {
        if (each->kind == FSDP1_PRE_BACKWARD)
            assign(finder, each->span, finder->ended.at[--before].layer, true);
        else if (each->kind == FSDP1_POST_BACKWARD)
            assign(finder, each->span, finder->begun.at[--after].layer, true);
        else if (each->kind == FSDP1_BACKWARD_PREFETCH && before)
            assign(finder, each->span, finder->ended.at[before - 1].layer, true);
    }
    return last;
}

void find_sharded_layers(linker *state)
{
    trace *whole = state->links->trace;
    scope_source asked = state->options->scopes;
    if (asked == SCOPES_RANGES || asked == SCOPES_PYTHON ||
        (names_find(whole->names, slice_of(FSDP2_ROOT_FORWARD)) == NONE &&
         names_find(whole->names, slice_of(FSDP1_FORWARD)) == NONE))
        return;
    layer_finder finder = {state, whole, .adds_modules = asked == SCOPES_BEST || asked == SCOPES_PATHS};
    list_hooks(&finder);
    if (!finder.hooks.count)
        return;
    for (const hook *each = finder.hooks.at, *end = each + finder.hooks.count; each < end;) {
        if (each->kind == FSDP1_UNIT)
            each = follow_unit_gradients(&finder, follow_units(&finder, each, end), end);
        else if (each->kind < FSDP1_UNIT)
            follow_named_hook(&finder, *each++);
        else
            each++;
    }
}

name_id module_of_layer(linker *state, name_id layer)
{
    uint32_t at = map_find(&state->layer_homes, &layer);
    if (at == NONE || (state->layer_homes.at[at].is_path && state->links->scopes == SCOPES_PATHS))
        return layer;
    uint32_t path = span_surroundings(state->links, state->layer_homes.at[at].span)->path;
    return path ? path_text(state, path) : layer;
}
