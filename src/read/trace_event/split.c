/* Copies the rows of a merged file into one trace for each rank. They share the file's names, so only threads,
 * attributes and series get new ids. */
#include <assert.h>

#include "read/trace_event/ranks.h"

static uint32_t copied_thread(trace *to, const trace *from, uint32_t thread)
{
    return trace_thread(to, from->threads.at[thread].pid, from->threads.at[thread].tid);
}

static uint32_t copied_attributes(trace *to, const trace *from, uint32_t row)
{
    return row ? trace_attributes(to, &from->attributes.at[row]) : 0;
}

static span copied_span(trace *to, const trace *from, span original)
{
    original.thread = copied_thread(to, from, original.thread);
    original.attributes = copied_attributes(to, from, original.attributes);
    return original;
}

static void copy_row(event_set *rank, const event_set *file, row_list list, uint32_t at)
{
    trace *to = rank->trace;
    const trace *from = file->trace;
    switch (list) {
    case ROWS_SPANS:
        vec_push(to->arena, &to->spans, copied_span(to, from, from->spans.at[at]));
        vec_push(to->arena, &rank->external_ids, at < file->external_ids.count ? file->external_ids.at[at] : 0);
        break;
    case ROWS_FRAMES:
        vec_push(to->arena, &to->frames, copied_span(to, from, from->frames.at[at]));
        break;
    case ROWS_OVERHEADS:
        vec_push(to->arena, &to->overheads, from->overheads.at[at]);
        break;
    case ROWS_EVENTS:
        assert(!from->events.at[at].names_launch_span);
        vec_push(to->arena, &to->events, from->events.at[at]);
        vec_last(&to->events).attributes = copied_attributes(to, from, from->events.at[at].attributes);
        break;
    case ROWS_ARROWS:
        vec_push(to->arena, &to->arrows, from->arrows.at[at]);
        vec_last(&to->arrows).thread = copied_thread(to, from, from->arrows.at[at].thread);
        break;
    case ROWS_WAITS:
        vec_push(to->arena, &to->waits, from->waits.at[at]);
        break;
    case ROWS_ALLOCATIONS:
        vec_push(to->arena, &to->allocations, from->allocations.at[at]);
        vec_last(&to->allocations).thread = copied_thread(to, from, from->allocations.at[at].thread);
        break;
    case ROWS_SAMPLES: {
        sample each = from->samples.at[at];
        const series *original = &from->series.at[each.series];
        each.series = map_intern(to->arena, &to->series, &original->key);
        to->series.at[each.series] = *original;
        vec_push(to->arena, &to->samples, each);
        break;
    }
    default:
        vec_push(to->arena, &rank->loose, file->loose.at[at]);
    }
}

/* A merged file keeps the header of one rank. All but its rank holds for the others too. */
static trace *add_rank(reading *job, const trace *whole, int64_t stated_rank)
{
    trace *added = reading_add_trace(job);
    added->rank = stated_rank;
    added->world_size = whole->world_size;
    added->epoch_ns = whole->epoch_ns;
    added->capture_options = whole->capture_options;
    added->profiler = whole->profiler;
    added->measured_step_ns = whole->measured_step_ns;
    return added;
}

static void name_used_devices(trace *rank, const trace *whole)
{
    EACH(event, &rank->events) {
        if (map_find(&rank->devices, &event->device) != NONE)
            continue;
        trace_name_device(rank, event->device, slice_of(trace_device_name(whole, event->device)));
        trace_describe_device(rank, event->device, trace_device_properties(whole, event->device));
    }
}

event_set_list split_ranks(reading *job, event_set *file, const division *ranks)
{
    trace *whole = file->trace;
    assert(job->traces.count == 1 && job->traces.at[0] == whole && ranks->rank_count > 1);
    event_set_list sets = {0};
    for (uint32_t at = 0; at < ranks->rank_count; at++)
        vec_push(job->arena, &sets, (event_set){.trace = add_rank(job, whole, ranks->stated_ranks[at])});
    memmove(job->traces.at, job->traces.at + 1, --job->traces.count * sizeof(trace *));

    uint32_t counts[ROW_LISTS];
    count_rows(file, counts);
    for (row_list list = 0; list < ROW_LISTS; list++)
        for (uint32_t at = 0; at < counts[list]; at++)
            copy_row(&sets.at[ranks->owners[list][at]], file, list, at);
    EACH(each, &sets)
        name_used_devices(each->trace, whole);
    vec_free(job->arena, &whole->spans);
    vec_free(job->arena, &whole->frames);
    vec_free(job->arena, &whole->events);

    /* What was odd about the file is told once, with its first rank. */
    EACH(found, &whole->anomalies)
        trace_note_at(sets.at[0].trace, found->key.code, found->key.subject, found->count, found->first_byte);
    trace_note_at(sets.at[0].trace, ANOMALY_MERGED_RANKS, 0, ranks->rank_count, -1);
    return sets;
}
