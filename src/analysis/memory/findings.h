/* What is wrong with the memory in a run's snapshots, priced in bytes. docs/memory.md has the rules. */
#ifndef OPL_ANALYSIS_MEMORY_FINDINGS_H
#define OPL_ANALYSIS_MEMORY_FINDINGS_H

#include "digest/snapshot_digest.h"
#include "query/question.h"

/* Each number may be UNKNOWN. */
typedef struct {
    const char *code, *title, *evidence, *remedy, *command;
    int64_t rank, device;
    code_source source;
    int64_t saving_bytes, peak_bytes;
    int64_t growth_bytes, steps_until_full; /* Of a leak. */
    bool is_bound;
} memory_finding;

typedef VEC(memory_finding) memory_findings;

/* Failures come first, then leaks, then the rest by falling saving. */
memory_findings diagnose_snapshots(const question *question);

#endif
