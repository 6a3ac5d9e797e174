/* What kind of step an inference server ran, and what set a slow one apart. */
#include "analysis/basis.h"
#include "base/text.h"
#include "base/units.h"
#include "views/views.h"

const char *step_kind(const char *range_name)
{
    const char *context = starts_with(range_name, "execute_") ? strstr(range_name, "context_") : NULL;
    const char *generation = context ? strstr(context, "generation_") : NULL;
    if (!generation)
        return NULL;
    /* Each is followed by its number of requests. */
    bool prefills = context[strlen("context_")] != '0', decodes = generation[strlen("generation_")] != '0';
    return prefills && decodes ? "mixed" : prefills ? "prefill" : decodes ? "decode" : NULL;
}

static number_set only(arena *owner, int64_t number)
{
    number_set set = {0};
    vec_push(owner, &set, (struct number_range){number, number});
    return set;
}

const char *step_difference(const question *question, int64_t rank, int64_t slow_step, int64_t typical_step)
{
    struct question slow = *question, typical = *question;
    slow.chosen.ranks = typical.chosen.ranks = only(question->scratch, rank);
    slow.chosen.steps = only(question->scratch, slow_step);
    typical.chosen.steps = only(question->scratch, typical_step);
    rollup *rows = question_rollup(&slow, 0, BY_MODULE | BY_PHASE, OF_ALL);
    const rollup *usual = question_rollup(&typical, 0, BY_MODULE | BY_PHASE, OF_ALL);
    rollup_sort(rows, ORDER_BY_KEY);
    bool by_host = !rows->sum.events;
    const group *most = NULL;
    int64_t most_ns = 0;
    EACH(row, &rows->groups) {
        uint32_t at = map_find(&usual->groups, &row->key);
        int64_t excess_ns = wall_or_self_ns(&row->sum, by_host) -
                            (at == NONE ? 0 : wall_or_self_ns(&usual->groups.at[at].sum, by_host));
        most = excess_ns > most_ns ? row : most;
        most_ns = MAX(most_ns, excess_ns);
    }
    if (!most)
        return "longer between ops";

    static const char *const parts[] = {"compute", "communication", "copies", "idle"};
    size_t part = KIND_COUNT;
    int64_t part_ns = rows->sum.idle_ns - usual->sum.idle_ns;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        int64_t excess_ns = rows->sum.kind_ns[kind] - usual->sum.kind_ns[kind];
        part = excess_ns > part_ns ? kind : part;
        part_ns = MAX(part_ns, excess_ns);
    }
    text told = {.arena = question->scratch};
    if (!by_host)
        text_printf(&told, "%s more %s; ", as_duration((double)part_ns).text, parts[part]);
    if (rows->sum.events != usual->sum.events)
        text_printf(&told, "%+lld events; ", (long long)(rows->sum.events - usual->sum.events));
    text_printf(&told, "%s more in %s (%s)", as_duration((double)most_ns).text,
                rollup_text(rows, most->key.site.module), phase_names[most->key.site.phase]);
    return text_string(&told);
}
