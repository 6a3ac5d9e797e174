/* Makes a history of one device of a snapshot, in one pass over its actions.
 *
 * The first actions may be missing. What was live before them shows in two ways: it is freed without having been
 * allocated, or it is among the blocks at the dump. The totals are added up once both are known. */
#include "link/memory/stacks.h"
#include "semantics/memory_frame.h"

#define OPTIMIZER_STEP "Optimizer.step"

typedef struct {
    memory_history *history;
    const snapshot *whole;
    stack_reader *stacks;
    MAP(struct address_use {
        int64_t address;
        uint32_t block_plus_one; /* 0 while the address is free. */
        bool has_stack;
    }) addresses;
    name_id no_module, optimizer, data_loading, before_capture;

    /* What the program is doing at the action in hand. */
    size_t next_mark;
    size_t open_optimizers;
    bool has_optimizer_marks;
    bool trains; /* Some allocation or mark shows a backward pass or an optimizer. */
    phase last_phase;
    name_id forward_root;
    const stack_meaning *backward_caller;
} replayer;

/* Autograd's thread runs no Python of its own, so its stacks are empty or begin in a hook or a custom function. */
static bool is_on_autograd_thread(const replayer *state, const stack_meaning *stack)
{
    if (!stack->root)
        return state->trains && state->forward_root;
    return (state->last_phase == PHASE_BACKWARD || state->last_phase == PHASE_RECOMPUTE) &&
           !(stack->purposes & PURPOSE_START) && stack->root != state->forward_root;
}

static phase phase_of(const replayer *state, const stack_meaning *stack)
{
    bool runs_model = stack->purposes & PURPOSE_MODEL;
    if (stack->purposes & PURPOSE_BACKWARD || (!state->open_optimizers && is_on_autograd_thread(state, stack)))
        return runs_model ? PHASE_RECOMPUTE : PHASE_BACKWARD;
    /* An optimizer may call the model, through a closure. */
    if (!runs_model && (state->open_optimizers || stack->purposes & PURPOSE_OPTIMIZER))
        return PHASE_OPTIMIZER;
    if (stack->purposes & PURPOSE_DATA)
        return PHASE_DATA;
    return !stack->root || (!runs_model && stack->purposes & PURPOSE_PARAMETERS) ? PHASE_UNKNOWN : PHASE_FORWARD;
}

static uint32_t origin_now(replayer *state, uint32_t stack_at)
{
    const stack_meaning *stack = meaning_of_stack(state->stacks, stack_at);
    phase now = phase_of(state, stack);
    block_origin origin = {stack->source, stack->stack, state->no_module, now, stack->purposes};
    origin.module = now == PHASE_OPTIMIZER ? state->optimizer : now == PHASE_DATA ? state->data_loading : origin.module;
    if (now == PHASE_FORWARD)
        state->forward_root = stack->root;
    if (now == PHASE_BACKWARD && stack->source.user && stack->purposes & PURPOSE_BACKWARD &&
        stack->purposes & PURPOSE_START)
        state->backward_caller = stack;
    /* Autograd works for the line that called backward(). */
    if ((now == PHASE_BACKWARD || now == PHASE_RECOMPUTE) && !origin.source.user && state->backward_caller) {
        origin.source.user = state->backward_caller->source.user;
        origin.stack = state->backward_caller->stack;
    }
    state->last_phase = now == PHASE_DATA ? state->last_phase : now;
    return map_intern(state->history->arena, &state->history->origins, &origin);
}

/* For a block whose allocation is not among the actions, or has no stack there. */
static uint32_t origin_unseen(replayer *state, uint32_t stack_at, name_id module)
{
    const stack_meaning *stack = meaning_of_stack(state->stacks, stack_at);
    block_origin origin = {stack->source, stack->stack, module, PHASE_UNKNOWN, stack->purposes};
    return map_intern(state->history->arena, &state->history->origins, &origin);
}

static uint32_t add_block(memory_history *history, int64_t bytes, uint32_t origin, uint32_t born)
{
    vec_push(history->arena, &history->blocks, (block_life){bytes, origin, born, NONE, CATEGORY_UNKNOWN});
    return (uint32_t)history->blocks.count - 1;
}

static memory_event *add_event(memory_history *history, int64_t time_ns, size_t actions_done, uint32_t block)
{
    vec_push(history->arena, &history->events,
             (memory_event){.time_ns = time_ns,
                            .block = block,
                            .step = NONE,
                            .action = (uint32_t)actions_done,
                            .phase = PHASE_UNKNOWN});
    return &vec_last(&history->events);
}

static bool is_optimizer_mark(const snapshot *whole, const snapshot_mark *mark)
{
    return slice_starts(name_slice(whole->names, mark->name), OPTIMIZER_STEP);
}

/* A fused optimizer allocates nothing, so the start of its range is an event of its own. */
static void pass_marks(replayer *state, int64_t time_ns, size_t actions_done)
{
    const snapshot *whole = state->whole;
    for (; state->next_mark < whole->marks.count && whole->marks.at[state->next_mark].time_ns <= time_ns;
         state->next_mark++) {
        const snapshot_mark *mark = &whole->marks.at[state->next_mark];
        if (!is_optimizer_mark(whole, mark))
            continue;
        state->open_optimizers += mark->is_start ? 1 : state->open_optimizers ? -1 : 0;
        if (mark->is_start && actions_done) {
            add_event(state->history, mark->time_ns, actions_done, NONE)->phase = PHASE_OPTIMIZER;
            state->last_phase = PHASE_OPTIMIZER;
            state->has_optimizer_marks = true;
        }
    }
}

static void end_life(memory_history *history, uint32_t block, int64_t time_ns, size_t actions_done)
{
    history->blocks.at[block].died = (uint32_t)history->events.count;
    add_event(history, time_ns, actions_done, block);
}

static void replay_action(replayer *state, const snapshot_action *action, size_t done)
{
    memory_history *history = state->history;
    if (action->kind == ACTION_FAIL) {
        history->failed_from = origin_now(state, action->stack);
        history->failure = (uint32_t)history->events.count;
        memory_event *event = add_event(history, action->time_ns, done, NONE);
        event->is_failure = true;
        event->phase = (uint8_t)history->origins.at[history->failed_from].phase;
        return;
    }
    if (action->kind != ACTION_ALLOCATE && action->kind != ACTION_FREE)
        return;
    struct address_use *use = map_row(history->arena, &state->addresses, &action->address);
    if (use->block_plus_one)
        end_life(history, use->block_plus_one - 1, action->time_ns, done);
    else if (action->kind == ACTION_FREE)
        end_life(history, add_block(history, action->bytes, origin_unseen(state, 0, state->before_capture), NONE),
                 action->time_ns, done);
    use->block_plus_one = 0;
    if (action->kind == ACTION_FREE)
        return;
    uint32_t origin = origin_now(state, action->stack);
    uint32_t block = add_block(history, action->bytes, origin, (uint32_t)history->events.count);
    add_event(history, action->time_ns, done, block)->phase = (uint8_t)history->origins.at[origin].phase;
    use->block_plus_one = block + 1;
    use->has_stack = action->stack != 0;
}

static void add_final_blocks(replayer *state, const snapshot_device *device)
{
    memory_history *history = state->history;
    EACH(block, &device->blocks) {
        if (block->is_waiting)
            continue;
        const struct address_use *use = map_row(history->arena, &state->addresses, &block->address);
        if (!use->block_plus_one)
            add_block(history, block->requested_bytes, origin_unseen(state, block->stack, state->before_capture), NONE);
        /* With `context="state"`, only the final blocks have stacks. */
        else if (!use->has_stack && block->stack)
            history->blocks.at[use->block_plus_one - 1].origin = origin_unseen(state, block->stack, state->no_module);
    }
}

static void add_up_totals(memory_history *history)
{
    int64_t total = 0;
    EACH(block, &history->blocks)
        total += block->born == NONE ? block->bytes : 0;
    for (uint32_t at = 0; at < history->events.count; at++)
        history->events.at[at].total_bytes = total += event_change(history, at);
}

static bool shows_training(replayer *state, const snapshot_device *device)
{
    EACH(mark, &state->whole->marks)
        if (is_optimizer_mark(state->whole, mark))
            return true;
    EACH(action, &device->actions)
        if (action->kind == ACTION_ALLOCATE &&
            meaning_of_stack(state->stacks, action->stack)->purposes & (PURPOSE_BACKWARD | PURPOSE_OPTIMIZER))
            return true;
    return false;
}

/* A history may begin in the middle of a backward pass, before any forward stack has been seen. */
static name_id first_root(replayer *state, const snapshot_device *device)
{
    EACH(action, &device->actions)
        if (action->kind == ACTION_ALLOCATE && meaning_of_stack(state->stacks, action->stack)->root)
            return meaning_of_stack(state->stacks, action->stack)->root;
    return 0;
}

memory_history *history_of_snapshot(arena *owner, snapshot *whole, const snapshot_device *device)
{
    memory_history *history = NEW(owner, memory_history);
    *history = (memory_history){.arena = owner, .names = whole->names, .device = device->id, .failure = NONE};
    replayer state = {.history = history,
                      .whole = whole,
                      .stacks = stack_reader_new(owner, whole),
                      .no_module = names_add(whole->names, slice_of(NO_MODULE)),
                      .optimizer = names_add(whole->names, slice_of("(optimizer)")),
                      .data_loading = names_add(whole->names, slice_of("(data loading)")),
                      .before_capture = names_add(whole->names, slice_of(BEFORE_CAPTURE)),
                      .last_phase = PHASE_UNKNOWN};
    state.trains = shows_training(&state, device);
    state.forward_root = first_root(&state, device);
    add_event(history, device->actions.count ? device->actions.at->time_ns : UNKNOWN, 0, NONE);
    for (size_t at = 0; at < device->actions.count; at++) {
        pass_marks(&state, device->actions.at[at].time_ns, at);
        replay_action(&state, &device->actions.at[at], at + 1);
    }
    add_final_blocks(&state, device);
    add_up_totals(history);
    infer_snapshot_steps(history, state.has_optimizer_marks);
    infer_categories(history);
    return history;
}
