/* Opens and frees the handle of a run. Opening checks the options and lists the files, but reads none of them,
 * because what to keep of a file depends on the question. */
#include "api/pipeline.h"
#include "base/memory_limit.h"
#include "base/number.h"
#include "base/workers.h"
#include "digest/digest_file.h"

typedef struct {
    opl_run *handle;
    const char *const *paths;
    size_t count;
    const opl_open_options *options;
} opening;

static scope_source parse_scopes(const char *name)
{
    for (unsigned source = 0; source < SCOPES_COUNT; source++)
        if (!name || !strcmp(name, scope_source_names[source]))
            return source;
    fail(FAIL_USAGE, "--scopes takes auto, recorder, paths, mstx, modules, ranges, python or compiled; not '%s'", name);
}

static void parse_window(const char *window, link_options *options)
{
    slice to = slice_of(window), from;
    options->has_window = true;
    options->window_to_ns = INT64_MAX;
    if (!slice_split(&to, ':', &from) || !to.at || !parse_duration(from, &options->window_from_ns) ||
        !parse_duration(to, &options->window_to_ns) || options->window_to_ns <= options->window_from_ns)
        fail(FAIL_USAGE, "--window takes START:END with units, as in 10ms:1.5s or 2s:; not '%s'", window);
}

/* As ulimit, Slurm and Docker do, this takes K, M, G and T for powers of 1,024. */
static size_t parse_memory_limit(const char *size)
{
    static const char *const units[] = {"b", "k|kb|kib", "m|mb|mib", "g|gb|gib", "t|tb|tib"};
    slice digits = {size, strspn(size, "0123456789.")};
    char unit[4] = "";
    const char *given = size + digits.length;
    for (size_t at = 0; given[at] && at < sizeof unit - 1; at++)
        unit[at] = to_lower(given[at]);
    size_t power = 0;
    while (*unit && power < COUNT_OF(units) && !is_one_of(slice_of(unit), units[power]))
        power++;
    double bytes;
    if (!parse_real(digits, &bytes) || strlen(given) >= sizeof unit || power == COUNT_OF(units))
        fail(FAIL_USAGE, "--max-memory takes a size, as in 256M or 1.5G; not '%s'", size);
    bytes *= (double)((uint64_t)1 << 10 * power);
    if (bytes < SMALLEST_MEMORY_LIMIT)
        fail(FAIL_USAGE, "--max-memory %s is less than the program itself needs; give at least %dM", size,
             SMALLEST_MEMORY_LIMIT >> 20);
    return (size_t)round_capped(bytes);
}

static void open_run(void *context)
{
    opening *call = context;
    if (!call->count)
        fail(FAIL_USAGE, "no trace was given; name a file or a folder");
    opl_run *handle = call->handle = handle_new(sizeof(opl_run));
    opl_open_options *options = &handle->options;
    copy_options(options, sizeof *options, call->options);
    options->threads = options->threads ? MIN(options->threads, MAX_THREADS) : default_thread_count();
    if (options->max_memory) {
        handle->max_memory_bytes = parse_memory_limit(options->max_memory);
        options->threads = (unsigned)MIN(options->threads, handle->max_memory_bytes / LIMIT_BYTES_PER_THREAD);
    }
    handle->provider = (provider){pipeline_digests, pipeline_visit, pipeline_is_cancelled};
    handle->progress_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    handle->link_options.scopes = parse_scopes(options->scopes);
    if (options->step_range)
        handle->link_options.step_range = arena_printf(&handle->arena, "%s", options->step_range);
    if (options->window)
        parse_window(options->window, &handle->link_options);
    handle->link_options.infers = options->infer || options->labels_from;
    if (options->labels_from)
        handle->labels_from = arena_printf(&handle->arena, "%s", options->labels_from);
    handle->first_path = arena_printf(&handle->arena, "%s", call->paths[0]);
    handle->inputs = find_inputs(&handle->arena, call->paths, call->count, &handle->unread_forms);
}

opl_status opl_open(opl_run **out, const char *const *paths, size_t count, const opl_open_options *options,
                    opl_error *error)
{
    opening call = {NULL, paths, count, options};
    opl_status status = api_call(open_run, &call, error);
    if (status != OPL_OK)
        handle_free(call.handle);
    *out = status == OPL_OK ? call.handle : NULL;
    return status;
}

static void load_digests(void *context)
{
    ((opl_run *)context)->question_takes_snapshots = true;
    pipeline_digests(&((opl_run *)context)->provider, STORED_NEEDS);
}

/* Flight recorder dumps have nothing to load ahead: `hang` reads them itself. */
static void load_run(void *context)
{
    failure caught;
    if (!attempt(load_digests, context, &caught) && !pipeline_met_only_dumps(context, &caught))
        fail_again(&caught);
}

opl_status opl_load(opl_run *run, opl_error *error)
{
    opl_status status = api_call(load_run, run, error);
    pipeline_end_question(run);
    return status;
}

const char *opl_run_input(const opl_run *run, size_t index)
{
    return index < run->inputs.count ? run->inputs.at[index].path : NULL;
}

void opl_run_free(opl_run *run)
{
    handle_free(run);
}
