/* An inference server's steps, added up by their kind and the size of their batch.
 *
 * The ranks of one engine run each step together, so a step is a sample on each of them and figures are per rank. */
#ifndef OPL_ANALYSIS_SERVING_H
#define OPL_ANALYSIS_SERVING_H

#include "query/question.h"

#define SERVING_NEEDS NEED_REPLAYS

typedef struct {
    struct batch_key {
        uint32_t kind, requests;
    } key;
    int64_t steps;    /* On the rank that has most. */
    i64_vec times_ns; /* Of each sample, sorted. */
    i64_vec gaps_ns;  /* The scheduler's, sorted. */
    double total_ns, tokens;
    bool lacks_tokens;
    double part_ns[PART_COUNT];
} batch_total;

typedef struct {
    struct block_name {
        uint32_t repeats, number;
    } key;
    double device_ns, steps;
} block_time;

typedef struct {
    MAP(batch_total) batches; /* By kind, then by size. */
    MAP(block_time) blocks;   /* Of the typical kind of step, in order. */
    size_t ranks;
    bool by_host;

    /* The rest are means over the ranks. */
    double waiting_ns;  /* For requests to arrive. It is in no step's time. */
    double stalled_ns;  /* Behind work that the trace lacks. Nor is this. */
    double decoding_ns; /* In decode steps, and as much of each mixed step as decoding alone would take. */
    double held_ns;     /* What prefills added to that. NaN if no decode step shows what a mixed one would take. */
    double longest_hold_ns, holding_steps;
    double decoding_steps; /* In each of them, a request that decodes gets a token. */
} serving_totals;

serving_totals add_up_serving(const question *question);

#endif
