/* Each file is read, linked, charged, reduced to digests and freed, alone. */
#include "api/make_ledger.h"
#include "api/session.h"
#include "base/workers.h"
#include "digest/digest_file.h"
#include "link/infer.h"
#include "read/read.h"

typedef struct file_outcome {
    VEC(digest *) digests;
    failure *failure; /* or NULL */
    bool is_digest;
} file_outcome;

typedef struct {
    opl_run *session;
    loaded_run *loading;
    unsigned needs, threads_per_file;
    pthread_mutex_t lock; /* for everything in `loading` */
    ledger_visitor visitor;
    void *visitor_context;
    const number_set *visited_ranks;
} pass;

typedef struct {
    pass *pass;
    size_t index;
    arena arena;
    VEC(const ledger *) ledgers;
    lone_digests digests;
    failure failure;
} file_job;

static opl_run *session_of(provider *self)
{
    return (opl_run *)((char *)self - offsetof(opl_run, provider));
}

/* False if the caller asks to stop. */
static bool report_progress(opl_run *session, uint64_t bytes)
{
    pthread_mutex_lock(&session->progress_lock);
    session->done_bytes += bytes;
    uint64_t done = session->total_bytes ? MIN(session->done_bytes, session->total_bytes) : session->done_bytes;
    int cancelled = session->options.progress(session->options.payload, done, session->total_bytes);
    pthread_mutex_unlock(&session->progress_lock);
    return !cancelled;
}

static void advance(void *session, uint64_t bytes)
{
    if (!report_progress(session, bytes))
        fail(FAIL_CANCELLED, "cancelled");
}

bool session_is_cancelled(provider *self)
{
    return session_of(self)->options.progress && !report_progress(session_of(self), 0);
}

static void read_digests(file_job *job, source *input)
{
    const link_options *options = &job->pass->session->link_options;
    if (job->pass->visitor)
        fail(FAIL_INPUT, "%s: a digest holds totals, and this needs single events; give the trace itself", input->path);
    job->pass->loading->files[job->index].is_digest = true;
    job->digests = digest_file_read(input, job->pass->needs);
    if (!options->scopes && !options->step_range && !options->has_window && !options->infers)
        return;
    digest_add_anomaly(&job->arena, &((lone_digest *)job->digests.at[0])->digest, ANOMALY_OPTIONS_IGNORED, 0);
}

/* Fills the job's ledgers or, from a file of digests, those. */
static void charge_file(file_job *job)
{
    opl_run *session = job->pass->session;
    reading file = {.arena = &job->arena,
                    .path = session->inputs.at[job->index].path,
                    .needs = job->pass->needs,
                    .threads = job->pass->threads_per_file,
                    .progress = {session->options.progress ? advance : NULL, session}};
    reading_open(&file);
    if (digest_file_recognise(file.input))
        read_digests(job, file.input);
    else
        read_file(&file);
    EACH(each, &file.traces) {
        const ledger *ledger = make_ledger(*each, &session->link_options, file.threads);
        vec_push(&job->arena, &job->ledgers, ledger);
    }
}

static void adopt_digests(void *context)
{
    const file_job *job = context;
    loaded_run *loading = job->pass->loading;
    EACH(each, &job->digests) {
        digest *adopted = run_adopt(loading->run, *each);
        vec_push(loading->arena, &loading->files[job->index].digests, adopted);
    }
}

static void digest_file(void *context)
{
    file_job *job = context;
    charge_file(job);
    EACH(ledger, &job->ledgers) {
        const lone_digest *reduced = digest_ledger(*ledger, job->pass->threads_per_file);
        vec_push(&job->arena, &job->digests, reduced);
    }
    with_lock(&job->pass->lock, adopt_digests, job);
}

static void keep_failure(void *context)
{
    const file_job *job = context;
    file_outcome *outcome = &job->pass->loading->files[job->index];
    outcome->digests.count = 0;
    outcome->failure = NEW(job->pass->loading->arena, failure);
    *outcome->failure = job->failure;
}

/* One bad file does not hide the others. */
static void load_file(void *context, size_t index)
{
    file_job job = {.pass = context, .index = index};
    bool succeeded = attempt(digest_file, &job, &job.failure);
    arena_clear(&job.arena);
    if (succeeded)
        return;
    if (job.failure.kind != FAIL_INPUT && job.failure.kind != FAIL_NOT_A_TRACE)
        fail_again(&job.failure);
    with_lock(&job.pass->lock, keep_failure, &job);
}

static void gather_outcomes(const opl_run *session, loaded_run *loading)
{
    run *whole = loading->run;
    const failure *first_failure = NULL;
    for (size_t i = 0; i < session->inputs.count; i++) {
        const file_outcome *outcome = &loading->files[i];
        vec_append(whole->arena, &whole->digests, outcome->digests.at, outcome->digests.count);
        if (!outcome->failure)
            continue;
        bool matters = session->inputs.at[i].was_named || outcome->failure->kind != FAIL_NOT_A_TRACE;
        first_failure = matters && !first_failure ? outcome->failure : first_failure;
        vec_push(whole->arena, &whole->left_out,
                 (left_out_file){matters ? ANOMALY_UNREADABLE_FILE : ANOMALY_SKIPPED_FILE, outcome->failure->message});
    }
    if (!whole->digests.count && first_failure)
        fail_again(first_failure);
    if (!whole->digests.count)
        fail(FAIL_INPUT, "%s: no trace in this folder or below it; give the folder that the profiler wrote to",
             session->first_path);
    run_number_ranks(whole);
}

static void show_ledgers(const file_job *job)
{
    const pass *current = job->pass;
    const file_outcome *outcome = &current->loading->files[job->index];
    if (job->ledgers.count != outcome->digests.count)
        fail(FAIL_INPUT, "%s: the file changed while it was being read; try again once it is complete",
             current->session->inputs.at[job->index].path);
    for (size_t i = 0; i < job->ledgers.count; i++)
        if (number_set_has(current->visited_ranks, outcome->digests.at[i]->header.rank))
            current->visitor(current->visitor_context, job->ledgers.at[i], outcome->digests.at[i]->header.rank);
}

static void load_and_show(void *context)
{
    file_job *job = context;
    digest_file(job);
    gather_outcomes(job->pass->session, job->pass->loading);
    show_ledgers(job);
}

static void read_and_show(void *context)
{
    charge_file(context);
    show_ledgers(context);
}

static void run_file_job(pass *current, size_t index, void (*body)(void *))
{
    file_job job = {.pass = current, .index = index};
    bool succeeded = attempt(body, &job, &job.failure);
    arena_clear(&job.arena);
    if (!succeeded)
        fail_again(&job.failure);
}

static void read_labels(opl_run *session)
{
    arena *scratch = arena_child(&session->arena);
    input_list files = find_inputs(&session->arena, &session->labels_from, 1, &session->unread_forms);
    reading file = {.arena = scratch,
                    .path = files.count ? files.at[0].path : session->labels_from,
                    .threads = session->options.threads,
                    .needs = session->link_options.scopes == SCOPES_PYTHON ? NEED_FRAMES : 0};
    read_file(&file);
    label_source *labels = label_source_new(&session->arena);
    link_options plain = {.scopes = session->link_options.scopes, .step_range = session->link_options.step_range};
    EACH(each, &file.traces)
        label_source_add(labels, link_trace(*each, &plain, file.threads));
    session->link_options.labels = labels;
    arena_clear(scratch);
}

static pass start_pass(opl_run *session, unsigned needs)
{
    if (session->labels_from && !session->link_options.labels)
        read_labels(session);
    needs |= session->link_options.infers ? NEED_REPLAYS : 0;
    session->done_bytes = session->total_bytes = 0;
    EACH(file, &session->inputs) {
        if (file->is_stream && session->streams_are_spent)
            fail(FAIL_INPUT, "%s: a pipe can be read only once, and this needs it again; save it to a file first",
                 file->path);
        session->total_bytes += file->bytes;
    }
    session->streams_are_spent = true;
    return (pass){.session = session,
                  .loading = session->loaded,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .needs = needs | (session->link_options.scopes == SCOPES_PYTHON ? NEED_FRAMES : 0),
                  .threads_per_file = session->options.threads};
}

static void load_files(void *context)
{
    pass *current = context;
    const opl_run *session = current->session;
    loaded_run *loading = current->loading;
    loading->run = run_new(loading->arena, current->needs);
    loading->files = NEW_ARRAY(loading->arena, file_outcome, session->inputs.count);
    if (current->visitor) {
        run_file_job(current, 0, load_and_show);
        return;
    }
    /* Threads go to files first. Small files beside a large one do not count, or it would get only one. */
    uint64_t largest = 1;
    EACH(file, &session->inputs)
        largest = MAX(largest, file->bytes);
    unsigned side_by_side =
        (unsigned)MIN(MAX((session->total_bytes + largest / 2) / largest, 1), session->options.threads);
    current->threads_per_file = session->options.threads / side_by_side;
    run_jobs(side_by_side, session->inputs.count, load_file, current);
    gather_outcomes(session, loading);
}

static void load(pass *current)
{
    opl_run *session = current->session;
    current->loading = NEW(&session->arena, loaded_run);
    *current->loading = (loaded_run){.arena = arena_child(&session->arena), .superseded = session->loaded};
    failure caught;
    if (!attempt(load_files, current, &caught)) {
        arena_clear(current->loading->arena);
        fail_again(&caught);
    }
    session->loaded = current->loading;
}

const run *session_digests(provider *self, unsigned needs)
{
    opl_run *session = session_of(self);
    unsigned at_hand = session->loaded ? session->loaded->run->needs : 0;
    if (!session->loaded || needs & ~at_hand) {
        pass current = start_pass(session, needs | at_hand);
        load(&current);
    }
    return session->loaded->run;
}

void session_visit(provider *self, unsigned needs, const number_set *ranks, ledger_visitor visitor, void *context)
{
    opl_run *session = session_of(self);
    /* A file's rank depends on the other files, so only a lone one can be shown as it is first read. */
    bool in_one_pass = !session->loaded && session->inputs.count == 1;
    if (!in_one_pass)
        session_digests(self, 0);
    pass current = start_pass(session, needs);
    current.visitor = visitor;
    current.visitor_context = context;
    current.visited_ranks = ranks;
    if (in_one_pass) {
        load(&current);
        return;
    }
    for (size_t i = 0; i < session->inputs.count; i++) {
        bool wanted = false;
        EACH(one, &session->loaded->files[i].digests)
            wanted |= number_set_has(ranks, (*one)->header.rank);
        if (wanted)
            run_file_job(&current, i, read_and_show);
    }
}

bool session_can_visit(provider *self)
{
    const opl_run *session = session_of(self);
    for (size_t at = 0; at < session->inputs.count; at++)
        if ((session->inputs.at[at].is_stream && session->streams_are_spent) ||
            (session->loaded && session->loaded->files[at].is_digest))
            return false;
    return true;
}

bool session_uses_input(const opl_run *session, size_t index)
{
    const failure *refusal = session->loaded ? session->loaded->files[index].failure : NULL;
    return session->inputs.at[index].was_named || !refusal || refusal->kind != FAIL_NOT_A_TRACE;
}

void session_tidy(opl_run *session)
{
    if (!session->loaded)
        return;
    for (loaded_run *old = session->loaded->superseded; old; old = old->superseded)
        arena_clear(old->arena);
    session->loaded->superseded = NULL;
}
