#include "api/session.h"
#include "base/workers.h"
#include "digest/digest_file.h"

typedef struct {
    opl_run *session;
    const char *const *paths;
    size_t count;
    const opl_open_options *options;
} opening;

static scope_source parse_scopes(const char *name)
{
    for (unsigned source = 0; source < SCOPES_COUNT; source++)
        if (!name || !strcmp(name, scope_source_names[source]))
            return source;
    fail(FAIL_USAGE, "--scopes takes auto, recorder, paths, mstx, modules, ranges or python; not '%s'", name);
}

static bool parse_duration(slice words, int64_t *ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    for (size_t at = 0; at < COUNT_OF(units); at++)
        if (slice_ends(words, units[at]))
            return parse_scaled(slice_trim((slice){words.at, words.length - strlen(units[at])}), 3 * (int)at, ns) ==
                       NUMBER_OK &&
                   *ns >= 0;
    *ns = slice_is(words, "0") ? 0 : *ns;
    return !words.length || slice_is(words, "0");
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

static void open_session(void *context)
{
    opening *call = context;
    if (!call->count)
        fail(FAIL_USAGE, "no trace was given; name a file or a folder");
    opl_run *session = call->session = handle_new(sizeof(opl_run));
    opl_open_options *options = &session->options;
    copy_options(options, sizeof *options, call->options);
    options->threads = options->threads ? MIN(options->threads, MAX_THREADS) : default_thread_count();
    session->provider = (provider){session_digests, session_visit, session_is_cancelled};
    session->progress_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    session->link_options.scopes = parse_scopes(options->scopes);
    if (options->step_range)
        session->link_options.step_range = arena_printf(&session->arena, "%s", options->step_range);
    if (options->window)
        parse_window(options->window, &session->link_options);
    session->link_options.infers = options->infer || options->labels_from;
    if (options->labels_from)
        session->labels_from = arena_printf(&session->arena, "%s", options->labels_from);
    session->first_path = arena_printf(&session->arena, "%s", call->paths[0]);
    session->inputs = find_inputs(&session->arena, call->paths, call->count, &session->unread_forms);
}

opl_status opl_open(opl_run **out, const char *const *paths, size_t count, const opl_open_options *options,
                    opl_error *error)
{
    opening call = {NULL, paths, count, options};
    opl_status status = api_call(open_session, &call, error);
    if (status != OPL_OK)
        handle_free(call.session);
    *out = status == OPL_OK ? call.session : NULL;
    return status;
}

static void load_session(void *context)
{
    session_digests(&((opl_run *)context)->provider, STORED_NEEDS);
}

opl_status opl_load(opl_run *run, opl_error *error)
{
    opl_status status = api_call(load_session, run, error);
    session_end_question(run);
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
