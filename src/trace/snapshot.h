/* A snapshot of a caching allocator, free of any file format: the state at the dump, and the actions that led to it.
 * The allocator takes large segments from the device, and cuts the blocks that hold tensors out of them. */
#ifndef OPL_TRACE_SNAPSHOT_H
#define OPL_TRACE_SNAPSHOT_H

#include "trace/trace.h"

typedef struct {
    name_id file, function;
    int64_t line;
} snapshot_frame;

/* A stretch of the snapshot's `stack_frames`, innermost first. */
typedef struct {
    uint32_t first, count;
} snapshot_stack;

typedef enum {
    ACTION_ALLOCATE = 1,
    ACTION_FREE,  /* The tensor is gone. */
    ACTION_REUSE, /* No stream uses its block any longer, so the allocator may hand it out again. */
    ACTION_ADD_SEGMENT,
    ACTION_DROP_SEGMENT,
    ACTION_MAP, /* An expandable segment grows. */
    ACTION_UNMAP,
    ACTION_FAIL,
} action_kind;

typedef struct {
    union {
        int64_t address;
        int64_t device_free_bytes; /* Of a failure; UNKNOWN if it is not stated. */
    };
    int64_t bytes;   /* As requested, and not rounded. */
    int64_t time_ns; /* From the epoch, or UNKNOWN. */
    uint32_t stack;
    uint32_t kind;
} snapshot_action;

typedef struct {
    int64_t address, bytes;
    bool is_expandable;
} snapshot_segment;

/* A block that is in use at the dump. */
typedef struct {
    int64_t address, bytes, requested_bytes;
    uint32_t stack;
    bool is_waiting; /* It has been freed, and waits for another stream. */
} snapshot_block;

typedef struct {
    int32_t id;
    int64_t capacity_bytes;       /* The card's size, which only a snapshot that opledger wrote states; else UNKNOWN. */
    VEC(snapshot_action) actions; /* In order. The allocator keeps a ring, so the first ones may be missing. */
    VEC(snapshot_segment) segments;
    VEC(snapshot_block) blocks;
} snapshot_device;

/* When the program opened or closed a named range. */
typedef struct {
    int64_t time_ns;
    name_id name;
    bool is_start;
} snapshot_mark;

typedef struct {
    arena *arena;
    names *names;
    const char *file;
    int64_t rank;    /* UNKNOWN unless it is stated. */
    int64_t skipped; /* Entries that lack a field, or whose numbers are impossible. */
    VEC(snapshot_frame) frames;
    u32_vec stack_frames;         /* Rows of `frames`. */
    VEC(snapshot_stack) stacks;   /* Row 0 is the empty stack. */
    VEC(snapshot_device) devices; /* By rising id. */
    VEC(snapshot_mark) marks;     /* By time. */
} snapshot;

#endif
