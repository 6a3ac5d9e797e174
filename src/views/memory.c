/* Each device's peak of allocated memory, and who had allocated what was live then. A digest holds the peak of every
 * step, and this picks the highest among the chosen steps. */
#include "base/sort.h"
#include "views/views.h"

static int compare_holders(const void *a, const void *b, const void *context)
{
    const memory_holder *x = a, *y = b;
    int order = COMPARE(y->bytes, x->bytes);
    order = order ? order : names_compare(context, x->module, y->module);
    return order ? order : COMPARE(x->phase, y->phase);
}

/* `first` is the first holder of a peak, and `end` is where the device's holders end. */
static void list_peak(table *out, const question *question, const digest *one, const memory_holder *first,
                      const memory_holder *end)
{
    const names *pool = question_run(question, NEED_MEMORY)->names;
    VEC(memory_holder) holders = {0};
    for (const memory_holder *each = first; each < end && each->step == first->step; each++)
        if (selects_owner(&question->chosen, name_text(pool, each->module), each->phase))
            vec_push(question->scratch, &holders, *each);
    vec_sort(question->scratch, &holders, compare_holders, pool);
    EACH(each, &holders) {
        put_integer(out, one->header.rank);
        put_integer_if(out, each->device >= 0, each->device);
        put_integer(out, each->peak_bytes);
        put_integer(out, each->peak_ns);
        put_known(out, digest_step_number(one, each->step));
        put_text(out, name_text(pool, each->module));
        put_text(out, phase_names[each->phase]);
        put_integer(out, each->bytes);
        put_integer_if(out, each->allocations > 0, each->allocations);
    }
    vec_free(question->scratch, &holders);
}

static void list_peaks(table *out, const question *question, const digest *one)
{
    const memory_holder *peak = NULL;
    EACH(each, &one->memory_holders) {
        if ((!peak || each->peak_bytes > peak->peak_bytes) &&
            selects_step(&question->chosen, digest_step_number(one, each->step)))
            peak = each;
        if (each + 1 < each_end && each[1].device == each->device)
            continue;
        if (peak)
            list_peak(out, question, one, peak, each + 1);
        peak = NULL;
    }
}

static table *tabulate(const question *question)
{
    table *out = table_new(question->answer, "memory");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"peak_bytes", COLUMN_BYTES}, {"peak_ns", COLUMN_ID},
                  {"step", COLUMN_ID}, {"module", COLUMN_TEXT}, {"phase", COLUMN_TEXT}, {"bytes", COLUMN_BYTES},
                  {"allocations", COLUMN_COUNT});
    EACH(one, &question_run(question, NEED_MEMORY)->digests)
        if (selects_digest(&question->chosen, *one))
            list_peaks(out, question, *one);
    if (!table_rows(out))
        table_note(out, question->has_window ? "no allocation events in this --window"
                                             : "no allocation events: record with `profile_memory=True`");
    return out;
}

const view memory_view = {.name = "memory", .needs = NEED_MEMORY, .refuses_older_digests = true, .tabulate = tabulate};
