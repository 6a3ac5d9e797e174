/* Turns what Ascend records of a collective into attributes: its group, its size, and the peer that it waited for
 * longest. */
#include "base/number.h"
#include "read/ascend/ascend.h"
#include "semantics/collective.h"

void ascend_note_task(ascend_collective *about, int64_t peer, int64_t wait_ns)
{
    if (peer < 0 || peer > INT32_MAX)
        return;
    about->group_size = MAX(about->group_size, peer + 1);
    if (wait_ns > about->peer_wait_ns) {
        about->peer = peer;
        about->peer_wait_ns = wait_ns;
    }
}

void ascend_describe_collective(trace *whole, const ascend_collective *about)
{
    /* In hcom_allReduce__210_0_1, 210 stands for the group and 0 is the sequence number. The group's own name can hold
     * the host's address, so it is not used. */
    slice name = name_slice(whole->names, about->name),
          serial = slice_from(name, MIN(ascend_collective_type(name).length + 1, name.length));
    slice group = {"", 0}, sequence = {"", 0};
    if (slice_split(&serial, '_', &group))
        slice_split(&serial, '_', &sequence);
    /* The count is one rank's part of the buffer. */
    collective_type type = collective_type_of(name);
    bool is_part = type == COLLECTIVE_ALL_GATHER || type == COLLECTIVE_REDUCE_SCATTER;
    int64_t bytes = multiply_capped(about->bytes, is_part ? about->group_size : 1);
    attributes set = {.group = trace_name(whole, group),
                      .sequence = trace_name(whole, sequence),
                      .bytes = bytes > 0 ? number_as_name(whole, bytes) : 0,
                      .group_size = about->group_size > 1 ? number_as_name(whole, about->group_size) : 0};
    if (about->peer_wait_ns > 0) {
        set.peer = number_as_name(whole, about->peer);
        set.peer_wait_ns = number_as_name(whole, about->peer_wait_ns);
    }
    whole->events.at[about->event].attributes = trace_attributes(whole, &set);
}
