/* Each trace is linked alone, its labels are added to the handle's, and it is freed. A server captures the same graph
 * on every rank, so of the files whose names state one batch size only the first is read. */
#include "api/labels.h"

#include "link/captured.h"
#include "read/read.h"
#include "semantics/server_file.h"

typedef struct {
    opl_run *handle;
    const char *path;
    arena *scratch;
} lender;

static void read_lender(void *context)
{
    const lender *job = context;
    opl_run *handle = job->handle;
    const link_options *options = &handle->link_options;
    reading file = {.arena = job->scratch,
                    .path = job->path,
                    .threads = handle->options.threads,
                    .needs = NEED_LAUNCHED_KERNELS | (options->scopes == SCOPES_PYTHON ? NEED_FRAMES : 0)};
    read_file(&file);
    link_options plain = {.scopes = options->scopes, .step_range = options->step_range};
    EACH(each, &file.traces) {
        const links *linked = link_trace(*each, &plain);
        add_captured_graphs(handle->labels, linked);
        label_source_add(handle->labels, linked);
    }
}

static void borrow_from(opl_run *handle, const char *path, bool was_asked_for)
{
    lender job = {handle, path, arena_child(&handle->arena)};
    failure caught;
    bool succeeded = attempt(read_lender, &job, &caught);
    arena_clear(job.scratch);
    if (!succeeded && (was_asked_for || (caught.kind != FAIL_INPUT && caught.kind != FAIL_NOT_A_TRACE)))
        fail_again(&caught);
}

bool read_graph_capture(opl_run *handle, const input_file *file)
{
    label_source *labels = handle->labels;
    uint32_t batch = batch_of_capture_file(slice_of(file->path));
    size_t graphs = labels->graphs.count;
    if (file->is_stream || (batch && map_find(&handle->captured_batches, &batch) != NONE))
        return false;
    size_t kernels = labels->kernels.count;
    borrow_from(handle, file->path, false);
    if (labels->graphs.count > graphs || labels->kernels.count > kernels)
        map_intern(&handle->arena, &handle->captured_batches, &batch);
    return labels->graphs.count > graphs;
}

static void read_graph_captures(opl_run *handle, const input_list *files)
{
    EACH(file, files)
        if (server_file_of(slice_of(file->path)) == FILE_OF_GRAPH_CAPTURE)
            read_graph_capture(handle, file);
}

void read_labels(opl_run *handle)
{
    if (handle->link_options.labels)
        return;
    handle->labels = label_source_new(&handle->arena);
    map_clear(&handle->captured_batches);
    if (handle->labels_from) {
        input_list files = find_inputs(&handle->arena, &handle->labels_from, 1, &handle->unread_forms);
        borrow_from(handle, files.count ? files.at[0].path : handle->labels_from, true);
        /* The user has said that the folder holds labels, so a looser test of a file's name will do. */
        for (size_t at = 1; at < files.count; at++)
            if (holds_any(slice_of(files.at[at].path), "capture") || batch_of_capture_file(slice_of(files.at[at].path)))
                read_graph_capture(handle, &files.at[at]);
    }
    read_graph_captures(handle, &handle->unread_forms);
    handle->link_options.labels = handle->labels;
}
