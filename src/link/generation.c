/* A plain loop that generates tokens has no ranges, so this adds one for each of its forward passes.
 *
 * A pass looks tokens up, runs the model and picks the next token. A classifier's loop does the same, so more is
 * needed: either the look-ups shrink from whole prompts to one token a request, or each pick is followed by appending
 * the token and testing for the end, as in Hugging Face's generate(). A trace without such ops costs one pass over its
 * names. */
#include "base/sort.h"
#include "link/passes.h"
#include "semantics/tensors.h"
#include "semantics/torch.h"

typedef struct {
    uint32_t thread;
    int64_t start_ns, end_ns;
    int64_t lookup_ns, picked_ns; /* The start of its first look-up, and the end of its last pick. */
    bool has_pick;
    unsigned after_pick;     /* A bit for each loop_op that follows the last pick. */
    int64_t ops;             /* From the look-up to the last pick. */
    double requests, length; /* 0 without shapes. */
} forward_pass;

typedef VEC(forward_pass) pass_list;

/* The loop_op of each name. NULL if the trace cannot hold such a loop, or has better steps: a server's, or those of a
 * program that also trains. */
static uint8_t *find_roles(const trace *whole, arena *scratch)
{
    if (names_find(whole->names, slice_of(TOKEN_LOOKUP_OP)) == NONE)
        return NULL;
    uint8_t *roles = NEW_ARRAY(scratch, uint8_t, names_count(whole->names));
    bool picks = false, trains = false, has_steps = false;
    for (name_id name = 0; name < names_count(whole->names); name++) {
        slice spelled = name_slice(whole->names, name);
        if (is_server_step(spelled))
            return NULL;
        roles[name] = (uint8_t)loop_op_of(spelled);
        picks |= roles[name] == LOOP_PICKS;
        trains |= slice_starts(spelled, TORCH_NODE_WRAPPER);
        has_steps |= slice_starts(spelled, TORCH_STEP_PREFIX);
    }
    return picks && !(trains && has_steps) ? roles : NULL;
}

static forward_pass begin_pass(const trace *whole, const span *lookup)
{
    forward_pass pass = {.thread = lookup->thread, .start_ns = lookup->start_ns, .lookup_ns = lookup->start_ns};
    arguments given;
    parse_arguments(&given, name_slice(whole->names, whole->attributes.at[lookup->attributes].shapes), slice_of(""),
                    slice_of(""));
    if (given.count >= 2 && given.tensors[1].rank == 2 && elements(&given.tensors[1]) <= INT32_MAX &&
        elements(&given.tensors[1]) >= 1) {
        pass.requests = given.tensors[1].sizes[0];
        pass.length = given.tensors[1].sizes[1];
    }
    return pass;
}

/* A pass begins with the outermost module that is open at its look-up and was called after the last pick. */
static void add_thread_passes(pass_list *passes, arena *scratch, const trace *whole, const uint8_t *roles,
                              const uint32_t *order, size_t count)
{
    forward_pass *open = NULL;
    const span *model = NULL;
    int64_t ops = 0;
    for (size_t position = 0; position < count; position++) {
        const span *each = &whole->spans.at[order[position]];
        if (each->kind == SPAN_MODULE && (!model || model->end_ns <= each->start_ns))
            model = each;
        if (each->kind != SPAN_OP)
            continue;
        ops++;
        loop_op role = roles[each->name];
        if (role == LOOP_LOOKS_UP && (!open || open->has_pick)) {
            vec_push(scratch, passes, begin_pass(whole, each));
            open = &vec_last(passes);
            open->start_ns = model && model->end_ns > each->start_ns ? model->start_ns : open->start_ns;
            ops = 0;
        } else if (open && role == LOOP_PICKS) {
            open->has_pick = true;
            open->picked_ns = open->end_ns = each->end_ns;
            open->after_pick = 0;
            open->ops = ops;
            model = NULL;
        } else if (open && open->has_pick && role &&
                   each->start_ns - open->picked_ns < open->picked_ns - open->lookup_ns) {
            /* What comes later than the pass itself took is not the loop's. */
            open->after_pick |= 1u << role;
            open->end_ns = MAX(open->end_ns, each->end_ns);
        }
    }
    passes->count -= open && !open->has_pick;
}

static bool continues_text(const forward_pass *pass)
{
    return pass->after_pick >> LOOP_APPENDS & 1 && pass->after_pick >> LOOP_TESTS_END & 1;
}

static bool is_generation(const pass_list *passes)
{
    size_t continuing = 0;
    EACH(pass, passes) {
        if (pass > passes->at && pass[-1].length > 1 && pass->length == 1 && pass->requests == pass[-1].requests)
            return true;
        continuing += continues_text(pass);
    }
    return continuing >= 2 && 2 * continuing > passes->count;
}

/* Without a cache, each pass takes one token more than the last. Without shapes, a later call's prefill is known by
 * having as many ops as the first, which sets the cache up and so differs from the pass after it. */
static bool is_prefill(const pass_list *passes, const forward_pass *pass)
{
    if (pass->length > 0)
        return pass->length > 1 && !(pass > passes->at && pass->requests == pass[-1].requests && pass[-1].length > 1 &&
                                     pass->length == pass[-1].length + 1);
    return pass == passes->at || (pass->ops == passes->at[0].ops && pass->ops != passes->at[1].ops);
}

static void add_ranges(trace *whole, const pass_list *passes)
{
    EACH(pass, passes) {
        bool prefills = is_prefill(passes, pass), is_last = pass == &vec_last(passes);
        const char *kind = step_kind_names[prefills ? STEP_PREFILL : STEP_DECODE];
        span range = {.start_ns = pass->start_ns,
                      .end_ns = is_last                        ? pass->end_ns
                                : is_prefill(passes, pass + 1) ? MIN(pass->end_ns, pass[1].start_ns)
                                                               : pass[1].start_ns,
                      .thread = pass->thread,
                      .kind = SPAN_RANGE,
                      .origin = RANGE_MAY_OVERLAP};
        range.name = pass->length > 0
                         ? trace_name_printf(whole, GENERATE_STEP_PREFIX "%s bs=%.0f toks=%.0f]", kind, pass->requests,
                                             pass->requests * (prefills ? pass->length : 1))
                         : trace_name_printf(whole, GENERATE_STEP_PREFIX "%s]", kind);
        trace_add_span(whole, range);
    }
}

void add_generation_steps(trace *whole)
{
    arena *scratch = arena_child(whole->arena);
    const uint8_t *roles = find_roles(whole, scratch);
    span_order sorted =
        roles ? order_spans(scratch, whole->spans.at, whole->spans.count, whole->threads.count) : (span_order){0};
    for (size_t thread = 0; thread < sorted.threads; thread++) {
        pass_list passes = {0};
        add_thread_passes(&passes, scratch, whole, roles, sorted.order + sorted.thread_start[thread],
                          sorted.thread_start[thread + 1] - sorted.thread_start[thread]);
        if (is_generation(&passes))
            add_ranges(whole, &passes);
    }
    arena_clear(scratch);
}
