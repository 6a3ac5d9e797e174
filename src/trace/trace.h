/* The vendor-neutral model of one process: readers fill it, and nothing after them sees a format. */
#ifndef OPL_TRACE_TRACE_H
#define OPL_TRACE_TRACE_H

#include "base/text.h"
#include "trace/anomaly.h"

/* Times lie strictly within this bound, so the difference of any two fits. */
#define TIME_LIMIT_NS ((int64_t)1 << 62)
#define LONGEST_EVENT_NS (30 * 86400 * (int64_t)1000000000)
#define UNKNOWN INT64_MIN /* for a time, size or number that was not recorded */
#define LONGEST_NAME ((size_t)1 << 20)
#define MOST_THREADS ((1u << 24) - 1)

/* What a question needs beyond time by module and phase. The rest is never kept. */
typedef enum {
    NEED_OPS = 1 << 0, /* op and kernel names in the digest */
    NEED_DURATIONS = 1 << 1,
    NEED_SHAPES = 1 << 2,
    NEED_FRAMES = 1 << 3, /* Python frames that are not modules */
    NEED_KERNEL_LISTS = 1 << 4,
    NEED_COSTS = 1 << 5,      /* shapes of the ops whose work can be counted */
    NEED_ACTIVITIES = 1 << 6, /* what the host was doing in each gap and step */
    NEED_METRICS = 1 << 7,
    NEED_MEMORY = 1 << 8,
    NEED_COLLECTIVES = 1 << 9,
    NEED_REPLAYS = 1 << 10,
    NEED_GRAPH = 1 << 11,            /* What replay starts from: stated waits, and the times of Python frames. */
    NEED_GRAPH_DETAIL = 1 << 12,     /* The ops and frames around every stretch of host time. */
    NEED_GRAPH_STEPS = 1 << 13,      /* All the steps of a long capture, and not only enough of the first. */
    NEED_GRAPH_RANKS = 1 << 14,      /* A graph for every file, however many there are. */
    NEED_SOURCES = 1 << 20,          /* The source of each event, op and piece of idle time, in the digest. */
    NEED_GEOMETRY = 1 << 21,         /* How each kernel was launched: its grid, its block and what a block takes up. */
    NEED_SYNCS = 1 << 23,            /* The places at which the host waits for the device. */
    NEED_GRAPH_TIMES = 1 << 24,      /* When each of a graph's nodes was recorded. */
    NEED_WAITS = 1 << 25,            /* The stated waits, without a graph. */
    NEED_STREAMS = 1 << 27,          /* The stream of each event, in the digest. */
    NEED_LAUNCHED_KERNELS = 1 << 19, /* The kernel that each launch names. */
} need;

typedef enum {
    SPAN_STEP,    /* a step that the program declared as such */
    SPAN_REQUEST, /* one thread's part of one */
    SPAN_RANGE,   /* record_function, NVTX, MSTX */
    SPAN_MODULE,  /* named by one part of a path */
    SPAN_FRAME,   /* a Python function */
    SPAN_OP,
    SPAN_CALL, /* into the device's runtime or driver */
} span_kind;

/* More about a span. Each value is for one kind of span, which its name begins with. */
typedef enum {
    MODULE_FROM_FRAME,
    MODULE_FROM_MSTX,
    MODULE_FROM_RECORDER,
    OP_IS_BACKWARD,    /* The program declared the op to be a backward node. */
    RANGE_MAY_OVERLAP, /* It was started and ended, not pushed and popped, so it need not nest with its neighbours. */
    SPAN_IS_ASYNCHRONOUS, /* Set by linking: it times work that outlives its call, so the thread is not inside it. */
} span_origin;

/* Correlation ids and sequence numbers in 32 bits; see trace_link(). 0 is none. */
typedef uint32_t link_id;
#define LINK_IS_NAME 0x80000000u

typedef struct {
    int64_t start_ns, end_ns;
    name_id name;
    union {
        link_id correlation; /* of a call: the id that it shares with the events that it launched */
        link_id sequence;    /* of an op: the number that it shares with its backward node */
        link_id link;        /* either of those, for code that treats both alike */
        uint32_t path;       /* of linking's copy of a scope */
        uint32_t activity;   /* of the ledger's copy of a span that tells what the host was doing */
    };
    uint32_t attributes; /* 0 for none */
    uint32_t thread : 24;
    uint32_t kind : 3;
    uint32_t origin : 3;
    uint32_t left_open : 1;      /* trace_finish() gives it an end */
    uint32_t directly_in_op : 1; /* set by linking: no range or module lies between it and an op around it */
} span;

typedef enum { KIND_COMPUTE, KIND_COMM, KIND_COPY, KIND_COUNT } event_kind;
typedef enum { COPY_UNKNOWN, COPY_H2D, COPY_D2H, COPY_D2D, COPY_H2H, COPY_PEER, COPY_FILL, COPY_COUNT } copy_direction;
typedef enum { HOST_MEMORY_UNKNOWN, HOST_MEMORY_PAGEABLE, HOST_MEMORY_PINNED, HOST_MEMORY_COUNT } host_memory;

extern const char *const kind_names[KIND_COUNT];
extern const char *const direction_names[COPY_COUNT];
extern const char *const host_memory_names[HOST_MEMORY_COUNT]; /* NULL for unknown */

typedef struct {
    int64_t start_ns, end_ns;
    int64_t stream;
    int64_t bytes;
    int64_t received_ns; /* when the runtime took it, where that is recorded apart from a launch */
    name_id name;
    union {
        link_id correlation;  /* its launch's */
        uint32_t launch_span; /* instead, if `names_launch_span`: the row of its launch */
    };
    uint32_t attributes;
    uint32_t task; /* the vendor's task id, or NONE */
    int32_t device;
    uint8_t kind; /* a kernel left as KIND_COMPUTE goes by its name; see mark_communication_by_name() */
    uint8_t direction, host_memory;
    bool names_launch_span;
} device_event;

/* What few spans and events have. Equal sets are stored once. Every field is a name. */
typedef struct {
    name_id shapes;      /* as users read them: float32[1, 64], float32[64] */
    name_id values;      /* arguments that are not tensors, by position, joined by ';' */
    name_id strides;     /* Spelled like `shapes`, and kept only if one is 0, which marks an expanded tensor. */
    name_id hash, place; /* a runtime's own: of the op's code, and the name of its device */
    name_id notes;       /* any others, as key=text, key=text */

    /* Of a device event whose file names its owner, as a compiler's metadata does. Each overrides what linking would
     * work out. `module` is a whole path, and `phase` is a word of the `phase` column, such as "backward". */
    name_id module, phase;
    name_id op, work_class; /* The same for its op, and for its class, as a word of the `class` column. */
    name_id continues_call; /* It is set if the event is not the first of one call of that op. */

    /* The work of one call of that op. The first two are numbers; see semantics/collective.h. */
    name_id flops, moved_bytes, element_type;

    /* Of a kernel or its launch; see link/geometry.h. The first two are lists, and the occupancy is in percent. */
    name_id grid, block, registers, shared_bytes, occupancy;
    name_id kernel; /* Of a launch that names its kernel, as those of ROCm do. */

    /* Of a collective; see semantics/collective.h for the numbers. `bytes` is the whole buffer's. */
    name_id collective, group, members, group_size, bytes, sequence, peer, peer_wait_ns;
    name_id group_description; /* What the program says that the group is for. */
    name_id partner;           /* The rank at the other end of a send or a receive, as the file gives it. */
} attributes;

typedef struct {
    int64_t pid, tid;
} thread_key;

/* The file ties this call to this op by an id, though the call does not lie inside the op: the two were timed by
 * different clocks, or another thread made the call. Both are rows of `spans`. */
typedef struct {
    uint32_t call, op;
} stated_op;

/* An event of a graph's replay, and the innermost span that was open when its node was captured. Both are rows. */
typedef struct {
    uint32_t event, span;
} captured_event;

typedef struct {
    int64_t start_ns, end_ns;
    name_id name;
} overhead;

typedef enum { WAIT_STREAM_FOR_EVENT, WAIT_HOST_FOR_EVENT, WAIT_HOST_FOR_STREAM, WAIT_HOST_FOR_DEVICE } wait_kind;

/* What a synchronising call waited for, where the file says so. Most files have only the call. */
typedef struct {
    int64_t stream;       /* The stream that waits, or that the host waits for; else UNKNOWN. */
    int64_t event_stream; /* The stream on which the awaited event was recorded, or UNKNOWN. */
    link_id call;         /* The correlation of the call that asked for the wait. */
    link_id event_call;   /* The correlation of the call that recorded the awaited event, or 0. */
    int32_t device;
    wait_kind kind;
} stated_wait;

/* The profiler that made a trace, and its options, decide how much longer the traced step is than the real one. */
typedef enum {
    PROFILER_UNKNOWN,
    PROFILER_KINETO,
    PROFILER_NSIGHT,
    PROFILER_ASCEND,
    PROFILER_OPLEDGER,
    PROFILER_XLA,
    PROFILER_ROCPROF,
    PROFILER_OPLEDGER_CUPTI, /* `opledger record` with CUDA, which also sees the runtime's calls and waits. */
    PROFILER_COUNT
} profiler_kind;
extern const char *const profiler_keys[PROFILER_COUNT]; /* As the Chrome export states them. */

typedef enum { CAPTURED_SHAPES = 1 << 0, CAPTURED_STACKS = 1 << 1, CAPTURED_MEMORY = 1 << 2 } capture_option;

/* One end of a backward arrow: the op that starts on that thread at that time. */
typedef struct {
    int64_t time_ns;
    link_id id;
    uint32_t thread;
    bool is_backward_end;
} arrow_end;

enum { RATIO_DECIMALS = 6 };

/* An amount that a collector measured for one span. Those of one span are neighbours. */
typedef struct {
    int64_t amount; /* a ratio is scaled by 10^RATIO_DECIMALS, and is averaged where a count is added */
    uint32_t span;
    name_id name;
    bool is_ratio;
} span_count;

typedef struct {
    bool is_done; /* else it was cut */
} request;

typedef struct {
    uint32_t request, span;
} request_part;

typedef struct {
    int64_t time_ns;
    uint64_t address;
    int64_t bytes;       /* negative frees */
    int64_t total_bytes; /* allocated on the device after it, or UNKNOWN */
    uint32_t thread;     /* NONE if the file does not say */
    int32_t device;      /* -1 for the host */
} allocation;

typedef struct {
    name_id key, text;
} setting;

/* A device's time for a whole run, as an untimed report states it. */
typedef struct {
    name_id device;
    uint32_t unused;
    int64_t total_ns;
} stated_total;

typedef struct {
    int64_t emitter;
    name_id name;
    uint32_t unused;
} series_key;

/* One sampled counter; see semantics/metric.h. */
typedef struct {
    series_key key;
    int32_t device; /* -1 if it is no device's */
    bool is_percent;
} series;

typedef struct {
    int64_t time_ns;
    double value;
    uint32_t series;
} sample;

/* Each is 0 where the file does not say. */
typedef struct {
    int64_t memory_bytes;
    int32_t processors; /* Multiprocessors, or AMD's compute units. */
    int32_t capability; /* Ten times the major version of the architecture, plus the minor: 90 for Hopper. */
    int32_t peak_gflops, peak_gbps; /* For 16-bit numbers, and of its own memory. */
} device_properties;

typedef struct {
    int32_t id;
    name_id name;
    device_properties properties;
} device_info;

typedef struct {
    arena *arena;
    names *names;     /* shared by the traces of one file */
    const char *file; /* as messages name it */
    unsigned needs;

    int64_t rank, world_size, pid; /* UNKNOWN unless the file states them */
    int64_t epoch_ns;              /* add to a time for Unix time; 0 where not stated */
    const char *module_hint;       /* how this kind of capture gets modules */
    const char *op_hint;           /* and ops */

    bool is_untimed; /* only durations are real */
    /* A device event's `launch_span` is only a range around a launch that was not recorded. */
    bool launches_are_ranges;

    profiler_kind profiler;
    unsigned capture_options; /* Those that the file states or shows, whatever `needs` kept of their data. */
    int64_t measured_step_ns; /* A step as the capture timed it with no profiler running; 0 if it did not. */

    MAP(thread_key) threads;
    MAP(attributes) attributes;
    MAP(device_info) devices;
    VEC(span) spans;
    VEC(span) frames; /* kept apart, since they take no part in nesting unless they are the scopes */
    /* One further step that was recorded with stacks, timed from its start. The first span is the step itself. */
    VEC(span) outline_spans, outline_frames;
    bool has_borrowed_frames; /* `frames` were made from those, so they cost these steps nothing. */
    /* What the profiler or the driver says held the host up, such as "Activity Buffer Request". They are kept apart
     * because Kineto gives them no thread: only their times tell which call they delayed. */
    VEC(overhead) overheads;
    VEC(device_event) events;
    VEC(device_event) partial_copies; /* without a start or an end, which is UNKNOWN: listed, never charged */
    VEC(arrow_end) arrows;
    VEC(stated_op) stated_ops;
    VEC(captured_event) captured_events;
    VEC(stated_wait) waits; /* Kept only if trace_keeps_waits(). */
    MAP(series) series;
    VEC(sample) samples;
    VEC(span_count) counts;
    VEC(request) requests;
    VEC(request_part) request_parts;
    VEC(allocation) allocations;
    VEC(setting) configuration;
    VEC(stated_total) stated_totals;
    MAP(anomaly) anomalies;

    text scratch;
} trace;

typedef VEC(trace *) trace_list;

/* `shared` is the pool of another trace of the same file, or NULL. */
trace *trace_new(arena *owner, names *shared, unsigned needs);

static inline bool trace_keeps_frames(const trace *whole)
{
    return whole->needs & (NEED_FRAMES | NEED_GRAPH | NEED_SOURCES);
}

static inline bool trace_keeps_waits(unsigned needs)
{
    return needs & (NEED_WAITS | NEED_GRAPH);
}

/* Interns text from a file, made valid and bounded. */
name_id trace_name(trace *to, slice bytes);
name_id trace_name_printf(trace *to, const char *format, ...) PRINTF_LIKE(2);

link_id trace_large_link(trace *to, int64_t number);

static inline link_id trace_link(trace *to, int64_t number)
{
    return number >= 0 && number < LINK_IS_NAME - 1 ? (link_id)number + 1 : trace_large_link(to, number);
}

/* The number that trace_link() was given. */
int64_t trace_link_number(const trace *from, link_id link);

uint32_t trace_thread(trace *to, int64_t pid, int64_t tid);
uint32_t trace_attributes(trace *to, const attributes *set);
void trace_name_device(trace *to, int32_t id, slice name);

/* From a file's own figures, any of which may be nonsense. */
device_properties device_properties_of(int64_t memory_bytes, int64_t processors, int64_t major, int64_t minor);
void trace_describe_device(trace *to, int32_t id, device_properties properties);
device_properties trace_device_properties(const trace *from, int32_t id);

/* "" if the file does not say. */
const char *trace_device_name(const trace *from, int32_t id);

void trace_note_at(trace *to, anomaly_code code, name_id subject, int64_t count, int64_t first_byte);

static inline void trace_note(trace *to, anomaly_code code)
{
    trace_note_at(to, code, 0, 1, -1);
}

/* A device event with nothing known but its times. */
device_event event_between(int64_t start_ns, int64_t end_ns);

/* The same for a copy or fill, with the name that those have where the vendor gives none. Its times are still to set.
 */
device_event copy_event(trace *to, copy_direction direction, int64_t bytes);

static inline bool time_in_range(int64_t time_ns)
{
    return time_ns > -TIME_LIMIT_NS && time_ns < TIME_LIMIT_NS;
}

static inline bool times_are_usable(int64_t start_ns, int64_t end_ns)
{
    return time_in_range(start_ns) && time_in_range(end_ns) && end_ns >= start_ns &&
           end_ns <= start_ns + LONGEST_EVENT_NS;
}

/* These check the times, and count what they mend or refuse. They return the row, or NONE. A span that ends at
 * UNKNOWN was left open. */
uint32_t trace_add_any_span(trace *to, span added);
uint32_t trace_add_event(trace *to, device_event added);

ALWAYS_INLINE uint32_t trace_add_span(trace *to, span added)
{
    if (added.kind == SPAN_FRAME || !times_are_usable(added.start_ns, added.end_ns) ||
        to->spans.count == to->spans.capacity)
        return trace_add_any_span(to, added);
    to->spans.at[to->spans.count] = added;
    return (uint32_t)to->spans.count++;
}

/* Leaves out an overhead whose times are not usable, since it is no work of the program's. */
void trace_add_overhead(trace *to, overhead added);

void trace_add_allocation(trace *to, allocation added);

/* The row of the series with this spelling. `emitter` tells apart those of one name; the reader sets the device. */
uint32_t trace_series(trace *to, int64_t emitter, slice spelling);

/* Counts and leaves out a sample without a usable time or value. */
void trace_add_sample(trace *to, uint32_t series_at, int64_t time_ns, double number);

/* The start of the first span or device event, Python frames aside; 0 without any. */
int64_t trace_first_ns(const trace *whole);

bool trace_has_ops(const trace *whole);

static inline bool trace_is_recording(const trace *whole)
{
    return whole->profiler == PROFILER_OPLEDGER || whole->profiler == PROFILER_OPLEDGER_CUPTI;
}

/* After the last row: closes open spans. */
void trace_finish(trace *whole);

#endif
