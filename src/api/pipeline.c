/* Runs the stages in turn. Each file is read, linked, charged, reduced to digests and freed, alone, so memory grows
 * with the largest file and not with their number. A question reads each file once.
 *
 * A question about single events sees each file's ledgers during that one pass. Their ranks are then known only from
 * the files so far. In the rare case that a later file changes them, by stating a rank that was given away or by being
 * a richer form of a capture, the question is answered again with the ranks known. Events that are written
 * straight to a pipe cannot be taken back, so for those the ranks of several files are found in a pass of their own. */
#include <assert.h>

#include "api/labels.h"
#include "api/make_ledger.h"
#include "api/pipeline.h"
#include "base/memory_limit.h"
#include "base/workers.h"
#include "digest/captures.h"
#include "digest/digest_file.h"
#include "digest/snapshot_digest.h"
#include "read/flight/flight.h"
#include "read/read.h"
#include "read/snapshot/snapshot.h"

typedef struct file_outcome {
    VEC(digest *) digests;
    snapshot_digest *snapshot; /* NULL unless the file is a memory snapshot. */
    failure *failure;          /* NULL if the file was read. */
    bool has_replays;
} file_outcome;

typedef struct {
    opl_run *handle;
    run *run; /* The one that this pass makes, or the handle's if it only shows events. */
    file_outcome *files;
    unsigned needs; /* What the readers keep. The digests are made for the needs of `run`. */
    unsigned threads_per_file;
    pthread_mutex_t lock; /* Guards `run`, `files` and `turn`. */
    /* The run numbers names and sites as they come. If it may be stored, files are therefore adopted in their order, or
     * a digest's bytes would depend on which thread was quickest. */
    bool takes_turns;
    size_t turn;
    pthread_cond_t turn_passed;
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
    void (*body)(void *); /* For run_file_job(). */
    arena arena;
    VEC(const ledger *) ledgers;
    lone_digests digests;
    snapshot *snapshot;
    const snapshot_digest *reduced_snapshot;
    failure failure;
} file_job;

static opl_run *handle_of(provider *self)
{
    return (opl_run *)((char *)self - offsetof(opl_run, provider));
}

/* False if the caller asks to stop. */
static bool report_progress(opl_run *handle, uint64_t bytes)
{
    pthread_mutex_lock(&handle->progress_lock);
    handle->done_bytes += bytes;
    uint64_t done = handle->total_bytes ? MIN(handle->done_bytes, handle->total_bytes) : handle->done_bytes;
    int cancelled = handle->options.progress(handle->options.payload, done, handle->total_bytes);
    pthread_mutex_unlock(&handle->progress_lock);
    return !cancelled;
}

static void advance(void *handle, uint64_t bytes)
{
    if (!report_progress(handle, bytes))
        fail(FAIL_CANCELLED, "cancelled");
}

progress pipeline_start_progress(opl_run *handle)
{
    memory_limit_begin(handle->max_memory_bytes);
    handle->done_bytes = handle->total_bytes = 0;
    EACH(file, &handle->inputs)
        handle->total_bytes += file->bytes;
    return (progress){handle->options.progress ? advance : NULL, handle};
}

bool pipeline_is_cancelled(provider *self)
{
    return handle_of(self)->options.progress && !report_progress(handle_of(self), 0);
}

static unsigned digest_needs(const file_job *job)
{
    unsigned needs = job->pass->run->needs;
    return job->index < USUAL_GRAPHS || needs & NEED_GRAPH_RANKS ? needs : needs & ~(unsigned)NEED_GRAPH;
}

static void read_digests(file_job *job, source *input)
{
    const link_options *options = &job->pass->handle->link_options;
    job->digests = digest_file_read(input, digest_needs(job));
    if (!options->scopes && !options->step_range && !options->has_window && !options->infers)
        return;
    digest_add_anomaly(&job->arena, &((lone_digest *)job->digests.at[0])->digest, ANOMALY_OPTIONS_IGNORED, 0);
}

/* Fills the job's ledgers or, from a file of digests or a memory snapshot, those. */
static void charge_file(file_job *job)
{
    opl_run *handle = job->pass->handle;
    reading file = {.arena = &job->arena,
                    .path = handle->inputs.at[job->index].path,
                    .needs = job->pass->needs,
                    .threads = job->pass->threads_per_file,
                    .progress = {handle->options.progress ? advance : NULL, handle}};
    reading_open(&file);
    if (digest_file_recognise(file.input))
        read_digests(job, file.input);
    else if (is_flight_dump(source_head(file.input)))
        fail(FAIL_NOT_A_TRACE,
             "%s: not a trace that opledger reads: it is a flight recorder's dump; give its folder to `opledger hang`",
             file.input->path);
    else if (snapshot_probe(file.input))
        job->snapshot = snapshot_read(&job->arena, file.input);
    else
        read_file(&file);
    EACH(each, &file.traces) {
        const ledger *ledger = make_ledger(*each, &handle->link_options, file.threads);
        vec_push(&job->arena, &job->ledgers, ledger);
    }
}

static void admit_digests(void *context)
{
    const file_job *job = context;
    const pass *current = job->pass;
    EACH(each, &job->digests) {
        digest *admitted = run_admit(current->run, *each);
        vec_push(current->run->arena, &current->files[job->index].digests, admitted);
    }
}

static void adopt_digests(void *context)
{
    const file_job *job = context;
    const pass *current = job->pass;
    for (size_t at = 0; at < job->digests.count; at++)
        run_take_rows(current->run, current->files[job->index].digests.at[at], job->digests.at[at]);
    if (job->snapshot)
        current->files[job->index].snapshot =
            run_adopt_snapshot(current->run, job->reduced_snapshot, job->snapshot->names);
}

static void wait_for_turn(const file_job *job)
{
    pass *current = job->pass;
    pthread_mutex_lock(&current->lock);
    while (current->takes_turns && current->turn < job->index)
        pthread_cond_wait(&current->turn_passed, &current->lock);
    pthread_mutex_unlock(&current->lock);
}

static void pass_turn(const file_job *job)
{
    wait_for_turn(job);
    pthread_mutex_lock(&job->pass->lock);
    job->pass->turn++;
    pthread_cond_broadcast(&job->pass->turn_passed);
    pthread_mutex_unlock(&job->pass->lock);
}

static void digest_file(void *context)
{
    file_job *job = context;
    charge_file(job);
    EACH(ledger, &job->ledgers) {
        const lone_digest *reduced = digest_ledger(*ledger, digest_needs(job), job->pass->threads_per_file);
        vec_push(&job->arena, &job->digests, reduced);
        job->pass->files[job->index].has_replays |= (*ledger)->links->has_replays;
    }
    if (job->snapshot)
        job->reduced_snapshot = digest_snapshot(job->snapshot);
    wait_for_turn(job);
    with_lock(&job->pass->lock, admit_digests, job);
    const onlooker *looking = &job->pass->handle->onlooker;
    if (looking->see && job->ledgers.count)
        looking->see(looking->context, job->index, job->ledgers.count, job->ledgers.at, job->digests.at,
                     job->pass->files[job->index].digests.at);
    with_lock(&job->pass->lock, adopt_digests, job);
}

static void keep_failure(void *context)
{
    const file_job *job = context;
    file_outcome *outcome = &job->pass->files[job->index];
    outcome->digests.count = 0;
    outcome->failure = NEW(job->pass->run->arena, failure);
    *outcome->failure = job->failure;
}

/* One bad file does not hide the others. */
static void try_file(void *context)
{
    file_job *job = context;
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
    allow_threads(job.pass->threads_per_file);
    failure caught;
    bool succeeded = attempt(try_file, &job, &caught);
    pass_turn(&job);
    arena_clear(&job.arena);
    if (!succeeded)
        fail_again(&caught);
}

static void finish_run(const pass *current)
{
    const opl_run *handle = current->handle;
    run *whole = current->run;
    const failure *first_failure = NULL;
    for (size_t i = 0; i < handle->inputs.count; i++) {
        const failure *refusal = current->files[i].failure;
        if (current->files[i].snapshot)
            vec_push(whole->arena, &whole->snapshots, current->files[i].snapshot);
        if (!refusal)
            continue;
        bool matters = handle->inputs.at[i].was_named || refusal->kind != FAIL_NOT_A_TRACE;
        first_failure = matters && !first_failure ? refusal : first_failure;
        vec_push(whole->arena, &whole->file_notes,
                 (file_note){matters ? ANOMALY_UNREADABLE_FILE : ANOMALY_SKIPPED_FILE, refusal->message});
    }
    EACH(file, &handle->unread_forms)
        if (file->is_not_a_rank)
            vec_push(whole->arena, &whole->file_notes,
                     (file_note){ANOMALY_NOT_A_RANK, arena_printf(whole->arena, "%s: %s", file->path,
                                                                  anomaly_infos[ANOMALY_NOT_A_RANK].message)});
    run_number_snapshots(whole);
    if (!whole->digests.count && whole->snapshots.count) {
        whole->needs = ~0u; /* A snapshot is reduced in full, so no question need read it again. */
        return;
    }
    if (!whole->digests.count && first_failure)
        fail_again(first_failure);
    if (!whole->digests.count)
        fail(FAIL_INPUT, "%s: no trace in this folder or below it; give the folder that the profiler wrote to",
             handle->first_path);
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
    const file_outcome *outcome = &current->files[job->index];
    for (size_t i = 0; i < job->ledgers.count; i++) {
        const digest *one = outcome->digests.at[i];
        if (!is_visited(current, one))
            continue;
        current->visitor(current->visitor_context, job->ledgers.at[i], one->header.rank);
        vec_push(current->run->arena, &current->shown, (struct shown_digest){one, one->header.rank});
    }
}

static void load_and_show(void *context)
{
    file_job *job = context;
    const pass *current = job->pass;
    try_file(job);
    run_add_file(current->run, current->files[job->index].digests.at, current->files[job->index].digests.count);
    run_number_ranks(current->run);
    show_ledgers(job);
}

static void read_and_show(void *context)
{
    file_job *job = context;
    charge_file(job);
    if (job->ledgers.count != job->pass->files[job->index].digests.count)
        fail(FAIL_INPUT, "%s: the file changed while it was being read; try again once it is complete",
             job->pass->handle->inputs.at[job->index].path);
    show_ledgers(job);
}

static void run_with_team(void *context)
{
    const file_job *job = context;
    with_team(job->pass->threads_per_file, job->body, context);
}

static void run_file_job(pass *current, size_t index, void (*body)(void *))
{
    file_job job = {.pass = current, .index = index, .body = body};
    failure caught;
    unsigned allowed = allow_threads(current->threads_per_file);
    bool succeeded = attempt(run_with_team, &job, &caught);
    allow_threads(allowed);
    arena_clear(&job.arena);
    if (!succeeded)
        fail_again(&caught);
}

static pass start_pass(opl_run *handle, unsigned needs)
{
    memory_limit_begin(handle->max_memory_bytes);
    read_labels(handle);
    needs |= handle->link_options.infers ? NEED_REPLAYS : 0;
    handle->done_bytes = handle->total_bytes = 0;
    EACH(file, &handle->inputs) {
        if (file->is_stream && handle->streams_are_spent)
            fail(FAIL_INPUT, "%s: a pipe can be read only once, and this needs it again; save it to a file first",
                 file->path);
        handle->total_bytes += file->bytes;
    }
    handle->streams_are_spent = true;
    return (pass){.handle = handle,
                  .run = handle->run,
                  .files = handle->files,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .turn_passed = PTHREAD_COND_INITIALIZER,
                  .needs = needs | (handle->link_options.scopes == SCOPES_PYTHON ? NEED_FRAMES : 0),
                  .threads_per_file = handle->options.threads};
}

static void load_side_by_side(void *context)
{
    pass *current = context;
    const opl_run *handle = current->handle;
    /* Threads go to files first. Small files beside a large one do not count, or it would get only one. */
    uint64_t largest = 1;
    EACH(file, &handle->inputs)
        largest = MAX(largest, file->bytes);
    unsigned side_by_side =
        (unsigned)MIN(MAX((handle->total_bytes + largest / 2) / largest, 1), handle->options.threads);
    current->threads_per_file = handle->options.threads / side_by_side;
    current->takes_turns = (current->run->needs & STORED_NEEDS) == STORED_NEEDS;
    run_jobs(side_by_side, handle->inputs.count, load_file, current);
    for (size_t i = 0; i < handle->inputs.count; i++)
        run_add_file(current->run, current->files[i].digests.at, current->files[i].digests.count);
}

static void load_files(void *context)
{
    pass *current = context;
    const opl_run *handle = current->handle;
    current->files = NEW_ARRAY(current->run->arena, file_outcome, handle->inputs.count);
    if (current->visitor)
        for (size_t i = 0; i < handle->inputs.count; i++)
            run_file_job(current, i, load_and_show);
    else
        with_team(handle->options.threads, load_side_by_side, current);
    finish_run(current);
}

static void load(pass *current)
{
    opl_run *handle = current->handle;
    /* A visitor has the samples and allocations themselves, so it has no use for their curves. */
    current->run =
        run_new(arena_child(&handle->arena), current->needs & ~(current->visitor ? NEED_METRICS | NEED_MEMORY : 0u));
    failure caught;
    if (!attempt(load_files, current, &caught)) {
        arena_clear(current->run->arena);
        fail_again(&caught);
    }
    if (handle->run)
        arena_clear(handle->run->arena);
    handle->run = current->run;
    handle->files = current->files;
}

static void refuse_lone_snapshots(const opl_run *handle)
{
    const run *whole = handle->run;
    if (!whole->digests.count && !handle->question_takes_snapshots)
        fail(FAIL_INPUT,
             "%s: a memory snapshot has no ops or times; `opledger memory`, `findings`, `diff` and `report` read it",
             name_text(whole->names, whole->snapshots.at[0]->digest->header.file));
}

/* A graph capture with an ordinary name shows only once it has been read. If it has labels for the replays of the other
 * files, those are read again, and this returns true. */
static bool load_again_with_captures(opl_run *handle, unsigned needs)
{
    bool has_replays = false, can_read_again = !handle->has_sought_captures, has_labels = false;
    for (size_t i = 0; i < handle->inputs.count; i++) {
        has_replays |= handle->files[i].has_replays;
        can_read_again &= !handle->inputs.at[i].is_stream;
    }
    for (size_t i = 0; has_replays && can_read_again && i < handle->inputs.count; i++) {
        bool is_capture = false;
        EACH(one, &handle->files[i].digests)
            is_capture |= (*one)->is_copy && is_graph_capture(*one);
        has_labels |= is_capture && read_graph_capture(handle, &handle->inputs.at[i]);
    }
    handle->has_sought_captures = true;
    if (has_labels) {
        pass again = start_pass(handle, needs);
        load(&again);
    }
    return has_labels;
}

const run *pipeline_digests(provider *self, unsigned needs)
{
    opl_run *handle = handle_of(self);
    memory_limit_begin(handle->max_memory_bytes);
    unsigned at_hand = handle->run ? handle->run->needs : 0;
    if (!handle->run || needs & ~at_hand || (handle->onlooker.see && !handle->question_has_digests)) {
        assert(!handle->question_has_digests && "a question states all its needs when it first asks for the run");
        pass current = start_pass(handle, needs | at_hand);
        load(&current);
        load_again_with_captures(handle, needs | at_hand);
    }
    refuse_lone_snapshots(handle);
    handle->question_has_digests = true;
    return handle->run;
}

static void refuse_stored_digests(const pass *current)
{
    const opl_run *handle = current->handle;
    for (size_t i = 0; i < handle->inputs.count; i++)
        EACH(one, &handle->files[i].digests)
            if ((*one)->is_stored && is_visited(current, *one))
                fail(FAIL_INPUT, "%s: a digest holds totals, and this needs single events; give the trace itself",
                     handle->inputs.at[i].path);
}

/* Whether the visitor saw what it would have seen with every file known beforehand. */
static bool was_shown_rightly(const pass *current)
{
    size_t next = 0;
    EACH(one, &current->run->digests) {
        if (!is_visited(current, *one))
            continue;
        if (next == current->shown.count || current->shown.at[next].digest != *one ||
            current->shown.at[next].rank != (*one)->header.rank)
            return false;
        next++;
    }
    return next == current->shown.count;
}

void pipeline_visit(provider *self, unsigned needs, const number_set *ranks, ledger_visitor visitor, void *context)
{
    opl_run *handle = handle_of(self);
    /* A visit that asks for graphs is followed by a replay, so the digests must have them. */
    if (handle->run || (handle->cannot_answer_again && handle->inputs.count > 1))
        pipeline_digests(self, needs & NEED_GRAPH ? needs & ~(unsigned)(NEED_METRICS | NEED_MEMORY) : 0);
    pass current = start_pass(handle, needs);
    current.visitor = visitor;
    current.visitor_context = context;
    current.visited_ranks = ranks;
    handle->question_has_digests = true;
    if (!handle->run) {
        load(&current);
        refuse_lone_snapshots(handle);
        refuse_stored_digests(&current);
        bool was_right = was_shown_rightly(&current);
        if ((handle->must_answer_again = load_again_with_captures(handle, handle->run->needs) || !was_right))
            fail(FAIL_INPUT, "%s: a later file changed the ranks of earlier ones; ask again", handle->first_path);
        return;
    }
    refuse_stored_digests(&current);
    for (size_t i = 0; i < handle->inputs.count; i++) {
        bool wanted = false;
        EACH(one, &handle->files[i].digests)
            wanted |= is_visited(&current, *one);
        if (wanted)
            run_file_job(&current, i, read_and_show);
    }
}

bool pipeline_met_only_dumps(const opl_run *handle, const failure *caught)
{
    return !handle->run && (caught->kind == FAIL_INPUT || caught->kind == FAIL_NOT_A_TRACE) &&
           are_flight_dumps(&handle->inputs);
}

bool pipeline_uses_input(const opl_run *handle, size_t index)
{
    const failure *refusal = handle->run ? handle->files[index].failure : NULL;
    return handle->inputs.at[index].was_named || !refusal || refusal->kind != FAIL_NOT_A_TRACE;
}

void pipeline_end_question(opl_run *handle)
{
    handle->question_has_digests = handle->must_answer_again = handle->cannot_answer_again = false;
    handle->question_takes_snapshots = false;
    handle->onlooker = (onlooker){0};
}
