/* Loads what a run's records refer to by id: strings, processes, threads, agents, symbols, tracks, times and events. */
#include "io/json.h"
#include "read/rocprof/rocpd.h"

static json_token json_at(database_row row, int at)
{
    return json_document(row_text(row, at).at ? row_text(row, at) : slice_of(""));
}

static int64_t number_in(json_token object, const char *key)
{
    int64_t number = json_integer_or(json_get(object, key), -1);
    return number >= 0 && number <= INT32_MAX ? number : UNKNOWN;
}

/* The environment is private, so only the rank that torchrun or mpirun gave is taken from it. RANK without LOCAL_RANK
 * is often a cluster's number for the whole node, which all its processes inherit. */
static void take_process(void *context, database_row row)
{
    rocpd_run *run = context;
    int64_t id = row_integer(row, 0, 0);
    json_token environment = json_at(row, 2);
    bool is_torchrun = number_in(environment, "LOCAL_RANK") != UNKNOWN;
    *map_row(run->arena, &run->processes, &id) = (rocpd_process){
        id, row_integer(row, 1, id), number_in(environment, is_torchrun ? "RANK" : "OMPI_COMM_WORLD_RANK"),
        number_in(environment, is_torchrun ? "WORLD_SIZE" : "OMPI_COMM_WORLD_SIZE")};
}

static void take_thread(void *context, database_row row)
{
    rocpd_run *run = context;
    int64_t id = row_integer(row, 0, 0);
    map_row(run->arena, &run->threads, &id)->tid = row_integer(row, 1, id);
}

static void take_agent(void *context, database_row row)
{
    rocpd_run *run = context;
    json_token details = json_at(row, 5);
    rocprof_add_agent(run->capture, row_integer(row, 0, 0),
                      slice_is_any_case(row_text(row, 1), "GPU") ? row_integer(row, 2, 0) : -1,
                      row_text(row, 3).length ? row_text(row, 3) : row_text(row, 4), number_in(details, "cu_count"),
                      number_in(details, "gfx_target_version"));
}

static void take_symbol(void *context, database_row row)
{
    rocpd_run *run = context;
    rocprof_add_symbol(run->capture, row_integer(row, 0, 0),
                       row_text(row, 1).length ? row_text(row, 1) : row_text(row, 2), row_integer(row, 3, -1));
}

static void take_track(void *context, database_row row)
{
    rocpd_run *run = context;
    int64_t id = row_integer(row, 0, 0);
    *map_row(run->arena, &run->tracks, &id) = (rocpd_track){id,
                                                            row_integer(row, 1, UNKNOWN),
                                                            row_integer(row, 2, 0),
                                                            row_integer(row, 3, 0),
                                                            row_integer(row, 4, 0),
                                                            row_integer(row, 5, 0)};
}

static void take_timestamp(void *context, database_row row)
{
    rocpd_run *run = context;
    id_rows_add(run->arena, &run->timestamp_ids, row_integer(row, 0, 0));
    vec_push(run->arena, &run->timestamps, row_integer(row, 1, UNKNOWN));
}

static uint32_t category_at(rocpd_run *run, database_row row, int at)
{
    int64_t id = row_integer(row, at, UNKNOWN);
    size_t known = run->categories.count;
    uint32_t found = map_intern(run->arena, &run->categories, &id);
    if (found == known) {
        slice name = string_at(run->category_names, row, at);
        run->categories.at[found] = (rocpd_category){id, name, name.at ? rocm_domain_of(name) : DOMAIN_UNKNOWN};
    }
    return found;
}

static void take_event(void *context, database_row row)
{
    rocpd_run *run = context;
    rocpd_event event = {row_integer(row, 2, 0), run->messages.count, 0, category_at(run, row, 1)};
    if (run->categories.at[event.category].domain == DOMAIN_MARKER) {
        slice message = json_text(json_get(json_at(row, 3), "message"), &run->scratch);
        text_add_slice(&run->messages, message);
        event.message_length = (uint32_t)message.length;
    }
    id_rows_add(run->arena, &run->event_ids, row_integer(row, 0, 0));
    vec_push(run->arena, &run->events, event);
}

static string_ids *load_strings(rocpd_run *run, const char *table_name, const char *columns)
{
    string_ids *strings = string_ids_new(run->arena);
    rocpd_scan(run, table_name, columns, take_string_id, strings);
    return strings;
}

void rocpd_load_lookups(rocpd_run *run)
{
    run->strings = load_strings(run, "rocpd_string", "id,string");
    run->category_names = load_strings(run, "rocpd_info_category", "id,name");
    if (!run->category_names->strings.count)
        run->category_names = run->strings;
    rocpd_scan(run, "rocpd_info_process", "id,pid,environment", take_process, run);
    rocpd_scan(run, "rocpd_info_thread", "id,tid", take_thread, run);
    rocpd_scan(run, "rocpd_info_agent", "id,type,type_index,product_name,name,extdata", take_agent, run);
    rocpd_scan(run, "rocpd_info_kernel_symbol", "id,display_name,kernel_name,arch_vgpr_count", take_symbol, run);
    if (run->has_tracks)
        rocpd_scan(run, "rocpd_track", "id,pid,tid,stream_id,queue_id,agent_id", take_track, run);
    rocpd_scan(run, "rocpd_timestamp", "id,value", take_timestamp, run);
    /* It is stack_id that ties a kernel to its launch. The column correlation_id is for other tools' own ids. */
    rocpd_scan(run, "rocpd_event", "id,category_id,stack_id,extdata", take_event, run);
}
