/* Divides a file whose records name their ranks, in their pids or in an argument. */
#include "base/sort.h"
#include "read/trace_event/ranks.h"

typedef struct {
    label_key key;
    bool has_spans, has_events, has_loose;
    uint32_t position_plus_one; /* Its place among the ranks; 0 if it has no work, and so is none. */
} label;

typedef struct {
    MAP(label) labels;
    const names *names;
} label_survey;

static void survey_labels(arena *owner, label_survey *survey, const event_set *file, const stretch_list *stretches)
{
    uint32_t counts[ROW_LISTS];
    count_rows(file, counts);
    EACH(each, stretches) {
        if (each->label.kind == LABEL_NONE)
            continue;
        const uint32_t *end = each == &vec_last(stretches) ? counts : each[1].first_row;
        label *found = map_row(owner, &survey->labels, &each->label);
        found->has_spans |= end[ROWS_SPANS] > each->first_row[ROWS_SPANS];
        found->has_events |= end[ROWS_EVENTS] > each->first_row[ROWS_EVENTS];
        for (uint32_t row = each->first_row[ROWS_LOOSE]; row < end[ROWS_LOOSE]; row++)
            found->has_loose |= file->loose.at[row].kind == LOOSE_INTERVAL;
    }
}

/* Prefixes such as "host0" and "gpu0" tell the sides of one rank apart, and not ranks. */
static bool separates_host_from_device(const label_survey *survey)
{
    bool has_host_only = false, has_device_only = false;
    EACH(each, &survey->labels) {
        has_host_only |= each->key.kind == LABEL_PREFIX && each->has_spans && !each->has_events;
        has_device_only |= each->key.kind == LABEL_PREFIX && each->has_events && !each->has_spans;
    }
    return has_host_only && has_device_only;
}

static bool label_before(const void *context, uint32_t a, uint32_t b)
{
    const label_survey *survey = context;
    const label_key *x = &survey->labels.at[a].key, *y = &survey->labels.at[b].key;
    if (x->number != y->number)
        return x->number < y->number;
    return compare_naturally(name_text(survey->names, x->text), name_text(survey->names, y->text)) < 0;
}

division divide_by_label(arena *owner, const event_set *file, const stretch_list *stretches)
{
    label_survey survey = {.names = file->trace->names};
    survey_labels(owner, &survey, file, stretches);
    const uint32_t *order = sorted_rows(owner, survey.labels.count, label_before, &survey);
    uint32_t rank_count = 0;
    for (size_t at = 0; at < survey.labels.count; at++) {
        label *each = &survey.labels.at[order[at]];
        each->position_plus_one = each->has_spans || each->has_events || each->has_loose ? ++rank_count : 0;
    }
    if (!rank_count || separates_host_from_device(&survey))
        return (division){0};

    uint32_t *owners = NEW_ARRAY(owner, uint32_t, stretches->count);
    for (size_t at = 0; at < stretches->count; at++) {
        uint32_t found = map_find(&survey.labels, &stretches->at[at].label);
        owners[at] = found == NONE ? 0 : MAX(survey.labels.at[found].position_plus_one, 1) - 1;
    }
    division made = divide_by_stretch(owner, file, stretches, owners, rank_count);
    EACH(each, &survey.labels) {
        if (!each->position_plus_one)
            continue;
        uint32_t position = each->position_plus_one - 1;
        made.stated_ranks[position] = each->key.kind == LABEL_RANK                            ? each->key.number
                                      : each->key.kind == LABEL_COORDINATES && rank_count > 1 ? position
                                                                                              : UNKNOWN;
    }
    return made;
}
