/* Turns the arguments of an op or a collective into attributes. The same arguments recur in every step, so an op's are
 * formatted once and then found by their text. */
#include "read/json_shapes.h"
#include "read/trace_event/batch.h"
#include "semantics/collective.h"
#include "semantics/torch.h"

static name_id joined_values(event_batch *batch, json_token values)
{
    text *out = &batch->formatted;
    out->count = 0;
    json_cursor each = json_enter(values);
    for (json_token item; json_next_element(&each, &item); text_add_char(out, ';'))
        text_add_slice(out, json_slice(item));
    return names_add(batch->set.trace->names, text_slice(out));
}

static name_id joined_shapes(event_batch *batch, json_token dimensions, json_token types)
{
    text *out = &batch->formatted;
    out->count = 0;
    if (json_is_string(dimensions)) { /* Ascend writes each list as one string. */
        slice sizes = json_text(dimensions, &batch->scratch);
        sizes.at = arena_copy(out->arena, sizes.at, sizes.length);
        shapes_add_lists(out, sizes, json_text(types, &batch->scratch));
    } else {
        shapes_add_json(out, dimensions, types);
    }
    return names_add(batch->set.trace->names, text_slice(out));
}

static bool has_zero_stride(slice strides)
{
    for (size_t at = 1; at < strides.length; at++)
        if (strides.at[at] == '0' && !is_digit(strides.at[at - 1]))
            return true;
    return false;
}

uint32_t argument_attributes(event_batch *batch, const json_record *record)
{
    json_token dimensions = record_get(record, ARG_DIMS), types = record_get(record, ARG_TYPES);
    json_token values = record_get(record, ARG_VALUES), strides = record_get(record, ARG_STRIDES);
    bool is_expanded = has_zero_stride(json_slice(strides));
    text *key = &batch->formatted;
    key->count = 0;
    text_add_slice(key, json_slice(dimensions));
    text_add_char(key, '\0');
    text_add_slice(key, json_slice(types));
    text_add_char(key, '\0');
    text_add_slice(key, json_slice(values));
    if (is_expanded)
        text_add_slice(key, json_slice(strides));
    name_id seen = names_add(batch->argument_texts, text_slice(key));
    if (seen > batch->argument_sets.count) {
        attributes set = {.shapes = joined_shapes(batch, dimensions, types)};
        set.values = joined_values(batch, values);
        set.strides = is_expanded ? joined_shapes(batch, strides, types) : 0;
        uint32_t id = trace_attributes(batch->set.trace, &set);
        vec_push(key->arena, &batch->argument_sets, id);
    }
    return batch->argument_sets.at[seen - 1];
}

uint32_t collective_attributes(event_batch *batch, const json_record *record, uint32_t base)
{
    trace *rows = batch->set.trace;
    attributes set = rows->attributes.at[base];
    int64_t elements =
        MAX(record_integer_or(record, ARG_ELEMENTS_IN, 0), record_integer_or(record, ARG_ELEMENTS_OUT, 0));
    int64_t bytes = multiply_capped(elements, element_type_bytes(json_slice(record_get(record, ARG_ELEMENT_TYPE))));
    set.collective = field_name(batch, record, ARG_COLLECTIVE);
    set.group = field_name(batch, record, ARG_GROUP);
    set.group_description = field_name(batch, record, ARG_GROUP_DESCRIPTION);
    set.members = field_name(batch, record, ARG_MEMBERS);
    set.group_size = field_name(batch, record, ARG_GROUP_SIZE);
    set.sequence = field_name(batch, record, ARG_COLLECTIVE_SEQUENCE);
    set.partner = number_as_name(
        rows, MAX(record_integer_or(record, ARG_RECEIVER, -1), record_integer_or(record, ARG_SENDER, -1)));
    set.bytes = bytes > 0 ? number_as_name(rows, bytes) : 0;
    return trace_attributes(rows, &set);
}

uint32_t geometry_attributes(event_batch *batch, const json_record *record, uint32_t base)
{
    attributes set = batch->set.trace->attributes.at[base];
    set.grid = field_name(batch, record, ARG_GRID);
    set.block = field_name(batch, record, ARG_BLOCK);
    set.registers = field_name(batch, record, ARG_REGISTERS);
    set.shared_bytes = field_name(batch, record, ARG_SHARED_BYTES);
    set.occupancy = field_name(batch, record, ARG_OCCUPANCY);
    return trace_attributes(batch->set.trace, &set);
}

uint32_t owner_attributes(event_batch *batch, const json_record *record, uint32_t base)
{
    attributes set = batch->set.trace->attributes.at[base];
    set.op = field_name(batch, record, ARG_STATED_OP);
    set.module = field_name(batch, record, ARG_STATED_MODULE);
    set.phase = field_name(batch, record, ARG_STATED_PHASE);
    set.work_class = field_name(batch, record, ARG_STATED_CLASS);
    return trace_attributes(batch->set.trace, &set);
}
