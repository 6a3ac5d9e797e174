#include "base/number.h"
#include "link/infer.h"
#include "link/passes.h"
#include "trace/torch.h"

const char *const phase_names[PHASE_COUNT] = {"forward", "backward", "recompute", "optimizer", "data", "unknown"};
const char *const evidence_names[EVIDENCE_COUNT] = {"none", "correlation", "arrow", "sequence", "time", "inferred"};
const char *const scope_source_names[SCOPES_COUNT] = {"auto",    "recorder", "paths", "mstx",
                                                      "modules", "ranges",   "python"};

enum { TRAITS_KNOWN = 1 << 15 };

/* Also settles the source of scopes, which depends on what the file has. */
static void classify_names(linker *state)
{
    links *linked = state->links;
    const trace *whole = linked->trace;
    linked->traits = NEW_ARRAY(whole->arena, uint16_t, names_count(whole->names));
    unsigned origins = 0, range_traits = 0, traits_seen = 0;
    EACH(each, &whole->spans) {
        uint16_t *traits = &linked->traits[each->name];
        if (!*traits)
            *traits = (uint16_t)(TRAITS_KNOWN | torch_traits(name_slice(whole->names, each->name)));
        traits_seen |= *traits;
        range_traits |= each->kind == SPAN_RANGE ? *traits : 0;
        origins |= (unsigned)(each->kind == SPAN_MODULE) << each->origin;
    }
    state->traits_seen = traits_seen;
    linked->scopes = state->options->scopes                ? state->options->scopes
                     : origins & 1 << MODULE_FROM_RECORDER ? SCOPES_RECORDER
                     : range_traits & TRAIT_MODULE_PATH    ? SCOPES_PATHS
                     : origins & 1 << MODULE_FROM_MSTX     ? SCOPES_MSTX
                     : origins & 1 << MODULE_FROM_FRAME    ? SCOPES_MODULES
                                                           : SCOPES_RANGES;
}

static void find_parents(linker *state)
{
    links *linked = state->links;
    span *spans = linked->trace->spans.at;
    u32_vec open = {0};
    EACH(position, &((u32_vec){linked->sorted.order, linked->sorted.count, 0})) {
        uint32_t at = *position;
        if (open.count && spans[vec_last(&open)].thread != spans[at].thread)
            open.count = 0;
        while (open.count && !span_is_inside(&spans[at], &spans[vec_last(&open)]))
            open.count--;
        uint32_t parent = open.count ? vec_last(&open) : NONE;
        if (parent != NONE && spans[parent].kind == SPAN_CALL)
            parent = linked->parent[parent];
        linked->parent[at] = parent;
        linked->op[at] = parent == NONE ? NONE : span_op(linked, parent);
        spans[at].directly_in_op =
            parent != NONE &&
            (spans[parent].kind == SPAN_OP || (spans[parent].kind == SPAN_FRAME && spans[parent].directly_in_op));
        vec_push(state->scratch, &open, at);
    }
}

links *link_trace(trace *whole, const link_options *options)
{
    arena *owner = whole->arena;
    if (options->scopes == SCOPES_PYTHON)
        vec_append(owner, &whole->spans, whole->frames.at, whole->frames.count);
    size_t count = whole->spans.count;
    links *linked = NEW(owner, links);
    linked->trace = whole;
    linked->sorted = order_spans(owner, whole->spans.at, count, whole->threads.count);
    linked->parent = NEW_ARRAY(owner, uint32_t, 3 * count);
    linked->op = linked->parent + count;
    linked->around = linked->op + count;

    if ((linked->has_window = options->has_window)) {
        int64_t first_ns = trace_first_ns(whole);
        linked->window_from_ns = add_capped(first_ns, options->window_from_ns);
        linked->window_to_ns = add_capped(first_ns, options->window_to_ns);
    }

    linker state = {.links = linked, .scratch = arena_child(owner), .options = options};
    classify_names(&state);
    find_parents(&state);
    find_steps(&state);
    find_surroundings(&state);
    borrow_scopes(&state);
    find_forward_ops(&state);
    resolve_owners(&state);
    link_events(&state);
    arena_clear(state.scratch);
    if (options->infers)
        infer_labels(linked, options->labels);
    return linked;
}
