/* Infers what each block is for, from the pass in which it is born and the passes that it outlives. Neither a snapshot
 * nor a trace states this. */
#include "link/memory/history.h"

#include "semantics/memory_frame.h"

/* A stretch of events in one phase. Recomputing counts as backward, and loading data as forward. */
typedef struct {
    phase kind;
    uint32_t first, last_birth;
    uint32_t end;           /* The next pass's first event, or the failure that cuts this one short, or the count. */
    uint32_t next_backward; /* A later pass, or NONE. */
    bool is_cut;
} program_pass;

typedef struct {
    memory_history *history;
    VEC(program_pass) passes;
    uint32_t *pass_of; /* For each event; NONE before the first pass. */
    bool has_optimizer;
    bool *made_activations;    /* For each origin. */
    MAP(int64_t) weight_sizes; /* Those of parameters, and of the gradients found so far. */
} classifier;

static phase pass_kind(const classifier *state, uint32_t event)
{
    phase own = state->history->events.at[event].phase;
    /* Another thread may load data at any time, so that opens no pass. */
    if (own == PHASE_DATA || own == PHASE_UNKNOWN)
        return state->passes.count || event_change(state->history, event) <= 0 ? PHASE_UNKNOWN : PHASE_FORWARD;
    return own == PHASE_RECOMPUTE ? PHASE_BACKWARD : own;
}

static void find_passes(classifier *state)
{
    const memory_history *history = state->history;
    for (uint32_t at = 0; at < history->events.count; at++) {
        phase kind = pass_kind(state, at);
        program_pass *open = state->passes.count ? &vec_last(&state->passes) : NULL;
        if (kind != PHASE_UNKNOWN && (!open || open->kind != kind || open->is_cut)) {
            if (open && !open->is_cut)
                open->end = at;
            vec_push(history->arena, &state->passes,
                     (program_pass){kind, at, at, (uint32_t)history->events.count, NONE, false});
            open = &vec_last(&state->passes);
            state->has_optimizer |= kind == PHASE_OPTIMIZER;
        }
        state->pass_of[at] = (uint32_t)state->passes.count - 1;
        if (open && event_change(history, at) > 0)
            open->last_birth = at;
        if (open && !open->is_cut && history->events.at[at].is_failure) {
            open->is_cut = true;
            open->end = at;
        }
    }
    for (size_t at = state->passes.count; at-- > 1;)
        state->passes.at[at - 1].next_backward =
            state->passes.at[at].kind == PHASE_BACKWARD ? (uint32_t)at : state->passes.at[at].next_backward;
}

/* An activation is kept for a backward pass, and freed by it or soon after it. */
static memory_category of_forward(const classifier *state, const block_life *block, const program_pass *born_in)
{
    const memory_event *events = state->history->events.at;
    if (born_in->is_cut && block->died < born_in->end)
        return CATEGORY_TEMPORARIES;
    if (born_in->is_cut)
        return events[block->born].step != NONE && events[block->born].step == events[born_in->end].step
                   ? CATEGORY_ACTIVATIONS
                   : CATEGORY_OTHER;
    if (born_in->next_backward == NONE && block->died == NONE)
        return state->made_activations[block->origin] ? CATEGORY_ACTIVATIONS : CATEGORY_OTHER;
    if (born_in->next_backward == NONE || block->died < state->passes.at[born_in->next_backward].first)
        return CATEGORY_TEMPORARIES;
    const program_pass *backward = &state->passes.at[born_in->next_backward];
    if (block->died == NONE)
        return backward->is_cut && events[block->born].step != NONE ? CATEGORY_ACTIVATIONS : CATEGORY_OTHER;
    /* In a pipeline, the backward passes of other micro-batches come first. */
    bool is_freed_in_time = state->passes.at[state->pass_of[block->died]].kind == PHASE_BACKWARD ||
                            backward->next_backward == NONE || state->pass_of[block->died] < backward->next_backward;
    return is_freed_in_time ? CATEGORY_ACTIVATIONS : CATEGORY_OTHER;
}

/* A gradient outlives its backward pass. */
static memory_category of_backward(const classifier *state, const block_life *block, const program_pass *born_in)
{
    /* A pass that never ended shows nothing by that, but a gradient has the size of its parameter. */
    if (born_in->is_cut)
        return block->died >= born_in->end && map_find(&state->weight_sizes, &block->bytes) != NONE
                   ? CATEGORY_GRADIENTS
                   : CATEGORY_TEMPORARIES;
    /* Without an optimizer, gradients may be dropped before anything else shows that the pass is over. */
    return block->died >= born_in->end ||
                   (!state->has_optimizer && block->died > born_in->last_birth && block->born != born_in->last_birth)
               ? CATEGORY_GRADIENTS
               : CATEGORY_TEMPORARIES;
}

static memory_category category_of(const classifier *state, const block_life *block)
{
    const block_origin *origin = &state->history->origins.at[block->origin];
    if (origin->purposes & PURPOSE_STATE)
        return CATEGORY_OPTIMIZER_STATE;
    if (origin->purposes & (PURPOSE_PARAMETERS | PURPOSE_GRADIENTS))
        return origin->purposes & PURPOSE_GRADIENTS ? CATEGORY_GRADIENTS : CATEGORY_PARAMETERS;
    if (block->born == NONE || origin->phase == PHASE_UNKNOWN)
        return CATEGORY_UNKNOWN;
    const program_pass *born_in = &state->passes.at[state->pass_of[block->born]];
    if (origin->phase == PHASE_OPTIMIZER)
        return block->died >= born_in->end && !born_in->is_cut ? CATEGORY_OPTIMIZER_STATE : CATEGORY_TEMPORARIES;
    if (origin->phase == PHASE_RECOMPUTE)
        return CATEGORY_ACTIVATIONS;
    return origin->phase == PHASE_BACKWARD ? of_backward(state, block, born_in) : of_forward(state, block, born_in);
}

/* Where gradients are made anew in each step, what an earlier pass left for good is none: it is a library's workspace.
 */
static void set_workspaces_apart(const classifier *state)
{
    int64_t freed = 0, kept = 0;
    for (int is_second = 0; is_second < 2; is_second++) {
        EACH(block, &state->history->blocks) {
            if (block->category != CATEGORY_GRADIENTS || block->born == NONE ||
                state->history->origins.at[block->origin].purposes & PURPOSE_GRADIENTS ||
                state->passes.at[state->pass_of[block->born]].next_backward == NONE)
                continue;
            if (!is_second)
                *(block->died == NONE ? &kept : &freed) += 1;
            else if (block->died == NONE && freed > kept)
                block->category = CATEGORY_OTHER;
        }
    }
}

/* Of one size: how many gradients a backward pass makes, and how many older blocks have been matched with them. */
typedef struct {
    int64_t bytes;
    uint32_t pass;
    int64_t gradients, kept;
} weight_size;

/* A parameter has its gradient's size, and so has each tensor of an optimizer's state. That tells what the blocks from
 * before the history are: a set that is never freed is the parameters, and further sets are the state. */
static void match_older_blocks(const classifier *state)
{
    /* Adam keeps two tensors for each parameter. */
    enum { MOST_STATES = 2 };
    const memory_history *history = state->history;
    MAP(weight_size) sizes = {0};
    bool makes_state = false;
    EACH(block, &history->blocks) {
        makes_state |= block->category == CATEGORY_OPTIMIZER_STATE;
        if (block->category != CATEGORY_GRADIENTS || block->born == NONE)
            continue;
        weight_size *size = map_row(history->arena, &sizes, &block->bytes);
        size->kept = size->pass == state->pass_of[block->born] ? size->kept + 1 : 1;
        size->gradients = MAX(size->gradients, size->kept);
        size->pass = state->pass_of[block->born];
    }
    EACH(size, &sizes)
        size->kept = 0;
    for (int is_second = 0; is_second < 2; is_second++) {
        EACH(block, &history->blocks) {
            uint32_t row = block->born == NONE ? map_find(&sizes, &block->bytes) : NONE;
            if (row == NONE)
                continue;
            weight_size *size = &sizes.at[row];
            if (!is_second) {
                size->kept += block->category == CATEGORY_PARAMETERS;
            } else if (block->category == CATEGORY_UNKNOWN && block->died != NONE) {
                /* An optimizer that makes its state anew frees the old one as it goes. */
                uint32_t pass = state->pass_of[block->died];
                if (makes_state && pass != NONE && state->passes.at[pass].kind == PHASE_OPTIMIZER &&
                    block->died < state->passes.at[pass].last_birth)
                    block->category = CATEGORY_OPTIMIZER_STATE;
            } else if (block->category == CATEGORY_UNKNOWN) {
                int64_t set = size->kept++ / size->gradients;
                bool is_state = state->has_optimizer && !makes_state && set <= MOST_STATES;
                block->category = !set ? CATEGORY_PARAMETERS : is_state ? CATEGORY_OPTIMIZER_STATE : CATEGORY_UNKNOWN;
            }
        }
    }
}

void infer_categories(memory_history *history)
{
    arena *owner = history->arena;
    classifier state = {.history = history,
                        .pass_of = NEW_ARRAY(owner, uint32_t, history->events.count),
                        .made_activations = NEW_ARRAY(owner, bool, history->origins.count)};
    find_passes(&state);
    EACH(block, &history->blocks) {
        block->category = category_of(&state, block);
        state.made_activations[block->origin] |= block->category == CATEGORY_ACTIVATIONS;
        if (block->category == CATEGORY_PARAMETERS || block->category == CATEGORY_GRADIENTS)
            map_intern(owner, &state.weight_sizes, &block->bytes);
    }
    set_workspaces_apart(&state);
    match_older_blocks(&state);
}
