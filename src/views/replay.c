#include "views/replay.h"

#include <math.h>

#include "analysis/replay/critical.h"

unsigned whole_replay_needs(const question *question)
{
    return prediction_needs(question) | (question->is_overview ? 0 : NEED_GRAPH_RANKS);
}

void explain_prediction(table *to, const prediction *made)
{
    static const char *const sources[] = {
        [COST_ESTIMATED] = "estimated", [COST_MEASURED] = "measured", [COST_GIVEN] = "given"};
    bool is_known = !made->refusal;
    headline_add_integer(to, "traced_step_ns", COLUMN_NS, made->model ? round_capped(made->traced_ns) : UNKNOWN);
    headline_add_integer(to, "real_step_ns", COLUMN_NS, is_known ? round_capped(real_step_ns(made)) : UNKNOWN);
    headline_add_integer(to, "real_step_low_ns", COLUMN_NS, is_known ? round_capped(made->costly.step_ns) : UNKNOWN);
    headline_add_integer(to, "real_step_high_ns", COLUMN_NS, is_known ? round_capped(made->cheap.step_ns) : UNKNOWN);
    headline_add_text(to, "real_step_source", is_known ? sources[made->source] : NULL);
    headline_add_integer(to, "replayed_steps", COLUMN_COUNT, made->has_steps ? (int64_t)made->steps : 0);
    headline_add_text(to, "no_prediction", made->refusal);
}

typedef struct {
    group_key key;
    double critical_ns;
    double slack_ns[2]; /* Of its host time, and of its events. */
    bool has_slack[2];
} critical_row;

struct critical_columns {
    bool is_known;
    MAP(critical_row) rows;
    running_total total;
};

unsigned critical_column_needs(const question *question)
{
    return question->shows_critical ? whole_replay_needs(question) : 0;
}

/* NULL if the selection leaves the label out. */
static critical_row *row_of(critical_columns *columns, const question *question, const run *whole, unsigned by,
                            const replay_member *member, const node_label *label)
{
    site full = {.module = label->module,
                 .op = label->op,
                 .kernel = label->kernel,
                 .phase = label->phase,
                 .kind = label->kind,
                 .work_class = label->work_class};
    if (!member->is_sampled || !selects_site(&question->chosen, whole, &full))
        return NULL;
    group_key key =
        masked_key(&full, &(call_labels){.source = label->source, .library_source = label->library_source}, by);
    key.rank = by & BY_RANK ? (int32_t)member->rank : 0;
    return map_row(question->scratch, &columns->rows, &key);
}

static void gather_slack(critical_columns *columns, const question *question, const prediction *made, unsigned by,
                         double *const *slack_ns, bool takes_host)
{
    EACH(member, &made->model->members) {
        EACH(label, &member->graph->labels) {
            double least_ns = slack_ns[member - made->model->members.at][label - member->graph->labels.at];
            bool is_event = label->role == NODE_EVENT;
            critical_row *row = isfinite(least_ns) && (is_event || takes_host)
                                    ? row_of(columns, question, made->run, by, member, label)
                                    : NULL;
            if (!row)
                continue;
            row->slack_ns[is_event] = row->has_slack[is_event] ? fmin(row->slack_ns[is_event], least_ns) : least_ns;
            row->has_slack[is_event] = true;
        }
    }
}

critical_columns *add_critical_columns(table *to, const question *question, rollup *rolled, unsigned by,
                                       bool takes_host)
{
    if (!question->shows_critical)
        return NULL;
    if (by & (BY_STEP | BY_SHAPES))
        fail(FAIL_USAGE,
             "--critical is about one typical step and knows no shapes, so it cannot go with --by step or shapes");
    if (by & BY_STREAM || question->chosen.op || question->chosen.kernel)
        fail(FAIL_USAGE, "--critical cannot go with --by stream, --op or --kernel; add --by op, and read the row");
    TABLE_COLUMNS(to, {"critical_ns", COLUMN_NS}, {"slack_ns", COLUMN_NS});
    const prediction *made = predict_step(question, critical_column_needs(question));
    add_prediction_notes(to, made);
    explain_prediction(to, made);
    critical_columns *columns = NEW(question->scratch, critical_columns);
    if (!(columns->is_known = !made->refusal))
        return columns;
    critical found = find_critical(made, NULL, 0, true);
    EACH(piece, &found.pieces) {
        critical_row *row = takes_host || piece->used <= RESOURCE_COPY
                                ? row_of(columns, question, made->run, by, piece->member, piece->label)
                                : NULL;
        if (!row)
            continue;
        row->critical_ns += piece->ns;
        if (takes_host && map_find(&rolled->groups, &row->key) == NONE)
            map_row(rolled->arena, &rolled->groups, &row->key)->id = NONE;
    }
    gather_slack(columns, question, made, by, found.slack_ns, takes_host);
    return columns;
}

void put_critical(table *to, critical_columns *columns, const group_key *key)
{
    if (!columns)
        return;
    uint32_t at = map_find(&columns->rows, key);
    critical_row row = at == NONE ? (critical_row){0} : columns->rows.at[at];
    /* A row's time is its device time, so its launches count only where it has no event. */
    bool by_events = row.has_slack[true];
    put_integer_if(to, columns->is_known, round_part(&columns->total, row.critical_ns));
    put_integer_if(to, row.has_slack[by_events], round_capped(row.slack_ns[by_events]));
}
