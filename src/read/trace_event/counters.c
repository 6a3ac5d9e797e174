/* Counter records: each number among a record's arguments is a sample of one series. */
#include "read/trace_event/batch.h"

/* A series is told from others of its name by its pid. A pid that names a GPU is stored as this plus the GPU's number,
 * which is far above any real pid. */
#define FIRST_NAMED_GPU ((int64_t)1 << 62)

/* Kineto puts its hardware counters in processes named like "GPU 0 Counters". */
static int64_t emitter_of(slice pid)
{
    slice rest = pid, word, digits;
    int64_t gpu;
    bool names_gpu = slice_split(&rest, ' ', &word) && slice_is(word, "GPU") && slice_split(&rest, ' ', &digits) &&
                     parse_integer(digits, &gpu) && gpu >= 0 && gpu <= INT32_MAX;
    return names_gpu ? FIRST_NAMED_GPU + gpu : identifier_of(pid);
}

void add_counters(event_batch *batch, const json_record *record)
{
    trace *rows = batch->set.trace;
    int64_t emitter = emitter_of(batch->pid), time_ns;
    if (!field_ns(record, FIELD_TS, &time_ns))
        time_ns = UNKNOWN;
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
        if (slice_is(part, "rank"))
            continue; /* A tool that merges ranks added it. */
        if (part.length && !slice_is(part, "value") && !slice_is(part, text_string(name))) {
            text_add_char(name, '/');
            text_add_slice(name, part);
        }
        series_key spelled = {emitter, names_add(rows->names, text_slice(name)), 0};
        trace_add_sample(rows, map_intern(rows->arena, &rows->series, &spelled), time_ns, number);
    }
}

/* A counter belongs to the device that its pid names, or else to the only device that did any work. */
void place_counters(trace *whole)
{
    MAP(int64_t) working = {0};
    for (size_t at = 0; whole->series.count && at < whole->events.count; at++)
        map_intern(whole->arena, &working, &((int64_t){whole->events.at[at].device}));
    EACH(each, &whole->series) {
        int64_t emitter = each->key.emitter;
        int32_t device = (int32_t)(emitter & INT32_MAX);
        bool is_device =
            emitter == FIRST_NAMED_GPU + device ||
            (emitter == device && (map_find(&working, &emitter) != NONE || map_find(&whole->devices, &device) != NONE));
        each->device = is_device ? device : working.count == 1 ? (int32_t)working.at[0] : -1;
    }
}
