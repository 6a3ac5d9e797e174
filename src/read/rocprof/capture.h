/* What AMD's formats share. Each reader takes its own records apart, and hands them over here in one shape. */
#ifndef OPL_READ_ROCPROF_CAPTURE_H
#define OPL_READ_ROCPROF_CAPTURE_H

#include "read/nvtx_ranges.h"
#include "read/rocprof/rocprof.h"
#include "semantics/rocm.h"

enum { DIMENSIONS = 3 };

/* An agent is a CPU or a GPU. Records name it by an id that means nothing to users. */
typedef struct {
    int64_t id;
    int64_t gpu; /* Its number among the GPUs, or -1 for a CPU. */
    const char *name;
    device_properties properties;
} rocprof_agent;

/* A kernel that was loaded. Most are never run, so only those that are become names. */
typedef struct {
    int64_t id;
    slice text;
    int64_t registers;
    name_id name_plus_one;
} rocprof_symbol;

typedef struct {
    trace *trace;
    MAP(struct default_queue { int64_t device, queue; }) default_queues;
    VEC(span) low_calls;
    VEC(struct marker_link {
        link_id correlation;
        uint32_t span;
    }) marker_links;
    bool has_calls;
} rocprof_process;

typedef struct {
    reading *job;
    nvtx_meanings meanings;
    VEC(rocprof_process *) processes;
    /* Ids hold only within one run of the profiler; see rocprof_begin_run(). */
    MAP(rocprof_agent) agents;
    MAP(rocprof_symbol) symbols;
    MAP(struct process_by_pid {
        int64_t pid;
        rocprof_process *process;
    }) by_pid;
} rocprof_capture;

/* What every record has. A time that is missing is UNKNOWN, and a correlation id that is missing is 0. */
typedef struct {
    int64_t start_ns, end_ns, correlation, tid;
} rocprof_record;

typedef struct {
    int64_t agent, queue, stream;
    int64_t threads[DIMENSIONS], block[DIMENSIONS]; /* AMD counts a grid in threads, and not in blocks. */
    int64_t registers, shared_bytes;                /* -1 if unknown. */
} rocprof_dispatch;

typedef struct {
    int64_t from_agent, to_agent, stream, bytes;
    copy_direction direction;
} rocprof_copy;

/* Forgets the ids of agents, symbols and processes, since a merged file holds runs that each have their own. */
void rocprof_begin_run(rocprof_capture *capture);

/* The run's process with this id, which is added if it is new. */
rocprof_process *rocprof_process_of(rocprof_capture *capture, int64_t pid);

/* `gfx_version` is as AMD writes it: 90402 for gfx942. */
void rocprof_add_agent(rocprof_capture *capture, int64_t id, int64_t gpu, slice name, int64_t compute_units,
                       int64_t gfx_version);
void rocprof_add_symbol(rocprof_capture *capture, int64_t id, slice name, int64_t registers);

/* A symbol's name; it also sets the dispatch's registers. One that the file lacks is counted, and named as missing. */
name_id rocprof_symbol_name(rocprof_capture *capture, trace *to, int64_t id, rocprof_dispatch *dispatch);

/* These count and leave out a record without times. `described` is an index of the trace's attributes. */
void rocprof_add_call(rocprof_process *process, rocprof_record record, rocm_domain domain, name_id name,
                      uint32_t described);
void rocprof_add_marker(rocprof_capture *capture, rocprof_process *process, rocprof_record record, slice label,
                        bool may_overlap);
void rocprof_add_event(rocprof_process *process, rocprof_record record, device_event event);
void rocprof_add_kernel(rocprof_capture *capture, rocprof_process *process, rocprof_record record, name_id name,
                        const rocprof_dispatch *dispatch);

/* After the kernels, which show the devices that the process works on. */
void rocprof_add_copy(rocprof_capture *capture, rocprof_process *process, rocprof_record record, rocprof_copy copy);

/* Attributes for a launch's geometry. The grid is taken as it is given. */
uint32_t rocprof_geometry(trace *to, const int64_t grid[DIMENSIONS], const int64_t block[DIMENSIONS], int64_t registers,
                          int64_t shared_bytes);

/* Gives device events the launches that their correlation ids do not name directly. */
void rocprof_settle_launches(rocprof_process *process);

/* After the last record. Fails if the file held none. */
void rocprof_finish(rocprof_capture *capture, bool is_cut_off);

#endif
