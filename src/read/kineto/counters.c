/* Counter events: each number among a record's arguments is a sample of one series. */
#include "read/kineto/batch.h"
#include "trace/metric.h"

void kineto_add_counters(kineto_batch *batch, const json_record *record, int64_t emitter, int64_t time_ns)
{
    json_token whole = {record->start, (uint32_t)(record->end - record->start), JSON_OBJECT};
    json_cursor members = json_enter(json_get(whole, "args"));
    for (json_token key, member; json_next_member(&members, &key, &member);) {
        double number;
        if (!parse_real(json_slice(member), &number))
            continue;
        text *name = &batch->formatted;
        name->count = 0;
        text_add_slice(name, json_text(record_get(record, FIELD_NAME), &batch->scratch));
        slice part = json_text(key, &batch->scratch);
        if (!slice_is(part, "value") && !slice_is(part, text_string(name))) {
            text_add_char(name, '/');
            text_add_slice(name, part);
        }
        trace *rows = batch->part.rows;
        series_key spelled = {emitter, names_add(rows->names, text_slice(name)), 0};
        trace_add_sample(rows, map_intern(rows->arena, &rows->series, &spelled), time_ns, number);
    }
}

void kineto_place_counters(trace *whole)
{
    MAP(int64_t) devices = {0};
    for (size_t at = 0; whole->series.count && at < whole->events.count; at++)
        map_intern(whole->arena, &devices, &((int64_t){whole->events.at[at].device}));
    EACH(each, &whole->series) {
        int32_t emitter = (int32_t)(each->key.emitter & INT32_MAX);
        bool is_device = map_find(&devices, &each->key.emitter) != NONE || map_find(&whole->devices, &emitter) != NONE;
        each->device = is_device ? emitter : devices.count == 1 ? (int32_t)devices.at[0] : -1;
    }
}
