/* The ranges that an inference server opens around each step of its engine, and what their names say of the batch. */
#ifndef OPL_SEMANTICS_SERVING_H
#define OPL_SEMANTICS_SERVING_H

#include <stdint.h>

#include "base/slice.h"

/* Stored in digests, so this grows only at the end. A training step is plain, and so is a server's empty one. */
typedef enum {
    STEP_PLAIN,
    STEP_PREFILL,
    STEP_DECODE,
    STEP_MIXED,  /* It prefills some requests and decodes others. */
    STEP_DRAFT,  /* A small model proposes tokens. */
    STEP_VERIFY, /* The served model checks them. */
    STEP_KIND_COUNT
} step_kind;

extern const char *const step_kind_names[STEP_KIND_COUNT]; /* NULL for a plain step. */

/* The kind that a typical step has, from the number of steps of each: the commonest, and decode among equals. Plain
 * steps count only where there are no others. */
step_kind typical_step_kind(const size_t counts[STEP_KIND_COUNT]);

/* A count is 0 where the name does not tell it. */
typedef struct {
    uint32_t kind;
    uint32_t requests;
    uint32_t decoding; /* Those of the requests that have had their first token. */
    uint32_t tokens;   /* All that pass through the model in this step. */
} step_batch;

bool is_server_step(slice range);

/* All zero for a range that is no server's step. */
step_batch server_step_batch(slice range);

/* The number that the text begins with. It is 0 if there is none, or if two such could not be added. */
uint32_t leading_count(slice rest);

/* A generate() loop has no ranges, so linking makes them. A kind follows, then "bs=" and "toks=" as in SGLang's. */
#define GENERATE_STEP_PREFIX "generate["

/* Its indices have a row for each request and a column for each token, so readers always keep its shapes. */
#define TOKEN_LOOKUP_OP "aten::embedding"

typedef enum {
    LOOP_OTHER,
    LOOP_LOOKS_UP, /* It turns tokens into vectors, which begins a forward pass. */
    LOOP_PICKS,    /* It chooses the next token. */
    LOOP_APPENDS,
    LOOP_TESTS_END, /* It finds the requests that have not finished. */
    LOOP_READS,     /* It brings a value to the host. */
} loop_op;

/* The part that an op plays in a loop that generates tokens. */
loop_op loop_op_of(slice op);

#endif
