/* What all the forms of an Ascend capture share. */
#include "read/ascend/ascend.h"

#include <dirent.h>
#include <unistd.h>

#include "base/number.h"
#include "base/sort.h"
#include "read/inputs.h"

static void close_folder(void *holder)
{
    if (*(DIR **)holder)
        closedir(*(DIR **)holder);
}

i64_vec ascend_numbered_files(arena *owner, slice path_prefix, const char *suffix)
{
    const char *path = arena_copy(owner, path_prefix.at, path_prefix.length), *prefix = file_name_of(path);
    DIR **folder = NEW(owner, DIR *);
    arena_defer(owner, close_folder, folder);
    *folder = opendir(prefix > path ? arena_copy(owner, path, (size_t)(prefix - path)) : ".");
    i64_vec numbers = {0};
    for (const struct dirent *entry; *folder && (entry = readdir(*folder));) {
        if (!starts_with(entry->d_name, prefix))
            continue;
        const char *digits = entry->d_name + strlen(prefix), *end = digits + strspn(digits, "0123456789");
        int64_t number;
        if (!strcmp(end, suffix) && parse_integer(slice_between(digits, end), &number))
            vec_push(owner, &numbers, number);
    }
    sort_integers(numbers.at, numbers.count);
    return numbers;
}

void ascend_describe(const reading *job, trace *whole)
{
    whole->profiler = PROFILER_ASCEND;
    whole->module_hint = "record with `with_stack=True, with_modules=True`";
    whole->op_hint = "give the capture's database or trace_view.json, recorded with `ProfilerActivity.CPU`";
    int folder_length = (int)(file_name_of(job->path) - job->path);
    /* Raw records lie deeper, in PROF_.../device_N/data. */
    const char *up = slice_ends((slice){job->path, (size_t)folder_length}, "data/") ? "../../../" : "../";
    i64_vec ranks = ascend_numbered_files(
        job->arena, slice_of(arena_printf(job->arena, "%.*s%sprofiler_info_", folder_length, job->path, up)), ".json");
    if (job->traces.count == 1 && ranks.count == 1 && ranks.at[0] <= INT32_MAX)
        whole->rank = ranks.at[0];
}

bool ascend_has_sibling(const reading *job, const char *name)
{
    int folder_length = (int)(file_name_of(job->path) - job->path);
    return !access(arena_printf(job->arena, "%.*s%s", folder_length, job->path, name), F_OK);
}

void ascend_link_event(const trace *whole, device_event *event, uint32_t launch, uint32_t call)
{
    event->names_launch_span = launch != NONE;
    event->launch_span = launch != NONE ? launch : 0;
    event->received_ns = call != NONE ? whole->spans.at[call].start_ns : UNKNOWN;
}
