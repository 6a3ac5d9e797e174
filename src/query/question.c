/* The groupings that --by can name, with their columns, and the facts about the chosen files that several views
 * check before they answer. */
#include "query/question.h"

#include "semantics/kernel_class.h"

static const struct dimension {
    grouping by;
    column column;
} dimensions[] = {
    {BY_RANK, {"rank", COLUMN_ID}},
    {BY_DEVICE, {"device", COLUMN_ID}},
    {BY_STREAM, {"stream", COLUMN_ID}},
    {BY_CAPTURE, {"capture", COLUMN_ID}},
    {BY_STEP, {"step", COLUMN_ID}},
    {BY_MODULE, {"module", COLUMN_TEXT}},
    {BY_PHASE, {"phase", COLUMN_TEXT}},
    {BY_SOURCE, {"source", COLUMN_TEXT}},
    {BY_LIBRARY_SOURCE, {"library_source", COLUMN_TEXT}},
    {BY_STACK, {"stack", COLUMN_TEXT}},
    {BY_CATEGORY, {"category", COLUMN_TEXT}},
    {BY_OP, {"op", COLUMN_TEXT}},
    {BY_SHAPES, {"shapes", COLUMN_TEXT}},
    {BY_PLACE, {"device", COLUMN_TEXT}},
    {BY_HASH, {"hash", COLUMN_TEXT}},
    {BY_NOTES, {"attributes", COLUMN_TEXT}},
    {BY_KERNEL, {"kernel", COLUMN_TEXT}},
    {BY_KERNELS, {"kernels", COLUMN_TEXT}},
    {BY_CLASS, {"class", COLUMN_TEXT}},
    {BY_KIND, {"kind", COLUMN_TEXT}},
    {BY_DIRECTION, {"direction", COLUMN_TEXT}},
    {BY_HOST_MEMORY, {"memory", COLUMN_TEXT}},
    {BY_EVIDENCE, {"evidence", COLUMN_TEXT}},
};

#define EACH_DIMENSION(each, wanted)                                                                                   \
    for (const struct dimension *each = dimensions; each < dimensions + COUNT_OF(dimensions); each++)                  \
        if ((each)->by & (wanted))

unsigned parse_grouping(arena *scratch, const char *list, unsigned allowed)
{
    unsigned by = 0;
    for (slice rest = list ? slice_of(list) : (slice){0}, item; slice_split(&rest, ',', &item);) {
        unsigned found = 0;
        text choices = {.arena = scratch};
        EACH_DIMENSION(each, allowed) {
            found |= slice_is(slice_trim(item), each->column.name) ? each->by : 0;
            text_printf(&choices, "%s%s", choices.count ? ", " : "", each->column.name);
        }
        if (!found)
            fail(FAIL_USAGE, "--by takes one or more of %s here; not '%.*s'", text_string(&choices), (int)item.length,
                 item.at);
        by |= found;
    }
    return by & BY_SOURCE ? by | BY_LIBRARY_SOURCE : by;
}

void add_grouping_columns(table *to, unsigned by)
{
    EACH_DIMENSION(each, by)
        table_add_columns(to, &each->column, 1);
}

static const char *key_text(const names *pool, const group_key *key, grouping by)
{
    const site *where = &key->site;
    switch (by) {
    case BY_MODULE:
        return name_text(pool, where->module);
    case BY_PHASE:
        return phase_names[where->phase];
    case BY_OP:
        return name_text(pool, where->op);
    case BY_SOURCE:
        return name_or_null(pool, key->labels.source);
    case BY_LIBRARY_SOURCE:
        return name_or_null(pool, key->labels.library_source);
    case BY_SHAPES:
        return name_or_null(pool, key->labels.shapes);
    case BY_PLACE:
        return name_or_null(pool, key->labels.place);
    case BY_HASH:
        return name_or_null(pool, key->labels.hash);
    case BY_NOTES:
        return name_or_null(pool, key->labels.notes);
    case BY_KERNEL:
        return name_or_null(pool, where->kernel);
    case BY_KERNELS:
        return name_or_null(pool, key->labels.kernels);
    case BY_CLASS:
        return class_names[where->work_class];
    case BY_KIND:
        return kind_names[where->kind];
    case BY_DIRECTION:
        return direction_names[where->direction];
    case BY_HOST_MEMORY:
        return host_memory_names[where->host_memory];
    default:
        return evidence_names[where->evidence];
    }
}

void put_group_key(table *to, const names *pool, const group_key *key, unsigned by)
{
    EACH_DIMENSION(each, by) {
        if (each->by == BY_RANK)
            put_integer(to, key->rank);
        else if (each->by == BY_DEVICE)
            put_integer_if(to, key->site.device >= 0, key->site.device);
        else if (each->by == BY_STREAM)
            put_known(to, site_stream(&key->site));
        else if (each->by == BY_CAPTURE)
            put_integer(to, key->capture);
        else if (each->by == BY_STEP)
            put_known(to, key->step);
        else
            put_text(to, key_text(pool, key, each->by));
    }
}

bool has_device_events(const run *whole, const selection *chosen)
{
    EACH(one, &whole->digests)
        if ((*one)->header.has_events && selects_digest(chosen, *one))
            return true;
    return false;
}

const char *untimed_file(const run *whole, const selection *chosen)
{
    EACH(one, &whole->digests)
        if ((*one)->header.is_untimed && selects_digest(chosen, *one))
            return name_text(whole->names, (*one)->header.file);
    return NULL;
}

bool is_all_untimed(const run *whole, const selection *chosen)
{
    EACH(one, &whole->digests)
        if (!(*one)->header.is_untimed && selects_digest(chosen, *one))
            return false;
    return untimed_file(whole, chosen) != NULL;
}

void require_timeline(const question *question, const char *purpose)
{
    const char *untimed = untimed_file(question_run(question, 0), &question->chosen);
    if (untimed)
        fail(FAIL_INPUT,
             "%s: this report has durations but no timeline, which %s needs; use `opledger ops` or `opledger calls`",
             untimed, purpose);
}

const char *digest_made_without(const question *question, unsigned needs)
{
    const run *whole = question_run(question, 0);
    EACH(one, &whole->digests)
        if ((*one)->is_stored && needs & ~(*one)->header.needs && selects_digest(&question->chosen, *one))
            return name_text(whole->names, (*one)->header.file);
    return NULL;
}

/* A step or a rank that is there matches, even if nothing ran in it. */
static bool has_chosen_step_or_rank(const question *question)
{
    const selection *chosen = &question->chosen;
    EACH(one, &question_run(question, 0)->digests) {
        if (!selects_digest(chosen, *one))
            continue;
        EACH(step, &(*one)->steps)
            if (selects_digest_step(chosen, *one, (uint32_t)(step - (*one)->steps.at)))
                return true;
        if (!selects_some_steps(chosen))
            return true;
    }
    return false;
}

bool selection_is_empty(const question *question)
{
    /* The views of memory snapshots tell this themselves. */
    if (!question_run(question, 0)->digests.count)
        return false;
    if (selects_some_work(&question->chosen) || question->has_window)
        return !question_rollup(question, 0, 0, OF_ALL)->groups.count;
    return !has_chosen_step_or_rank(question);
}

bool has_sources(const run *whole)
{
    EACH(labels, &whole->labels)
        if (labels->source || labels->library_source)
            return true;
    return false;
}

void note_about_sources(table *to, const question *question)
{
    const run *whole = question_run(question, 0);
    const char *older = digest_made_without(question, NEED_SOURCES);
    bool has_users = false;
    EACH(labels, &whole->labels)
        has_users |= labels->source != 0;
    if (older)
        table_note(to, "%s: an older opledger made this digest, without sources; give the trace itself", older);
    else if (!has_sources(whole))
        table_note(to, NO_FRAMES_NOTE);
    else if (!has_users)
        table_note(to, "all the Python frames belong to libraries, so only `library_source` has values");
    if (has_sources(whole))
        table_note(to, SOURCE_LINE_NOTE);
}

void note_if_host_only(table *to, const question *question)
{
    if (!has_device_events(question_run(question, 0), &question->chosen))
        table_note(to,
                   "no device events: `opledger ops` shows host time; for a GPU, record with `ProfilerActivity.CUDA`");
}
