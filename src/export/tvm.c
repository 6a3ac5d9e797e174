/* The `tvm` export: the JSON of TVM's profiling report, with one entry for each call of an op. */
#include <inttypes.h>
#include <math.h>

#include "export/exports.h"
#include "io/rows.h"
#include "views/views.h"

typedef struct {
    const question *question;
    text calls;
    VEC(struct percent_place {
        size_t offset; /* In `calls`. */
        int64_t duration_ns;
    }) percents; /* A call's share is known only after the last file, so it is put in then. */
    int64_t whole_ns;
    names *devices;
} report_writer;

static void add_key(text *out, const char *key, const char *type)
{
    text_add(out, vec_last(out) == '{' ? "" : ", ");
    add_json_string(out, key);
    text_printf(out, ": {\"%s\": ", type);
}

static void add_string(text *out, const char *key, const char *content)
{
    add_key(out, key, "string");
    add_json_string(out, content);
    text_add_char(out, '}');
}

static void add_duration(text *out, int64_t duration_ns)
{
    add_key(out, "Duration (us)", "microseconds");
    text_printf(out, "%" PRId64 ".%03" PRId64 "}, \"Count\": {\"count\": 1}", duration_ns / 1000, duration_ns % 1000);
}

static void add_attributes(text *out, const trace *whole, const attributes *set)
{
    if (set->shapes)
        add_string(out, "Argument Shapes", name_text(whole->names, set->shapes));
    if (set->hash)
        add_string(out, "Hash", name_text(whole->names, set->hash));
    /* Notes read `key=text, key=text`; a comma without a key after it is part of a text. */
    for (char *key = arena_printf(whole->arena, "%s", name_text(whole->names, set->notes)), *equals;
         (equals = strchr(key, '='));) {
        char *next_equals = strchr(equals + 1, '='),
             *comma = next_equals ? memrchr(equals, ',', (size_t)(next_equals - equals)) : NULL;
        *equals = '\0';
        if (comma)
            *comma = '\0';
        add_string(out, key + strspn(key, " "), equals + 1);
        key = comma ? comma + 1 : equals;
    }
}

static void add_count(text *out, const trace *whole, const span_count *count)
{
    add_key(out, name_text(whole->names, count->name), count->is_ratio ? "ratio" : "count");
    if (count->is_ratio)
        add_real(out, (double)count->amount / pow(10, RATIO_DECIMALS));
    else
        text_printf(out, "%" PRId64, count->amount);
    text_add_char(out, '}');
}

static void write_calls(void *context, const ledger *ledger, int64_t rank)
{
    (void)rank;
    report_writer *writer = context;
    const trace *whole = ledger->trace;
    const links *linked = ledger->links;
    struct call {
        int64_t device_ns;
        uint32_t events, first_count_plus_one;
    } *calls = NEW_ARRAY(whole->arena, struct call, whole->spans.count);
    for (uint32_t event = 0; event < whole->events.count; event++) {
        uint32_t op = event_op(linked, event);
        if (op != NONE) {
            calls[op].device_ns += whole->events.at[event].end_ns - whole->events.at[event].start_ns;
            calls[op].events++;
        }
    }
    for (uint32_t at = (uint32_t)whole->counts.count; at--;)
        calls[whole->counts.at[at].span].first_count_plus_one = at + 1;

    text *out = &writer->calls;
    size_t hint = 0;
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        const span *op = &whole->spans.at[at];
        if (op->kind != SPAN_OP || !selects_span(&writer->question->chosen, linked, at, &hint))
            continue;
        const attributes *set = &whole->attributes.at[op->attributes];
        const char *device = set->place ? name_text(whole->names, set->place) : calls[at].events ? "device0" : "cpu0";
        int64_t duration_ns = calls[at].events ? calls[at].device_ns : op->end_ns - op->start_ns;
        names_add(writer->devices, slice_of(device));
        text_add(out, writer->percents.count ? ",\n{" : "\n{");
        add_string(out, "Name", name_text(whole->names, op->name));
        add_duration(out, duration_ns);
        add_key(out, "Percent", "percent");
        vec_push(out->arena, &writer->percents, (struct percent_place){out->count, duration_ns});
        text_add_char(out, '}');
        add_string(out, "Device", device);
        add_attributes(out, whole, set);
        for (size_t i = calls[at].first_count_plus_one;
             i && i <= whole->counts.count && whole->counts.at[i - 1].span == at; i++)
            add_count(out, whole, &whole->counts.at[i - 1]);
        text_add_char(out, '}');
    }
}

void export_tvm(export_target *target, const question *question)
{
    output *to = &target->out;
    report_writer writer = {
        .question = question, .calls = {.arena = question->scratch}, .devices = names_new(question->scratch)};
    question_visit(question, NEED_SHAPES, write_calls, &writer);
    const run *whole = question_run(question, 0);
    totals sum = question_rollup(question, 0, 0, OF_ALL)->sum;
    writer.whole_ns = stated_total_ns(question, NULL);
    writer.whole_ns = writer.whole_ns ? writer.whole_ns : MAX(wall_ns(&sum), sum.self_ns);

    text *out = &to->text;
    text_add(out, TVM_OPENING);
    size_t written = 0;
    EACH(place, &writer.percents) {
        text_add_bytes(out, writer.calls.at + written, place->offset - written);
        add_real(out, 100 * ratio((double)place->duration_ns, (double)writer.whole_ns));
        written = place->offset;
        output_flush_if_full(to);
    }
    text_add_slice(out, slice_from(text_slice(&writer.calls), written));

    text_add(out, "\n], \"device_metrics\": {");
    EACH(one, &whole->digests)
        EACH(stated, &(*one)->stated_totals)
            names_add(writer.devices, name_slice(whole->names, stated->device));
    for (name_id id = 1; id < names_count(writer.devices); id++) {
        const char *device = name_text(writer.devices, id);
        text_add(out, id > 1 ? ", " : "");
        add_json_string(out, device);
        text_add(out, ": {");
        add_string(out, "Name", "Total");
        add_duration(out,
                     whole->digests.at[0]->stated_totals.count ? stated_total_ns(question, device) : writer.whole_ns);
        add_string(out, "Device", device);
        text_add_char(out, '}');
    }
    text_add(out, "}, \"configuration\": {");
    EACH(each, &whole->digests.at[0]->configuration)
        add_string(out, name_text(whole->names, each->key), name_text(whole->names, each->text));
    text_add(out, "}}\n");
}
