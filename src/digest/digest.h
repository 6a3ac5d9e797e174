/* What is kept of one process once its trace is freed: totals by step and by what the time was spent on. Every
 * aggregate view reads only this. Rows are plain data without padding, so that they can be compared and stored. */
#ifndef OPL_DIGEST_DIGEST_H
#define OPL_DIGEST_DIGEST_H

#include <stddef.h>

#include "ledger/gaps.h"
#include "semantics/cost.h"

/* Below this, a host gap is the ordinary work between two launches. */
enum { SHORT_GAP_NS = 500000 };

typedef enum { SITE_DEVICE, SITE_HOST, SITE_IDLE } site_role;

/* Everything that time can be grouped by, except rank and step. What a question does not need is left 0. */
typedef struct {
    name_id module, op, kernel, shapes;
    name_id hash, place, notes;
    name_id kernels; /* all that one call of the op launched, in order */
    int32_t device;  /* -1 for the host */
    uint8_t role, phase, kind, evidence, direction, host_memory, cause, detail;
    uint8_t work_class;  /* a kernel_class */
    uint8_t is_short;    /* of a gap */
    uint8_t is_unlinked; /* it has no launch, whatever label it borrowed */
    uint8_t is_outside;  /* of --window; a gap goes by the event that ends it */
    uint8_t starts_sync; /* of an op with `kernels`: they are in (gradient sync), whatever its own module */
    uint8_t unused[3];
} site;

typedef MAP(site) site_map;

typedef struct {
    uint32_t site;
    uint32_t step; /* a row of the digest's steps, or NONE */
} cell_key;

typedef struct {
    cell_key key;
    int64_t count;    /* events, calls or gaps */
    int64_t total_ns; /* their durations; 0 for gaps */
    int64_t own_ns;   /* exposed time, self time or idle time */
} cell;

#define MEASURE_BYTES "bytes"
#define MEASURE_WAIT "wait_ns"
#define MEASURE_FLOPS "flops"
#define MEASURE_TENSOR_BYTES "tensor_bytes"
#define MEASURE_ESTIMATED "estimated_ns" /* the time that those FLOPs took */
extern const char *const measure_timed_flops[PRECISION_COUNT];
#define MEASURE_STATED_FLOPS MEASURE_COUNT MEASURE_FLOPS
#define MEASURE_COUNT "count:" /* and a collector's name for it */
#define MEASURE_RATIO "ratio:"

typedef struct {
    uint32_t cell;
    name_id name;
} measure_key;

/* An amount that only some cells have. */
typedef struct {
    measure_key key;
    int64_t sum;
} measure;

typedef struct {
    int64_t number, start_ns, host_ns;
    name_id name;
    uint32_t unused;
} digest_step;

typedef struct {
    int64_t calls, total_ns;
} host_chore;

typedef struct {
    int64_t busy_ns; /* the step's range, less waits for the device */
    int64_t lead_ns; /* the median from a launch's end to its event's start; UNKNOWN without launches */
    host_chore loading, compiling;
    int64_t broadcast_ns; /* of DDP's buffers */
    name_id compiler;
    uint32_t unused;
} step_host;

typedef struct {
    uint32_t cell; /* of its longest piece */
    name_id holder, source;
    uint32_t unused;
    int64_t start_ns, idle_ns;
} worst_gap;

/* UNKNOWN where not recorded. */
typedef struct {
    uint32_t cell, type;
    name_id group, members;
    int64_t start_ns, device_ns, exposed_ns, launch_ns;
    int64_t bytes, group_size, sequence, peer, peer_wait_ns;
} collective;

/* One kernel of the block that repeats in a graph. */
typedef struct {
    uint32_t graph, position;
    name_id name;
    uint32_t repeats;
    int64_t replays, device_ns;
} replay_kernel;

typedef struct {
    int64_t rank; /* UNKNOWN until the run numbers it */
    int64_t world_size, pid, epoch_ns;
    name_id file, module_hint, op_hint, step_hint;
    uint32_t scopes;
    uint8_t has_scopes, has_events, is_untimed, states_rank;
} digest_header;

typedef struct {
    digest_header header;
    VEC(device_info) devices; /* those with events */
    VEC(digest_step) steps;
    VEC(cell) cells;
    i64_vec durations; /* of the events of each device cell, cell after cell */
    VEC(measure) measures;
    VEC(step_host) hosts; /* for each step, then for work outside steps */
    VEC(worst_gap) worst_gaps;
    VEC(collective) collectives; /* in the order of their launches */
    VEC(replay_kernel) replay_blocks;
    VEC(anomaly) anomalies;
    VEC(setting) configuration;
    VEC(stated_total) stated_totals;
} digest;

/* A digest with the names and sites that its numbers refer to. */
typedef struct {
    digest digest;
    names *names;
    site_map sites;
} lone_digest;

/* Lives in the trace's arena. */
lone_digest *digest_ledger(const ledger *ledger, unsigned threads);

/* Describes one of a digest's vectors, so that copying and storing need not know its fields. */
typedef struct {
    size_t offset, row_size;
    uint64_t name_words; /* a bit for each 32-bit word of a row that is a name */
    uint64_t site_words;
} digest_section;

#define WORD_OF(type, field) ((uint64_t)1 << offsetof(type, field) / sizeof(uint32_t))

extern const digest_section digest_sections[];
extern const size_t digest_section_count;
extern const uint64_t site_name_words, header_name_words;

typedef VEC(char) section_rows; /* any of the vectors; `count` is in rows */

static inline section_rows section_get(const digest *from, const digest_section *section)
{
    section_rows rows;
    memcpy(&rows, (const char *)from + section->offset, sizeof rows);
    return rows;
}

static inline void section_set(digest *to, const digest_section *section, section_rows rows)
{
    memcpy((char *)to + section->offset, &rows, sizeof rows);
}

#endif
