/* Compares two steps of one rank module by module, and says which kind of time and which module grew most. Each
 * comparison takes two rollups. */
#include "analysis/step_difference.h"

#include "base/text.h"
#include "base/units.h"

static rollup *modules_in_step(const question *question, const step_identity *step)
{
    struct question narrowed = *question;
    narrowed.chosen.ranks = (number_set){&(struct number_range){step->rank, step->rank}, 1, 1};
    narrowed.chosen.steps = (number_set){&(struct number_range){step->step, step->step}, 1, 1};
    narrowed.chosen.captures = (number_set){&(struct number_range){step->capture, step->capture}, 1, 1};
    return question_rollup(&narrowed, 0, BY_MODULE | BY_PHASE, OF_ALL);
}

const char *step_difference(const question *question, const step_identity *slow_step, const step_identity *typical_step)
{
    rollup *rows = modules_in_step(question, slow_step);
    const rollup *usual = modules_in_step(question, typical_step);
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
