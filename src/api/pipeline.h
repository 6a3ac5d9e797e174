/* The public handle of a run, and the pipeline that reads, links, charges and digests its files. */
#ifndef OPL_API_PIPELINE_H
#define OPL_API_PIPELINE_H

#include <pthread.h>

#include "api/boundary.h"
#include "io/source.h"
#include "query/question.h"
#include "read/inputs.h"

/* Sees the processes of each file while the digests are made, and may keep something of their events. Unlike a visitor
 * it is called from any thread, for several files at once, and before ranks are known. `adopted` will be the run's
 * copies of `reduced`, and serve only to find them there later. */
typedef struct {
    void (*see)(void *context, size_t file, size_t count, const ledger *const *ledgers,
                const lone_digest *const *reduced, digest *const *adopted);
    void *context;
} onlooker;

struct opl_run {
    arena arena;
    provider provider;
    opl_open_options options;
    link_options link_options;
    size_t max_memory_bytes; /* 0 for no limit */
    const char *first_path, *labels_from;
    input_list inputs, unread_forms;
    label_source *labels;           /* What other traces lend; see labels.h. */
    MAP(uint32_t) captured_batches; /* The sizes whose graph captures have been read. */
    bool has_sought_captures;       /* Those among the inputs that only their content reveals. */
    bool streams_are_spent;
    run *run;                      /* From the last reading of the files; NULL before the first. */
    struct file_outcome *files;    /* What that reading made of each input. */
    bool question_has_digests;     /* The question in hand uses `run`, which therefore must not be replaced. */
    bool must_answer_again;        /* Its failure came from ranks that changed under it; see pipeline.c. */
    bool cannot_answer_again;      /* Its output goes to a pipe, and cannot be taken back. */
    bool question_takes_snapshots; /* It has an answer even if all the files are memory snapshots. */
    onlooker onlooker;             /* If it has one, it reads the files even when their digests are at hand. */

    pthread_mutex_t progress_lock;
    uint64_t done_bytes, total_bytes;
};

/* Call it after each question, answered or not, so that the next may read the files for its own needs. */
void pipeline_end_question(opl_run *handle);

/* Counts the bytes of the inputs from 0, for a reading that does not go through the pipeline. */
progress pipeline_start_progress(opl_run *handle);

/* Whether reading failed because the inputs are flight recorder dumps, which make no run. */
bool pipeline_met_only_dumps(const opl_run *handle, const failure *caught);

/* False only for a file that was found in a folder, has been looked at, and is no trace. */
bool pipeline_uses_input(const opl_run *handle, size_t index);

/* The members of the handle's `provider`; see query/question.h. */
bool pipeline_is_cancelled(provider *self);
const run *pipeline_digests(provider *self, unsigned needs);
void pipeline_visit(provider *self, unsigned needs, const number_set *ranks, ledger_visitor visitor, void *context);

#endif
