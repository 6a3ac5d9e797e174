/* Runs the passes of link/passes.h in turn. Names are classified once each, and every pass after the sort is linear
 * in the spans or the events. */
#include <stdatomic.h>

#include "base/number.h"
#include "base/ranges.h"
#include "base/workers.h"
#include "link/infer.h"
#include "link/passes.h"
#include "semantics/frame.h"
#include "semantics/torch.h"

const char *const phase_names[PHASE_COUNT] = {"forward", "backward", "recompute", "optimizer", "data", "unknown"};
const char *const evidence_names[EVIDENCE_COUNT] = {"none", "correlation", "arrow",  "sequence",
                                                    "time", "inferred",    "capture"};
const char *const scope_source_names[SCOPES_COUNT] = {"auto",    "recorder", "paths",  "mstx",
                                                      "modules", "ranges",   "python", "compiled"};

enum { TRAITS_KNOWN = 1 << 15 };
_Static_assert((int)LAST_TRAIT < TRAITS_KNOWN, "a name's traits and this flag share 16 bits");

typedef struct {
    const span *spans;
    atomic_uchar *kinds;        /* For each name, a bit for each kind of span that has it. */
    atomic_uint module_origins; /* A bit for each. */
} name_survey;

static void survey_names(void *context, row_range range)
{
    name_survey *survey = context;
    unsigned origins = 0;
    for (const span *each = survey->spans + range.from; each < survey->spans + range.to; each++) {
        if (!(atomic_load_explicit(&survey->kinds[each->name], memory_order_relaxed) >> each->kind & 1))
            survey->kinds[each->name] |= (unsigned char)(1 << each->kind);
        origins |= (unsigned)(each->kind == SPAN_MODULE) << each->origin;
    }
    survey->module_origins |= origins;
}

/* Also settles the source of scopes, which depends on what the file has. */
static void classify_names(linker *state)
{
    links *linked = state->links;
    const trace *whole = linked->trace;
    linked->traits = NEW_ARRAY(whole->arena, uint16_t, names_count(whole->names));
    linked->call_kinds = NEW_ARRAY(whole->arena, uint8_t, names_count(whole->names));
    name_survey survey = {whole->spans.at, NEW_ARRAY(state->scratch, atomic_uchar, names_count(whole->names)), 0};
    if (whole->spans.count)
        run_ranges(whole->spans.count, survey_names, &survey);
    unsigned origins = survey.module_origins, range_traits = 0, traits_seen = 0;
    for (name_id name = 0; name < names_count(whole->names); name++) {
        unsigned kinds = survey.kinds[name];
        if (!kinds)
            continue;
        linked->traits[name] = (uint16_t)(TRAITS_KNOWN | torch_traits(name_slice(whole->names, name)));
        if (kinds >> SPAN_CALL & 1)
            linked->call_kinds[name] = (uint8_t)(1 + call_kind_of(name_slice(whole->names, name)));
        state->kinds_seen |= kinds;
        traits_seen |= linked->traits[name];
        range_traits |= kinds >> SPAN_RANGE & 1 ? linked->traits[name] : 0;
    }
    state->traits_seen = traits_seen;
    linked->scopes = state->options->scopes                ? state->options->scopes
                     : origins & 1 << MODULE_FROM_RECORDER ? SCOPES_RECORDER
                     : range_traits & TRAIT_MODULE_PATH    ? SCOPES_PATHS
                     : origins & 1 << MODULE_FROM_MSTX     ? SCOPES_MSTX
                     : origins & 1 << MODULE_FROM_FRAME    ? SCOPES_MODULES
                                                           : SCOPES_RANGES;
}

typedef struct {
    linker *state;
    arena *for_sorting;
} survey_job;

/* These passes need no order, so they run while the spans are sorted. */
static void sort_or_survey(void *context, size_t index)
{
    const survey_job *job = context;
    links *linked = job->state->links;
    const trace *whole = linked->trace;
    if (index) {
        classify_names(job->state);
        find_launches(job->state);
    } else {
        linked->sorted = order_spans(job->for_sorting, whole->spans.at, whole->spans.count, whole->threads.count);
    }
}

/* Plumbing would only make every path several times as long. */
static void add_frames_as_spans(trace *whole)
{
    text scratch = {.arena = whole->arena};
    uint8_t *kinds = NEW_ARRAY(whole->arena, uint8_t, names_count(whole->names));
    EACH(each, &whole->frames) {
        if (!kinds[each->name])
            kinds[each->name] = frame_kind_of(name_slice(whole->names, each->name), &scratch);
        if (kinds[each->name] != FRAME_PLUMBING)
            vec_push(whole->arena, &whole->spans, *each);
    }
}

links *link_trace(trace *whole, const link_options *options)
{
    arena *owner = whole->arena;
    if (!options->step_range)
        add_generation_steps(whole);
    if (options->scopes == SCOPES_PYTHON)
        add_frames_as_spans(whole);
    links *linked = NEW(owner, links);
    linked->trace = whole;
    linker state = {.links = linked, .scratch = arena_child(owner), .options = options};
    find_sharded_layers(&state);
    size_t count = whole->spans.count;
    linked->parent = NEW_ARRAY(owner, uint32_t, 3 * count);
    linked->op = linked->parent + count;
    linked->around = linked->op + count;

    if ((linked->has_window = options->has_window)) {
        int64_t first_ns = trace_first_ns(whole);
        linked->window_from_ns = add_capped(first_ns, options->window_from_ns);
        linked->window_to_ns = add_capped(first_ns, options->window_to_ns);
    }

    mend_missing_pops(&state);
    run_jobs(allowed_threads(), 2, sort_or_survey, &(survey_job){&state, arena_child(owner)});
    find_parents(&state);
    settle_unmatched_launches(&state);
    find_steps(&state);
    find_surroundings(&state);
    follow_stated_ops(&state);
    borrow_scopes(&state);
    vec_free(state.scratch, &state.user_scopes);
    find_forward_ops(&state);
    resolve_owners(&state);
    link_events(&state);
    label_graph_nodes(&state);
    arena_clear(state.scratch);
    if (options->infers || (options->labels && options->labels->graphs.count))
        infer_labels(linked, options->labels, options->infers);
    return linked;
}
