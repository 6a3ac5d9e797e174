/* A digest is what is kept of one process once its trace is freed: totals by step and by what the time was spent on.
 * Every view that adds things up reads only digests.
 *
 * Rows are plain data without padding, because they are compared and stored as bytes. A row may gain fields at its
 * end, where 0 must mean "not recorded": that is what a reader finds there in an older file. Fields never move, and
 * stored enums grow only at the end. sections.c lists the rows that a file holds. */
#ifndef OPL_DIGEST_DIGEST_H
#define OPL_DIGEST_DIGEST_H

#include "digest/memory_rows.h"
#include "graph/graph.h"
#include "ledger/gaps.h"
#include "link/collective_call.h"
#include "semantics/cost.h"
#include "semantics/model_part.h"

/* A graph is far larger than the rest of a digest. Without NEED_GRAPH_RANKS only this many of a run's files get one,
 * which is plenty for a typical step. */
enum { USUAL_GRAPHS = 64 };

typedef enum { SITE_DEVICE, SITE_HOST, SITE_IDLE } site_role;

/* What tells one call of an op from another. Few sites have any of these, so equal sets are stored once. */
typedef struct {
    name_id shapes;
    name_id hash, place, notes;     /* As in the trace's `attributes`. */
    name_id kernels;                /* The names of all that the call launched, in order. */
    name_id source, library_source; /* As in `code_source`. Idle time has these too. */
} call_labels;

typedef MAP(call_labels) call_label_map; /* Row 0 is the empty set. */

/* Everything that time can be grouped by, except rank and step. What a question does not need is left 0. */
typedef struct {
    name_id module, op, kernel;
    uint32_t labels; /* A row of the call labels. */
    int32_t device;  /* -1 for the host */
    uint8_t role, phase, kind, evidence, direction, host_memory, cause, detail;
    uint8_t work_class;  /* A kernel_class. */
    uint8_t is_short;    /* The gap is shorter than SHORT_GAP_NS. */
    uint8_t is_unlinked; /* The event has no launch, whatever label it borrowed. */
    uint8_t is_outside;  /* It is outside --window. A gap goes by the event that ends it. */
    /* DDP launches its all-reduce from inside some layer's backward op. The op stays with that layer, and its kernels
     * go to (gradient sync). This is set only where calls have their lists of kernels. */
    uint8_t kernels_are_gradient_sync;
    uint8_t has_stream; /* Only events have one, and only with NEED_STREAMS. */
    uint8_t unused[2];
    uint32_t stream_low, stream_high; /* In halves, so that a site needs no padding. */
} site;

static inline void set_site_stream(site *where, int64_t stream)
{
    where->has_stream = true;
    where->stream_low = (uint32_t)stream;
    where->stream_high = (uint32_t)((uint64_t)stream >> 32);
}

static inline int64_t site_stream(const site *where)
{
    return where->has_stream ? (int64_t)((uint64_t)where->stream_high << 32 | where->stream_low) : UNKNOWN;
}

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
#define MEASURE_SMALL_GRID "small_grid_ns"
#define MEASURE_SMALL_GRID_FILLED "small_grid_filled_ns" /* That time, weighted by the share of processors in use. */
#define MEASURE_FLOPS "flops"
#define MEASURE_TENSOR_BYTES "tensor_bytes"
#define MEASURE_ESTIMATED "estimated_ns" /* the time that those FLOPs took */
extern const char *const measure_timed_flops[PRECISION_COUNT];
#define MEASURE_STATED_FLOPS MEASURE_COUNT MEASURE_FLOPS
#define MEASURE_COUNT "count:" /* A prefix. The counter's name follows it. */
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

/* An op with its arguments, and the work of one such call; see semantics/cost.h. */
typedef struct {
    name_id op, shapes, type;
    uint8_t precision, is_matrix, is_rough, unused;
    int64_t flops, bytes;
    int64_t batch, m, n, k;
} call_form;

typedef struct {
    uint32_t cell; /* That of the calls' longest event or, without a device, the op's own. */
    uint32_t form; /* A row of the digest's forms. */
} timed_calls_key;

typedef struct {
    timed_calls_key key;
    int64_t calls, time_ns;
    int64_t small_grid_ns; /* The part in kernels that cannot fill the device. It needs NEED_GEOMETRY. */
} timed_calls;

typedef struct {
    int64_t number, start_ns, host_ns;
    name_id name;
    uint32_t unused;
    step_batch batch;
} digest_step;

/* More about a step of an inference server. Times add up over the process's devices. */
typedef struct {
    int64_t gap_ns;     /* On the host, since the server's last step ended; UNKNOWN for the first. */
    int64_t before_ns;  /* The part of the step's idle time that lies before its range. */
    int64_t after_ns;   /* The wall time of what was launched between it and the next step. */
    int64_t stalled_ns; /* The part in which the device had work queued for long, and so ran something unrecorded. */
    int64_t part_ns[PART_COUNT]; /* Exposed time, with that of `after_ns`; without a device, the ops' time. */
} served_step;

typedef struct {
    uint32_t step, number, repeats, unused;
} block_key;

/* One repeat of a replay's block in one step of a server; see link/blocks.h. */
typedef struct {
    block_key key;
    int64_t device_ns;
} block_total;

typedef struct {
    int64_t calls, total_ns;
} host_chore;

typedef struct {
    int64_t busy_ns; /* the step's range, less waits for the device */
    int64_t lead_ns; /* the median from a launch's end to its event's start; UNKNOWN without launches */
    host_chore loading, compiling;
    int64_t broadcast_ns; /* Spent on broadcasting DDP's buffers. */
    name_id compiler;
    uint32_t unused;
} step_host;

typedef struct {
    uint32_t cell; /* The cell that the gap's longest piece was added to. */
    name_id holder, source, library_source;
    int64_t start_ns, idle_ns;
} worst_gap;

/* UNKNOWN where not recorded. */
typedef struct {
    uint32_t cell, type;
    name_id group, members;
    int64_t start_ns, device_ns, exposed_ns, launch_ns;
    int64_t bytes, group_size, sequence, peer, peer_wait_ns;
    uint32_t partner_plus_one; /* The other end of a send or a receive. */
    uint8_t direction, role;   /* A transfer_direction and a group_role. */
    uint8_t is_on_host;        /* Then `cell` is its op's, and the times are the host's. */
    uint8_t unused;
} collective;

static inline bool is_between_stages(const collective *one)
{
    return one->type == COLLECTIVE_SEND_RECV && one->role == GROUP_PIPELINE;
}

typedef struct {
    uint32_t step;         /* A row of the digest's steps, or NONE. */
    int32_t stage, number; /* The stage is -1 where the marks do not number it. */
    uint32_t unused;
} micro_batch_key;

/* What one stage of a pipeline does for one micro-batch. */
typedef struct {
    micro_batch_key key;
    int64_t forward_ns, backward_ns;
    int64_t wait_ns; /* In sends and receives, with no work beside them. */
} micro_batch;

typedef struct {
    name_id source, library_source, module;
    name_id op, outer_op; /* The innermost op around the call and the outermost, or 0. */
    name_id call;
    uint32_t step; /* A row of the digest's steps, or NONE. */
    uint32_t phase;
} sync_key;

/* The waits for the device that have a key in common; see ledger/syncs.h. Those outside --window are left out. */
typedef struct {
    sync_key key;
    int64_t count, wait_ns;
} sync_total;

/* One kernel of the block that repeats in a graph. */
typedef struct {
    uint32_t graph, position;
    name_id name;
    uint32_t repeats;
    int64_t replays, device_ns;
} replay_kernel;

/* A curve is kept as this many equal stretches of time, and a trend on a terminal as this many. */
enum { CURVE_POINTS = 200, TREND_POINTS = 40, TREND_LEVELS = 8 };

/* One sampled counter, over the whole capture or --window. */
typedef struct {
    name_id name;
    int32_t device; /* -1 if it is no device's. */
    int64_t samples, start_ns, end_ns;
    int64_t period_ns;        /* The median; 0 with one sample. */
    double mean, least, most; /* The mean is weighted by time, and is NaN if no time is covered. */
    double means[CURVE_POINTS];
    uint8_t trend[TREND_POINTS]; /* Each is below TREND_LEVELS; the highest level is the highest mean. */
    uint32_t is_percent, unused;
} metric_curve;

/* The memory that was allocated on one device, or on the host if that is -1. */
typedef struct {
    int32_t device;
    uint32_t unused;
    int64_t start_ns, end_ns;
    double most_bytes[CURVE_POINTS]; /* The most in each stretch, so that a peak always shows. */
} memory_curve;

typedef struct {
    int64_t rank; /* UNKNOWN until the run numbers it */
    int64_t world_size, pid, epoch_ns;
    name_id file, module_hint, op_hint, step_hint;
    uint32_t scopes;
    uint8_t has_scopes, has_events, is_untimed, states_rank;
    /* From the first device event to the last or, without any, from the first op to the last. Both are 0 if unknown. */
    int64_t work_start_ns, work_end_ns;
    uint32_t needs; /* Those that it was made for. A section that was not needed is empty. */
    uint32_t unused;
    uint64_t fingerprint; /* Of that work, and equal in every form of one capture; 0 if unknown. */
} digest_header;

typedef struct {
    digest_header header;
    VEC(device_info) devices; /* Only those that have events. */
    VEC(digest_step) steps;
    VEC(cell) cells;
    i64_vec durations; /* Of single events: those of the first device cell, then those of the next. */
    VEC(measure) measures;
    VEC(step_host) hosts; /* One for each step, then one for work outside steps. */
    VEC(worst_gap) worst_gaps;
    VEC(collective) collectives; /* in the order of their launches */
    VEC(replay_kernel) replay_blocks;
    VEC(anomaly) anomalies;
    VEC(setting) configuration;
    VEC(stated_total) stated_totals;
    VEC(metric_curve) metrics; /* By device, the main metrics first, then by name. */
    VEC(memory_curve) memory_curves;
    VEC(memory_holder) memory_holders; /* By device, then by the time of the peak. */
    memory_owner_vec memory_owners;    /* Likewise. */
    VEC(memory_line) memory_lines;
    VEC(memory_moment) memory_moments; /* By device, then in order. */
    graph graph;
    VEC(call_form) forms;
    VEC(timed_calls) timed_calls;
    VEC(sync_total) syncs;
    VEC(served_step) served_steps; /* One for each step, if any has a kind. */
    VEC(block_total) block_totals;
    VEC(micro_batch) micro_batches;

    /* The rest is not stored. The run sets it; see captures.h. */
    int64_t work_count, work_ns; /* Of its device events or, without any, of its ops. */
    uint32_t capture;            /* Which of its rank's captures it is, from 0. */
    bool is_stored;              /* It comes from a file of digests, which has no single events. */
    bool is_copy;                /* It does not count: it is another file's capture again, or no rank's. */
} digest;

/* A digest with the names, labels and sites that its numbers refer to. */
typedef struct {
    digest digest;
    names *names;
    call_label_map labels;
    site_map sites;
} lone_digest;

/* The result lives in the trace's arena. `needs` are among those that the trace was read for. */
lone_digest *digest_ledger(const ledger *ledger, unsigned needs, unsigned threads);

#endif
