/* The rows of `path`: the critical path of the real typical step by rank, resource, module and phase. */
#include "analysis/replay/story.h"
#include "analysis/tree.h"
#include "base/sort.h"
#include "views/replay.h"
#include "views/views.h"

enum { TOP_MODULES = 10 };

typedef struct {
    int64_t rank;
    name_id module;
    uint16_t resource, phase;
} path_key;

typedef struct {
    path_key key;
    double critical_ns;
} path_row;

typedef MAP(path_row) path_rows;

static int compare_rows(const void *a, const void *b, const void *context)
{
    const path_row *x = a, *y = b;
    int order = COMPARE(round_capped(y->critical_ns), round_capped(x->critical_ns));
    order = order ? order : COMPARE(x->key.rank, y->key.rank);
    order = order ? order : names_compare(context, x->key.module, y->key.module);
    order = order ? order : COMPARE(x->key.phase, y->key.phase);
    return order ? order : COMPARE(x->key.resource, y->key.resource);
}

static void put_rows(table *out, const prediction *made, const critical *found)
{
    path_rows rows = {0};
    EACH(piece, &found->pieces) {
        path_key key = {piece->member->rank, piece->label->module, (uint16_t)piece->used, piece->label->phase};
        map_row(made->arena, &rows, &key)->critical_ns += piece->ns;
    }
    vec_sort(made->arena, &rows, compare_rows, made->run->names);
    int64_t *rounded_ns = NEW_ARRAY(made->arena, int64_t, rows.count + 1), left_ns = round_capped(real_step_ns(made));
    for (size_t at = 0; at < rows.count; at++)
        left_ns -= rounded_ns[at] = round_capped(rows.at[at].critical_ns);
    /* The largest row takes up the others' rounding. */
    rounded_ns[0] += left_ns;
    for (size_t at = 0; at < rows.count; at++) {
        if (!rounded_ns[at])
            continue;
        put_integer(out, rows.at[at].key.rank);
        put_text(out, resource_names[rows.at[at].key.resource]);
        put_text(out, name_text(made->run->names, rows.at[at].key.module));
        put_text(out, phase_names[rows.at[at].key.phase]);
        put_integer(out, rounded_ns[at]);
    }
}

static void add_story(table *to, const prediction *made, const critical *found)
{
    table *out = table_add_detail(to, "story");
    TABLE_COLUMNS(out, {"start_ns", COLUMN_NS}, {"time_ns", COLUMN_NS}, {"rank", COLUMN_ID}, {"resource", COLUMN_TEXT},
                  {"resource_share", COLUMN_SHARE}, {"phase", COLUMN_TEXT}, {"stream", COLUMN_ID},
                  {"module", COLUMN_TEXT}, {"longest", COLUMN_TEXT});
    story told = tell_story(made, found);
    EACH(each, &told) {
        put_integer(out, round_capped(each->start_ns));
        put_integer(out, round_capped(each->time_ns));
        put_integer(out, each->member->rank);
        put_text(out, resource_names[each->binds]);
        put_real(out, each->share);
        put_text(out, phase_names[each->in_phase]);
        put_known(out, each->stream);
        put_text(out, each->module);
        put_text(out, each->longest);
    }
}

/* Modules of one kind count together, over all ranks and phases. */
static void add_top_modules(table *to, const prediction *made, const critical *found)
{
    names *kinds = names_new(made->arena);
    path_rows rows = {0};
    char separator = path_separator(made->run);
    EACH(piece, &found->pieces) {
        name_id kind = names_add(kinds, kind_of_module(name_slice(made->run->names, piece->label->module), separator));
        map_row(made->arena, &rows, &((path_key){.module = kind, .resource = (uint16_t)piece->binds}))->critical_ns +=
            piece->ns;
    }
    vec_sort(made->arena, &rows, compare_rows, kinds);
    table *out = table_add_detail(to, "top_modules");
    TABLE_COLUMNS(out, {"module", COLUMN_TEXT}, {"resource", COLUMN_TEXT}, {"critical_ns", COLUMN_NS},
                  {"share", COLUMN_SHARE});
    for (size_t at = 0; at < MIN(rows.count, TOP_MODULES); at++) {
        put_text(out, name_text(kinds, rows.at[at].key.module));
        put_text(out, resource_names[rows.at[at].key.resource]);
        put_integer(out, round_capped(rows.at[at].critical_ns));
        put_real(out, ratio(rows.at[at].critical_ns, real_step_ns(made)));
    }
}

static table *tabulate(const question *question)
{
    const prediction *made = predict_step(question, whole_replay_needs(question));
    table *out = table_new(question->answer, "path");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"resource", COLUMN_TEXT}, {"module", COLUMN_TEXT}, {"phase", COLUMN_TEXT},
                  {"critical_ns", COLUMN_NS});
    explain_prediction(out, made);
    add_prediction_notes(out, made);
    if (made->refusal)
        return out;
    critical found = find_critical(made, NULL, 0, false);
    put_rows(out, made, &found);
    headline_add_integer(out, "rank", COLUMN_ID, made->model->members.count > 1 ? found.member->rank : UNKNOWN);
    headline_add_text(out, "bound_by", resource_names[found.bound_by]);
    headline_add_real(out, "bound_share", COLUMN_SHARE, ratio(found.binding_ns[found.bound_by], real_step_ns(made)));
    add_story(out, made, &found);
    add_top_modules(out, made, &found);
    return out;
}

const view path_view = {
    .name = "path",
    .further_needs = whole_replay_needs,
    .tabulate = tabulate,
};
