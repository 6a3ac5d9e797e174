/* Rebuilds the allocator's layout by undoing actions, backward from the dump, and then walks it by address. */
#include "ledger/memory/cache.h"

#include "base/sort.h"

/* PyTorch rounds every block up to a multiple of this. The history has no block's real size, which may be larger. */
enum { BLOCK_UNIT = 512 };

/* What changes at an address. Undoing an action adds the opposite of what it did, so edges are signed. */
typedef struct {
    int64_t address;
    int32_t reserved, used;
    int32_t walls; /* The ends of ordinary segments, across which free blocks never merge. */
    int32_t expandable;
} layout_edge;

typedef struct {
    int64_t address, bytes, requested_bytes; /* `bytes` is 0 while the address is free. */
    bool is_waiting;
} used_block;

typedef struct {
    arena *arena;
    MAP(layout_edge) edges;
    MAP(used_block) blocks;
} layout;

static void add_segment(layout *to, int64_t address, int64_t bytes, bool is_expandable, int sign)
{
    for (int is_end = 0; is_end < 2; is_end++) {
        layout_edge *edge = map_row(to->arena, &to->edges, &((int64_t){is_end ? address + bytes : address}));
        edge->reserved += is_end ? -sign : sign;
        edge->walls += is_expandable ? 0 : sign;
        edge->expandable += !is_expandable ? 0 : is_end ? -sign : sign;
    }
}

static int segment_change(const snapshot_action *action)
{
    return action->kind == ACTION_ADD_SEGMENT || action->kind == ACTION_MAP      ? 1
           : action->kind == ACTION_DROP_SEGMENT || action->kind == ACTION_UNMAP ? -1
                                                                                 : 0;
}

static void undo(layout *state, const snapshot_action *action)
{
    if (segment_change(action))
        add_segment(state, action->address, action->bytes, action->kind == ACTION_MAP || action->kind == ACTION_UNMAP,
                    -segment_change(action));
    if (segment_change(action) || action->kind == ACTION_FAIL)
        return;
    used_block *block = map_row(state->arena, &state->blocks, &action->address);
    if (action->kind == ACTION_ALLOCATE) {
        block->bytes = 0;
        return;
    }
    block->bytes = block->bytes ? block->bytes : (action->bytes + BLOCK_UNIT - 1) / BLOCK_UNIT * BLOCK_UNIT;
    block->requested_bytes = action->bytes;
    block->is_waiting = action->kind == ACTION_REUSE;
}

static int compare_edges(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const layout_edge *)a)->address, ((const layout_edge *)b)->address);
}

static void walk(layout *state, cache_state *out)
{
    vec_sort(state->arena, &state->edges, compare_edges, NULL);
    layout_edge now = {0};
    int64_t free_run = 0, free_in_segment = 0;
    bool is_segment_used = false;
    EACH(edge, &state->edges) {
        int64_t bytes = now.reserved > 0 ? edge->address - now.address : 0;
        out->reserved_bytes += bytes;
        free_run = now.used > 0 ? 0 : free_run + bytes;
        free_in_segment += now.used > 0 ? 0 : bytes;
        is_segment_used |= now.used > 0;
        out->largest_free_bytes = MAX(out->largest_free_bytes, free_run);
        /* An expandable segment gives its free pages back, wherever they lie. */
        bool is_pinned = is_segment_used && now.expandable <= 0;
        now = (layout_edge){edge->address, now.reserved + edge->reserved, now.used + edge->used, 0,
                            now.expandable + edge->expandable};
        if (edge->walls > 0 || now.reserved <= 0) {
            *(is_pinned ? &out->fragmented_bytes : &out->cached_bytes) += free_in_segment;
            free_run = free_in_segment = 0;
            is_segment_used = false;
        }
    }
}

cache_state cache_after(arena *scratch, const snapshot_device *device, size_t actions_done)
{
    layout state = {.arena = arena_child(scratch)};
    cache_state out = {0};
    EACH(segment, &device->segments) {
        add_segment(&state, segment->address, segment->bytes, segment->is_expandable, 1);
        out.is_expandable |= segment->is_expandable;
    }
    EACH(block, &device->blocks)
        *map_row(state.arena, &state.blocks, &block->address) =
            (used_block){block->address, block->bytes, block->requested_bytes, block->is_waiting};
    for (size_t at = device->actions.count; at > actions_done; at--)
        undo(&state, &device->actions.at[at - 1]);
    EACH(block, &state.blocks) {
        if (!block->bytes)
            continue;
        map_row(state.arena, &state.edges, &block->address)->used++;
        map_row(state.arena, &state.edges, &((int64_t){block->address + block->bytes}))->used--;
        out.waiting_bytes += block->is_waiting ? block->bytes : 0;
        out.allocated_bytes += block->is_waiting ? 0 : block->requested_bytes;
    }
    walk(&state, &out);
    out.rounding_bytes =
        MAX(out.reserved_bytes - out.cached_bytes - out.fragmented_bytes - out.waiting_bytes - out.allocated_bytes, 0);
    int64_t reserved = out.most_reserved_bytes = out.reserved_bytes;
    for (size_t at = actions_done; at--;) {
        reserved -= segment_change(&device->actions.at[at]) * device->actions.at[at].bytes;
        out.most_reserved_bytes = MAX(out.most_reserved_bytes, reserved);
    }
    arena_clear(state.arena);
    return out;
}
