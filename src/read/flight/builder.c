/* Turns the recorder's records into calls, and settles the state of those that it never updates. */
#include "read/flight/builder.h"

#include <inttypes.h>

#include "base/number.h"
#include "semantics/frame.h"

typedef enum { ROLE_NONE, ROLE_TORCH, ROLE_LIBRARY, ROLE_USER } frame_role;

void start_dump(dump_builder *to, const char *path, uint32_t rank)
{
    arena_clear(to->scratch);
    to->dump = (flight_dump){.path = path, .rank = rank};
    memset(&to->seat_names, 0, sizeof to->seat_names);
}

uint32_t add_frame(dump_builder *to, frame_key frame)
{
    size_t known = to->frames.count;
    uint32_t id = map_intern(to->arena, &to->frames, &frame);
    if (id < known)
        return id;
    names *pool = to->all->names;
    slice file = name_slice(pool, frame.file);
    to->words.count = 0;
    text_printf(&to->words, "%s(%" PRId64 "): %s", file.at, frame.line, name_text(pool, frame.function));
    name_id whole = to->frames.at[id].text = names_add(pool, text_slice(&to->words));
    frame_kind kind = frame_kind_of(name_slice(pool, whole), &to->words);
    bool is_python = slice_ends(file, ".py") || slice_starts(file, "<");
    to->frames.at[id].role = !is_python || kind == FRAME_PLUMBING ? ROLE_NONE
                             : kind == FRAME_USER                 ? ROLE_USER
                             : slice_find(file, "/torch/")        ? ROLE_TORCH
                                                                  : ROLE_LIBRARY;
    return id;
}

uint32_t add_place(dump_builder *to, const u32_vec *frames)
{
    flight_place place = {0};
    unsigned library_role = ROLE_NONE;
    for (size_t i = 0; i < frames->count && !place.user; i++) {
        const struct known_frame *frame = &to->frames.at[frames->at[i]];
        if (frame->role == ROLE_USER) {
            place.user = frame->text;
        } else if (frame->role > library_role) {
            place.library = frame->text;
            library_role = frame->role;
        }
    }
    /* PyTorch's own frame only repeats the name of the collective. */
    if (place.user && library_role == ROLE_TORCH)
        place.library = 0;
    return map_intern(to->arena, &to->all->places, &place);
}

static uint32_t seat_named(dump_builder *to, name_id name, name_id description)
{
    uint32_t at = map_intern(to->scratch, &to->seat_names, &name);
    if (at == to->dump.seats.count)
        vec_push(to->scratch, &to->dump.seats,
                 (flight_seat){.name = name, .description = description, .local_id = NONE});
    return at;
}

void add_group(dump_builder *to, name_id name, name_id description, name_id members)
{
    uint32_t at = seat_named(to, name, description);
    to->dump.seats.at[at].members = members;
}

void add_status(dump_builder *to, slice local_id, int64_t enqueued, int64_t completed)
{
    flight_status status = {.enqueued = enqueued, .completed = completed};
    if (parse_integer(local_id, &status.local_id))
        vec_push(to->scratch, &to->dump.statuses, status);
}

static uint32_t as_counter(int64_t number)
{
    return (uint32_t)MIN(MAX(number, 0), INT32_MAX);
}

static call_state state_of(const names *pool, const flight_record *record)
{
    slice state = name_slice(pool, record->state);
    if (slice_is(state, "completed"))
        return CALL_COMPLETED;
    /* NCCL looks at a call's event as it retires it, so one that is retired but not completed was given up. */
    if (record->is_retired)
        return slice_starts(name_slice(pool, record->name), "nccl:") ? CALL_FAILED : CALL_RETIRED;
    return slice_is(state, "started") ? CALL_STARTED : CALL_QUEUED;
}

static call_family family_of(dump_builder *to, name_id name)
{
    size_t known = to->families.count;
    uint32_t at = map_intern(to->arena, &to->families, &name);
    if (at == known)
        to->families.at[at].family = call_family_of(name_slice(to->all->names, name));
    return to->families.at[at].family;
}

/* The calls in a batch have no events of their own, and stay `scheduled` for ever. False if there are none. */
static bool end_batch(flight_dump *dump, const flight_call *end, uint32_t transfer_sequence)
{
    size_t at = dump->calls.count;
    for (; at; at--) {
        flight_call *call = &dump->calls.at[at - 1];
        if (call->seat != end->seat || call->is_in_batch || call->state != CALL_QUEUED ||
            call->sequence != (is_between_two(call->family) ? transfer_sequence : end->sequence))
            break;
        call->state = end->state;
        call->is_in_batch = true;
    }
    return at < dump->calls.count;
}

void add_record(dump_builder *to, const flight_record *record)
{
    flight_dump *dump = &to->dump;
    dump->has_oldest |= !record->record;
    dump->latest_ns = MAX(dump->latest_ns, record->created_ns);

    call_family family = family_of(to, record->name);
    flight_call call = {
        .elements = agreed_elements(family, record->inputs, record->outputs),
        .sequence = as_counter(is_between_two(family) ? record->transfer_sequence : record->collective_sequence),
        .seat = seat_named(to, record->group, record->description),
        .place = record->place,
        .name = record->name,
        .type = record->type,
        .family = (uint8_t)family,
        .state = (uint8_t)state_of(to->all->names, record)};
    dump->has_finished |= !is_unfinished(&call);
    flight_seat *seat = &dump->seats.at[call.seat];
    seat->local_id = as_counter(record->local_id);
    seat->collectives = MAX(seat->collectives, as_counter(record->collective_sequence));
    seat->has_transfers |= is_between_two(family) || record->transfer_sequence > 0;
    seat->is_gloo = slice_starts(name_slice(to->all->names, record->name), "gloo:");

    const flight_call *last = dump->calls.count ? &vec_last(&dump->calls) : NULL;
    bool shares_sequence = last && !seat->is_gloo && last->seat == call.seat && last->sequence == call.sequence &&
                           is_between_two(last->family) == is_between_two(family);
    seat->has_batches |= shares_sequence || family == FAMILY_BATCH_END;
    bool ends_batch =
        family == FAMILY_BATCH_END || (shares_sequence && !is_between_two(family) && call.state != CALL_QUEUED);
    if (!ends_batch || !end_batch(dump, &call, as_counter(record->transfer_sequence)))
        vec_push(to->scratch, &dump->calls, call);
}

/* Thousands of dumps are kept, so each takes only the room that it needs. */
#define KEEP(owner, v)                                                                                                 \
    ((v)->capacity = (v)->count, (v)->at = (v)->count ? memcpy(arena_alloc(owner, (v)->count, vec_row_size(v)),        \
                                                               (v)->at, (v)->count * vec_row_size(v))                  \
                                                      : NULL)

flight_dump finish_dump(dump_builder *to)
{
    flight_dump dump = to->dump;
    KEEP(to->arena, &dump.calls);
    KEEP(to->arena, &dump.seats);
    KEEP(to->arena, &dump.statuses);
    return dump;
}
