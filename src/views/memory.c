/* Each device's peak of allocated memory, and who had allocated what was live then. */
#include "base/sort.h"
#include "views/views.h"

#define BEFORE_CAPTURE "(before the capture)"

/* For an allocation without a thread, this many threads are searched for the op that made it. */
enum { MOST_SEARCHED_THREADS = 64 };

typedef struct {
    name_id module;
    uint32_t phase;
} holder_key;

typedef struct {
    holder_key key;
    int64_t bytes, allocations;
} holder;

typedef struct {
    const question *question;
    table *out;
} listing;

static int compare_allocations(const void *a, const void *b, const void *context)
{
    (void)context;
    const allocation *x = a, *y = b;
    return x->device != y->device ? COMPARE(x->device, y->device) : COMPARE(x->time_ns, y->time_ns);
}

void settle_allocations(trace *whole)
{
    vec_sort(whole->arena, &whole->allocations, compare_allocations, NULL);
    EACH(each, &whole->allocations)
        if (each->total_bytes == UNKNOWN)
            each->total_bytes =
                add_capped(each > whole->allocations.at && each[-1].device == each->device ? each[-1].total_bytes : 0,
                           each->bytes);
}

static int64_t step_number_at(const links *linked, const allocation *at, size_t *hint)
{
    span instant = {.start_ns = at->time_ns, .thread = at->thread == NONE ? 0 : at->thread};
    return linked->trace->threads.count ? linked_step_number(linked, step_of(linked, &instant, hint)) : UNKNOWN;
}

static ownership owner_of(const links *linked, span_cursor *cursor, const allocation *made)
{
    uint32_t latest = NONE, first = made->thread == NONE ? 0 : made->thread;
    uint32_t end =
        made->thread == NONE ? (uint32_t)MIN(linked->trace->threads.count, MOST_SEARCHED_THREADS) : first + 1;
    for (uint32_t thread = first; thread < end; thread++) {
        int64_t until_ns;
        uint32_t open = span_open_at(cursor, thread, made->time_ns, &until_ns);
        if (open != NONE && (made->thread != NONE || span_op(linked, open) != NONE) &&
            (latest == NONE || linked->trace->spans.at[open].start_ns > linked->trace->spans.at[latest].start_ns))
            latest = open;
    }
    return (latest == NONE ? linked->surroundings.at : span_surroundings(linked, latest))->owner;
}

static int compare_holders(const void *a, const void *b, const void *context)
{
    const holder *x = a, *y = b;
    int order = COMPARE(y->bytes, x->bytes);
    order = order ? order : names_compare(context, x->key.module, y->key.module);
    return order ? order : COMPARE(x->key.phase, y->key.phase);
}

static void list_peak(const listing *list, const links *linked, int64_t rank, const allocation *first,
                      const allocation *peak)
{
    trace *whole = linked->trace;
    arena *scratch = arena_child(whole->arena);
    MAP(struct {
        uint64_t address;
        const allocation *made;
    }) live = {0};
    for (const allocation *each = first; each <= peak; each++)
        map_row(scratch, &live, &each->address)->made = each->bytes > 0 ? each : NULL;

    MAP(holder) holders = {0};
    span_cursor cursor = span_cursor_new(scratch, &linked->sorted);
    int64_t untold_bytes = peak->total_bytes;
    for (const allocation *each = first; each <= peak; each++) {
        if (live.at[map_find(&live, &each->address)].made != each)
            continue;
        ownership owner = owner_of(linked, &cursor, each);
        holder *total = map_row(scratch, &holders, &((holder_key){owner.module, owner.phase}));
        total->bytes = add_capped(total->bytes, each->bytes);
        total->allocations++;
        untold_bytes = add_capped(untold_bytes, -each->bytes);
    }
    holder_key earlier = {names_add(whole->names, slice_of(BEFORE_CAPTURE)), PHASE_UNKNOWN};
    if (untold_bytes || !holders.count)
        map_row(scratch, &holders, &earlier)->bytes = untold_bytes;
    vec_sort(scratch, &holders, compare_holders, whole->names);

    size_t hint = 0;
    EACH(each, &holders) {
        if (!selects_owner(&list->question->chosen, name_text(whole->names, each->key.module), each->key.phase))
            continue;
        put_integer(list->out, rank);
        put_integer_if(list->out, peak->device >= 0, peak->device);
        put_integer(list->out, peak->total_bytes);
        put_integer(list->out, peak->time_ns);
        put_known(list->out, step_number_at(linked, peak, &hint));
        put_text(list->out, name_text(whole->names, each->key.module));
        put_text(list->out, phase_names[each->key.phase]);
        put_integer(list->out, each->bytes);
        put_integer_if(list->out, each->allocations > 0, each->allocations);
    }
    arena_clear(scratch);
}

static void list_peaks(void *context, const ledger *ledger, int64_t rank)
{
    const listing *list = context;
    trace *whole = ledger->trace;
    settle_allocations(whole);
    const allocation *first = whole->allocations.at, *peak = NULL;
    size_t hint = 0;
    EACH(each, &whole->allocations) {
        if ((!peak || each->total_bytes > peak->total_bytes) &&
            selects_step(&list->question->chosen, step_number_at(ledger->links, each, &hint)))
            peak = each;
        if (each + 1 < each_end && each[1].device == each->device)
            continue;
        if (peak)
            list_peak(list, ledger->links, rank, first, peak);
        first = each + 1;
        peak = NULL;
    }
}

table *view_memory(const question *question)
{
    table *out = table_new(question->answer, "memory");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"peak_bytes", COLUMN_BYTES}, {"peak_ns", COLUMN_ID},
                  {"step", COLUMN_ID}, {"module", COLUMN_TEXT}, {"phase", COLUMN_TEXT}, {"bytes", COLUMN_BYTES},
                  {"allocations", COLUMN_COUNT});
    question_visit(question, NEED_MEMORY, list_peaks, &(listing){question, out});
    if (!table_rows(out))
        table_note(out, "no allocation events: record with `profile_memory=True`");
    return out;
}
