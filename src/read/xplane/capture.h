/* What the two forms of a capture share. Each hands over its planes, lines and events, and capture_finish() then ties
 * them together. A plane is a device or the host, a line is a stream or a thread, and a stat is a named value. */
#ifndef OPL_READ_XPLANE_CAPTURE_H
#define OPL_READ_XPLANE_CAPTURE_H

#include "read/read.h"
#include "read/xplane/hlo.h"

/* The stats that are read. Those from STAT_FIRST_TEXT on are texts. capture.c has their spellings. */
typedef enum {
    STAT_UNWANTED,
    STAT_CORRELATION,
    STAT_PROGRAM,
    STAT_RUN,
    STAT_DEVICE,
    STAT_GRAPH,
    STAT_STEP,
    STAT_PRODUCER_TYPE, /* A producer and a consumer with the same type and id are the two ends of a hand-over. */
    STAT_PRODUCER,
    STAT_CONSUMER_TYPE,
    STAT_CONSUMER,
    STAT_FLOPS,
    STAT_BYTES,
    STAT_ADDRESS,
    STAT_ALLOCATED,
    STAT_TOTAL_ALLOCATED,
    STAT_PID,
    STAT_EPOCH,
    STAT_MEMORY_SIZE,
    STAT_CORES,
    STAT_MAJOR,
    STAT_MINOR,
    STAT_PEAK_TFLOPS,
    STAT_PEAK_GBPS,
    STAT_HLO,
    STAT_HLO_OP,
    STAT_FIRST_TEXT = STAT_HLO_OP,
    STAT_HLO_MODULE,
    STAT_PATH,
    STAT_SHARED_PATH, /* What the paths of a fusion's ops begin with. */
    STAT_CATEGORY,
    STAT_KERNEL_DETAILS,
    STAT_COPY_DETAILS,
    STAT_FILL_DETAILS,
    STAT_ALLOCATOR,
    STAT_DEVICE_NAME,
    STAT_VENDOR,
    STAT_COUNT,
} stat_kind;

typedef struct {
    const char *name;
    stat_kind kind;
} stat_spelling;

enum { STAT_SPELLINGS = 41 };
extern const stat_spelling stat_spellings[STAT_SPELLINGS];

/* A text is held as its id among the capture's words, and a real number in thousandths. */
typedef struct {
    uint64_t present;
    int64_t values[STAT_COUNT];
} stat_set;

static inline void set_stat(stat_set *stats, stat_kind kind, int64_t value)
{
    stats->present |= (uint64_t)1 << kind;
    stats->values[kind] = value;
}

static inline bool has_stat(const stat_set *stats, stat_kind kind)
{
    return stats->present >> kind & 1;
}

static inline int64_t stat_or(const stat_set *stats, stat_kind kind, int64_t otherwise)
{
    return has_stat(stats, kind) ? stats->values[kind] : otherwise;
}

static inline name_id stat_word(const stat_set *stats, stat_kind kind)
{
    return (name_id)stat_or(stats, kind, 0);
}

typedef struct {
    int64_t start_ns, end_ns;
    name_id name; /* A word. */
    stat_set stats;
} xla_event;

typedef enum { PLANE_OTHER, PLANE_HOST, PLANE_GPU, PLANE_TPU, PLANE_PROGRAMS } plane_kind;

typedef struct {
    plane_kind kind;
    int32_t device;
} xla_plane;

typedef enum { LINE_SKIPPED, LINE_THREAD, LINE_STREAM, LINE_TPU_OPS, LINE_TPU_PROGRAMS } line_kind;

typedef struct {
    line_kind kind;
    int32_t device;
    int64_t id;
    uint32_t thread;                         /* Of the trace; NONE until the line has a span. */
    int64_t inside_from_ns, inside_until_ns; /* The latest span in which all is the runtime's. */
    int64_t dispatch_until_ns, wait_until_ns, capture_until_ns;
    int64_t wait_from_ns; /* UNKNOWN unless the first edge of a wait has come. */
} xla_line;

/* All that a device event says of its owner, in words. Until labels are settled, an event's `attributes` is its row. */
typedef struct {
    int64_t flops, bytes;
    uint32_t program; /* Or NONE. */
    name_id name, op, path, category, details;
    uint16_t path_is_shared, is_in_graph;
    uint32_t unused;
} work_label;

typedef struct {
    struct program_key {
        int64_t id;
        int64_t name; /* A word, only where the file gives no id. */
    } key;
    hlo_program *hlo; /* NULL if the file does not hold it. */
} used_program;

typedef struct {
    int64_t type, id;
} flow_key;

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t thread;
} host_interval;

/* One execution of a program on a TPU or on the CPU, all of whose ops have one launch. */
typedef struct {
    struct run_key {
        int64_t device, id;
    } key;
    int64_t start_ns, end_ns;
    flow_key flow;
    name_id program_name;
    uint32_t launch;
} program_run;

typedef struct {
    flow_key key;
    host_interval when;
    uint32_t launch_plus_one;
} flow_end;

typedef struct {
    name_id in_trace_plus_one, as_span_plus_one;
    uint8_t host_role_plus_one;
} word_meaning;

typedef struct {
    arena *arena; /* It is cleared when the capture is finished. */
    trace *trace;
    names *words; /* The file's texts. Only those that a row needs become names of the trace. */
    VEC(word_meaning) meanings;
    text scratch;

    MAP(work_label) labels;
    MAP(used_program) programs;
    MAP(program_run) runs;
    int32_t first_cpu; /* The CPU's devices are numbered after the accelerators. */
    bool has_tpu;

    VEC(bool) runs_python; /* For each thread. */
    VEC(host_interval) executes;
    MAP(flow_end) producers;
    VEC(flow_end) consumers;
    VEC(struct numbered_step {
        span range;
        int64_t number;
    }) steps;
    VEC(struct tensorflow_op {
        host_interval when;
        name_id name;
    }) tensorflow_ops;
} capture;

/* capture.c */
capture *capture_new(reading *job);
stat_kind stat_named(slice name);
xla_plane plane_named(capture *into, slice name);
void describe_plane(capture *into, xla_plane plane, const stat_set *stats);
xla_line line_named(xla_plane plane, int64_t id, slice name);
void capture_add(capture *into, xla_line *line, const xla_event *event);
void capture_finish(capture *into);
name_id word_in_trace(capture *into, name_id word);

static inline word_meaning *meaning_of_word(capture *into, name_id word)
{
    vec_extend(into->arena, &into->meanings, (size_t)word + 1);
    return &into->meanings.at[word];
}

static inline slice word_slice(const capture *from, name_id word)
{
    return name_slice(from->words, word);
}

/* host.c */
void add_host_event(capture *into, xla_line *line, const xla_event *event);
void settle_host(capture *into);

/* device.c */
void add_gpu_event(capture *into, const xla_line *line, const xla_event *event);
void add_tpu_event(capture *into, const xla_line *line, const xla_event *event);
void add_cpu_op(capture *into, const xla_line *line, const xla_event *event);
void add_tensorflow_ops(capture *into);
void drop_enclosing_ops(capture *into);

/* The number after `key` in details such as "size:4 dest:1", or the text there. */
slice detail_of(slice details, const char *key);

/* launches.c */
void link_runs(capture *into);
void adopt_launch_threads(capture *into);

/* graph_order.c. It returns the instruction of each event of a replayed graph, and NONE for all others. */
uint32_t *place_graph_events(capture *into, const uint32_t *order);

/* labels.c */
void settle_labels(capture *into, const uint32_t *order);

#endif
