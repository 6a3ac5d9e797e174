/* Frames and the history's entries are nearly all of a file, so they are taken from the pickle as it streams by. The
 * rest is small, and is walked afterwards. */
#include "read/snapshot/snapshot.h"

#include "base/number.h"
#include "base/sort.h"
#include "io/pickle.h"

/* The keys and words of the format. They are the pool's first names, in this order, so an id is its enum value. */
// clang-format off
#define WORDS(X) \
    X(action) X(addr) X(size) X(time_us) X(frames) X(device_free) X(filename) X(name) X(line) \
    X(alloc) X(free_requested) X(free_completed) X(segment_alloc) X(segment_free) X(segment_map) X(segment_unmap) X(oom) \
    X(segments) X(device_traces) X(external_annotations) X(device) X(address) X(total_size) X(is_expandable) X(blocks) \
    X(requested_size) X(state) X(inactive) X(active_allocated) X(stage) X(START) X(entries) \
    X(opledger) X(rank) X(device_bytes)
// clang-format on

enum {
    WORD_NONE,
#define X(word) WORD_##word,
    WORDS(X)
#undef X
};

/* Addresses, sizes and times beyond these are impossible, and those within are safe to add. */
#define MOST_ADDRESS ((int64_t)1 << 61)
#define MOST_BYTES ((int64_t)1 << 60)
#define MOST_TIME_US (TIME_LIMIT_NS / 1000)

enum { MOST_DEVICES = 1024 };

/* The lowest bit of a taken dict's number tells which it is. */
enum { TAKEN_FRAME, TAKEN_ACTION };

typedef struct {
    snapshot *out;
    arena *scratch;
    MAP(snapshot_frame) frames;
    MAP(struct known_stack {
        pickle_value list;
        uint32_t stack;
    }) stacks;
    VEC(snapshot_action) actions; /* Of all devices. The kind is 0 for one that changes nothing. */
    int64_t all_bytes;            /* Every size added up, which bounds any sum made later. */
} snapshot_reader;

bool snapshot_probe(source *input)
{
    return is_pickle(source_head(input));
}

/* -1 unless the value is an integer from 0 to `most`. */
static int64_t amount_of(pickle_value value, int64_t most)
{
    int64_t number = pickle_integer(value, -1);
    return number >= 0 && number <= most ? number : -1;
}

static int64_t time_of(pickle_value microseconds)
{
    return amount_of(microseconds, MOST_TIME_US) < 0 ? UNKNOWN : 1000 * pickle_integer(microseconds, 0);
}

static uint32_t stack_of(snapshot_reader *reader, const pickle *file, pickle_value list)
{
    snapshot *out = reader->out;
    size_t known = reader->stacks.count;
    struct known_stack *row = map_row(reader->scratch, &reader->stacks, &list);
    if (reader->stacks.count == known)
        return row->stack;
    pickle_items frames = pickle_list(file, list);
    snapshot_stack added = {(uint32_t)out->stack_frames.count, 0};
    for (size_t at = 0; at < frames.count; at++) {
        uint32_t taken = pickle_taken(frames.at[at]);
        if (taken != NONE && taken % 2 == TAKEN_FRAME)
            vec_push(out->arena, &out->stack_frames, taken / 2);
    }
    added.count = (uint32_t)out->stack_frames.count - added.first;
    if (added.count) {
        row->stack = (uint32_t)out->stacks.count;
        vec_push(out->arena, &out->stacks, added);
    }
    return row->stack;
}

static action_kind kind_of(name_id word)
{
    static const uint8_t kinds[] = {[WORD_alloc] = ACTION_ALLOCATE,
                                    [WORD_free_requested] = ACTION_FREE,
                                    [WORD_free_completed] = ACTION_REUSE,
                                    [WORD_segment_alloc] = ACTION_ADD_SEGMENT,
                                    [WORD_segment_free] = ACTION_DROP_SEGMENT,
                                    [WORD_segment_map] = ACTION_MAP,
                                    [WORD_segment_unmap] = ACTION_UNMAP,
                                    [WORD_oom] = ACTION_FAIL};
    return word < COUNT_OF(kinds) ? kinds[word] : 0;
}

static snapshot_action action_of(snapshot_reader *reader, const pickle *file, const pickle_value *fields)
{
    snapshot_action action = {.address = amount_of(fields[WORD_addr], MOST_ADDRESS),
                              .bytes = amount_of(fields[WORD_size], MOST_BYTES),
                              .time_ns = time_of(fields[WORD_time_us]),
                              .kind = kind_of(pickle_text(fields[WORD_action]))};
    if (action.kind && (action.bytes < 0 || (action.address < 0 && action.kind != ACTION_FAIL))) {
        reader->out->skipped++;
        action.kind = 0;
    }
    if (action.kind == ACTION_FAIL) {
        int64_t free_bytes = amount_of(fields[WORD_device_free], MOST_BYTES);
        action.device_free_bytes = free_bytes < 0 ? UNKNOWN : free_bytes;
    }
    if (action.kind == ACTION_ALLOCATE || action.kind == ACTION_FAIL)
        action.stack = stack_of(reader, file, fields[WORD_frames]);
    return action;
}

static uint32_t take_dict(void *context, const pickle *file, pickle_items pairs)
{
    snapshot_reader *reader = context;
    pickle_value fields[WORD_line + 1] = {0};
    for (size_t at = 0; at + 1 < pairs.count; at += 2)
        if (pickle_text(pairs.at[at]) < COUNT_OF(fields))
            fields[pickle_text(pairs.at[at])] = pairs.at[at + 1];
    if (MAX(reader->actions.count, reader->frames.count) >= NONE / 4)
        fail(FAIL_INPUT, "%s: the snapshot has over a billion entries; record it with a lower max_entries",
             reader->out->file);
    if (fields[WORD_action]) {
        snapshot_action action = action_of(reader, file, fields);
        vec_push(reader->out->arena, &reader->actions, action);
        return 2 * (uint32_t)(reader->actions.count - 1) + TAKEN_ACTION;
    }
    if (!fields[WORD_filename])
        return NONE;
    snapshot_frame frame = {pickle_text(fields[WORD_filename]), pickle_text(fields[WORD_name]),
                            pickle_integer(fields[WORD_line], 0)};
    return 2 * map_intern(reader->out->arena, &reader->frames, &frame) + TAKEN_FRAME;
}

static snapshot_device *device_with_id(snapshot *out, int64_t id)
{
    while ((int64_t)out->devices.count <= id) {
        snapshot_device added = {.id = (int32_t)out->devices.count, .capacity_bytes = UNKNOWN};
        vec_push(out->arena, &out->devices, added);
    }
    return &out->devices.at[id];
}

/* `address` is where the block must begin; older files do not say. Returns its size. */
static int64_t read_block(snapshot_reader *reader, const pickle *file, pickle_items fields, snapshot_device *device,
                          int64_t address)
{
    int64_t bytes = amount_of(pickle_get(fields, WORD_size), MOST_BYTES);
    int64_t requested = amount_of(pickle_get(fields, WORD_requested_size), bytes);
    int64_t stated = amount_of(pickle_get(fields, WORD_address), MOST_ADDRESS);
    name_id state = pickle_text(pickle_get(fields, WORD_state));
    if (bytes < 0 || !state || address > MOST_ADDRESS) {
        reader->out->skipped++;
        return 0;
    }
    if (state == WORD_inactive)
        return bytes;
    snapshot_block block = {stated < 0 ? address : stated, bytes, requested < 0 ? bytes : requested,
                            stack_of(reader, file, pickle_get(fields, WORD_frames)), state != WORD_active_allocated};
    vec_push(reader->out->arena, &device->blocks, block);
    reader->all_bytes = add_capped(reader->all_bytes, bytes);
    return bytes;
}

static void read_segment(snapshot_reader *reader, const pickle *file, pickle_items fields)
{
    pickle_value stated_id = pickle_get(fields, WORD_device);
    int64_t id = stated_id ? amount_of(stated_id, MOST_DEVICES - 1) : 0;
    snapshot_segment segment = {amount_of(pickle_get(fields, WORD_address), MOST_ADDRESS),
                                amount_of(pickle_get(fields, WORD_total_size), MOST_BYTES),
                                pickle_is_true(pickle_get(fields, WORD_is_expandable))};
    if (id < 0 || segment.address < 0 || segment.bytes < 0) {
        reader->out->skipped++;
        return;
    }
    snapshot_device *device = device_with_id(reader->out, id);
    vec_push(reader->out->arena, &device->segments, segment);
    reader->all_bytes = add_capped(reader->all_bytes, segment.bytes);
    pickle_items blocks = pickle_list(file, pickle_get(fields, WORD_blocks));
    int64_t address = segment.address;
    for (size_t at = 0; at < blocks.count; at++)
        address += read_block(reader, file, pickle_dict(file, blocks.at[at]), device, address);
}

/* NONE unless the value is an entry that changes something. */
static uint32_t action_row(const snapshot_reader *reader, pickle_value entry)
{
    uint32_t taken = pickle_taken(entry);
    return taken != NONE && taken % 2 == TAKEN_ACTION && reader->actions.at[taken / 2].kind ? taken / 2 : NONE;
}

static void read_history(snapshot_reader *reader, pickle_items entries, snapshot_device *device)
{
    uint32_t first = NONE;
    size_t count = 0;
    bool is_one_run = true;
    for (size_t at = 0; at < entries.count; at++) {
        uint32_t row = action_row(reader, entries.at[at]);
        reader->out->skipped += pickle_taken(entries.at[at]) == NONE;
        if (row == NONE)
            continue;
        first = count ? first : row;
        is_one_run &= row == first + count++;
        if (reader->actions.at[row].kind != ACTION_FAIL)
            reader->all_bytes = add_capped(reader->all_bytes, reader->actions.at[row].bytes);
    }
    /* The entries are most of the memory in use, so they stay where they are if they can. */
    if (count && is_one_run) {
        device->actions.at = reader->actions.at + first;
        device->actions.count = device->actions.capacity = count;
        return;
    }
    for (size_t at = 0; at < entries.count; at++)
        if (action_row(reader, entries.at[at]) != NONE)
            vec_push(reader->out->arena, &device->actions, reader->actions.at[action_row(reader, entries.at[at])]);
}

static int compare_marks(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const snapshot_mark *)a)->time_ns, ((const snapshot_mark *)b)->time_ns);
}

static void read_marks(snapshot *out, const pickle *file, pickle_items annotations)
{
    for (size_t at = 0; at < annotations.count; at++) {
        pickle_items fields = pickle_dict(file, annotations.at[at]);
        snapshot_mark mark = {time_of(pickle_get(fields, WORD_time_us)), pickle_text(pickle_get(fields, WORD_name)),
                              pickle_text(pickle_get(fields, WORD_stage)) == WORD_START};
        if (mark.time_ns != UNKNOWN)
            vec_push(out->arena, &out->marks, mark);
    }
    vec_sort(out->arena, &out->marks, compare_marks, NULL);
}

/* What opledger adds to a snapshot that it writes. */
static void read_our_facts(snapshot *out, const pickle *file, pickle_items facts)
{
    int64_t rank = amount_of(pickle_get(facts, WORD_rank), INT32_MAX);
    out->rank = rank < 0 ? UNKNOWN : rank;
    pickle_items sizes = pickle_list(file, pickle_get(facts, WORD_device_bytes));
    for (size_t id = 0; id < MIN(sizes.count, out->devices.count); id++)
        if (amount_of(sizes.at[id], MOST_BYTES) > 0)
            out->devices.at[id].capacity_bytes = pickle_integer(sizes.at[id], 0);
}

static void read_root(snapshot_reader *reader, const pickle *file)
{
    snapshot *out = reader->out;
    pickle_items root = pickle_dict(file, pickle_root(file)), segments = pickle_list(file, pickle_root(file));
    /* torch.cuda.memory_snapshot() gives the segments alone. */
    if (!segments.count || !pickle_get(pickle_dict(file, segments.at[0]), WORD_total_size)) {
        if (pickle_kind_of(pickle_get(root, WORD_segments)) != PICKLE_LIST)
            fail(FAIL_NOT_A_TRACE, "%s: not a trace that opledger reads: %s", out->file,
                 pickle_get(root, WORD_entries)
                     ? "it is a flight recorder's dump; give its folder to `opledger hang`"
                     : "it is a pickle, but no memory snapshot; torch.cuda.memory._dump_snapshot() writes one");
        segments = pickle_list(file, pickle_get(root, WORD_segments));
    }
    for (size_t at = 0; at < segments.count; at++)
        read_segment(reader, file, pickle_dict(file, segments.at[at]));
    pickle_items histories = pickle_list(file, pickle_get(root, WORD_device_traces));
    for (size_t id = 0; id < MIN(histories.count, MOST_DEVICES); id++)
        read_history(reader, pickle_list(file, histories.at[id]), device_with_id(out, (int64_t)id));
    read_marks(out, file, pickle_list(file, pickle_get(root, WORD_external_annotations)));
    read_our_facts(out, file, pickle_dict(file, pickle_get(root, WORD_opledger)));
}

snapshot *snapshot_read(arena *owner, source *input)
{
    snapshot *out = NEW(owner, snapshot);
    *out = (snapshot){.arena = owner, .names = names_new(owner), .file = input->path, .rank = UNKNOWN};
#define X(word) names_add(out->names, slice_of(#word));
    WORDS(X)
#undef X
    vec_push(owner, &out->stacks, (snapshot_stack){0});
    snapshot_reader reader = {.out = out, .scratch = arena_child(owner)};
    const pickle *file = pickle_read(reader.scratch, input, (pickle_options){out->names, take_dict, &reader});
    if (pickle_was_cut_off(file))
        fail(FAIL_INPUT, "%s: the pickle is cut off, so what it held at the end is unknown; copy or dump it again",
             out->file);
    read_root(&reader, file);
    if (reader.all_bytes > MOST_BYTES)
        fail(FAIL_INPUT, "%s: its sizes add up to more than an exabyte; the file is damaged, so dump it again",
             out->file);
    vec_append(owner, &out->frames, reader.frames.at, reader.frames.count);
    arena_clear(reader.scratch);
    return out;
}
