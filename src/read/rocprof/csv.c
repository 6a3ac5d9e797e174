/* Reads rocprofv3's CSV tables. A process has a file for each kind of record, and they are read together. The tables
 * that `rocpd convert` writes can hold several processes, which a column of GUIDs tells apart. */
#include "io/csv.h"

#include "base/number.h"
#include "read/rocprof/capture.h"
#include "semantics/device_task.h"

#define TIMES "correlation_id|start_timestamp|end_timestamp"
#define AGENT_HEADINGS "node_id|agent_type"

// clang-format off
#define COLUMNS(X) \
    X(GUID, "Guid") X(START, "Start_Timestamp") X(END, "End_Timestamp") X(CORRELATION, "Correlation_Id") \
    X(PID, "Process_Id") X(TID, "Thread_Id") X(DOMAIN, "Domain") X(FUNCTION, "Function") \
    X(KERNEL, "Kernel_Name") X(AGENT, "Agent_Id") X(QUEUE, "Queue_Id") X(STREAM, "Stream_Id") \
    X(GRID_X, "Grid_Size_X") X(GRID_Y, "Grid_Size_Y") X(GRID_Z, "Grid_Size_Z") \
    X(BLOCK_X, "Workgroup_Size_X") X(BLOCK_Y, "Workgroup_Size_Y") X(BLOCK_Z, "Workgroup_Size_Z") \
    X(REGISTERS, "VGPR_Count") X(SHARED_BYTES, "LDS_Block_Size|Group_Segment_Size") \
    X(DIRECTION, "Direction") X(SOURCE, "Source_Agent_Id") X(TARGET, "Destination_Agent_Id") X(BYTES, "Bytes|Size") \
    X(NODE, "Logical_Node_Id|Node_Id") X(AGENT_TYPE, "Agent_Type") X(PRODUCT, "Product_Name|Name") \
    X(COMPUTE_UNITS, "Cu_Count") X(GFX_VERSION, "Gfx_Target_Version")
// clang-format on

typedef enum {
#define X(name, headings) COLUMN_##name,
    COLUMNS(X)
#undef X
        COLUMN_COUNT
} column;

typedef struct {
    rocprof_capture capture;
    csv_reader *reader;
    uint32_t columns[COLUMN_COUNT];
    names *guids;
    i64_vec gpus; /* The ids of the agents that are GPUs, in order. */
    bool is_cut_off;
} csv_tables;

static slice cell(const csv_tables *self, column which)
{
    return csv_cell(self->reader, self->columns[which]);
}

static int64_t number(csv_tables *self, column which, int64_t otherwise)
{
    int64_t found;
    return parse_integer(csv_number(self->reader, self->columns[which]), &found) ? found : otherwise;
}

/* An agent is "Agent 2" or, in older files, 2. With `--agent-index type-relative` it is "GPU 0". */
static int64_t agent(csv_tables *self, column which)
{
    slice text = cell(self, which);
    const char *space = text.length ? memrchr(text.at, ' ', text.length) : NULL;
    int64_t index;
    if (!space || !parse_integer(slice_from(text, (size_t)(space + 1 - text.at)), &index))
        return number(self, which, 0);
    return slice_starts(text, "GPU") && (uint64_t)index < self->gpus.count ? self->gpus.at[index] : index;
}

static void take_agent(csv_tables *self)
{
    int64_t id = number(self, COLUMN_NODE, UNKNOWN);
    if (id == UNKNOWN || map_find(&self->capture.agents, &id) != NONE)
        return;
    bool is_gpu = slice_is_any_case(cell(self, COLUMN_AGENT_TYPE), "GPU");
    int64_t compute_units = number(self, COLUMN_COMPUTE_UNITS, 0), version = number(self, COLUMN_GFX_VERSION, 0);
    rocprof_add_agent(&self->capture, id, is_gpu ? (int64_t)self->gpus.count : -1, cell(self, COLUMN_PRODUCT),
                      compute_units, version);
    if (is_gpu)
        vec_push(self->capture.job->arena, &self->gpus, id);
}

static void take_call(csv_tables *self, rocprof_process *process, rocprof_record record)
{
    slice name = cell(self, COLUMN_FUNCTION), category = cell(self, COLUMN_DOMAIN);
    rocm_domain domain = rocm_domain_of(category);
    if (domain == DOMAIN_MARKER)
        rocprof_add_marker(&self->capture, process, record, name, false);
    else if (domain == DOMAIN_UNKNOWN)
        trace_note_at(process->trace, ANOMALY_UNKNOWN_CATEGORY, trace_name(process->trace, category), 1, -1);
    else if (domain != DOMAIN_NOT_WORK)
        rocprof_add_call(process, record, domain, trace_name(process->trace, name), 0);
}

static void take_kernel(csv_tables *self, rocprof_process *process, rocprof_record record)
{
    rocprof_dispatch dispatch = {.agent = agent(self, COLUMN_AGENT)};
    dispatch.queue = number(self, COLUMN_QUEUE, 0);
    dispatch.stream = number(self, COLUMN_STREAM, 0);
    if (process->trace->needs & NEED_GEOMETRY) {
        for (unsigned at = 0; at < DIMENSIONS; at++) {
            dispatch.threads[at] = number(self, COLUMN_GRID_X + at, 0);
            dispatch.block[at] = number(self, COLUMN_BLOCK_X + at, 0);
        }
        dispatch.registers = number(self, COLUMN_REGISTERS, -1);
        dispatch.shared_bytes = number(self, COLUMN_SHARED_BYTES, -1);
    }
    rocprof_add_kernel(&self->capture, process, record,
                       trace_name(process->trace, rocm_kernel_name(cell(self, COLUMN_KERNEL))), &dispatch);
}

static void take_copy(csv_tables *self, rocprof_process *process, rocprof_record record)
{
    rocprof_copy copy = {.direction = copy_direction_in(cell(self, COLUMN_DIRECTION))};
    copy.from_agent = agent(self, COLUMN_SOURCE);
    copy.to_agent = agent(self, COLUMN_TARGET);
    copy.stream = number(self, COLUMN_STREAM, 0);
    copy.bytes = number(self, COLUMN_BYTES, UNKNOWN);
    rocprof_add_copy(&self->capture, process, record, copy);
}

static const struct record_table {
    const char *headings;
    column name;
    void (*take)(csv_tables *, rocprof_process *, rocprof_record);
} record_tables[] = {
    {"domain|function|" TIMES, COLUMN_FUNCTION, take_call},
    {"kernel_name|" TIMES, COLUMN_KERNEL, take_kernel},
    {"direction|source_agent_id|" TIMES, COLUMN_DIRECTION, take_copy},
};

/* NULL for any other table. That of the counters has the kernels' columns too, but repeats a kernel for each counter.
 */
static const struct record_table *record_table_of(source *input)
{
    for (size_t i = 0; i < COUNT_OF(record_tables); i++)
        if (csv_has_header(input, record_tables[i].headings))
            return csv_has_header(input, "counter_name|counter_value") ? NULL : &record_tables[i];
    return NULL;
}

bool rocprof_probe_csv(source *input)
{
    /* The JSON has the same words in it, and comes here if other text stands before it. */
    return record_table_of(input) && !slice_find(source_head(input), "\"rocprofiler-sdk-tool\"");
}

static void open_table(csv_tables *self, source *input, const char *headings)
{
    self->reader = csv_open(input, headings);
#define X(name, headings) self->columns[COLUMN_##name] = csv_find(self->reader, headings);
    COLUMNS(X)
#undef X
}

/* A spreadsheet shows a long number as 9.07549E+13, and saves what it shows. The duration is then lost. */
static int64_t time_in(csv_tables *self, column which)
{
    slice text = cell(self, which);
    const char *exponent = slice_find(text, "E+") ? slice_find(text, "E+") : slice_find(text, "e+");
    int64_t time_ns = number(self, which, UNKNOWN), power;
    if (exponent && time_ns != UNKNOWN && parse_integer(slice_from(text, (size_t)(exponent + 2 - text.at)), &power) &&
        exponent - text.at - 2 < power && time_ns % 1000 == 0)
        fail(FAIL_INPUT, "%s: line %zu: a time was rounded to %.*s, probably by a spreadsheet; give the original file",
             self->reader->input->path, self->reader->line, (int)MIN(text.length, 32), text.at);
    return time_ns;
}

static rocprof_process *process_of_row(csv_tables *self)
{
    rocprof_process *process = rocprof_process_of(&self->capture, names_add(self->guids, cell(self, COLUMN_GUID)));
    /* Only calls state the process's id, so they are read first. */
    if (!process->trace->threads.count)
        process->trace->pid = number(self, COLUMN_PID, UNKNOWN);
    return process;
}

static _Noreturn void refuse_table(const source *input)
{
    fail(FAIL_INPUT,
         "%s: the table lacks a column for the name, Correlation_Id, Start_Timestamp or End_Timestamp; give it as "
         "rocprofv3 wrote it",
         input->path);
}

static void read_records(csv_tables *self, source *input)
{
    const struct record_table *table = record_table_of(input);
    if (!table)
        refuse_table(input);
    open_table(self, input, table->headings);
    csv_reader *reader = self->reader;
    if (self->columns[table->name] == NONE || self->columns[COLUMN_START] == NONE || self->columns[COLUMN_END] == NONE)
        refuse_table(input);
    size_t headings = reader->cells.count;
    while (headings && !reader->cells.at[headings - 1].length)
        headings--;
    while (csv_next_row(reader)) {
        rocprof_record record = {.start_ns = time_in(self, COLUMN_START)};
        record.end_ns = time_in(self, COLUMN_END);
        /* A last time that lost some of its digits lies before its start. */
        if (reader->is_cut_off && (reader->cells.count < headings || record.end_ns < record.start_ns)) {
            self->is_cut_off = true;
            break;
        }
        record.correlation = number(self, COLUMN_CORRELATION, 0);
        record.tid = number(self, COLUMN_TID, 0);
        /* A row of totals that someone has added has times, but no name. */
        if (record.start_ns != UNKNOWN && record.end_ns != UNKNOWN && cell(self, table->name).length) {
            table->take(self, process_of_row(self), record);
        } else if (!slice_is_any_case(cell(self, COLUMN_START), "Start_Timestamp")) {
            trace *to =
                self->capture.processes.count ? self->capture.processes.at[0]->trace : process_of_row(self)->trace;
            trace_note(to, ANOMALY_SKIPPED_EVENT);
        }
    }
    self->is_cut_off |= source_was_cut_off(input);
}

void rocprof_read_csv(reading *job)
{
    static const rocprof_file order[] = {ROCPROF_HIP_CALLS, ROCPROF_HSA_CALLS, ROCPROF_RCCL_CALLS,
                                         ROCPROF_MARKERS,   ROCPROF_KERNELS,   ROCPROF_COPIES};
    csv_tables self = {.capture = {.job = job}, .guids = names_new(job->arena)};
    const char *agents = rocprof_table_beside(job->arena, job->path, ROCPROF_AGENTS);
    if (agents)
        for (open_table(&self, source_open(job->arena, agents, (progress){0}), AGENT_HEADINGS);
             csv_next_row(self.reader);)
            take_agent(&self);
    /* The given table takes the turn of its own kind. */
    column given = record_table_of(job->input)->name;
    rocprof_file turn = given == COLUMN_FUNCTION ? ROCPROF_HIP_CALLS
                        : given == COLUMN_KERNEL ? ROCPROF_KERNELS
                                                 : ROCPROF_COPIES;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const char *path = rocprof_table_beside(job->arena, job->path, order[i]);
        source *beside = path ? source_open(job->arena, path, (progress){0}) : NULL;
        if (order[i] == turn)
            read_records(&self, job->input);
        /* A table without even a whole header was still being written. */
        if (beside && !record_table_of(beside) && !slice_find(source_head(beside), "\n"))
            self.is_cut_off = true;
        else if (beside)
            read_records(&self, beside);
    }
    rocprof_finish(&self.capture, self.is_cut_off);
}
