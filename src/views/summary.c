/* The rows of `summary`: how each device's window divides into compute, communication, copies and idle time. */
#include "analysis/findings/diagnosis.h"
#include "base/sort.h"
#include "views/views.h"

const char *suggested_step_range(const question *question)
{
    const run *whole = question_run(question, 0);
    name_id hint = 0;
    EACH(one, &whole->digests) {
        if ((*one)->steps.count)
            return NULL;
        hint = hint ? hint : (*one)->header.step_hint;
    }
    return name_or_null(whole->names, hint);
}

static int compare_stated(const void *a, const void *b, const void *context)
{
    return names_compare(context, ((const stated_total *)a)->device, ((const stated_total *)b)->device);
}

/* One row for each device that an untimed report states, or one without a device. */
static void put_untimed_rank(table *out, const run *whole, int64_t rank, int64_t host_ns)
{
    VEC(stated_total) stated = {0};
    EACH(one, &whole->digests)
        if ((*one)->header.rank == rank)
            vec_append(out->arena, &stated, (*one)->stated_totals.at, (*one)->stated_totals.count);
    vec_sort(out->arena, &stated, compare_stated, whole->names);
    for (size_t at = 0; at < MAX(stated.count, 1); at++) {
        put_integer(out, rank);
        put_integer_if(out, stated.count > 0, (int64_t)at);
        put_integer(out, 0);
        put_integer(out, 0);
        put_known(out, stated.count ? stated.at[at].total_ns : UNKNOWN);
        for (unsigned unknown = 0; unknown < KIND_COUNT + 1; unknown++)
            put_null(out);
        put_integer(out, 0);
        put_integer(out, at ? 0 : host_ns);
        put_text(out, stated.count ? name_text(whole->names, stated.at[at].device) : NULL);
        put_text(out, "unknown");
        put_null(out);
    }
}

static table *tabulate(const question *question)
{
    const run *whole = question_run(question, 0);
    const diagnosis *found = diagnose(question);
    rollup *devices = question_rollup(question, 0, BY_RANK | BY_DEVICE, OF_WALL);
    rollup *hosts = question_rollup(question, 0, BY_RANK, OF_HOST);

    /* A device has its row even when nothing on it is selected, and a rank without devices has one too. */
    MAP(struct named_device {
        group_key key;
        const char *name;
    }) named = {0};
    MAP(int64_t) ranks_with_devices = {0};
    EACH(one, &whole->digests) {
        EACH(device, &(*one)->devices) {
            group_key key = {.site.device = device->id, .rank = (int32_t)(*one)->header.rank};
            if (!selects_digest(&question->chosen, *one))
                break;
            map_intern(question->scratch, &devices->groups, &key);
            map_intern(question->scratch, &ranks_with_devices, &(*one)->header.rank);
            map_row(question->scratch, &named, &key)->name = name_or_null(whole->names, device->name);
        }
    }
    EACH(one, &whole->digests)
        if (selects_digest(&question->chosen, *one) && map_find(&ranks_with_devices, &(*one)->header.rank) == NONE)
            map_intern(question->scratch, &devices->groups,
                       &((group_key){.site.device = -1, .rank = (int32_t)(*one)->header.rank}));
    rollup_sort(devices, ORDER_BY_KEY);

    table *out = table_new(question->answer, "summary");
    add_grouping_columns(out, BY_RANK | BY_DEVICE);
    TABLE_COLUMNS(out, {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS}, {"span_ns", COLUMN_NS},
                  {"compute_ns", COLUMN_NS}, {"comm_ns", COLUMN_NS}, {"copy_ns", COLUMN_NS}, {"idle_ns", COLUMN_NS},
                  {"unlinked_ns", COLUMN_NS}, {"host_ns", COLUMN_NS}, {"device_name", COLUMN_TEXT},
                  {"verdict", COLUMN_TEXT}, {"real_step_ns", COLUMN_NS});
    rank_steps real_steps = real_steps_of_ranks(found->real);
    bool any_untimed = untimed_file(whole, &question->chosen) != NULL;
    EACH(each, &devices->groups) {
        uint32_t host = map_find(&hosts->groups, &((group_key){.rank = each->key.rank}));
        int64_t host_ns = host == NONE ? 0 : hosts->groups.at[host].sum.self_ns;
        if (any_untimed &&
            untimed_file(whole,
                         &(selection){.ranks = {&(struct number_range){each->key.rank, each->key.rank}, 1, 1}})) {
            put_untimed_rank(out, whole, each->key.rank, host_ns);
            continue;
        }
        put_group_key(out, whole->names, &each->key, BY_RANK | BY_DEVICE);
        put_integer(out, each->sum.events);
        put_integer(out, each->sum.device_ns);
        put_integer(out, wall_ns(&each->sum));
        for (unsigned kind = 0; kind < KIND_COUNT; kind++)
            put_integer(out, each->sum.kind_ns[kind]);
        put_integer(out, each->sum.idle_ns);
        put_integer(out, each->sum.unlinked_ns);
        /* Host time belongs to the rank, and stands in its first row so that the column adds up. */
        bool is_first = each == devices->groups.at || each[-1].key.rank != each->key.rank;
        put_integer(out, is_first ? host_ns : 0);
        uint32_t name = map_find(&named, &each->key);
        put_text(out, name == NONE ? NULL : named.at[name].name);
        put_text(out, found->verdict_code);
        uint32_t real = map_find(&real_steps, &((int64_t){each->key.rank}));
        put_known(out, real == NONE ? UNKNOWN : round_capped(real_steps.at[real].step_ns));
    }
    const char *step_range = suggested_step_range(question);
    if (step_range)
        table_note(out, "no steps are marked, but a numbered range repeats: add --step-range '%s'", step_range);
    explain_summary(out, question, found);
    return out;
}

const view summary_view = {
    .name = "summary",
    .needs = DIAGNOSIS_NEEDS,
    .further_needs = prediction_needs,
    .takes_untimed = true,
    .tabulate = tabulate,
};
