/* Reads a dump in JSON, as PyTorch's debug server and `_dump_nccl_trace_json()` give it. Its counters come after its
 * records, so a file that is cut off tells nothing about how far its rank came. */
#include "io/json.h"
#include "read/flight/builder.h"

/* The recorder's ring has a fixed size; a million records would take half of this. */
#define MOST_BYTES ((size_t)1 << 30)

static name_id name_of(dump_builder *to, json_token token)
{
    if (!json_is_string(token))
        return 0;
    slice bytes = json_text(token, &to->words);
    if (utf8_is_valid(bytes))
        return names_add(to->all->names, bytes);
    text mended = {.arena = to->scratch};
    text_add_valid(&mended, bytes);
    return names_add(to->all->names, text_slice(&mended));
}

static name_id text_at(dump_builder *to, json_token list, size_t index)
{
    json_token item;
    for (json_cursor items = json_enter(list); json_next_element(&items, &item);)
        if (!index--)
            return name_of(to, item);
    return 0;
}

static int64_t count_elements(json_token sizes)
{
    int64_t total = 0;
    json_token shape, length;
    for (json_cursor tensors = json_enter(sizes); json_next_element(&tensors, &shape);) {
        int64_t elements = 1;
        for (json_cursor axes = json_enter(shape); json_next_element(&axes, &length);)
            elements = multiply_capped(elements, MAX(json_integer_or(length, 0), 0));
        total = add_capped(total, elements);
    }
    return total;
}

static void read_frames(dump_builder *to, json_token stack, u32_vec *frames)
{
    json_token frame;
    for (json_cursor each = json_enter(stack); json_next_element(&each, &frame);) {
        frame_key key = {name_of(to, json_get(frame, "filename")), name_of(to, json_get(frame, "name")),
                         json_integer_or(json_get(frame, "line"), 0)};
        vec_push(to->scratch, frames, add_frame(to, key));
    }
}

static void read_record(dump_builder *to, json_token entry, u32_vec *frames)
{
    flight_record record = {.record = -1};
    frames->count = 0;
    json_token name, field;
    for (json_cursor fields = json_enter(entry); json_next_member(&fields, &name, &field);) {
        slice key = json_slice(name);
        int64_t *number = slice_is(key, "record_id")           ? &record.record
                          : slice_is(key, "pg_id")             ? &record.local_id
                          : slice_is(key, "collective_seq_id") ? &record.collective_sequence
                          : slice_is(key, "p2p_seq_id")        ? &record.transfer_sequence
                          : slice_is(key, "time_created_ns")   ? &record.created_ns
                                                               : NULL;
        if (number) {
            *number = json_integer_or(field, 0);
        } else if (slice_is(key, "process_group")) {
            record.group = text_at(to, field, 0);
            record.description = text_at(to, field, 1);
        } else if (slice_is(key, "profiling_name")) {
            record.name = name_of(to, field);
        } else if (slice_is(key, "state")) {
            record.state = name_of(to, field);
        } else if (slice_is(key, "input_dtypes") || (slice_is(key, "output_dtypes") && !record.type)) {
            name_id type = text_at(to, field, 0);
            record.type = type ? type : record.type;
        } else if (slice_is(key, "input_sizes")) {
            record.inputs = count_elements(field);
        } else if (slice_is(key, "output_sizes")) {
            record.outputs = count_elements(field);
        } else if (slice_is(key, "retired")) {
            record.is_retired = slice_is(json_slice(field), "true");
        } else if (slice_is(key, "frames")) {
            read_frames(to, field, frames);
        }
    }
    record.place = add_place(to, frames);
    if (record.name)
        add_record(to, &record);
}

void read_json_dump(dump_builder *to, source *from)
{
    slice whole = source_read_all(from, MOST_BYTES);
    json_cursor parts = json_enter(json_document(whole));
    u32_vec frames = {0};
    for (json_token name, part, key, item; json_next_member(&parts, &name, &part);) {
        json_cursor items = json_enter(part);
        if (slice_is(json_slice(name), "entries"))
            while (json_next_element(&items, &item))
                read_record(to, item, &frames);
        else if (slice_is(json_slice(name), "pg_config"))
            while (json_next_member(&items, &key, &item))
                add_group(to, name_of(to, key), name_of(to, json_get(item, "desc")),
                          name_of(to, json_get(item, "ranks")));
        else if (slice_is(json_slice(name), "pg_status"))
            while (json_next_member(&items, &key, &item))
                add_status(to, json_slice(key), json_integer_or(json_get(item, "last_enqueued_collective"), -1),
                           json_integer_or(json_get(item, "last_completed_collective"), -1));
    }
    to->dump.is_cut_off = parts.status != JSON_OK;
}
