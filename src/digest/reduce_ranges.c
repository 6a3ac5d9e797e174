/* Host time for a recording that has ranges or modules and no ops. Each span's own time, less that of the spans
 * directly inside it, goes to its owner. It is in no op, so it counts no call. */
#include "base/number.h"
#include "digest/reducer.h"

static bool is_counted(const span *one)
{
    return one->kind == SPAN_RANGE || one->kind == SPAN_MODULE;
}

void reduce_ranges(reducer *state)
{
    const links *linked = state->links;
    trace *whole = state->trace;
    const span *spans = whole->spans.at;
    int64_t *inside_ns = NEW_ARRAY(state->arena, int64_t, whole->spans.count);
    name_id no_op = state->needs & NEED_OPS ? names_add(whole->names, slice_of(NO_OP)) : 0;
    for (size_t at = 0; at < whole->spans.count; at++) {
        uint32_t parent = linked->parent[at];
        if (parent == NONE || spans[at].kind == SPAN_CALL)
            continue;
        int64_t overlap_ns = MIN(spans[at].end_ns, spans[parent].end_ns) - spans[at].start_ns;
        inside_ns[parent] = add_capped(inside_ns[parent], overlap_ns);
    }
    size_t step_hint = 0;
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        int64_t own_ns = spans[at].end_ns - spans[at].start_ns - inside_ns[at];
        if (!is_counted(&spans[at]) || own_ns <= 0)
            continue;
        ownership owner = span_surroundings(linked, at)->owner;
        site where = {.module = owner.module,
                      .op = no_op,
                      .device = -1,
                      .role = SITE_HOST,
                      .is_outside = is_outside_window(linked, spans[at].start_ns),
                      .phase = owner.phase};
        uint32_t cell_at = reducer_cell(state, &where, step_of(linked, &spans[at], &step_hint));
        cell *total = &state->cells.at[cell_at];
        total->total_ns = add_capped(total->total_ns, own_ns);
        total->own_ns = add_capped(total->own_ns, own_ns);
    }
}
