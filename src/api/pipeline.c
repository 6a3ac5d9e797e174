/* Runs the stages in turn. Each file is read, linked, charged, reduced to digests and freed, alone, so memory grows
 * with the largest file and not with their number. A question reads each file once.
 *
 * A question about single events sees each file's ledgers during that one pass. Their ranks are then known only from
 * the files so far. In the rare case that a later file changes them, by stating a rank that was given away or by being
 * a richer form of a capture, the question is answered again with the ranks known. Events that are written
 * straight to a pipe cannot be taken back, so for those the ranks of several files are found in a pass of their own. */
#include <assert.h>

#include "api/make_ledger.h"
#include "api/session.h"
#include "base/workers.h"
#include "digest/captures.h"
#include "digest/digest_file.h"
#include "link/infer.h"
#include "read/read.h"

typedef struct file_outcome {
    VEC(digest *) digests;
    failure *failure; /* NULL if the file was read. */
} file_outcome;

typedef struct {
    opl_run *session;
    loaded_run *loading;
    unsigned needs; /* What the readers keep. The digests are made for the needs of `loading->run`. */
    unsigned threads_per_file;
    pthread_mutex_t lock; /* for everything in `loading` */
    ledger_visitor visitor;
    void *visitor_context;
    const number_set *visited_ranks;
    VEC(struct shown_digest {
        const digest *digest;
        int64_t rank;
    }) shown; /* What the visitor has seen, in order. */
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
    job->digests = digest_file_read(input, job->pass->loading->run->needs);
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
        const lone_digest *reduced =
            digest_ledger(*ledger, job->pass->loading->run->needs, job->pass->threads_per_file);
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
static void try_file(file_job *job)
{
    if (attempt(digest_file, job, &job->failure))
        return;
    arena_clear(&job->arena);
    job->ledgers.count = 0;
    if (job->failure.kind != FAIL_INPUT && job->failure.kind != FAIL_NOT_A_TRACE)
        fail_again(&job->failure);
    with_lock(&job->pass->lock, keep_failure, job);
}

static void load_file(void *context, size_t index)
{
    file_job job = {.pass = context, .index = index};
    try_file(&job);
    arena_clear(&job.arena);
}

static void finish_run(const opl_run *session, loaded_run *loading)
{
    run *whole = loading->run;
    const failure *first_failure = NULL;
    for (size_t i = 0; i < session->inputs.count; i++) {
        const failure *refusal = loading->files[i].failure;
        if (!refusal)
            continue;
        bool matters = session->inputs.at[i].was_named || refusal->kind != FAIL_NOT_A_TRACE;
        first_failure = matters && !first_failure ? refusal : first_failure;
        vec_push(whole->arena, &whole->file_notes,
                 (file_note){matters ? ANOMALY_UNREADABLE_FILE : ANOMALY_SKIPPED_FILE, refusal->message});
    }
    EACH(file, &session->unread_forms)
        if (file->is_not_a_rank)
            vec_push(whole->arena, &whole->file_notes,
                     (file_note){ANOMALY_NOT_A_RANK, arena_printf(whole->arena, "%s: %s", file->path,
                                                                  anomaly_infos[ANOMALY_NOT_A_RANK].message)});
    if (!whole->digests.count && first_failure)
        fail_again(first_failure);
    if (!whole->digests.count)
        fail(FAIL_INPUT, "%s: no trace in this folder or below it; give the folder that the profiler wrote to",
             session->first_path);
    run_number_ranks(whole);
    run_number_captures(whole);
}

static bool is_visited(const pass *current, const digest *one)
{
    return !one->is_copy && number_set_has(current->visited_ranks, one->header.rank);
}

static void show_ledgers(const file_job *job)
{
    pass *current = job->pass;
    const file_outcome *outcome = &current->loading->files[job->index];
    for (size_t i = 0; i < job->ledgers.count; i++) {
        const digest *one = outcome->digests.at[i];
        if (!is_visited(current, one))
            continue;
        current->visitor(current->visitor_context, job->ledgers.at[i], one->header.rank);
        vec_push(current->loading->arena, &current->shown, (struct shown_digest){one, one->header.rank});
    }
}

static void load_and_show(void *context)
{
    file_job *job = context;
    const loaded_run *loading = job->pass->loading;
    try_file(job);
    run_add_file(loading->run, loading->files[job->index].digests.at, loading->files[job->index].digests.count);
    run_number_ranks(loading->run);
    show_ledgers(job);
}

static void read_and_show(void *context)
{
    file_job *job = context;
    charge_file(job);
    if (job->ledgers.count != job->pass->loading->files[job->index].digests.count)
        fail(FAIL_INPUT, "%s: the file changed while it was being read; try again once it is complete",
             job->pass->session->inputs.at[job->index].path);
    show_ledgers(job);
}

static void run_file_job(pass *current, size_t index, void (*body)(void *))
{
    file_job job = {.pass = current, .index = index};
    failure caught;
    bool succeeded = attempt(body, &job, &caught);
    arena_clear(&job.arena);
    if (!succeeded)
        fail_again(&caught);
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

static void load_side_by_side(pass *current)
{
    const opl_run *session = current->session;
    /* Threads go to files first. Small files beside a large one do not count, or it would get only one. */
    uint64_t largest = 1;
    EACH(file, &session->inputs)
        largest = MAX(largest, file->bytes);
    unsigned side_by_side =
        (unsigned)MIN(MAX((session->total_bytes + largest / 2) / largest, 1), session->options.threads);
    current->threads_per_file = session->options.threads / side_by_side;
    run_jobs(side_by_side, session->inputs.count, load_file, current);
    for (size_t i = 0; i < session->inputs.count; i++)
        run_add_file(current->loading->run, current->loading->files[i].digests.at,
                     current->loading->files[i].digests.count);
}

static void load_files(void *context)
{
    pass *current = context;
    const opl_run *session = current->session;
    loaded_run *loading = current->loading;
    /* A visitor has the samples and allocations themselves, so it has no use for their curves. */
    loading->run = run_new(loading->arena, current->needs & ~(current->visitor ? NEED_METRICS | NEED_MEMORY : 0u));
    loading->files = NEW_ARRAY(loading->arena, file_outcome, session->inputs.count);
    if (current->visitor)
        for (size_t i = 0; i < session->inputs.count; i++)
            run_file_job(current, i, load_and_show);
    else
        load_side_by_side(current);
    finish_run(session, loading);
}

static void load(pass *current)
{
    opl_run *session = current->session;
    current->loading = NEW(&session->arena, loaded_run);
    *current->loading = (loaded_run){.arena = arena_child(&session->arena)};
    failure caught;
    if (!attempt(load_files, current, &caught)) {
        arena_clear(current->loading->arena);
        fail_again(&caught);
    }
    if (session->loaded)
        arena_clear(session->loaded->arena);
    session->loaded = current->loading;
}

const run *session_digests(provider *self, unsigned needs)
{
    opl_run *session = session_of(self);
    unsigned at_hand = session->loaded ? session->loaded->run->needs : 0;
    if (!session->loaded || needs & ~at_hand) {
        assert(!session->question_has_digests && "a question states all its needs when it first asks for the run");
        pass current = start_pass(session, needs | at_hand);
        load(&current);
    }
    session->question_has_digests = true;
    return session->loaded->run;
}

static void refuse_stored_digests(const pass *current)
{
    const opl_run *session = current->session;
    for (size_t i = 0; i < session->inputs.count; i++)
        EACH(one, &session->loaded->files[i].digests)
            if ((*one)->is_stored && is_visited(current, *one))
                fail(FAIL_INPUT, "%s: a digest holds totals, and this needs single events; give the trace itself",
                     session->inputs.at[i].path);
}

/* Whether the visitor saw what it would have seen with every file known beforehand. */
static bool was_shown_rightly(const pass *current)
{
    size_t next = 0;
    EACH(one, &current->loading->run->digests) {
        if (!is_visited(current, *one))
            continue;
        if (next == current->shown.count || current->shown.at[next].digest != *one ||
            current->shown.at[next].rank != (*one)->header.rank)
            return false;
        next++;
    }
    return next == current->shown.count;
}

void session_visit(provider *self, unsigned needs, const number_set *ranks, ledger_visitor visitor, void *context)
{
    opl_run *session = session_of(self);
    if (session->cannot_answer_again && session->inputs.count > 1)
        session_digests(self, 0);
    pass current = start_pass(session, needs);
    current.visitor = visitor;
    current.visitor_context = context;
    current.visited_ranks = ranks;
    session->question_has_digests = true;
    if (!session->loaded) {
        load(&current);
        refuse_stored_digests(&current);
        if ((session->must_answer_again = !was_shown_rightly(&current)))
            fail(FAIL_INPUT, "%s: a later file changed the ranks of earlier ones; ask again", session->first_path);
        return;
    }
    refuse_stored_digests(&current);
    for (size_t i = 0; i < session->inputs.count; i++) {
        bool wanted = false;
        EACH(one, &session->loaded->files[i].digests)
            wanted |= is_visited(&current, *one);
        if (wanted)
            run_file_job(&current, i, read_and_show);
    }
}

bool session_uses_input(const opl_run *session, size_t index)
{
    const failure *refusal = session->loaded ? session->loaded->files[index].failure : NULL;
    return session->inputs.at[index].was_named || !refusal || refusal->kind != FAIL_NOT_A_TRACE;
}

void session_end_question(opl_run *session)
{
    session->question_has_digests = session->must_answer_again = session->cannot_answer_again = false;
}
