/* The labels that tools put on pids when they merge the traces of several ranks into one file. */
#ifndef OPL_SEMANTICS_RANK_LABEL_H
#define OPL_SEMANTICS_RANK_LABEL_H

#include <stdint.h>

#include "base/slice.h"

/* The later ones say more. */
typedef enum {
    LABEL_NONE,
    LABEL_PREFIX,      /* "worker3_4711": it tells ranks apart, but need not be a rank's number. */
    LABEL_COORDINATES, /* SGLang's "[TP01-PP02] 4711": `number` only puts the ranks in order. */
    LABEL_RANK,        /* "rank3_4711", "4711 (Rank 3)" or "[TP03] 4711": `number` is the rank. */
} label_kind;

typedef struct {
    label_kind kind;
    int64_t number;
    slice text; /* Only of a prefix. */
    slice pid;  /* What is left without the label. */
} rank_label;

/* The slices of the result lie within `pid`. */
rank_label rank_label_of(slice pid);

#endif
