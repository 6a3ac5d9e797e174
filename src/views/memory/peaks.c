/* Each device's peak of allocated memory, and who had allocated what was live then. A digest holds the peak of every
 * step, and this picks the highest among the chosen steps. */
#include "base/sort.h"
#include "views/memory/memory.h"
#include "views/views.h"

enum { BY_HOLDER = BY_MODULE | BY_PHASE, BY_LINE = BY_SOURCE | BY_LIBRARY_SOURCE };

static bool is_about_snapshots(const run *whole)
{
    EACH(one, &whole->digests)
        if ((*one)->memory_holders.count)
            return false;
    return whole->snapshots.count > 0;
}

digest_list memory_digests(const question *question)
{
    const run *whole = question_run(question, NEED_MEMORY);
    bool takes_snapshots = is_about_snapshots(whole);
    digest_list chosen = {0};
    for (size_t at = 0; at < (takes_snapshots ? whole->snapshots.count : whole->digests.count); at++) {
        const digest *one = takes_snapshots ? whole->snapshots.at[at]->digest : whole->digests.at[at];
        if (selects_digest(&question->chosen, one))
            vec_push(question->scratch, &chosen, one);
    }
    return chosen;
}

static memory_owner owner_at(const digest *one, bool is_split, size_t row)
{
    return is_split ? one->memory_owners.at[row] : (memory_owner){.held = one->memory_holders.at[row]};
}

memory_owner_vec owners_at_peaks(const question *question, const digest *one, bool is_split)
{
    const names *pool = question_run(question, NEED_MEMORY)->names;
    size_t count = is_split ? one->memory_owners.count : one->memory_holders.count, peak = SIZE_MAX;
    memory_owner_vec found = {0};
    for (size_t row = 0; row < count; row++) {
        memory_holder each = owner_at(one, is_split, row).held;
        if ((peak == SIZE_MAX || each.peak_bytes > owner_at(one, is_split, peak).held.peak_bytes) &&
            selects_digest_step(&question->chosen, one, each.step))
            peak = row;
        if (row + 1 < count && owner_at(one, is_split, row + 1).held.device == each.device)
            continue;
        for (size_t at = peak; at <= row; at++) {
            memory_owner owner = owner_at(one, is_split, at);
            if (owner.held.step != owner_at(one, is_split, peak).held.step)
                break;
            if (selects_owner(&question->chosen, name_text(pool, owner.held.module), owner.held.phase))
                vec_push(question->scratch, &found, owner);
        }
        peak = SIZE_MAX;
    }
    return found;
}

typedef struct {
    struct owner_key {
        name_id module, source, library_source, stack;
        uint32_t phase, category;
    } key;
    int64_t bytes, allocations;
} owner_group;

static int compare_groups(const void *a, const void *b, const void *context)
{
    const owner_group *x = a, *y = b;
    int order = COMPARE(y->bytes, x->bytes);
    order = order ? order : names_compare(context, x->key.module, y->key.module);
    order = order ? order : COMPARE(x->key.phase, y->key.phase);
    order = order ? order : names_compare(context, x->key.source, y->key.source);
    return order ? order : names_compare(context, x->key.library_source, y->key.library_source);
}

static struct owner_key key_of(const names *pool, const memory_owner *owner, unsigned by)
{
    /* Rows without a line would say nothing, so those from before the capture keep their module in any grouping. */
    bool is_unseen = !owner->source && !owner->library_source && !(by & BY_CATEGORY && owner->category) &&
                     !strcmp(name_text(pool, owner->held.module), BEFORE_CAPTURE);
    return (struct owner_key){.module = by & BY_MODULE || is_unseen ? owner->held.module : 0,
                              .source = by & BY_SOURCE ? owner->source : 0,
                              .library_source = by & BY_SOURCE ? owner->library_source : 0,
                              .stack = by & BY_STACK ? owner->stack : 0,
                              .phase = by & BY_PHASE ? owner->held.phase : 0,
                              .category = by & BY_CATEGORY ? owner->category : 0};
}

/* The owners from `first` to `end` are those of one peak. */
static void list_peak(table *out, const question *question, unsigned by, const digest *one, const memory_owner *first,
                      const memory_owner *end)
{
    const names *pool = question_run(question, NEED_MEMORY)->names;
    MAP(owner_group) groups = {0};
    for (const memory_owner *each = first; each < end; each++) {
        struct owner_key key = key_of(pool, each, by);
        owner_group *group = map_row(question->scratch, &groups, &key);
        group->bytes = add_capped(group->bytes, each->held.bytes);
        group->allocations = add_capped(group->allocations, each->held.allocations);
    }
    vec_sort(question->scratch, &groups, compare_groups, pool);
    EACH(each, &groups) {
        put_integer(out, one->header.rank);
        put_integer_if(out, first->held.device >= 0, first->held.device);
        put_integer(out, first->held.peak_bytes);
        put_known(out, first->held.peak_ns);
        put_known(out, digest_step_number(one, first->held.step));
        put_text(out, by & BY_MODULE ? name_text(pool, each->key.module) : name_or_null(pool, each->key.module));
        put_text(out, by & BY_PHASE ? phase_names[each->key.phase] : NULL);
        put_integer(out, each->bytes);
        put_integer_if(out, each->allocations > 0, each->allocations);
        if (by & BY_SOURCE)
            put_source(out, pool, (code_source){each->key.source, each->key.library_source});
        if (by & BY_STACK)
            put_text(out, name_or_null(pool, each->key.stack));
        if (by & BY_CATEGORY) {
            put_text(out, category_names[each->key.category]);
            put_integer(out, each->key.category != CATEGORY_UNKNOWN);
        }
    }
}

static void list_peaks(table *out, const question *question, unsigned by)
{
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"peak_bytes", COLUMN_BYTES}, {"peak_ns", COLUMN_ID},
                  {"step", COLUMN_ID}, {"module", COLUMN_TEXT}, {"phase", COLUMN_TEXT}, {"bytes", COLUMN_BYTES},
                  {"allocations", COLUMN_COUNT});
    add_grouping_columns(out, by & ~(unsigned)BY_HOLDER);
    if (by & BY_CATEGORY)
        table_add_column(out, "is_inferred", COLUMN_BOOLEAN);
    digest_list chosen = memory_digests(question);
    EACH(one, &chosen) {
        memory_owner_vec owners =
            owners_at_peaks(question, *one, by & ~(unsigned)BY_HOLDER || !(*one)->memory_holders.count);
        for (size_t first = 0, end; first < owners.count; first = end) {
            for (end = first + 1; end < owners.count && owners.at[end].held.device == owners.at[first].held.device;)
                end++;
            list_peak(out, question, by, *one, owners.at + first, owners.at + end);
        }
        vec_free(question->scratch, &owners);
    }
}

static void refuse_older_digests(const question *question)
{
    const run *whole = question_run(question, NEED_MEMORY);
    digest_list chosen = memory_digests(question);
    EACH(one, &chosen)
        if ((*one)->memory_holders.count && !(*one)->memory_owners.count)
            fail(FAIL_INPUT,
                 "%s: an older opledger made this digest, with memory by module only; give the trace itself",
                 name_text(whole->names, (*one)->header.file));
}

static table *tabulate(const question *question)
{
    const run *whole = question_run(question, NEED_MEMORY);
    bool takes_snapshots = is_about_snapshots(whole);
    table *out = table_new(question->answer, "memory");
    if (question->by & ~(unsigned)BY_HOLDER)
        refuse_older_digests(question);
    /* A snapshot knows no modules, so its lines take their place. */
    list_peaks(out, question,
               question->by      ? question->by
               : takes_snapshots ? BY_HOLDER | BY_LINE | BY_CATEGORY
                                 : BY_HOLDER);
    if (takes_snapshots)
        note_about_snapshots(out, question);
    else if (whole->snapshots.count)
        table_note(out, "%s: this snapshot is left out, since the traces have allocations; give it alone",
                   name_text(whole->names, whole->snapshots.at[0]->digest->header.file));
    else if (!table_rows(out))
        table_note(out, question->has_window ? "no allocation events in this --window"
                                             : "no allocation events: record with `profile_memory=True`");
    if (takes_snapshots && !table_rows(out) && !out->notes.count)
        table_note(out, "nothing matches the selection; a snapshot's steps are numbered from 0, and of thousands only "
                        "the fullest are kept");
    return out;
}

static bool has_lines(const table *sources)
{
    for (size_t row = 0; row < table_rows(sources); row++)
        if (table_has(sources, row, "source") || table_has(sources, row, "library_source"))
            return true;
    return false;
}

static void explain(table *to, const question *question)
{
    list_peaks(table_add_detail(to, "categories"), question, BY_CATEGORY);
    list_peaks(table_add_detail(to, "sources"), question, BY_LINE);
    headline_add_integer(to, "has_lines", COLUMN_BOOLEAN, has_lines(table_detail(to, "sources")));
    if (is_about_snapshots(question_run(question, NEED_MEMORY)))
        explain_snapshots(to, question);
    else if (question->by & (BY_SOURCE | BY_STACK) && table_rows(to))
        table_note(to, headline_integer(to, "has_lines") ? SOURCE_LINE_NOTE : NO_FRAMES_NOTE);
}

static unsigned further_needs(const question *question)
{
    (void)question;
    return NEED_SOURCES;
}

/* The sources are a further need, since a digest that was made without them still has its rows by module. */
const view memory_view = {.name = "memory",
                          .needs = NEED_MEMORY,
                          .further_needs = further_needs,
                          .groupings = BY_HOLDER | BY_SOURCE | BY_STACK | BY_CATEGORY,
                          .refuses_older_digests = true,
                          .tabulate = tabulate,
                          .explain = explain};
