#include "analysis/findings/work.h"

#include <assert.h>

#include "analysis/tree.h"
#include "base/sort.h"
#include "base/units.h"
#include "semantics/kernel_class.h"

enum { MOST_PLACES = 3, NAMED_PLACES = 2 };

/* A place with less than this share of the largest one's work is not worth naming beside it. */
#define LEAST_PLACE_SHARE 0.1

/* A library's function is named beside a source only if nearly all of that source's work lies in it. */
#define MAIN_FRAME_SHARE 0.75

/* A wait has no time of its own. To rank places, each counts as what it takes to drain and refill a device. */
#define WAIT_NS 20000.0

enum { TRAITS_KNOWN = 1 << 30, LACKS_TENSOR_CORES = 1 << 29 };

static unsigned traits_of(const step_work *work, unsigned *known, name_id name)
{
    slice words = name_slice(work->run->names, name);
    if (!known[name])
        known[name] = TRAITS_KNOWN | work_traits(words) | (avoids_tensor_cores(words) ? LACKS_TENSOR_CORES : 0);
    return known[name];
}

static void add_member(step_work *work, const replay_member *member, double weight, double cost_level)
{
    const graph *whole = member->graph;
    size_t first = work->first_items[member - work->model->members.at] = work->items.count;
    EACH(label, &whole->labels)
        vec_push(work->arena, &work->items, (work_item){.label = label, .rank = member->rank, .weight = weight});
    double share = 1 / (double)member->steps.count;
    EACH(row, &member->steps) {
        for (uint32_t at = whole->steps.at[*row].first_node; at < whole->steps.at[*row].end_node; at++) {
            const graph_node *node = &whole->nodes.at[at];
            work_item *item = &work->items.at[first + node->label];
            item->count += share;
            if (is_event(item))
                item->time_ns += share * node->event.duration_ns;
            else if (is_host_time(item) && !(item->label->marks & MARK_PROFILER))
                item->time_ns +=
                    share * (node->host.duration_ns - MIN(cost_level * node->host.cost_ns, node->host.most_cost_ns));
        }
    }
}

static void add_ledger(step_work *work, const step_basis *basis)
{
    rollup *rows = question_rollup(&basis->in_steps, 0,
                                   BY_MODULE | BY_PHASE | BY_OP | BY_KERNEL | BY_KIND | BY_CLASS | BY_HOST_MEMORY |
                                       BY_SOURCE | BY_LIBRARY_SOURCE,
                                   OF_EVENTS);
    rollup_sort(rows, ORDER_BY_KEY);
    node_label *labels = NEW_ARRAY(work->arena, node_label, rows->groups.count);
    EACH(row, &rows->groups) {
        const site *where = &row->key.site;
        *labels = (node_label){.module = where->module,
                               .op = where->op,
                               .source = row->key.labels.source,
                               .library_source = row->key.labels.library_source,
                               .kernel = where->kernel,
                               .role = NODE_EVENT,
                               .phase = where->phase,
                               .kind = where->kind,
                               .work_class = where->work_class,
                               .marks = where->host_memory == HOST_MEMORY_PAGEABLE ? MARK_PAGEABLE : 0};
        vec_push(work->arena, &work->items,
                 (work_item){.label = labels++,
                             .weight = 1,
                             .count = per_step(basis, row->sum.events),
                             .time_ns = per_step(basis, row->sum.exposed_ns)});
    }
}

step_work gather_work(const prediction *made, const step_basis *basis)
{
    /* Where replay is refused, its steps may lack much of the work, which the ledger has. */
    step_work work = {.arena = made->arena, .run = made->run, .model = made->refusal ? NULL : made->model};
    if (work.model) {
        double sampled = 0;
        EACH(member, &work.model->members)
            sampled += member->is_sampled;
        work.first_items = NEW_ARRAY(work.arena, size_t, work.model->members.count);
        EACH(member, &work.model->members)
            add_member(&work, member, member->is_sampled / sampled, made->likely.level);
    } else {
        add_ledger(&work, basis);
    }
    unsigned *known = NEW_ARRAY(work.arena, unsigned, names_count(work.run->names));
    EACH(item, &work.items) {
        unsigned of_kernel = traits_of(&work, known, item->label->kernel), kind = item->label->work_class;
        item->traits = of_kernel | traits_of(&work, known, item->label->op);
        item->lacks_tensor_cores =
            of_kernel & LACKS_TENSOR_CORES && (kind == CLASS_MATRIX || kind == CLASS_CONVOLUTION);
        work.all_traits |= item->traits;
    }
    return work;
}

picked_work *pick_work(step_work *work, work_fix fix, const void *context, taking takes)
{
    picked_work *picked = NEW(work->arena, picked_work);
    *picked = (picked_work){work, fix, context, .is_picked = NEW_ARRAY(work->arena, bool, work->items.count)};
    EACH(item, &work->items) {
        label_change likely = NO_CHANGE, poor = NO_CHANGE;
        if (item->count == 0 || item->label->marks & MARK_PROFILER || (item->is_claimed && takes == TAKES_UNCLAIMED) ||
            !fix(item, context, OUTLOOK_LIKELY, &likely))
            continue;
        fix(item, context, OUTLOOK_POOR, &poor);
        picked->is_picked[item - work->items.at] = true;
        picked->items++;
        picked->has_outlooks |= poor.time_scale != likely.time_scale || poor.is_gone != likely.is_gone;
        double time_ns = item->weight * item->time_ns;
        picked->events += is_event(item) ? item->weight * item->count : 0;
        picked->waits += item->label->role == NODE_HOST_WAIT ? item->weight * item->count : 0;
        *(is_event(item) ? &picked->device_ns : &picked->host_ns) += time_ns;
        picked->device_gain_ns += is_event(item) ? time_ns * (likely.is_gone ? 1 : 1 - likely.time_scale) : 0;
    }
    picked->names_device_time = picked->device_ns > picked->host_ns && picked->waits == 0;
    return picked;
}

void claim_work(const picked_work *picked)
{
    EACH(item, &picked->work->items)
        item->is_claimed |= picked->is_picked[item - picked->work->items.at];
}

static size_t item_of(const step_work *work, const replay_member *member, const node_label *label)
{
    size_t at = work->first_items[member - work->model->members.at] + (size_t)(label - member->graph->labels.at);
    assert(work->items.at[at].label == label);
    return at;
}

bool is_label_picked(const picked_work *picked, const replay_member *member, const node_label *label)
{
    return picked->is_picked[item_of(picked->work, member, label)];
}

static void apply_fix(const void *context, const replay_member *member, const node_label *label, outlook assumed,
                      label_change *effect)
{
    const picked_work *picked = context;
    size_t at = item_of(picked->work, member, label);
    if (picked->is_picked[at])
        picked->fix(&picked->work->items.at[at], picked->context, assumed, effect);
}

change change_of(const picked_work *picked, const char *words)
{
    assert(picked->work->model);
    return (change){.apply = apply_fix,
                    .context = picked,
                    .has_outlooks = picked->has_outlooks,
                    .words = words,
                    .keeps_overlap = true,
                    .device_gain_ns = picked->device_gain_ns};
}

static double size_of_place(const struct work_place *place)
{
    return place->time_ns + WAIT_NS * place->waits;
}

static int compare_places(const void *a, const void *b, const void *context)
{
    (void)context;
    const struct work_place *x = a, *y = b;
    int order = COMPARE(round_capped(size_of_place(y)), round_capped(size_of_place(x)));
    return order ? order : strcmp(x->name, y->name);
}

/* A program that is all library, such as a server, has no frame of the user's. */
static name_id source_of(const node_label *label)
{
    return label->source ? label->source : label->library_source;
}

/* Empty for a row in brackets, such as (no module), which names no place in the program. */
static slice place_of(const step_work *work, const node_label *label, place_kind kind, char separator)
{
    slice name = name_slice(work->run->names, kind == PLACE_SOURCE   ? source_of(label)
                                              : kind == PLACE_MODULE ? label->module
                                                                     : label->op);
    return slice_starts(name, "(") ? slice_of("") : kind == PLACE_MODULE ? kind_of_module(name, separator) : name;
}

static bool counts_towards_places(const picked_work *picked, const work_item *item)
{
    bool of_device = picked->names_device_time;
    return picked->is_picked[item - picked->work->items.at] && (!of_device || is_event(item));
}

static const char *main_library_frame(const picked_work *picked, const struct work_place *place)
{
    const step_work *work = picked->work;
    name_id source = names_find(work->run->names, slice_of(place->name));
    MAP(struct frame_time {
        name_id key;
        double time_ns;
    }) frames = {0};
    EACH(item, &work->items) {
        if (!counts_towards_places(picked, item) || item->label->source != source || !item->label->library_source)
            continue;
        struct frame_time *frame = map_row(work->arena, &frames, &item->label->library_source);
        frame->time_ns += item->weight * (item->label->role == NODE_HOST_WAIT ? WAIT_NS * item->count : item->time_ns);
        if (frame->time_ns > MAIN_FRAME_SHARE * size_of_place(place))
            return name_text(work->run->names, frame->key);
    }
    return NULL;
}

work_places top_places(const picked_work *picked, place_kind kind)
{
    const step_work *work = picked->work;
    names *pool = names_new(work->arena);
    work_places places = {0};
    char separator = path_separator(work->run);
    EACH(item, &work->items) {
        if (!counts_towards_places(picked, item))
            continue;
        name_id id = names_add(pool, place_of(work, item->label, kind, separator));
        if (!id)
            continue;
        vec_extend(work->arena, &places, id);
        struct work_place *place = &places.at[id - 1];
        place->name = name_text(pool, id);
        place->time_ns += item->weight * item->time_ns;
        place->waits += item->label->role == NODE_HOST_WAIT ? item->weight * item->count : 0;
    }
    vec_sort(work->arena, &places, compare_places, NULL);
    size_t kept = 0;
    while (kept < MIN(places.count, MOST_PLACES) &&
           size_of_place(&places.at[kept]) > LEAST_PLACE_SHARE * size_of_place(places.at))
        kept++;
    places.count = kept;
    for (size_t at = 0; kind == PLACE_SOURCE && at < kept; at++)
        places.at[at].library = main_library_frame(picked, &places.at[at]);
    return places;
}

const char *name_places(const picked_work *picked)
{
    work_places places = top_places(picked, PLACE_MODULE);
    double all_ns = picked->names_device_time ? picked->device_ns : picked->device_ns + picked->host_ns, named_ns = 0;
    EACH(place, &places)
        named_ns += place->time_ns;
    places = named_ns > LEAST_PLACE_SHARE * all_ns ? places : top_places(picked, PLACE_OP);
    text words = {.arena = picked->work->arena};
    for (size_t at = 0; at < MIN(places.count, NAMED_PLACES); at++)
        text_printf(&words, at ? " and %.60s %s" : ": %.60s has %s", places.at[at].name,
                    as_duration(places.at[at].time_ns).text);
    return text_string(&words);
}
