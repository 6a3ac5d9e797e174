/* Reads rocmProfileData's database, which all the processes of a job write together. It calls device events "ops". They
 * name no process, so each belongs to that of the call that a third table links it to. */
#include "io/json.h"
#include "read/rocprof/capture.h"
#include "read/rocprof/id_rows.h"
#include "read/string_ids.h"
#include "semantics/device_task.h"

/* Each process numbers its rows from its own multiple of 2^32. */
enum { SESSION_SHIFT = 32 };

typedef struct {
    rocprof_process *process;
    int64_t bytes;
    uint32_t span, events;
    name_id kernel;
    copy_direction direction;
} rpd_call;

typedef struct {
    rocprof_capture capture;
    arena *arena;
    string_ids *strings, *arguments;
    MAP(struct call_name {
        int64_t id;
        bool is_known;
        rocm_domain domain;
    }) call_names;
    id_rows call_ids;
    VEC(rpd_call) calls;
    MAP(struct rpd_link {
        int64_t op;
        uint32_t call;
    }) links;
    MAP(struct rpd_session {
        int64_t number;
        rocprof_process *process;
    }) sessions;
    text label;
} rpd_file;

bool rpd_probe_tables(const database *file)
{
    return database_has_table(file, "rocpd_op");
}

static slice text_at(const string_ids *strings, database_row row, int at)
{
    slice found = string_at(strings, row, at);
    return found.at ? found : slice_of("");
}

/* Schema 3 can record PyTorch's ops itself, with their arguments as JSON. This spells one as emit_nvtx would. */
static slice torch_label(rpd_file *file, slice name, slice arguments)
{
    json_token sequence = json_get(json_document(arguments), "seq"),
               sizes = json_get(json_document(arguments), "sizes");
    file->label.count = 0;
    text_add_slice(&file->label, name);
    if (json_integer_or(sequence, -1) >= 0)
        text_printf(&file->label, ", seq = %.*s", (int)sequence.length, sequence.at);
    if (sizes.type == JSON_ARRAY)
        text_printf(&file->label, ", sizes = %.*s", (int)sizes.length, sizes.at);
    return text_slice(&file->label);
}

static void take_call(void *context, database_row row)
{
    enum { ID, PID, TID, START, END, NAME, ARGUMENTS, DOMAIN };
    rpd_file *file = context;
    int64_t id = row_integer(row, ID, 0), session = id >> SESSION_SHIFT;
    rpd_call call = {rocprof_process_of(&file->capture, row_integer(row, PID, 0)), UNKNOWN, NONE, 0, 0, COPY_UNKNOWN};
    trace *to = call.process->trace;
    /* The ids are too large for links, so a call's place in the table stands for its id. */
    rocprof_record record = {row_integer(row, START, UNKNOWN), row_integer(row, END, UNKNOWN),
                             (int64_t)file->calls.count + 1, row_integer(row, TID, 0)};
    slice name = text_at(file->strings, row, NAME);
    struct call_name *known = map_row(file->arena, &file->call_names, &((int64_t){row_integer(row, NAME, UNKNOWN)}));
    if (!known->is_known)
        *known = (struct call_name){known->id, true, rocm_domain_of_call(name)};
    if (slice_is(text_at(file->strings, row, DOMAIN), "torch")) {
        slice label = torch_label(file, name, text_at(file->arguments, row, ARGUMENTS));
        rocprof_add_marker(&file->capture, call.process, record, label, false);
    } else if (known->domain == DOMAIN_MARKER) {
        slice label = slice_is(name, "UserMarker") ? text_at(file->arguments, row, ARGUMENTS) : name;
        rocprof_add_marker(&file->capture, call.process, record, label, false);
    } else if (known->domain != DOMAIN_NOT_WORK) {
        size_t before = to->spans.count;
        rocprof_add_call(call.process, record, known->domain, string_name_at(file->strings, to, row, NAME), 0);
        call.span = to->spans.count > before ? (uint32_t)before : NONE;
    }
    map_row(file->arena, &file->sessions, &session)->process = call.process;
    id_rows_add(file->arena, &file->call_ids, id);
    vec_push(file->arena, &file->calls, call);
}

static rpd_call *call_at(const rpd_file *file, database_row row, int at)
{
    uint32_t found = id_rows_find(&file->call_ids, row_integer(row, at, UNKNOWN));
    return found == NONE ? NULL : &file->calls.at[found];
}

static void take_link(void *context, database_row row)
{
    rpd_file *file = context;
    rpd_call *call = call_at(file, row, 0);
    if (!call)
        return;
    call->events++;
    map_row(file->arena, &file->links, &((int64_t){row_integer(row, 1, UNKNOWN)}))->call =
        (uint32_t)(call - file->calls.at);
}

static void take_copy_call(void *context, database_row row)
{
    /* By hipMemcpyKind. */
    static const copy_direction directions[] = {COPY_H2H, COPY_H2D, COPY_D2H, COPY_D2D};
    rpd_call *call = call_at(context, row, 0);
    uint64_t kind = (uint64_t)row_integer(row, 2, -1);
    if (!call)
        return;
    call->bytes = row_integer(row, 1, UNKNOWN);
    call->direction = kind < COUNT_OF(directions) ? directions[kind] : COPY_UNKNOWN;
}

/* The geometry is the call's own arguments, so it stays with the call, whose name tells the grid's unit. */
static void take_kernel_call(void *context, database_row row)
{
    enum { CALL, NAME, GRID, BLOCK = GRID + DIMENSIONS, SHARED = BLOCK + DIMENSIONS };
    rpd_file *file = context;
    rpd_call *call = call_at(file, row, CALL);
    if (!call)
        return;
    trace *to = call->process->trace;
    call->kernel = string_at(file->strings, row, NAME).length ? string_name_at(file->strings, to, row, NAME) : 0;
    if (!(to->needs & NEED_GEOMETRY) || call->span == NONE)
        return;
    int64_t grid[DIMENSIONS], block[DIMENSIONS];
    for (int at = 0; at < DIMENSIONS; at++) {
        grid[at] = row_integer(row, GRID + at, 0);
        block[at] = row_integer(row, BLOCK + at, 0);
    }
    to->spans.at[call->span].attributes = rocprof_geometry(to, grid, block, -1, row_integer(row, SHARED, -1));
}

static rocprof_process *process_of_unlinked(rpd_file *file, int64_t id)
{
    uint32_t session = map_find(&file->sessions, &((int64_t){id >> SESSION_SHIFT}));
    return session != NONE ? file->sessions.at[session].process
                           : rocprof_process_of(&file->capture, id >> SESSION_SHIFT);
}

static void take_op(void *context, database_row row)
{
    enum { ID, GPU, QUEUE, START, END, DESCRIPTION, TYPE };
    rpd_file *file = context;
    int64_t id = row_integer(row, ID, 0);
    slice type = text_at(file->strings, row, TYPE), description = text_at(file->strings, row, DESCRIPTION);
    rpd_op_kind kind = rpd_op_kind_of(type);
    if (kind == RPD_NOT_WORK)
        return;
    uint32_t link = map_find(&file->links, &id);
    const rpd_call *call = link == NONE ? NULL : &file->calls.at[file->links.at[link].call];
    rocprof_process *process = call ? call->process : process_of_unlinked(file, id);
    device_event event = event_between(0, 0);
    if (kind == RPD_COPY) {
        copy_direction direction = copy_direction_in(type) ? copy_direction_in(type) : copy_direction_in(description);
        /* The size is the call's, so it is not known for each of several parts. */
        event = copy_event(process->trace, direction || !call ? direction : call->direction,
                           call && call->events == 1 ? call->bytes : UNKNOWN);
    } else if (description.length) {
        event.name = trace_name(process->trace, rocm_kernel_name(description));
    } else {
        event.name = call && call->kernel ? call->kernel : string_name_at(file->strings, process->trace, row, TYPE);
    }
    event.device = (int32_t)(row_integer(row, GPU, 0) & INT32_MAX);
    event.stream = row_integer(row, QUEUE, 0);
    rocprof_add_event(process,
                      (rocprof_record){row_integer(row, START, UNKNOWN), row_integer(row, END, UNKNOWN),
                                       call ? call - file->calls.at + 1 : 0, 0},
                      event);
}

static string_ids *load_strings(arena *owner, database *tables, const char *table_name)
{
    string_ids *strings = string_ids_new(owner);
    database_scan(tables, table_name, "id,string", take_string_id, strings);
    return strings;
}

void rpd_read_tables(reading *job, database *tables)
{
    arena *owner = arena_child(job->arena);
    rpd_file file = {.capture = {.job = job},
                     .arena = owner,
                     .strings = load_strings(owner, tables, "rocpd_string"),
                     .label = {.arena = owner}};
    file.arguments =
        database_has_table(tables, "rocpd_ustring") ? load_strings(owner, tables, "rocpd_ustring") : file.strings;
    database_scan(tables, "rocpd_api", "id,pid,tid,start,end,apiName_id,args_id,domain_id", take_call, &file);
    database_scan(tables, "rocpd_api_ops", "api_id,op_id", take_link, &file);
    database_scan(tables, "rocpd_copyapi", "api_ptr_id,size,kind", take_copy_call, &file);
    database_scan(tables, "rocpd_kernelapi",
                  "api_ptr_id,kernelName_id,gridX,gridY,gridZ,workgroupX,workgroupY,workgroupZ,groupSegmentSize",
                  take_kernel_call, &file);
    database_scan(tables, "rocpd_op", "id,gpuId,queueId,start,end,description_id,opType_id", take_op, &file);
    arena_clear(owner);
    rocprof_finish(&file.capture, false);
}
