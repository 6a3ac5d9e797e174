/* Finds the bars that the critical path, each finding and each change concern.
 *
 * A replayed step is lit exactly: its graph says when each node that a fix would change was recorded. Any other step
 * has no graph, so its device events are lit where their names and owners are those of such nodes. Idle time is no
 * node, and is lit by its cause, as are the spans whose names tell that cause. */
#include "analysis/replay/changes.h"
#include "analysis/replay/marks.h"
#include "analysis/timeline/timeline.h"
#include "base/sort.h"

typedef struct {
    interval recorded;
    light_set lights;
} lit_stretch;

typedef struct {
    track_key key;
    VEC(lit_stretch) stretches; /* By start. */
} lit_track;

typedef struct {
    name_id kernel, op, module; /* In the run's pool. */
    uint32_t phase;
} event_names;

typedef struct lit_process {
    MAP(lit_track) tracks;
    MAP(struct lit_names {
        event_names key;
        light_set lights;
    }) by_names;
    light_set of_idle[DETAIL_COUNT][2]; /* By detail, and by whether the gap is short. */
    light_set of_communication;
} lit_process;

static light_set only(size_t light_at)
{
    return (light_set)1 << light_at;
}

static const replay_member *member_of(const prediction *real, const digest *one)
{
    for (size_t at = 0; !real->refusal && one->graph.intervals.count && at < real->model->members.count; at++)
        if (real->model->members.at[at].graph == &one->graph)
            return &real->model->members.at[at];
    return NULL;
}

bool is_step_replayed(const prediction *real, const digest *one, int64_t number)
{
    const replay_member *member = member_of(real, one);
    for (size_t at = 0; member && at < member->steps.count; at++)
        if (member->graph->steps.at[member->steps.at[at]].number == number)
            return true;
    return false;
}

static void list_lights(timeline *made)
{
    const diagnosis *found = made->found;
    vec_push(made->arena, &made->lights, (light){0});
    EACH(each, &found->findings)
        vec_push(made->arena, &made->lights,
                 (light){each, each->picked && found->work.model ? change_of(each->picked, NULL) : (change){0}});
    change_list changes = found->real->refusal ? (change_list){0} : candidate_changes(found->real);
    EACH(each, &changes)
        vec_push(made->arena, &made->lights, (light){NULL, *each});
    made->lights.count = MIN(made->lights.count, MOST_LIGHTS);
}

/* A fix that only closes the gaps between kernels does not concern the kernels themselves. */
static light_set lights_of_label(const timeline *made, const replay_member *member, const node_label *label)
{
    light_set lights = 0;
    EACH(each, &made->lights) {
        label_change effect = NO_CHANGE;
        if (each->fix.apply)
            each->fix.apply(each->fix.context, member, label, OUTLOOK_LIKELY, &effect);
        lights |= effect.is_gone || effect.time_scale != 1 ? only((size_t)(each - made->lights.at)) : 0;
    }
    return lights;
}

static void light_names(const timeline *made, lit_process *lit, const node_label *label, light_set lights)
{
    event_names key = {label->kernel, label->op, label->module, label->phase};
    if (lights && label->role == NODE_EVENT)
        map_row(made->arena, &lit->by_names, &key)->lights |= lights;
}

/* The graph does not say which thread ran a collective on the host, so the spans of every thread are sought here. */
#define HOST_COLLECTIVES ((track_key){0, HOST_DEVICE, TRACK_STREAM})

static track_key track_of_lane(const graph_lane *lane)
{
    return !lane->is_stream              ? (track_key){lane->id, 0, TRACK_THREAD}
           : lane->device == HOST_DEVICE ? HOST_COLLECTIVES
                                         : (track_key){lane->id, lane->device, TRACK_STREAM};
}

static void light_stretch(const timeline *made, lit_process *lit, const graph_lane *lane, lit_stretch added)
{
    track_key key = track_of_lane(lane);
    if (!added.lights || added.recorded.start_ns > added.recorded.end_ns)
        return;
    lit_track *track = map_row(made->arena, &lit->tracks, &key);
    vec_push(made->arena, &track->stretches, added);
}

/* Adds up for how long each light shines in some stretch of time. */
typedef struct {
    light_set seen;
    double lit_ns[MOST_LIGHTS];
} light_tally;

static void tally_lights(light_tally *tally, light_set lights, double time_ns)
{
    for (; lights; lights &= lights - 1) {
        size_t at = (size_t)__builtin_ctzll(lights);
        tally->lit_ns[at] = (tally->seen & only(at) ? tally->lit_ns[at] : 0) + time_ns;
        tally->seen |= only(at);
    }
}

static light_set lights_of_most(const light_tally *tally, double whole_ns)
{
    light_set most = 0;
    for (light_set left = tally->seen; left; left &= left - 1)
        most |= 2 * tally->lit_ns[__builtin_ctzll(left)] >= whole_ns ? only((size_t)__builtin_ctzll(left)) : 0;
    return most;
}

/* The host nodes between two anchors share one interval, and a wait has none: it fills the hole that they leave. */
static void light_nodes(const timeline *made, lit_process *lit, const graph *whole, const light_set *of_labels)
{
    struct thread_state {
        int64_t end_ns;
        light_set waits;
        bool has_begun;
    } *threads = NEW_ARRAY(made->arena, struct thread_state, whole->lanes.count);
    for (uint32_t node = 0; node < whole->nodes.count;) {
        const node_label *label = node_label_of(whole, node);
        const graph_lane *lane = &whole->lanes.at[label->lane];
        struct thread_state *thread = &threads[label->lane];
        interval recorded = whole->intervals.at[node];
        light_set own = of_labels[whole->nodes.at[node].label];
        if (label->role != NODE_HOST) {
            thread->waits |= label->role == NODE_HOST_WAIT ? own : 0;
            light_stretch(made, lit, lane, (lit_stretch){recorded, label->role == NODE_EVENT ? own : 0});
            node++;
            continue;
        }
        light_tally tally;
        tally.seen = 0;
        for (;
             node < whole->nodes.count && node_label_of(whole, node)->role == NODE_HOST &&
             node_label_of(whole, node)->lane == label->lane && whole->intervals.at[node].start_ns == recorded.start_ns;
             node++)
            tally_lights(&tally, of_labels[whole->nodes.at[node].label], whole->nodes.at[node].host.duration_ns);
        if (thread->has_begun)
            light_stretch(made, lit, lane, (lit_stretch){{thread->end_ns, recorded.start_ns}, thread->waits});
        light_stretch(made, lit, lane,
                      (lit_stretch){recorded, lights_of_most(&tally, (double)(recorded.end_ns - recorded.start_ns))});
        *thread = (struct thread_state){recorded.end_ns, 0, true};
    }
}

static void light_replayed_work(const timeline *made, lit_process *lit, const replay_member *member)
{
    const graph *whole = member->graph;
    light_set *of_labels = NEW_ARRAY(made->arena, light_set, whole->labels.count);
    for (size_t at = 0; at < whole->labels.count; at++) {
        const node_label *label = &whole->labels.at[at];
        bool is_collective = label->role == NODE_EVENT && label->kind == KIND_COMM;
        of_labels[at] = lights_of_label(made, member, label) | (is_collective ? lit->of_communication : 0);
        light_names(made, lit, label, of_labels[at]);
    }
    light_nodes(made, lit, whole, of_labels);
}

/* Without a replay, a finding still picks rows of the ledger. */
static void light_ledger_work(const timeline *made, lit_process *lit)
{
    const step_work *work = &made->found->work;
    for (size_t at = 0; !work->model && at < made->lights.count; at++) {
        const picked_work *picked = made->lights.at[at].finding ? made->lights.at[at].finding->picked : NULL;
        for (size_t item = 0; picked && item < work->items.count; item++)
            light_names(made, lit, work->items.at[item].label, picked->is_picked[item] ? only(at) : 0);
    }
}

/* The idle time that a finding gives as its evidence, and the collectives in which other ranks wait for its cause. */
static void light_symptoms(const timeline *made, lit_process *lit)
{
    enum { LONG_GAPS = 1 << 0, SHORT_GAPS = 1 << 1, ALL_GAPS = LONG_GAPS | SHORT_GAPS };
    static const struct {
        const char *code;
        gap_detail detail;
        unsigned gaps;
    } causes[] = {
        {"data_loading", DETAIL_DATA, ALL_GAPS},
        {"compilation", DETAIL_COMPILATION, ALL_GAPS},
        {"allocation", DETAIL_ALLOCATION, ALL_GAPS},
        {"garbage_collection", DETAIL_COLLECTION, ALL_GAPS},
        {"host_synchronisation", DETAIL_AFTER_SYNC, ALL_GAPS},
        {"host_work", DETAIL_OPS, LONG_GAPS},
        {"host_work", DETAIL_PYTHON, LONG_GAPS},
        {"launch_bound", DETAIL_OPS, SHORT_GAPS},
        {"launch_bound", DETAIL_PYTHON, SHORT_GAPS},
    };
    for (size_t at = 0; at < made->lights.count; at++) {
        const finding *one = made->lights.at[at].finding;
        for (size_t row = 0; one && row < COUNT_OF(causes); row++)
            for (unsigned is_short = 0; is_short < 2; is_short++)
                if (!strcmp(one->code, causes[row].code) && causes[row].gaps >> is_short & 1)
                    lit->of_idle[causes[row].detail][is_short] |= only(at);
        if (one && !one->picked && is_one_of(slice_of(one->code), "straggler|slow_stage|pipeline_bubble"))
            lit->of_communication |= only(at);
    }
}

static void add_path_bar(const timeline *made, const shown_process *process, track_key key, const path_mark *mark)
{
    EACH(step, &process->excerpt->steps)
        if (mark->recorded.start_ns < step->end_ns && mark->recorded.end_ns > step->start_ns)
            add_bar(step, made->arena, key,
                    (bar){.start_ns = MAX(mark->recorded.start_ns, step->start_ns),
                          .end_ns = MIN(mark->recorded.end_ns, step->end_ns)});
}

static void light_path(timeline *made)
{
    const prediction *real = made->found->real;
    const char *obstacle = real->refusal;
    for (size_t at = 0; !obstacle && at < real->model->members.count; at++)
        if (!real->model->members.at[at].graph->intervals.count)
            obstacle = "some ranks are given as digests";
    if (obstacle) {
        vec_push(made->arena, &made->notes,
                 arena_printf(made->arena, "no critical path is drawn, because %s", obstacle));
        return;
    }
    path_marks marks = mark_critical_paths(real);
    size_t drawn = 0;
    EACH(process, &made->processes) {
        EACH(mark, &marks) {
            if (mark->member->graph != &process->excerpt->digest->graph)
                continue;
            drawn++;
            const graph_lane *lane = &mark->member->graph->lanes.at[mark->label->lane];
            if (!lane->is_stream)
                add_path_bar(made, process, (track_key){lane->id, 0, TRACK_PATH}, mark);
            else if (mark->label->kind == KIND_COMM)
                add_path_bar(made, process, (track_key){track_of_lane(lane).id, lane->device, TRACK_TRANSFERS}, mark);
            if (lane->is_stream)
                light_stretch(made, process->lights, lane, (lit_stretch){mark->recorded, only(LIGHT_OF_PATH)});
        }
    }
    if (drawn < marks.count)
        vec_push(made->arena, &made->notes, "the critical path also runs through ranks that are not drawn");
}

static int compare_starts(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const lit_stretch *)a)->recorded.start_ns, ((const lit_stretch *)b)->recorded.start_ns);
}

void find_lights(timeline *made)
{
    list_lights(made);
    EACH(process, &made->processes) {
        lit_process *lit = process->lights = NEW(made->arena, lit_process);
        const replay_member *member = member_of(made->found->real, process->excerpt->digest);
        light_symptoms(made, lit);
        if (member)
            light_replayed_work(made, lit, member);
        light_ledger_work(made, lit);
    }
    light_path(made);
    EACH(process, &made->processes)
        EACH(track, &process->lights->tracks)
            vec_sort(made->arena, &track->stretches, compare_starts, NULL);
}

/* The first stretch that starts at or after the time. */
static size_t seek_stretch(const lit_track *track, int64_t time_ns)
{
    size_t from = 0;
    for (size_t to = track->stretches.count; from < to;) {
        size_t middle = from + (to - from) / 2;
        if (track->stretches.at[middle].recorded.start_ns < time_ns)
            from = middle + 1;
        else
            to = middle;
    }
    return from;
}

/* The path takes only the end of a collective that waited, so a stretch need share only one edge with its event. */
static light_set lights_of_events(const lit_track *track, const bar *one)
{
    light_set lights = 0;
    for (size_t at = seek_stretch(track, one->start_ns);
         at < track->stretches.count && track->stretches.at[at].recorded.start_ns <= one->end_ns; at++) {
        interval recorded = track->stretches.at[at].recorded;
        bool is_its = recorded.start_ns == one->start_ns || recorded.end_ns == one->end_ns ||
                      (one->count > 1 && recorded.end_ns < one->end_ns);
        lights |= is_its ? track->stretches.at[at].lights : 0;
    }
    return lights;
}

/* A span is lit by what shines on most of it. */
static light_set lights_of_span(const lit_track *track, const bar *one)
{
    light_tally tally;
    tally.seen = 0;
    size_t first = seek_stretch(track, one->start_ns);
    for (size_t at = first ? first - 1 : 0;
         at < track->stretches.count && track->stretches.at[at].recorded.start_ns < one->end_ns; at++) {
        const lit_stretch *each = &track->stretches.at[at];
        int64_t shared_ns = MIN(each->recorded.end_ns, one->end_ns) - MAX(each->recorded.start_ns, one->start_ns);
        tally_lights(&tally, shared_ns > 0 ? each->lights : 0, (double)shared_ns);
    }
    return lights_of_most(&tally, (double)(one->end_ns - one->start_ns));
}

static light_set lights_by_names(const timeline *made, const shown_process *process, const bar *one)
{
    const names *pool = made->found->real->run->names, *own = process->excerpt->names;
    const bar_subject *subject = &process->excerpt->subjects.at[one->subject];
    const bar_owner *owner = &process->excerpt->owners.at[one->owner];
    event_names key = {names_find(pool, name_slice(own, subject->name)), names_find(pool, name_slice(own, subject->op)),
                       names_find(pool, name_slice(own, owner->module)), owner->phase};
    uint32_t at = map_find(&process->lights->by_names, &key);
    return at == NONE ? 0 : process->lights->by_names.at[at].lights;
}

light_set lights_of_bar(const timeline *made, const shown_part *part, const track_key *track, const bar *one)
{
    if (is_outline(track->type))
        return 0;
    const lit_process *lit = part->process->lights;
    const bar_subject *subject = &part->process->excerpt->subjects.at[one->subject];
    if (track->type == TRACK_IDLE)
        return lit->of_idle[subject->detail][subject->is_short_gap];
    uint32_t at =
        map_find(&lit->tracks, track->type == TRACK_STREAM ? track : &((track_key){track->id, 0, TRACK_THREAD}));
    if (track->type != TRACK_STREAM) {
        uint32_t collectives =
            one->count == 1 && track->type == TRACK_THREAD ? map_find(&lit->tracks, &HOST_COLLECTIVES) : NONE;
        return lit->of_idle[subject->detail][false] | (at == NONE ? 0 : lights_of_span(&lit->tracks.at[at], one)) |
               (collectives == NONE ? 0 : lights_of_events(&lit->tracks.at[collectives], one));
    }
    light_set symptoms = subject->shape == SHAPE_COMM ? lit->of_communication : 0;
    if (!part->is_replayed)
        return symptoms | lights_by_names(made, part->process, one);
    return symptoms | (at == NONE ? 0 : lights_of_events(&lit->tracks.at[at], one));
}
