/* The work of the ops that have a formula, with the time of what they launched.
 *
 * Where matrix ops nest, the outermost counts: a convolution may be carried out by products. A streaming op, such as
 * the copy that makes an operand contiguous, is work of its own wherever it is. A call's work goes to the cell of its
 * longest event, so that a rate stands on the row that has the device time. */
#include "base/number.h"
#include "digest/reducer.h"
#include "semantics/collective.h"
#include "semantics/kernel_class.h"

const char *const measure_timed_flops[PRECISION_COUNT] = {"flops8", "flops16", "flops32", "flops64", "flops4"};

typedef struct {
    uint32_t span, form; /* The form is NONE for a streaming op whose arguments are not known. */
    uint32_t cell;       /* That of its longest event, or the op's own if it has none. */
    bool is_captured;    /* It only filled a graph, and each replay has a call of its own. */
    int64_t time_ns, longest_ns, small_grid_ns;
} costed_call;

typedef struct {
    reducer *state;
    uint8_t *family_plus_one; /* For each name. */
    MAP(struct known_form {
        struct form_key {
            name_id op;
            uint32_t attributes;
        } key;
        uint32_t form;
    }) known;
    MAP(call_form) forms;
    VEC(costed_call) calls;
    uint32_t *call_plus_one; /* For each op, the call that its events count for. */
    u32_vec stated_forms;    /* For each row of attributes that states an op, its form plus two; see stated_form(). */
    u32_vec stated_calls;    /* For each name of such an op, its latest call plus one. */
    MAP(struct replayed_call {
        struct replayed_key {
            uint32_t launch, captured_plus_one;
        } key;
        uint32_t call_plus_one;
    }) replayed;
} cost_reducer;

static op_family family_of(cost_reducer *costs, name_id op)
{
    if (!costs->family_plus_one[op])
        costs->family_plus_one[op] = 1 + family_of_op(name_slice(costs->state->trace->names, op));
    return costs->family_plus_one[op] - 1;
}

static uint32_t new_form(cost_reducer *costs, const span *op)
{
    trace *whole = costs->state->trace;
    const attributes *set = &whole->attributes.at[op->attributes];
    op_cost cost = cost_of_op(name_slice(whole->names, op->name), name_slice(whole->names, set->shapes),
                              name_slice(whole->names, set->strides), name_slice(whole->names, set->values));
    bool is_matrix = family_of(costs, op->name) == FAMILY_MATRIX;
    if ((is_matrix ? cost.flops : cost.bytes) <= 0)
        return NONE;
    call_form form = {.op = op->name,
                      .shapes = set->shapes,
                      .type = cost.type ? names_add(whole->names, slice_of(cost.type)) : 0,
                      .precision = cost.precision,
                      .is_matrix = is_matrix,
                      .is_rough = cost.is_rough,
                      .flops = MAX(cost.flops, 0),
                      .bytes = MAX(cost.bytes, 0),
                      .batch = cost.batch,
                      .m = cost.m,
                      .n = cost.n,
                      .k = cost.k};
    return map_intern(costs->state->arena, &costs->forms, &form);
}

static uint32_t form_of(cost_reducer *costs, const span *op)
{
    if (!op->attributes)
        return NONE;
    size_t count = costs->known.count;
    uint32_t at = map_intern(costs->state->arena, &costs->known, &((struct form_key){op->name, op->attributes}));
    if (at == count)
        costs->known.at[at].form = new_form(costs, op);
    return costs->known.at[at].form;
}

static void take_op(cost_reducer *costs, uint32_t at)
{
    reducer *state = costs->state;
    const span *spans = state->trace->spans.at, *op = &spans[at];
    uint32_t outer = state->links->op[at];
    uint32_t around = costs->call_plus_one[at] = outer == NONE ? 0 : costs->call_plus_one[outer];
    op_family family = family_of(costs, op->name);
    if (family == FAMILY_NONE)
        return;
    uint32_t form = family == FAMILY_MATRIX || state->needs & NEED_OPS ? form_of(costs, op) : NONE;
    costed_call *outer_call = around ? &costs->calls.at[around - 1] : NULL;
    if (outer_call && family_of(costs, spans[outer_call->span].name) == FAMILY_MATRIX) {
        /* Autocast records an op twice, and only the inner one has the types in which it ran. */
        if (spans[outer_call->span].name == op->name && form != NONE)
            outer_call->form = form;
        /* Without a device, the outer op's time includes this one's. */
        if (family == FAMILY_MATRIX || !state->trace->events.count)
            return;
    } else if (outer_call && !state->trace->events.count) {
        /* For the same reason, an op that is carried out by other ops leaves the counting to them. */
        outer_call->form = NONE;
    }
    if (family == FAMILY_MATRIX && form == NONE)
        return;
    vec_push(state->arena, &costs->calls,
             (costed_call){.span = at,
                           .form = form,
                           .cell = state->op_cells[at],
                           .time_ns = state->trace->events.count ? 0 : op->end_ns - op->start_ns});
    costs->call_plus_one[at] = (uint32_t)costs->calls.count;
}

/* A copy to or from another device or the host is bound by the link between them, not by this device's memory. */
static bool stays_on_device(const device_event *event)
{
    return event->kind == KIND_COMPUTE ||
           (event->kind == KIND_COPY && (event->direction == COPY_D2D || event->direction == COPY_FILL));
}

/* The form of an op whose work the file states, or NONE. */
static uint32_t stated_form(cost_reducer *costs, const device_event *event)
{
    const trace *whole = costs->state->trace;
    vec_extend(costs->state->arena, &costs->stated_forms, whole->attributes.count);
    uint32_t *known = &costs->stated_forms.at[event->attributes];
    if (*known)
        return *known - 2;
    const attributes *set = &whole->attributes.at[event->attributes];
    int64_t flops = MAX(name_as_number(whole, set->flops), 0), bytes = MAX(name_as_number(whole, set->moved_bytes), 0);
    kernel_class work = stated_class(whole, &(device_event){.attributes = event->attributes});
    call_form form = {.op = set->op,
                      .shapes = set->shapes,
                      .type = set->element_type,
                      .precision = precision_of_type(name_slice(whole->names, set->element_type)),
                      .is_matrix = flops && work <= CLASS_ATTENTION,
                      .flops = flops,
                      .bytes = bytes};
    *known = 2 + (form.is_matrix || bytes ? map_intern(costs->state->arena, &costs->forms, &form) : NONE);
    return *known - 2;
}

/* The call that an event with a stated op counts for, plus one. */
static uint32_t stated_call(cost_reducer *costs, const device_event *event, const attributes *set)
{
    arena *owner = costs->state->arena;
    uint32_t form = stated_form(costs, event);
    if (form == NONE || (!costs->forms.at[form].is_matrix && !(costs->state->needs & NEED_OPS)))
        return 0;
    vec_extend(owner, &costs->stated_calls, (size_t)set->op + 1);
    if (!set->continues_call || !costs->stated_calls.at[set->op]) {
        vec_push(owner, &costs->calls, (costed_call){.span = NONE, .form = form});
        costs->stated_calls.at[set->op] = (uint32_t)costs->calls.count;
    }
    return costs->stated_calls.at[set->op];
}

/* The call that an event of a graph counts for, plus one: a copy, for this replay, of the call that was captured. */
static uint32_t replayed_call(cost_reducer *costs, uint32_t event, uint32_t captured_plus_one)
{
    arena *owner = costs->state->arena;
    struct replayed_key key = {costs->state->links->events[event].launch, captured_plus_one};
    if (!captured_plus_one || key.launch == NONE)
        return 0;
    struct replayed_call *known = map_row(owner, &costs->replayed, &key);
    if (!known->call_plus_one) {
        costs->calls.at[captured_plus_one - 1].is_captured = true;
        costed_call captured = costs->calls.at[captured_plus_one - 1];
        vec_push(owner, &costs->calls,
                 (costed_call){.span = captured.span, .form = captured.form, .cell = captured.cell});
        known->call_plus_one = (uint32_t)costs->calls.count;
    }
    return known->call_plus_one;
}

static void take_event(cost_reducer *costs, uint32_t at)
{
    const device_event *event = &costs->state->trace->events.at[at];
    uint32_t op = event_op(costs->state->links, at), captured = event_captured_op(costs->state->links, at);
    const attributes *set = &costs->state->trace->attributes.at[event->attributes];
    if (!stays_on_device(event))
        return;
    uint32_t call_plus_one = op != NONE         ? costs->call_plus_one[op]
                             : captured != NONE ? replayed_call(costs, at, costs->call_plus_one[captured])
                             : set->op          ? stated_call(costs, event, set)
                                                : 0;
    if (!call_plus_one)
        return;
    costed_call *call = &costs->calls.at[call_plus_one - 1];
    int64_t time_ns = event->end_ns - event->start_ns;
    call->time_ns = add_capped(call->time_ns, time_ns);
    if (costs->state->has_small_grid && costs->state->has_small_grid[at])
        call->small_grid_ns = add_capped(call->small_grid_ns, time_ns);
    if (time_ns > call->longest_ns || (call->span == NONE && !call->longest_ns)) {
        call->longest_ns = time_ns;
        call->cell = costs->state->event_cells[at];
    }
}

static void measure_matrix_calls(cost_reducer *costs)
{
    reducer *state = costs->state;
    names *pool = state->trace->names;
    name_id flops = names_add(pool, slice_of(MEASURE_FLOPS)), bytes = names_add(pool, slice_of(MEASURE_TENSOR_BYTES));
    name_id estimated = names_add(pool, slice_of(MEASURE_ESTIMATED));
    EACH(call, &costs->calls) {
        const call_form *form = call->form == NONE ? NULL : &costs->forms.at[call->form];
        if (!form || !form->is_matrix || call->is_captured)
            continue;
        reducer_measure(state, call->cell, flops, form->flops);
        reducer_measure(state, call->cell, bytes, form->bytes ? form->bytes : UNKNOWN);
        if (call->time_ns) { /* An op whose kernels fell after the capture has no rate. */
            reducer_measure(state, call->cell, estimated, call->time_ns);
            reducer_measure(state, call->cell, names_add(pool, slice_of(measure_timed_flops[form->precision])),
                            form->flops);
        }
    }
}

static void keep_timed_calls(cost_reducer *costs)
{
    arena *owner = costs->state->arena;
    MAP(timed_calls) rows = {0};
    EACH(call, &costs->calls) {
        if (call->form == NONE || !call->time_ns)
            continue;
        timed_calls *row = map_row(owner, &rows, &((timed_calls_key){call->cell, call->form}));
        row->calls++;
        row->small_grid_ns = add_capped(row->small_grid_ns, call->small_grid_ns);
        row->time_ns = add_capped(row->time_ns, call->time_ns);
    }
    digest *out = &costs->state->out->digest;
    out->forms = (__typeof__(out->forms)){costs->forms.at, costs->forms.count, costs->forms.capacity};
    out->timed_calls = (__typeof__(out->timed_calls)){rows.at, rows.count, rows.capacity};
}

void reduce_costs(reducer *state)
{
    const trace *whole = state->trace;
    cost_reducer costs = {.state = state,
                          .family_plus_one = NEW_ARRAY(state->arena, uint8_t, names_count(whole->names)),
                          .call_plus_one = NEW_ARRAY(state->arena, uint32_t, whole->spans.count)};
    const span_order *sorted = &state->links->sorted;
    for (size_t position = 0; position < sorted->count; position++)
        if (whole->spans.at[sorted->order[position]].kind == SPAN_OP)
            take_op(&costs, sorted->order[position]);
    for (size_t position = 0; position < whole->events.count; position++)
        take_event(&costs, state->ledger->order[position]);
    measure_matrix_calls(&costs);
    keep_timed_calls(&costs);
}
