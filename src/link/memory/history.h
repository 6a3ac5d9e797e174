/* The history of one device's memory: each block's life, and who made it. A snapshot and a trace with allocation
 * events both become this, so that one analysis serves them. docs/memory.md has the rules. */
#ifndef OPL_LINK_MEMORY_HISTORY_H
#define OPL_LINK_MEMORY_HISTORY_H

#include "link/sources.h"
#include "trace/snapshot.h"

#define BEFORE_CAPTURE "(before the capture)"

/* Stored in digests, so these grow only at the end. */
typedef enum {
    CATEGORY_UNKNOWN, /* The history does not show the block being made. */
    CATEGORY_PARAMETERS,
    CATEGORY_GRADIENTS,
    CATEGORY_OPTIMIZER_STATE,
    CATEGORY_ACTIVATIONS,
    CATEGORY_TEMPORARIES,
    CATEGORY_OTHER, /* It outlives its step, and is none of the above. */
    CATEGORY_COUNT
} memory_category;

extern const char *const category_names[CATEGORY_COUNT];

typedef struct {
    code_source source;
    name_id stack; /* The user's own frames, outermost first; 0 without any. */
    name_id module;
    uint32_t phase;
    uint32_t purposes; /* See semantics/memory_frame.h. */
} block_origin;

typedef struct {
    int64_t bytes;
    uint32_t origin;
    uint32_t born, died; /* Rows of the events. NONE means before the history, and not within it. */
    uint32_t category;
} block_life;

typedef struct {
    int64_t time_ns;     /* It may be UNKNOWN. */
    int64_t total_bytes; /* Allocated afterwards, including what the history has no block for. */
    uint32_t block;      /* The one that is born or dies, or NONE. */
    uint32_t step;       /* For a trace a row of its steps, for a snapshot a number from 0; or NONE. */
    uint32_t action;     /* For a snapshot, how many of its actions have happened by now. */
    uint8_t phase;       /* What the program is doing, or PHASE_UNKNOWN where the event does not show that. */
    bool is_failure;
    bool is_outside; /* It is outside --window. */
} memory_event;

typedef struct {
    arena *arena;
    names *names;
    int32_t device; /* -1 for the host. */
    MAP(block_origin) origins;
    VEC(block_life) blocks;
    VEC(memory_event) events;
    uint32_t failure;     /* The last event at which an allocation failed, or NONE. */
    uint32_t failed_from; /* The origin of that request. */
} memory_history;

/* The first event is the state before the first action. */
memory_history *history_of_snapshot(arena *owner, snapshot *whole, const snapshot_device *device);

/* What linking found out about one of a trace's allocations. */
typedef struct {
    ownership owner;
    uint32_t span; /* The innermost one around it, or NONE. */
    uint32_t step;
} placed_allocation;

/* `all` and `placed` hold the `count` allocations of one device, in order. `sources` may be NULL. */
memory_history *history_of_trace(arena *owner, const links *linked, const source_map *sources, const allocation *all,
                                 const placed_allocation *placed, size_t count);

static inline bool is_live_after(const block_life *block, uint32_t event)
{
    return (block->born == NONE || block->born <= event) && block->died > event;
}

/* What an event adds to the allocated bytes of its block's owner. */
static inline int64_t event_change(const memory_history *history, uint32_t event)
{
    uint32_t at = history->events.at[event].block;
    return at == NONE ? 0 : history->blocks.at[at].bytes * (history->blocks.at[at].born == event ? 1 : -1);
}

/* The first event after which most is allocated. */
uint32_t history_peak(const memory_history *history);

/* The rest is for the functions above. */
name_id name_of_stack(names *pool, const u32_vec *innermost_first, text *scratch);
void infer_snapshot_steps(memory_history *history, bool has_optimizer_marks);
void infer_categories(memory_history *history);

#endif
