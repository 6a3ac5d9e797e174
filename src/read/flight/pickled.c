/* Reads a dump as PyTorch writes it on a timeout. Each record is taken as it completes, so what a cut-off file does
 * hold is kept. */
#include "base/number.h"
#include "io/pickle.h"
#include "read/flight/builder.h"

/* clang-format off */
#define KEYS(X) \
    X(version) X(record_id) X(pg_id) X(process_group) X(collective_seq_id) X(seq_id) X(p2p_seq_id) X(profiling_name) \
    X(time_created_ns) X(input_sizes) X(output_sizes) X(input_dtypes) X(output_dtypes) X(state) X(retired) X(frames) \
    X(filename) X(line) X(name) X(desc) X(ranks) X(last_enqueued_collective) X(last_completed_collective)
/* clang-format on */

#define AS_CONSTANT(key) KEY_##key,
#define AS_STRING(key) #key,

typedef enum { KEYS(AS_CONSTANT) KEY_COUNT } dump_key;

typedef struct {
    dump_builder *builder;
    name_id keys[KEY_COUNT];
    u32_vec key_of_name; /* One more than the key, or 0. */
    MAP(struct {
        pickle_value frames;
        uint32_t place;
    }) places;
    u32_vec frames;
} pickled_reader;

static int64_t count_elements(const pickle *from, pickle_value sizes)
{
    int64_t total = 0;
    pickle_items tensors = pickle_list(from, sizes);
    for (size_t i = 0; i < tensors.count; i++) {
        pickle_items shape = pickle_list(from, tensors.at[i]);
        int64_t elements = 1;
        for (size_t axis = 0; axis < shape.count; axis++)
            elements = multiply_capped(elements, MAX(pickle_integer(shape.at[axis], 0), 0));
        total = add_capped(total, elements);
    }
    return total;
}

static name_id text_at(const pickle *from, pickle_value list, size_t index)
{
    pickle_items items = pickle_list(from, list);
    return index < items.count ? pickle_text(items.at[index]) : 0;
}

static uint32_t place_of(pickled_reader *reader, const pickle *from, pickle_value frames)
{
    dump_builder *to = reader->builder;
    size_t known = reader->places.count;
    uint32_t at = map_intern(to->scratch, &reader->places, &frames);
    if (at == known) {
        pickle_items stack = pickle_list(from, frames);
        reader->frames.count = 0;
        for (size_t i = 0; i < stack.count; i++)
            if (pickle_taken(stack.at[i]) < to->frames.count)
                vec_push(to->scratch, &reader->frames, pickle_taken(stack.at[i]));
        reader->places.at[at].place = add_place(to, &reader->frames);
    }
    return reader->places.at[at].place;
}

static void take_record(pickled_reader *reader, const pickle *from, const pickle_value *fields)
{
    name_id type = text_at(from, fields[KEY_input_dtypes], 0);
    add_record(reader->builder,
               &(flight_record){.group = text_at(from, fields[KEY_process_group], 0),
                                .description = text_at(from, fields[KEY_process_group], 1),
                                .name = pickle_text(fields[KEY_profiling_name]),
                                .state = pickle_text(fields[KEY_state]),
                                .type = type ? type : text_at(from, fields[KEY_output_dtypes], 0),
                                .record = pickle_integer(fields[KEY_record_id], -1),
                                .local_id = pickle_integer(fields[KEY_pg_id], 0),
                                .collective_sequence = pickle_integer(fields[KEY_collective_seq_id],
                                                                      pickle_integer(fields[KEY_seq_id], 0)),
                                .transfer_sequence = pickle_integer(fields[KEY_p2p_seq_id], 0),
                                .created_ns = pickle_integer(fields[KEY_time_created_ns], 0),
                                .inputs = count_elements(from, fields[KEY_input_sizes]),
                                .outputs = count_elements(from, fields[KEY_output_sizes]),
                                .is_retired = pickle_is_true(fields[KEY_retired]),
                                .place = place_of(reader, from, fields[KEY_frames])});
}

static void take_statuses(const pickled_reader *reader, const pickle *from, pickle_items pairs)
{
    for (size_t i = 0; i < pairs.count; i += 2) {
        pickle_items status = pickle_dict(from, pairs.at[i + 1]);
        pickle_value enqueued = pickle_get(status, reader->keys[KEY_last_enqueued_collective]);
        if (enqueued)
            add_status(reader->builder, name_slice(reader->builder->all->names, pickle_text(pairs.at[i])),
                       pickle_integer(enqueued, -1),
                       pickle_integer(pickle_get(status, reader->keys[KEY_last_completed_collective]), -1));
    }
}

/* Before version 2.4 the sizes of an all-to-all are incomplete, and would seem not to add up. */
static void heed_version(dump_builder *to, name_id version)
{
    if (compare_naturally(name_text(to->all->names, version), "2.4") >= 0)
        return;
    EACH(call, &to->dump.calls)
        call->elements = call->family == FAMILY_ALL_TO_ALL ? 0 : call->elements;
}

/* A dict is known by its keys, since the one around it is not yet complete. */
static uint32_t take(void *context, const pickle *from, pickle_items pairs)
{
    pickled_reader *reader = context;
    pickle_value fields[KEY_COUNT] = {0};
    for (size_t i = 0; i < pairs.count; i += 2) {
        name_id key = pickle_text(pairs.at[i]);
        if (key < reader->key_of_name.count && reader->key_of_name.at[key])
            fields[reader->key_of_name.at[key] - 1] = pairs.at[i + 1];
    }
    if (fields[KEY_filename])
        return add_frame(reader->builder, (frame_key){pickle_text(fields[KEY_filename]), pickle_text(fields[KEY_name]),
                                                      pickle_integer(fields[KEY_line], 0)});
    if (fields[KEY_profiling_name]) {
        take_record(reader, from, fields);
        return NONE - 1;
    }
    if (fields[KEY_ranks])
        add_group(reader->builder, pickle_text(fields[KEY_name]), pickle_text(fields[KEY_desc]),
                  pickle_text(fields[KEY_ranks]));
    else
        take_statuses(reader, from, pairs);
    return NONE;
}

void read_pickled_dump(dump_builder *to, source *from)
{
    static const char *const spellings[] = {KEYS(AS_STRING)};
    pickled_reader reader = {.builder = to};
    for (uint32_t key = 0; key < KEY_COUNT; key++) {
        name_id id = reader.keys[key] = names_add(to->all->names, slice_of(spellings[key]));
        vec_extend(to->scratch, &reader.key_of_name, (size_t)id + 1);
        reader.key_of_name.at[id] = key + 1;
    }
    const pickle *read = pickle_read(to->scratch, from, (pickle_options){to->all->names, take, &reader});
    to->dump.is_cut_off = pickle_was_cut_off(read);
    heed_version(to, pickle_text(pickle_get(pickle_dict(read, pickle_root(read)), reader.keys[KEY_version])));
}
