/* Adds rows to a trace. Times and names are checked here, so that every reader mends and counts bad ones alike, and
 * later stages can trust them. */
#include "trace/trace.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"

const char *const profiler_keys[PROFILER_COUNT] = {"unknown",  "kineto", "nsight",  "ascend",
                                                   "opledger", "xla",    "rocprof", "opledger-cupti"};
const char *const kind_names[KIND_COUNT] = {"compute", "comm", "copy"};
const char *const direction_names[COPY_COUNT] = {"unknown", "h2d", "d2h", "d2d", "h2h", "peer", "fill"};
const char *const host_memory_names[HOST_MEMORY_COUNT] = {NULL, "pageable", "pinned"};

trace *trace_new(arena *owner, names *shared, unsigned needs)
{
    trace *made = NEW(owner, trace);
    *made = (trace){.arena = owner,
                    .names = shared ? shared : names_new(owner),
                    .needs = needs,
                    .rank = UNKNOWN,
                    .world_size = UNKNOWN,
                    .pid = UNKNOWN,
                    .module_hint = "",
                    .op_hint = "",
                    .scratch = {.arena = owner}};
    trace_attributes(made, &(attributes){0});
    return made;
}

name_id trace_name(trace *to, slice bytes)
{
    bool too_long = bytes.length > LONGEST_NAME;
    name_id known = too_long ? NONE : names_find(to->names, bytes);
    if (known != NONE)
        return known;
    if (!too_long && utf8_is_valid(bytes))
        return names_add(to->names, bytes);

    text valid = {.arena = to->arena};
    text_add_valid(&valid, (slice){bytes.at, MIN(bytes.length, LONGEST_NAME)});
    size_t known_before = names_count(to->names);
    name_id mended = names_add(to->names, text_slice(&valid));
    vec_free(to->arena, &valid);
    if (mended >= known_before)
        trace_note(to, too_long ? ANOMALY_LONG_NAME : ANOMALY_INVALID_UTF8);
    return mended;
}

name_id trace_name_printf(trace *to, const char *format, ...)
{
    to->scratch.count = 0;
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&to->scratch, format, arguments);
    va_end(arguments);
    return trace_name(to, text_slice(&to->scratch));
}

link_id trace_large_link(trace *to, int64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    return LINK_IS_NAME | names_add(to->names, slice_of(digits));
}

int64_t trace_link_number(const trace *from, link_id link)
{
    int64_t number = (int64_t)link - 1;
    if (link & LINK_IS_NAME && !parse_integer(name_slice(from->names, link & ~LINK_IS_NAME), &number))
        return link;
    return number;
}

uint32_t trace_thread(trace *to, int64_t pid, int64_t tid)
{
    thread_key key = {pid, tid};
    uint32_t thread = map_intern(to->arena, &to->threads, &key);
    if (thread >= MOST_THREADS)
        fail(FAIL_INPUT, "%s: more than %u threads in one process; the file is probably damaged, so record it again",
             to->file ? to->file : "a trace", MOST_THREADS);
    return thread;
}

uint32_t trace_attributes(trace *to, const attributes *set)
{
    return map_intern(to->arena, &to->attributes, set);
}

void trace_name_device(trace *to, int32_t id, slice name)
{
    name_id interned = trace_name(to, name);
    map_row(to->arena, &to->devices, &id)->name = interned;
}

device_properties device_properties_of(int64_t memory_bytes, int64_t processors, int64_t major, int64_t minor)
{
    return (device_properties){
        .memory_bytes = MAX(memory_bytes, 0),
        .processors = processors > 0 && processors <= INT32_MAX ? (int32_t)processors : 0,
        .capability = major > 0 && major < 100 && minor >= 0 && minor < 10 ? (int32_t)(10 * major + minor) : 0};
}

void trace_describe_device(trace *to, int32_t id, device_properties properties)
{
    map_row(to->arena, &to->devices, &id)->properties = properties;
}

static const device_info *find_device(const trace *from, int32_t id)
{
    uint32_t row = map_find(&from->devices, &id);
    if (row != NONE)
        return &from->devices.at[row];
    /* ROCm can number a kernel's device otherwise than its list of devices does. */
    EACH(each, &from->devices)
        if (each->name != from->devices.at[0].name)
            return NULL;
    return from->devices.count ? from->devices.at : NULL;
}

device_properties trace_device_properties(const trace *from, int32_t id)
{
    const device_info *found = find_device(from, id);
    return found ? found->properties : (device_properties){0};
}

const char *trace_device_name(const trace *from, int32_t id)
{
    const device_info *found = find_device(from, id);
    return found ? name_text(from->names, found->name) : "";
}

void trace_note_at(trace *to, anomaly_code code, name_id subject, int64_t count, int64_t first_byte)
{
    assert(code < ANOMALY_COUNT);
    if (count <= 0)
        return;
    anomaly_key key = {code, subject};
    anomaly *row = map_row(to->arena, &to->anomalies, &key);
    if (!row->count)
        row->first_byte = first_byte;
    row->count = add_capped(row->count, count);
}

device_event event_between(int64_t start_ns, int64_t end_ns)
{
    return (device_event){
        .start_ns = start_ns, .end_ns = end_ns, .bytes = UNKNOWN, .received_ns = UNKNOWN, .task = NONE};
}

device_event copy_event(trace *to, copy_direction direction, int64_t bytes)
{
    static const char *const labels[COPY_COUNT] = {"Memcpy",      "Memcpy HtoD", "Memcpy DtoH", "Memcpy DtoD",
                                                   "Memcpy HtoH", "Memcpy PtoP", "Memset"};
    device_event copy = event_between(0, 0);
    copy.name = names_add(to->names, slice_of(labels[direction]));
    copy.kind = KIND_COPY;
    copy.direction = (uint8_t)direction;
    copy.bytes = bytes;
    return copy;
}

typedef enum { TIMES_USABLE, TIMES_ENDLESS, TIMES_REFUSED } times_status;

static inline times_status mend_times(trace *to, int64_t start_ns, int64_t *end_ns)
{
    if (!time_in_range(start_ns)) {
        trace_note(to, ANOMALY_TIME_OUT_OF_RANGE);
        return TIMES_REFUSED;
    }
    if (times_are_usable(start_ns, *end_ns))
        return TIMES_USABLE;
    bool endless = *end_ns == UNKNOWN || *end_ns > start_ns;
    trace_note(to, *end_ns == UNKNOWN ? ANOMALY_OPEN_RANGE
                   : endless          ? ANOMALY_HUGE_DURATION
                                      : ANOMALY_NEGATIVE_DURATION);
    *end_ns = start_ns;
    return endless ? TIMES_ENDLESS : TIMES_USABLE;
}

uint32_t trace_add_any_span(trace *to, span added)
{
    times_status status = mend_times(to, added.start_ns, &added.end_ns);
    if (status == TIMES_REFUSED)
        return NONE;
    assert(added.thread < to->threads.count && added.attributes < to->attributes.count);
    added.left_open = status == TIMES_ENDLESS;
    if (added.kind == SPAN_FRAME) {
        vec_push(to->arena, &to->frames, added);
        return NONE;
    }
    vec_push(to->arena, &to->spans, added);
    return (uint32_t)to->spans.count - 1;
}

uint32_t trace_add_event(trace *to, device_event added)
{
    assert(added.kind < KIND_COUNT && added.direction < COPY_COUNT && added.attributes < to->attributes.count);
    assert(!added.names_launch_span || added.launch_span < to->spans.count);
    if (!added.start_ns && !added.end_ns) {
        trace_note(to, ANOMALY_ZERO_TIME_EVENT);
        return NONE;
    }
    if (mend_times(to, added.start_ns, &added.end_ns) == TIMES_REFUSED)
        return NONE;
    if (!time_in_range(added.received_ns))
        added.received_ns = UNKNOWN;
    if (added.bytes < 0)
        added.bytes = UNKNOWN;
    vec_push(to->arena, &to->events, added);
    return (uint32_t)to->events.count - 1;
}

void trace_add_overhead(trace *to, overhead added)
{
    if (times_are_usable(added.start_ns, added.end_ns))
        vec_push(to->arena, &to->overheads, added);
}

void trace_add_allocation(trace *to, allocation added)
{
    if (time_in_range(added.time_ns) && added.bytes != UNKNOWN)
        vec_push(to->arena, &to->allocations, added);
    else
        trace_note(to, ANOMALY_SKIPPED_EVENT);
}

uint32_t trace_series(trace *to, int64_t emitter, slice spelling)
{
    series_key key = {emitter, trace_name(to, spelling), 0};
    return map_intern(to->arena, &to->series, &key);
}

void trace_add_sample(trace *to, uint32_t series_at, int64_t time_ns, double number)
{
    assert(series_at < to->series.count);
    if (time_in_range(time_ns) && isfinite(number))
        vec_push(to->arena, &to->samples, (sample){time_ns, number, series_at});
    else
        trace_note(to, ANOMALY_SKIPPED_SAMPLE);
}

int64_t trace_first_ns(const trace *whole)
{
    int64_t first_ns = INT64_MAX;
    EACH(each, &whole->spans)
        first_ns = each->kind == SPAN_FRAME ? first_ns : MIN(first_ns, each->start_ns);
    EACH(each, &whole->events)
        first_ns = MIN(first_ns, each->start_ns);
    return first_ns == INT64_MAX ? 0 : first_ns;
}

bool trace_has_ops(const trace *whole)
{
    EACH(each, &whole->spans)
        if (each->kind == SPAN_OP)
            return true;
    return false;
}

static bool has_open_spans(const trace *whole)
{
    return map_find(&whole->anomalies, &((anomaly_key){ANOMALY_OPEN_RANGE, 0})) != NONE ||
           map_find(&whole->anomalies, &((anomaly_key){ANOMALY_HUGE_DURATION, 0})) != NONE;
}

static void close_open_spans(trace *whole)
{
    int64_t last_ns = -TIME_LIMIT_NS;
    EACH(each, &whole->spans)
        last_ns = MAX(last_ns, each->end_ns);
    EACH(each, &whole->frames)
        last_ns = MAX(last_ns, each->end_ns);
    EACH(each, &whole->spans)
        if (each->left_open)
            each->end_ns = last_ns;
    EACH(each, &whole->frames)
        if (each->left_open)
            each->end_ns = last_ns;
}

void trace_finish(trace *whole)
{
    if (has_open_spans(whole))
        close_open_spans(whole);
}
