/* An open run: its files, and the pipeline that reads, links, charges and digests them. */
#ifndef OPL_API_SESSION_H
#define OPL_API_SESSION_H

#include <pthread.h>

#include "api/boundary.h"
#include "query/question.h"
#include "read/inputs.h"

/* The digests of one reading of the files. */
typedef struct loaded_run {
    arena *arena;
    run *run;
    struct file_outcome *files;
} loaded_run;

struct opl_run {
    arena arena;
    provider provider;
    opl_open_options options;
    link_options link_options;
    const char *first_path, *labels_from;
    input_list inputs, unread_forms;
    bool streams_are_spent;
    loaded_run *loaded;
    bool question_has_digests; /* The question in hand uses `loaded`, which therefore must not be replaced. */
    bool must_answer_again;    /* Its failure came from ranks that changed under it; see pipeline.c. */
    bool cannot_answer_again;  /* Its output goes to a pipe, and cannot be taken back. */

    pthread_mutex_t progress_lock;
    uint64_t done_bytes, total_bytes;
};

void session_end_question(opl_run *session);

/* False only for a file that was found in a folder, has been looked at, and is no trace. */
bool session_uses_input(const opl_run *session, size_t index);

bool session_is_cancelled(provider *self);
const run *session_digests(provider *self, unsigned needs);
void session_visit(provider *self, unsigned needs, const number_set *ranks, ledger_visitor visitor, void *context);

#endif
