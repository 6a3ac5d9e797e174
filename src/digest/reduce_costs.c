/* FLOPs of the ops that have a formula, with the time of all that they launched. Only the outermost such op counts:
 * a convolution may be carried out by matrix products. */
#include "base/number.h"
#include "digest/reducer.h"
#include "semantics/cost.h"

const char *const measure_timed_flops[PRECISION_COUNT] = {"flops8", "flops16", "flops32", "flops64"};

typedef struct {
    name_id name;
    uint32_t attributes;
} call_key;

typedef struct {
    uint32_t span, cost;
    int64_t device_ns;
} costed_call;

void reduce_costs(reducer *state)
{
    trace *whole = state->trace;
    const links *linked = state->links;
    MAP(struct {
        call_key key;
        op_cost cost;
    }) costs = {0};
    VEC(costed_call) calls = {0};
    uint32_t *call_plus_one = NEW_ARRAY(state->arena, uint32_t, whole->spans.count);
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        const span *op = &whole->spans.at[at];
        if (op->kind != SPAN_OP)
            continue;
        call_plus_one[at] = linked->op[at] == NONE ? 0 : call_plus_one[linked->op[at]];
        if (call_plus_one[at] || !op->attributes)
            continue;
        size_t known = costs.count;
        uint32_t cost = map_intern(state->arena, &costs, &((call_key){op->name, op->attributes}));
        const attributes *set = &whole->attributes.at[op->attributes];
        if (cost == known)
            costs.at[cost].cost = cost_of_op(name_slice(whole->names, op->name), name_slice(whole->names, set->shapes),
                                             name_slice(whole->names, set->values));
        if (costs.at[cost].cost.flops > 0) {
            vec_push(state->arena, &calls, (costed_call){at, cost, 0});
            call_plus_one[at] = (uint32_t)calls.count;
        }
    }
    for (uint32_t event = 0; event < whole->events.count; event++) {
        uint32_t op = event_op(linked, event);
        costed_call *call = op == NONE || !call_plus_one[op] ? NULL : &calls.at[call_plus_one[op] - 1];
        if (call)
            call->device_ns =
                add_capped(call->device_ns, whole->events.at[event].end_ns - whole->events.at[event].start_ns);
    }

    name_id flops = names_add(whole->names, slice_of(MEASURE_FLOPS)),
            bytes = names_add(whole->names, slice_of(MEASURE_TENSOR_BYTES));
    name_id estimated = names_add(whole->names, slice_of(MEASURE_ESTIMATED));
    EACH(call, &calls) {
        const op_cost *cost = &costs.at[call->cost].cost;
        const span *op = &whole->spans.at[call->span];
        uint32_t cell_at = state->op_cells[call->span];
        int64_t time_ns = whole->events.count ? call->device_ns : op->end_ns - op->start_ns;
        reducer_measure(state, cell_at, flops, cost->flops);
        reducer_measure(state, cell_at, bytes, cost->bytes ? cost->bytes : UNKNOWN);
        if (time_ns) { /* an op whose kernels fell after the capture has no rate */
            reducer_measure(state, cell_at, estimated, time_ns);
            reducer_measure(state, cell_at, names_add(whole->names, slice_of(measure_timed_flops[cost->precision])),
                            cost->flops);
        }
    }
}
