/* Moves a part's rows into the whole trace, and translates the ids of their names, threads and attributes on the
 * way. */
#include "trace/part.h"

#include <assert.h>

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

static void move_spans(trace_part *part, trace *whole, const span *from, size_t count, span *to)
{
    for (size_t i = 0; i < count; i++) {
        span moved = from[i];
        moved.name = moved_name(part, whole, moved.name);
        moved.link = moved_link(part, whole, moved.link);
        moved.thread = moved_thread(part, whole, moved.thread);
        if (moved.attributes)
            moved.attributes = moved_attributes(part, whole, moved.attributes);
        to[i] = moved;
    }
}

void part_move(trace_part *part, trace *whole)
{
    trace *rows = part->rows;
    /* Rows that name other rows cannot move, so a reader adds them to the whole. */
    assert(!rows->stated_ops.count && !rows->counts.count && !rows->request_parts.count);
    vec_extend(rows->arena, &part->names, names_count(rows->names));
    vec_extend(rows->arena, &part->threads, rows->threads.count);
    vec_extend(rows->arena, &part->attributes, rows->attributes.count);

    vec_reserve(whole->arena, &whole->spans, rows->spans.count);
    move_spans(part, whole, rows->spans.at, rows->spans.count, whole->spans.at + whole->spans.count);
    whole->spans.count += rows->spans.count;
    vec_reserve(whole->arena, &whole->frames, rows->frames.count);
    move_spans(part, whole, rows->frames.at, rows->frames.count, whole->frames.at + whole->frames.count);
    whole->frames.count += rows->frames.count;
    EACH(each, &rows->overheads)
        each->name = moved_name(part, whole, each->name);
    vec_append(whole->arena, &whole->overheads, rows->overheads.at, rows->overheads.count);

    EACH(event, &rows->events) {
        event->name = moved_name(part, whole, event->name);
        event->correlation = moved_link(part, whole, event->correlation);
        if (event->attributes)
            event->attributes = moved_attributes(part, whole, event->attributes);
    }
    vec_append(whole->arena, &whole->events, rows->events.at, rows->events.count);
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
    part_discard(part);
}

void part_discard(trace_part *part)
{
    trace *rows = part->rows;
    rows->spans.count = rows->frames.count = rows->events.count = rows->arrows.count = rows->samples.count =
        rows->allocations.count = rows->overheads.count = rows->waits.count = 0;
    rows->capture_options = 0;
    if (rows->anomalies.count)
        map_clear(&rows->anomalies);
}
