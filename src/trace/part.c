/* Moves a part's rows into the whole trace, and translates the ids of their names, threads and attributes on the
 * way. */
#include "trace/part.h"

#include <assert.h>

#include "base/huge_pages.h"

void part_init(trace_part *part, arena *owner, unsigned needs)
{
    *part = (trace_part){.rows = trace_new(owner, NULL, needs)};
}

static inline name_id moved_name(trace_part *part, trace *whole, name_id name)
{
    if (!part->names.at[name])
        part->names.at[name] = 1 + trace_name(whole, name_slice(part->rows->names, name));
    return part->names.at[name] - 1;
}

static inline link_id moved_link(trace_part *part, trace *whole, link_id link)
{
    return link & LINK_IS_NAME ? LINK_IS_NAME | moved_name(part, whole, link & ~LINK_IS_NAME) : link;
}

static inline uint32_t moved_thread(trace_part *part, trace *whole, uint32_t thread)
{
    if (!part->threads.at[thread]) {
        thread_key key = part->rows->threads.at[thread];
        part->threads.at[thread] = 1 + trace_thread(whole, key.pid, key.tid);
    }
    return part->threads.at[thread] - 1;
}

name_id part_moved_name(trace_part *part, trace *whole, name_id name)
{
    return moved_name(part, whole, name);
}

static uint32_t moved_attributes(trace_part *part, trace *whole, uint32_t id)
{
    if (!part->attributes.at[id]) {
        union {
            attributes set;
            name_id fields[sizeof(attributes) / sizeof(name_id)];
        } moved = {part->rows->attributes.at[id]};
        for (size_t i = 0; i < COUNT_OF(moved.fields); i++)
            moved.fields[i] = moved_name(part, whole, moved.fields[i]);
        part->attributes.at[id] = 1 + trace_attributes(whole, &moved.set);
    }
    return part->attributes.at[id] - 1;
}

static inline bool has_id(const u32_vec *ids, uint32_t own)
{
    return own < ids->count && ids->at[own];
}

static inline bool is_known(const trace_part *part, const span *one)
{
    return has_id(&part->names, one->name) && has_id(&part->threads, one->thread) && !(one->link & LINK_IS_NAME) &&
           (!one->attributes || has_id(&part->attributes, one->attributes));
}

static size_t count_known(const trace_part *part, const span *spans, size_t count)
{
    size_t known = 0;
    while (known < count && is_known(part, &spans[known]))
        known++;
    return known;
}

void part_prepare(trace_part *part)
{
    part->known_spans = count_known(part, part->rows->spans.at, part->rows->spans.count);
    part->known_frames = count_known(part, part->rows->frames.at, part->rows->frames.count);
}

static void admit_spans(trace_part *part, trace *whole, const span *spans, size_t first, size_t count)
{
    for (size_t i = first; i < count; i++) {
        const span *each = &spans[i];
        if (is_known(part, each))
            continue;
        moved_name(part, whole, each->name);
        moved_link(part, whole, each->link);
        moved_thread(part, whole, each->thread);
        if (each->attributes)
            moved_attributes(part, whole, each->attributes);
    }
}

static inline link_id admitted_link(const trace_part *part, link_id link)
{
    return link & LINK_IS_NAME ? LINK_IS_NAME | (part->names.at[link & ~LINK_IS_NAME] - 1) : link;
}

static inline uint32_t admitted_attributes(const trace_part *part, uint32_t id)
{
    return id ? part->attributes.at[id] - 1 : 0;
}

static void copy_spans(const trace_part *part, const span *from, size_t count, span *to, size_t first)
{
    for (size_t i = 0; i < count; i++) {
        span *moved = memcpy(&to[first + i], &from[i], sizeof *to);
        moved->name = part->names.at[from[i].name] - 1;
        moved->link = admitted_link(part, from[i].link);
        moved->attributes = admitted_attributes(part, from[i].attributes);
        moved->thread = part->threads.at[from[i].thread] - 1;
    }
}

typedef struct {
    const trace *rows;
    trace *whole;
} growing;

static void grow_whole(void *context)
{
    const growing *job = context;
    vec_reserve_huge(job->whole->arena, &job->whole->spans, job->rows->spans.count);
    vec_reserve_huge(job->whole->arena, &job->whole->frames, job->rows->frames.count);
    vec_reserve_huge(job->whole->arena, &job->whole->events, job->rows->events.count);
}

#define LACKS_ROOM(whole, rows, list)                                                                                  \
    (!(whole)->list.at || (whole)->list.count + (rows)->list.count > (whole)->list.capacity)

static void make_places(trace_part *part, trace *whole, pthread_rwlock_t *growth)
{
    const trace *rows = part->rows;
    if (LACKS_ROOM(whole, rows, spans) || LACKS_ROOM(whole, rows, frames) || LACKS_ROOM(whole, rows, events)) {
        failure caught;
        pthread_rwlock_wrlock(growth);
        bool has_grown = attempt(grow_whole, &(growing){rows, whole}, &caught);
        pthread_rwlock_unlock(growth);
        if (!has_grown)
            fail_again(&caught);
    }
    part->first_span = whole->spans.count;
    part->first_frame = whole->frames.count;
    part->first_event = whole->events.count;
    whole->spans.count += rows->spans.count;
    whole->frames.count += rows->frames.count;
    whole->events.count += rows->events.count;
}

void part_admit(trace_part *part, trace *whole, pthread_rwlock_t *growth)
{
    trace *rows = part->rows;
    /* Rows that name other rows cannot move, so a reader adds them to the whole. */
    assert(!rows->stated_ops.count && !rows->counts.count && !rows->request_parts.count);
    vec_extend(rows->arena, &part->names, names_count(rows->names));
    vec_extend(rows->arena, &part->threads, rows->threads.count);
    vec_extend(rows->arena, &part->attributes, rows->attributes.count);

    make_places(part, whole, growth);
    admit_spans(part, whole, rows->spans.at, part->known_spans, rows->spans.count);
    admit_spans(part, whole, rows->frames.at, part->known_frames, rows->frames.count);
    EACH(each, &rows->overheads)
        each->name = moved_name(part, whole, each->name);
    vec_append(whole->arena, &whole->overheads, rows->overheads.at, rows->overheads.count);

    EACH(event, &rows->events) {
        event->name = moved_name(part, whole, event->name);
        event->correlation = moved_link(part, whole, event->correlation);
        if (event->attributes)
            event->attributes = moved_attributes(part, whole, event->attributes);
    }
    EACH(arrow, &rows->arrows) {
        arrow->id = moved_link(part, whole, arrow->id);
        arrow->thread = moved_thread(part, whole, arrow->thread);
    }
    vec_append(whole->arena, &whole->arrows, rows->arrows.at, rows->arrows.count);
    EACH(each, &rows->waits) {
        each->call = moved_link(part, whole, each->call);
        each->event_call = moved_link(part, whole, each->event_call);
    }
    vec_append(whole->arena, &whole->waits, rows->waits.at, rows->waits.count);
    EACH(each, &rows->allocations)
        each->thread = moved_thread(part, whole, each->thread);
    vec_append(whole->arena, &whole->allocations, rows->allocations.at, rows->allocations.count);
    EACH(each, &rows->samples) {
        series_key key = rows->series.at[each->series].key;
        each->series = trace_series(whole, key.emitter, name_slice(rows->names, key.name));
    }
    vec_append(whole->arena, &whole->samples, rows->samples.at, rows->samples.count);
    EACH(found, &rows->anomalies)
        trace_note_at(whole, found->key.code, moved_name(part, whole, found->key.subject), found->count,
                      found->first_byte);
    whole->capture_options |= rows->capture_options;
}

void part_finish(trace_part *part, trace *whole, pthread_rwlock_t *growth)
{
    const trace *rows = part->rows;
    pthread_rwlock_rdlock(growth);
    copy_spans(part, rows->spans.at, rows->spans.count, whole->spans.at, part->first_span);
    copy_spans(part, rows->frames.at, rows->frames.count, whole->frames.at, part->first_frame);
    if (rows->events.count)
        memcpy(whole->events.at + part->first_event, rows->events.at, rows->events.count * sizeof *rows->events.at);
    pthread_rwlock_unlock(growth);
    part_discard(part);
}

void part_discard(trace_part *part)
{
    trace *rows = part->rows;
    rows->spans.count = rows->frames.count = rows->events.count = rows->arrows.count = rows->samples.count =
        rows->allocations.count = rows->overheads.count = rows->waits.count = 0;
    rows->capture_options = 0;
    part->known_spans = part->known_frames = 0;
    if (rows->anomalies.count)
        map_clear(&rows->anomalies);
}
