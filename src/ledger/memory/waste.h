/* Measures, in a history, the memory that a program could do without. analysis/memory_findings.c judges it. */
#ifndef OPL_LEDGER_MEMORY_WASTE_H
#define OPL_LEDGER_MEMORY_WASTE_H

#include "link/memory/history.h"

/* A line whose live bytes grow from step to step, and are never given back. */
typedef struct {
    code_source source;
    int64_t grown_bytes; /* Over `steps` steps. */
    int64_t steps;
    int64_t live_bytes; /* In the end. */
} memory_leak;

typedef struct {
    VEC(memory_leak) leaks; /* By falling growth. */
    int64_t compared_steps; /* How many times the live bytes could be compared with those a step before. */
    int64_t step_ns;        /* The median, or 0. */
} leak_search;

leak_search find_leaks(const memory_history *history);

/* Blocks that a remedy would do away with. `saving_bytes` is how far the peak falls when the history is replayed
 * without them, and 0 if there are none. */
typedef struct {
    code_source source;
    int64_t saving_bytes;
    int64_t bytes; /* Of one huge block, or of all the layers' activations. */
    int64_t count; /* Of such blocks at the peak, or of layers. */
    bool is_in_loss, is_widened;
} memory_excess;

/* The largest block at the peak that lives within a step, if it stands out, with the others of its size. */
memory_excess find_huge_temporary(const memory_history *history);

/* The activations of repeated layers. */
memory_excess find_layer_activations(const memory_history *history);

#endif
