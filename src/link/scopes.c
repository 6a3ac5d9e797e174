/* The surroundings of each span: the scopes, the backward node and the special ranges around it.
 *
 * One pass in order of nesting gives each span its parent's surroundings, and makes a new set only for a span that
 * changes them. A path is a link to its parent path, and becomes text only when some owner needs it.
 *
 * Few spans can change anything, so threads first tie each of the others to an *anchor*: the nearest span around it
 * that can, or whose parent lies in an earlier range. The pass in order then visits only the anchors. */
#include <assert.h>

#include "base/memory_limit.h"
#include "base/ranges.h"
#include "link/passes.h"
#include "semantics/compiled.h"
#include "semantics/torch.h"
#include "semantics/trainer.h"
#include "semantics/user_range.h"

static bool is_scope(const linker *state, uint32_t at)
{
    const links *linked = state->links;
    const span *each = &linked->trace->spans.at[at];
    unsigned traits = linked->traits[each->name];
    bool is_module = each->kind == SPAN_MODULE, is_range = each->kind == SPAN_RANGE, chosen = false;
    switch (linked->scopes) {
    case SCOPES_RECORDER:
        chosen = is_module && each->origin == MODULE_FROM_RECORDER;
        break;
    case SCOPES_PATHS:
        chosen = is_range && traits & TRAIT_MODULE_PATH;
        break;
    case SCOPES_MSTX:
        chosen = is_module && each->origin == MODULE_FROM_MSTX;
        break;
    case SCOPES_MODULES:
        chosen = is_module && each->origin == MODULE_FROM_FRAME;
        break;
    case SCOPES_COMPILED: {
        compiled_op kind =
            each->kind == SPAN_OP ? compiled_op_of(name_slice(linked->trace->names, each->name)) : COMPILED_NONE;
        return kind == COMPILED_REGION || (kind == COMPILED_FUNCTION && !span_surroundings(linked, at)->path);
    }
    case SCOPES_PYTHON:
        return each->kind == SPAN_FRAME || (is_module && each->origin == MODULE_FROM_FRAME);
    default:
        chosen = is_range && !(traits & (TRAIT_PROFILER_STEP | TRAIT_NCCL_RANGE));
    }
    return chosen && each->origin != SPAN_IS_ASYNCHRONOUS && map_find(&state->never_scopes, &at) == NONE;
}

static uint32_t path_below(linker *state, uint32_t parent, name_id name)
{
    trace *whole = state->links->trace;
    path_key key = {state->links->scopes == SCOPES_PATHS ? 0 : parent, name};
    uint32_t path = map_find(&state->paths, &key);
    if (path != NONE)
        return path;
    scope_path above = state->paths.at[key.parent];
    slice part = name_slice(whole->names, name);
    size_t bytes = above.bytes + part.length + 1;
    if (bytes > LONGEST_PATH_BYTES && key.parent) {
        trace_note(whole, ANOMALY_LONG_PATH);
        return parent;
    }
    trainer_phase stated = state->links->scopes == SCOPES_RANGES ? trainer_phase_of(part) : TRAINER_ANY_PHASE;
    unsigned words = stated == TRAINER_SILENT      ? user_range_words(part)
                     : stated == TRAINER_BACKWARD  ? RANGE_SAYS_BACKWARD
                     : stated == TRAINER_OPTIMIZER ? RANGE_SAYS_OPTIMIZER
                                                   : 0;
    if (state->links->traits[name] & TRAIT_CLOSURE || stated == TRAINER_FORWARD)
        above.phase = PHASE_FORWARD;
    phase says = above.phase == PHASE_BACKWARD || words & RANGE_SAYS_BACKWARD     ? PHASE_BACKWARD
                 : above.phase == PHASE_OPTIMIZER || words & RANGE_SAYS_OPTIMIZER ? PHASE_OPTIMIZER
                                                                                  : PHASE_FORWARD;
    path = map_intern(state->scratch, &state->paths, &key);
    state->paths.at[path] = (scope_path){key, (uint32_t)bytes, 0, (uint8_t)says, stated == TRAINER_BOTH_PASSES};
    return path;
}

name_id path_text(linker *state, uint32_t path)
{
    if (state->paths.at[path].text)
        return state->paths.at[path].text;
    trace *whole = state->links->trace;
    /* Built from the leaf up and backwards, so that depth costs no recursion. */
    text *joined = &whole->scratch;
    joined->count = 0;
    bool dotted = state->links->scopes == SCOPES_PATHS;
    for (uint32_t at = path; at; at = state->paths.at[at].key.parent) {
        slice part = name_slice(whole->names, state->paths.at[at].key.name);
        part = dotted ? torch_module_path(part) : part;
        if (at != path)
            text_add_char(joined, '/');
        for (size_t i = part.length; i > 0; i--) {
            text_add_char(joined, part.at[i - 1]);
            if (part.at[i - 1] == '/' && !dotted)
                text_add_char(joined, '\\');
        }
    }
    for (size_t i = 0; i < joined->count / 2; i++) {
        char swapped = joined->at[i];
        joined->at[i] = joined->at[joined->count - 1 - i];
        joined->at[joined->count - 1 - i] = swapped;
    }
    return state->paths.at[path].text =
               names_add(whole->names, joined->count ? text_slice(joined) : slice_of(NO_MODULE));
}

static void enter_scope(linker *state, uint32_t at, surroundings *here)
{
    links *linked = state->links;
    const span *spans = linked->trace->spans.at, *scope = &spans[at];
    linked->has_scopes = true;
    here->path = path_below(state, here->path, scope->name);
    if (linked->scopes == SCOPES_RANGES) {
        span copy = *scope;
        copy.path = here->path;
        vec_push(state->scratch, &state->user_scopes, copy);
    } else if (scope->kind != SPAN_FRAME && here->node != NONE) {
        here->recomputed = scope->name;
    } else if (scope->kind != SPAN_FRAME) {
        first_scope *first = map_row(state->scratch, &state->first_scopes, &scope->name);
        if (!first->path || scope->start_ns < spans[first->span].start_ns)
            *first = (first_scope){scope->name, at, here->path};
    }
}

static void enter_node(links *linked, uint32_t at, surroundings *here)
{
    const span *op = &linked->trace->spans.at[at];
    here->node = (uint32_t)linked->nodes.count;
    here->recomputed = NONE;
    vec_push(linked->trace->arena, &linked->nodes,
             (backward_node){at, NONE, op->sequence, EVIDENCE_NONE, linked->traits[op->name] & TRAIT_ACCUMULATE_GRAD});
}

/* An optimizer calls no modules of its own, so one inside Optimizer.step is run by the closure that it was given. */
static bool is_closure_work(const links *linked, const span *one)
{
    return one->kind == SPAN_MODULE ||
           (one->kind == SPAN_RANGE && linked->traits[one->name] & (TRAIT_MODULE_PATH | TRAIT_CLOSURE));
}

/* While anchors are visited, `around` of any other span has this bit, and the row of its anchor. */
#define FOLLOWS_ANCHOR 0x80000000u

enum { FETCH_AHEAD = 16 };

typedef struct {
    const links *links;
    unsigned node_trait;
} anchor_finder;

/* Those of a span's traits that tell about its surroundings. */
static inline unsigned telling_traits(const anchor_finder *finder, const span *one)
{
    unsigned traits = finder->links->traits[one->name];
    if (one->kind != SPAN_OP)
        return one->kind == SPAN_RANGE ? traits & (TRAIT_OPTIMIZER | TRAIT_DATA_LOADER) : 0;
    return (traits & (finder->node_trait | TRAIT_REDUCER)) | (one->origin == OP_IS_BACKWARD ? finder->node_trait : 0);
}

static size_t pick_anchors(void *context, row_range range, uint32_t *out)
{
    const anchor_finder *finder = context;
    const links *linked = finder->links;
    const span *spans = linked->trace->spans.at;
    bool takes_all = linked->scopes == SCOPES_COMPILED;
    size_t count = 0;
    uint32_t sibling = NONE; /* The last anchor that is one only because of where its parent lies. */
    for (size_t position = range.from; position < range.to; position++) {
        uint32_t at = linked->sorted.order[position], parent = linked->parent[at];
        const span *first = &spans[linked->sorted.order[range.from]];
        bool may_change = takes_all || spans[at].kind < SPAN_OP || telling_traits(finder, &spans[at]);
        if (!may_change &&
            (parent == NONE || spans[parent].thread != first->thread || spans[parent].start_ns > first->start_ns)) {
            linked->around[at] = parent == NONE ? 0 : linked->around[parent];
        } else if (!may_change && sibling != NONE && linked->parent[sibling] == parent) {
            linked->around[at] = FOLLOWS_ANCHOR | sibling;
        } else {
            sibling = may_change ? sibling : at;
            linked->around[at] = FOLLOWS_ANCHOR | at;
            out[count++] = at;
        }
    }
    return count;
}

/* Valid once the span's anchor has been visited. */
static inline uint32_t settled_around(const links *linked, uint32_t at)
{
    uint32_t around = linked->around[at];
    return around & FOLLOWS_ANCHOR ? linked->around[around & ~FOLLOWS_ANCHOR] : around;
}

static void follow_anchors(void *context, row_range range)
{
    const links *linked = context;
    for (uint32_t at = (uint32_t)range.from; at < range.to; at++)
        if (linked->around[at] & FOLLOWS_ANCHOR)
            linked->around[at] = settled_around(linked, at);
}

static void visit_anchor(linker *state, const anchor_finder *finder, uint32_t at)
{
    links *linked = state->links;
    const span *each = &linked->trace->spans.at[at];
    linked->around[at] = linked->parent[at] == NONE ? 0 : settled_around(linked, linked->parent[at]);
    unsigned traits = telling_traits(finder, each);
    bool scope = (each->kind < SPAN_OP || linked->scopes == SCOPES_COMPILED) && is_scope(state, at);
    bool leaves_optimizer = span_surroundings(linked, at)->within & TRAIT_OPTIMIZER && is_closure_work(linked, each);
    uint32_t hook = each->kind == SPAN_RANGE && state->layer_hooks.count ? map_find(&state->layer_hooks, &at) : NONE;
    if (!traits && !scope && !leaves_optimizer && hook == NONE)
        return;
    surroundings here = *span_surroundings(linked, at);
    here.within &= leaves_optimizer ? ~TRAIT_OPTIMIZER : ~0;
    here.within |= traits & ~finder->node_trait;
    if (hook != NONE) {
        here.sharded_layer = state->layer_hooks.at[hook].layer;
        here.shards_backward |= state->layer_hooks.at[hook].is_backward;
    }
    if (scope)
        enter_scope(state, at, &here);
    if (traits & finder->node_trait)
        enter_node(linked, at, &here);
    linked->around[at] = (uint32_t)linked->surroundings.count;
    vec_push(linked->trace->arena, &linked->surroundings, here);
}

void find_surroundings(linker *state)
{
    links *linked = state->links;
    if (linked->sorted.count >= FOLLOWS_ANCHOR)
        fail(FAIL_INPUT, "%s: more than 2 billion host events in one process; split the trace", linked->trace->file);
    map_intern(state->scratch, &state->paths, &((path_key){NONE, 0}));
    vec_push(linked->trace->arena, &linked->surroundings, (surroundings){.node = NONE, .recomputed = NONE});
    anchor_finder finder = {linked, state->traits_seen & TRAIT_NODE_WRAPPER ? TRAIT_NODE_WRAPPER : TRAIT_NODE_NAME};
    u32_vec anchors = pick_rows(state->scratch, linked->sorted.count, pick_anchors, &finder);
    vec_reserve(linked->trace->arena, &linked->surroundings, anchors.count);
    for (size_t i = 0; i < anchors.count; i++) {
        /* Anchors lie far apart, so the processor cannot guess which rows come next. */
        uint32_t later = anchors.at[MIN(i + FETCH_AHEAD, anchors.count - 1)];
        __builtin_prefetch(&linked->trace->spans.at[later]);
        __builtin_prefetch(&linked->parent[later]);
        __builtin_prefetch(&linked->around[later]);
        memory_limit_enforce_at(i);
        visit_anchor(state, &finder, anchors.at[i]);
    }
    vec_free(state->scratch, &anchors);
    run_ranges(linked->sorted.count, follow_anchors, linked);
}

typedef struct {
    int64_t pid, time_ns;
    uint32_t subject; /* a thread, or the span that asks */
    int32_t change;   /* +1 and -1 as a scope opens and closes; 0 asks */
} moment;

static int compare_moments(const void *a, const void *b, const void *context)
{
    (void)context;
    const moment *x = a, *y = b;
    if (x->pid != y->pid)
        return COMPARE(x->pid, y->pid);
    return x->time_ns != y->time_ns ? COMPARE(x->time_ns, y->time_ns) : COMPARE(!x->change, !y->change);
}

static size_t pick_bare_calls(void *context, row_range range, uint32_t *out)
{
    const links *linked = context;
    size_t count = 0;
    for (uint32_t at = (uint32_t)range.from; at < range.to; at++)
        if (linked->op[at] == NONE && linked->trace->spans.at[at].kind == SPAN_CALL &&
            !span_surroundings(linked, at)->path)
            out[count++] = at;
    return count;
}

/* A launch in no scope and no op takes the user's ranges of another thread, if exactly one has any open. */
void borrow_scopes(linker *state)
{
    links *linked = state->links;
    const trace *whole = linked->trace;
    if (!state->user_scopes.count || whole->threads.count < 2)
        return;
    VEC(moment) moments = {0};
    u32_vec calls = pick_rows(state->scratch, whole->spans.count, pick_bare_calls, linked);
    EACH(at, &calls) {
        const span *call = &whole->spans.at[*at];
        vec_push(state->scratch, &moments, (moment){whole->threads.at[call->thread].pid, call->start_ns, *at, 0});
    }
    vec_free(state->scratch, &calls);
    if (!moments.count)
        return;
    EACH(scope, &state->user_scopes) {
        int64_t pid = whole->threads.at[scope->thread].pid;
        vec_push(state->scratch, &moments, (moment){pid, scope->start_ns, scope->thread, 1});
        vec_push(state->scratch, &moments, (moment){pid, scope->end_ns, scope->thread, -1});
    }
    vec_sort(state->scratch, &moments, compare_moments, NULL);

    span_order sorted =
        order_spans(state->scratch, state->user_scopes.at, state->user_scopes.count, whole->threads.count);
    span_cursor cursor = span_cursor_new(state->scratch, &sorted);
    int32_t *depths = NEW_ARRAY(state->scratch, int32_t, whole->threads.count);
    uint32_t *borrowed = NEW_ARRAY(state->scratch, uint32_t, state->paths.count);
    uint32_t busy_threads = 0, busy_xor = 0; /* with one thread busy, the xor is that thread */
    EACH(now, &moments) {
        if (now->change) {
            bool was_busy = depths[now->subject] != 0, is_busy = (depths[now->subject] += now->change) != 0;
            busy_threads += (uint32_t)(is_busy - was_busy);
            busy_xor ^= is_busy != was_busy ? now->subject : 0;
            continue;
        }
        assert(busy_threads != 1 || depths[busy_xor]);
        int64_t until_ns;
        uint32_t scope = busy_threads == 1 ? span_open_at(&cursor, busy_xor, now->time_ns, &until_ns) : NONE;
        if (scope == NONE)
            continue;
        uint32_t path = sorted.spans[scope].path;
        if (!borrowed[path]) {
            borrowed[path] = (uint32_t)linked->surroundings.count;
            vec_push(whole->arena, &linked->surroundings,
                     (surroundings){.path = path, .node = NONE, .recomputed = NONE, .is_borrowed = true});
        }
        linked->around[now->subject] = borrowed[path];
    }
}
