/* The module and phase of each set of surroundings: the table in docs/definitions.md, first match first. Spans share
 * their surroundings, and each set is decided once. */
#include "link/passes.h"
#include "semantics/torch.h"

static ownership named(const linker *state, const char *module, phase in_phase)
{
    return (ownership){names_add(state->links->trace->names, slice_of(module)), (uint8_t)in_phase,
                       EVIDENCE_CORRELATION};
}

/* For a backward node with a forward op, the module is left to resolve_owners(), and that op is returned. */
static uint32_t decide_owner(linker *state, surroundings *here)
{
    const backward_node *node = here->node == NONE ? NULL : &state->links->nodes.at[here->node];
    if (here->sharded_layer) {
        phase in_phase = here->shards_backward      ? PHASE_BACKWARD
                         : here->recomputed != NONE ? PHASE_RECOMPUTE
                         : node                     ? PHASE_BACKWARD
                                                    : PHASE_FORWARD;
        here->owner = (ownership){module_of_layer(state, here->sharded_layer), (uint8_t)in_phase, EVIDENCE_CORRELATION};
    } else if (here->within & TRAIT_REDUCER) {
        here->owner = named(state, GRADIENT_SYNC, PHASE_BACKWARD);
    } else if (here->recomputed != NONE) {
        uint32_t first = map_find(&state->first_scopes, &here->recomputed);
        name_id module = path_text(state, first == NONE ? here->path : state->first_scopes.at[first].path);
        here->owner = (ownership){module, PHASE_RECOMPUTE, EVIDENCE_CORRELATION};
    } else if (node && node->accumulates) {
        here->owner = named(state, "(gradient accumulation)", PHASE_BACKWARD);
    } else if (node) {
        if (!state->forward_not_recorded)
            state->forward_not_recorded = names_add(state->links->trace->names, slice_of(FORWARD_NOT_RECORDED));
        here->owner = (ownership){state->forward_not_recorded, PHASE_BACKWARD,
                                  node->forward == NONE ? EVIDENCE_CORRELATION : node->evidence};
        return node->forward;
    } else if (here->within & TRAIT_OPTIMIZER) {
        here->owner = named(state, "(optimizer)", PHASE_OPTIMIZER);
    } else if (here->within & TRAIT_DATA_LOADER) {
        here->owner = named(state, "(data loading)", PHASE_DATA);
    } else {
        /* Forward work is launched by the thread that has the ranges, and backward work by autograd's. */
        scope_path path = state->paths.at[here->path];
        here->owner = (ownership){path_text(state, here->path),
                                  here->is_borrowed && path.has_both_passes ? PHASE_BACKWARD : path.phase,
                                  here->is_borrowed ? EVIDENCE_TIME : EVIDENCE_CORRELATION};
    }
    return NONE;
}

void resolve_owners(linker *state)
{
    links *linked = state->links;
    u32_vec waiting = {0};
    for (uint32_t first = 0; first < linked->surroundings.count; first++) {
        /* A forward op can itself lie in a backward node, so follow the chain; a loop ends at a resolved row. */
        surroundings *last = &linked->surroundings.at[first];
        waiting.count = 0;
        while (!last->is_resolved) {
            last->is_resolved = true;
            uint32_t forward = decide_owner(state, last);
            if (forward == NONE)
                break;
            vec_push(state->scratch, &waiting, (uint32_t)(last - linked->surroundings.at));
            last = &linked->surroundings.at[linked->around[forward]];
        }
        EACH(at, &waiting)
            linked->surroundings.at[*at].owner.module = last->owner.module;
    }
}
