/* A report is a list of calls, each a set of named metrics. The JSON and the CSV differ only in how they spell that, so
 * both feed take_metric() and add_call(). */
#include "read/tvm/tvm.h"

#include <stdlib.h>

#include "base/sort.h"
#include "io/csv.h"
#include "read/json_repairs.h"
#include "semantics/report_row.h"

#define CSV_HEADINGS "name|duration (us)"
#define DURATION "Duration (us)"
enum { LARGEST_REPORT = 1 << 30 };
/* A row's Count becomes that many calls, so a fuzzer would spend its time on a few bytes that ask for millions. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { MOST_CALLS = 1 << 12 };
#else
enum { MOST_CALLS = 1 << 24 };
#endif

typedef enum { METRIC_TEXT, METRIC_COUNT, METRIC_RATIO } metric_type;

typedef struct {
    trace *trace;
    int64_t end_ns; /* of the calls so far */
    text key, content, notes;

    /* The call in hand: */
    name_id name;
    int64_t duration_ns, merged;
    attributes set;
    VEC(span_count) counts;
    VEC(name_id) other_texts;
} report_reader;

bool tvm_probe_json(source *input)
{
    slice head = source_text_head(input);
    return slice_starts(head, "{") && (slice_find(head, "\"calls\"") || slice_find(head, "\"device_metrics\"")) &&
           !slice_find(head, "\"traceEvents\"");
}

bool tvm_probe_csv(source *input)
{
    return csv_has_header(input, CSV_HEADINGS);
}

static report_reader start_report(reading *job)
{
    trace *whole = reading_add_trace(job);
    whole->is_untimed = true;
    return (report_reader){.trace = whole,
                           .duration_ns = UNKNOWN,
                           .key = {.arena = job->arena},
                           .content = {.arena = job->arena},
                           .notes = {.arena = job->arena}};
}

static void take_metric(report_reader *reader, slice key, slice content, metric_type type)
{
    trace *whole = reader->trace;
    name_id *field = slice_is(key, "Name")                ? &reader->name
                     : slice_ends(key, "Argument Shapes") ? &reader->set.shapes
                     : slice_is(key, "Hash")              ? &reader->set.hash
                     : slice_is(key, "Device")            ? &reader->set.place
                                                          : NULL;
    span_count count = {.is_ratio = type == METRIC_RATIO};
    if (!content.length || slice_is(key, "Percent"))
        return;
    if (field) {
        *field = trace_name(whole, content);
    } else if (slice_is(key, DURATION)) {
        if (parse_scaled(content, 3, &reader->duration_ns) != NUMBER_OK)
            reader->duration_ns = UNKNOWN;
    } else if (slice_is(key, "Count")) {
        if (!parse_integer(content, &reader->merged))
            reader->merged = 1;
    } else if (type != METRIC_TEXT &&
               parse_scaled(content, count.is_ratio ? RATIO_DECIMALS : 0, &count.amount) == NUMBER_OK) {
        count.name = trace_name(whole, key);
        vec_push(whole->arena, &reader->counts, count);
    } else {
        name_id note = trace_name_printf(whole, "%.*s=%.*s", (int)key.length, key.at, (int)content.length, content.at);
        vec_push(whole->arena, &reader->other_texts, note);
    }
}

static int compare_texts(const void *a, const void *b, const void *context)
{
    return names_compare(context, *(const name_id *)a, *(const name_id *)b);
}

static void forget_call(report_reader *reader)
{
    reader->name = 0;
    reader->duration_ns = UNKNOWN;
    reader->merged = 0;
    reader->set = (attributes){0};
    reader->counts.count = reader->other_texts.count = reader->notes.count = 0;
}

static void add_call(report_reader *reader)
{
    trace *whole = reader->trace;
    vec_sort(whole->arena, &reader->other_texts, compare_texts, whole->names); /* TVM's key order is not fixed */
    EACH(note, &reader->other_texts)
        text_printf(&reader->notes, "%s%s", reader->notes.count ? ", " : "", name_text(whole->names, *note));
    reader->set.notes = trace_name(whole, text_slice(&reader->notes));
    bool is_usable = reader->duration_ns >= 0 && reader->duration_ns <= LONGEST_EVENT_NS &&
                     reader->merged <= MOST_CALLS - (int64_t)(whole->spans.count + whole->counts.count);
    if (!is_usable)
        trace_note(whole, ANOMALY_SKIPPED_EVENT);
    for (int64_t calls = MAX(reader->merged, 1), left_ns = reader->duration_ns; is_usable && calls; calls--) {
        span op = {.start_ns = reader->end_ns + 1,
                   .end_ns = reader->end_ns + 1 + left_ns / calls,
                   .name = reader->name,
                   .kind = SPAN_OP,
                   .thread = trace_thread(whole, 0, 0),
                   .attributes = trace_attributes(whole, &reader->set)};
        uint32_t at = trace_add_span(whole, op);
        if (at == NONE)
            break;
        left_ns -= left_ns / calls;
        reader->end_ns = op.end_ns;
        EACH(count, &reader->counts) {
            count->span = at;
            if (calls == 1 || (count->is_ratio && whole->counts.count < MOST_CALLS))
                vec_push(whole->arena, &whole->counts, *count);
        }
    }
    forget_call(reader);
}

/* A metric is an object with one member, whose key is its type. Documentation also shows it bare. */
static json_token metric_content(json_token metric, metric_type *type)
{
    json_cursor inside = json_enter(metric);
    json_token tag = {"", 0, JSON_NULL}, content = metric;
    if (metric.type == JSON_OBJECT && !json_next_member(&inside, &tag, &content))
        content = (json_token){"", 0, JSON_NULL};
    *type = json_is_string(content) ? METRIC_TEXT : slice_is(json_slice(tag), "ratio") ? METRIC_RATIO : METRIC_COUNT;
    return content;
}

static void take_metrics(report_reader *reader, json_token metrics)
{
    json_cursor members = json_enter(metrics);
    for (json_token key, metric; json_next_member(&members, &key, &metric);) {
        metric_type type;
        json_token content = metric_content(metric, &type);
        take_metric(reader, json_text(key, &reader->key), json_text(content, &reader->content), type);
    }
}

static void take_totals(report_reader *reader, json_token devices)
{
    json_cursor members = json_enter(devices);
    for (json_token key, metrics; json_next_member(&members, &key, &metrics); forget_call(reader)) {
        stated_total total = {.device = trace_name(reader->trace, json_text(key, &reader->key))};
        take_metrics(reader, metrics);
        total.total_ns = reader->duration_ns;
        if (total.total_ns >= 0 && total.total_ns <= LONGEST_EVENT_NS)
            vec_push(reader->trace->arena, &reader->trace->stated_totals, total);
    }
}

static void take_configuration(report_reader *reader, json_token settings)
{
    json_cursor members = json_enter(settings);
    for (json_token key, metric; json_next_member(&members, &key, &metric);) {
        metric_type ignored;
        setting added = {trace_name(reader->trace, json_text(key, &reader->key)),
                         trace_name(reader->trace, json_text(metric_content(metric, &ignored), &reader->content))};
        vec_push(reader->trace->arena, &reader->trace->configuration, added);
    }
}

/* Entered in place, so that a report which is cut off still gives its whole calls. */
static void take_calls(report_reader *reader, json_cursor *cursor)
{
    cursor->at = json_skip_space(cursor->at, cursor->end) + 1;
    cursor->at_first = true;
    for (json_token call; json_next_element(cursor, &call);) {
        take_metrics(reader, call);
        add_call(reader);
    }
}

void tvm_read_json(reading *job)
{
    report_reader reader = start_report(job);
    slice document = source_read_all(job->input, LARGEST_REPORT);
    json_cursor members = json_enter(json_document(document));
    bool has_calls = false;
    for (json_token key, member; json_next_key(&members, &key);) {
        if (slice_is(json_slice(key), "calls") && *json_skip_space(members.at, members.end) == '[') {
            take_calls(&reader, &members);
            has_calls = true;
        } else if (json_member_value(&members, &member)) {
            if (slice_is(json_slice(key), "device_metrics"))
                take_totals(&reader, member);
            else if (slice_is(json_slice(key), "configuration"))
                take_configuration(&reader, member);
        }
    }
    if (!has_calls || (!reader.trace->spans.count && reader.trace->anomalies.count))
        reading_not_a_trace(job, "the report has no calls with a duration; give what TVM's Report.json() returns");
    if (members.status != JSON_OK)
        trace_note_at(reader.trace, members.status == JSON_SHORT ? ANOMALY_CUT_OFF : ANOMALY_SKIPPED_DATA, 0, 1,
                      members.at - document.at);
    for (unsigned kind = 0; kind < JSON_REPAIR_KINDS; kind++)
        note_json_repair(reader.trace, kind, members.repairs[kind], -1);
}

typedef VEC(slice) heading_list;

/* TVM's own columns get TVM's spelling, in whatever case they were saved. */
static heading_list read_headings(arena *owner, const csv_reader *csv)
{
    static const char *const standard[] = {"Name", DURATION, "Count", "Percent", "Device", "Hash", "Argument Shapes"};
    heading_list headings = {0};
    EACH(heading, &csv->cells)
        vec_push(owner, &headings, (slice){arena_copy(owner, heading->at, heading->length), heading->length});
    for (size_t i = 0; i < COUNT_OF(standard); i++) {
        uint32_t at = csv_find(csv, standard[i]);
        /* A collector's own "count" may come before TVM's "Count". */
        EACH(heading, &headings)
            at = slice_is(*heading, standard[i]) ? NONE : at;
        if (at != NONE)
            headings.at[at] = slice_of(standard[i]);
    }
    return headings;
}

/* CSV has no types: whole numbers add up, and fractions are taken for ratios. */
static void take_cell(report_reader *reader, csv_reader *csv, uint32_t at, slice heading)
{
    slice cell = csv_cell(csv, at);
    bool is_numeric = cell.length && !is_one_of(heading, "Name|Hash|Device") && !slice_ends(heading, "Shapes");
    for (size_t i = 0; is_numeric && i < cell.length; i++)
        is_numeric = is_digit(cell.at[i]) || (cell.at[i] && strchr(".,+-eE", cell.at[i]));
    cell = is_numeric ? csv_number(csv, at) : cell;
    take_metric(reader, heading, cell, !is_numeric ? METRIC_TEXT : slice_find(cell, ".") ? METRIC_RATIO : METRIC_COUNT);
}

/* A sum has no device, where every call has one. Without that column, it must equal the rows above it. TVM writes six
 * digits and spreadsheets often show fewer, so they may differ by a thousandth. */
static bool is_sum_of_calls(const report_reader *reader, bool has_device_column)
{
    int64_t calls = (int64_t)reader->trace->spans.count, sum_ns = reader->end_ns - calls;
    if (!calls || reader->set.place || reader->duration_ns < 0)
        return false;
    return (has_device_column && reader->name) || llabs(reader->duration_ns - sum_ns) <= sum_ns / 1000;
}

/* A total that names no device is that of the only one, if there is only one. */
static void add_total_row(report_reader *reader)
{
    trace *whole = reader->trace;
    stated_total total = {.device = reader->set.place, .total_ns = reader->duration_ns};
    if (!total.device && whole->stated_totals.count)
        return;
    for (size_t at = 0; !reader->set.place && at < whole->attributes.count; at++) {
        name_id place = whole->attributes.at[at].place;
        if (place && total.device && place != total.device)
            return;
        total.device = place ? place : total.device;
    }
    if (total.total_ns >= 0 && total.total_ns <= LONGEST_EVENT_NS)
        vec_push(whole->arena, &whole->stated_totals, total);
}

void tvm_read_csv(reading *job)
{
    csv_reader *csv = csv_open(job->input, CSV_HEADINGS);
    if (csv_find(csv, "Name") == NONE || csv_find(csv, DURATION) == NONE)
        reading_not_a_trace(job, "the table lacks the column Name or " DURATION "; give it as the profiler wrote it");
    report_reader reader = start_report(job);
    bool has_device_column = csv_find(csv, "Device") != NONE;
    heading_list headings = read_headings(job->arena, csv);
    while (csv_next_row(csv)) {
        for (uint32_t at = 0; at < MIN(headings.count, csv->cells.count); at++)
            take_cell(&reader, csv, at, headings.at[at]);
        /* A spreadsheet puts its label in the first column, which in TVM's order is not the name's. */
        report_row row =
            report_row_named(reader.name ? name_slice(reader.trace->names, reader.name) : csv_cell(csv, 0));
        if (row == ROW_IS_TOTAL)
            add_total_row(&reader);
        else if (row == ROW_IS_CALL || (row == ROW_MAY_BE_SUM && !is_sum_of_calls(&reader, has_device_column)))
            add_call(&reader);
        forget_call(&reader);
    }
    if (source_was_cut_off(job->input))
        trace_note(reader.trace, ANOMALY_CUT_OFF);
}
