#include "link/collective_call.h"

#include "base/number.h"
#include "semantics/cost.h"

/* The arguments of a collective are on its kernel or on one of the few spans just around its launch. */
enum { MOST_LEVELS = 8 };

static int64_t first_known(int64_t known, int64_t otherwise)
{
    return known != UNKNOWN ? known : otherwise;
}

static void take_attributes(const trace *whole, const attributes *set, collective_call *found, name_id *stated)
{
    *stated = collective_type_of(name_slice(whole->names, *stated)) || !set->collective ? *stated : set->collective;
    found->role = found->role ? found->role : role_described_as(name_slice(whole->names, set->group_description));
    found->group = found->group ? found->group : set->group;
    found->members = found->members ? found->members : set->members;
    found->group_size = first_known(found->group_size, name_as_number(whole, set->group_size));
    found->bytes = first_known(found->bytes, name_as_number(whole, set->bytes));
    found->sequence = first_known(found->sequence, name_as_number(whole, set->sequence));
    found->peer = first_known(found->peer, name_as_number(whole, set->peer));
    found->peer_wait_ns = first_known(found->peer_wait_ns, name_as_number(whole, set->peer_wait_ns));
    found->partner = first_known(found->partner, name_as_number(whole, set->partner));
}

/* In a group of two, such as "[0, 4]", the partner is the other one. */
static int64_t other_member(slice members, int64_t rank)
{
    if (members.length < 2)
        return UNKNOWN;
    slice rest = {members.at + 1, members.length - 2}, first;
    int64_t one, other;
    if (!slice_split(&rest, ',', &first) || !parse_integer(slice_trim(first), &one) ||
        !parse_integer(slice_trim(rest), &other))
        return UNKNOWN;
    return rank == one ? other : rank == other ? one : UNKNOWN;
}

collective_call describe_collective(const trace *whole, const links *linked, name_id name, uint32_t attribute_set,
                                    uint32_t around)
{
    collective_call found = {.bytes = UNKNOWN,
                             .group_size = UNKNOWN,
                             .sequence = UNKNOWN,
                             .peer = UNKNOWN,
                             .peer_wait_ns = UNKNOWN,
                             .partner = UNKNOWN};
    name_id stated = 0, asked = 0;
    take_attributes(whole, &whole->attributes.at[attribute_set], &found, &stated);
    group_role shown = role_shown_by(name_slice(whole->names, name));
    int64_t input_bytes = UNKNOWN;
    for (int level = 0; around != NONE && level < MOST_LEVELS; level++, around = linked->parent[around]) {
        const span *outer = &whole->spans.at[around];
        const attributes *set = &whole->attributes.at[outer->attributes];
        take_attributes(whole, set, &found, &stated);
        shown = shown || found.role ? shown : role_shown_by(name_slice(whole->names, outer->name));
        if (asked || !collective_asked_by(outer->kind, name_slice(whole->names, outer->name)))
            continue;
        asked = outer->name;
        input_bytes = first_tensor_bytes(name_slice(whole->names, set->shapes));
    }
    /* The host knows better than the kernel's name, which can be SendRecv for an all-reduce. */
    bool is_stated = collective_type_of(name_slice(whole->names, stated));
    slice words = name_slice(whole->names, is_stated ? stated : asked ? asked : name);
    found.type = collective_type_of(words);
    found.group_size = first_known(found.group_size, whole->world_size);
    if (found.bytes == UNKNOWN && input_bytes > 0)
        found.bytes = found.type != COLLECTIVE_ALL_GATHER ? input_bytes
                      : found.group_size > 0              ? multiply_capped(input_bytes, found.group_size)
                                                          : UNKNOWN;
    found.role = found.role ? found.role : shown;
    if (found.type != COLLECTIVE_SEND_RECV)
        return found;
    found.direction = transfer_direction_of(words);
    found.partner = first_known(found.partner, other_member(name_slice(whole->names, found.members), whole->rank));
    found.partner = found.partner < 0 || found.partner > INT32_MAX ? UNKNOWN : found.partner;
    /* Other uses of sends, such as ring attention, batch each with a receive. */
    found.role = !found.role && found.direction ? GROUP_PIPELINE : found.role;
    return found;
}

transfer_ends ends_of_transfer(int64_t rank, int64_t partner, transfer_direction direction)
{
    if (partner == UNKNOWN)
        return (transfer_ends){UNKNOWN, UNKNOWN};
    bool is_sender = direction == TRANSFER_BOTH_WAYS ? rank < partner : direction == TRANSFER_SEND;
    return is_sender ? (transfer_ends){rank, partner} : (transfer_ends){partner, rank};
}
