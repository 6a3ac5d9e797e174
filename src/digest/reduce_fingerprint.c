/* What identifies a capture in whatever form it comes: when its work ran, and a hash of that work.
 *
 * The work is the device events or, without any, the ops. Nothing that an option or the order of the file could change
 * goes in. Fingerprints are stored, so this hash must stay as it is. It costs two passes over the work. */
#include "digest/reducer.h"

typedef struct {
    int64_t start_ns, end_ns;
    name_id name;
    int64_t place; /* The device, or the op's process. */
} work_item;

static uint64_t mixed(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

static uint64_t hash_of_name(slice name)
{
    uint64_t hash = name.length;
    size_t at = 0;
    for (; at + sizeof hash <= name.length; at += sizeof hash)
        hash = mixed(hash, load_u64(name.at + at));
    for (; at < name.length; at++)
        hash = mixed(hash, (unsigned char)name.at[at]);
    return hash | 1;
}

/* False for a span that is no op. */
static inline bool work_at(const trace *whole, size_t at, work_item *out)
{
    if (whole->events.count) {
        const device_event *event = &whole->events.at[at];
        *out = (work_item){event->start_ns, event->end_ns, event->name, event->device};
        return true;
    }
    const span *op = &whole->spans.at[at];
    *out = (work_item){op->start_ns, op->end_ns, op->name, whole->threads.at[op->thread].pid};
    return op->kind == SPAN_OP;
}

void reduce_fingerprint(reducer *state)
{
    const trace *whole = state->trace;
    size_t count = whole->events.count ? whole->events.count : whole->spans.count;
    int64_t start_ns = INT64_MAX, end_ns = INT64_MIN;
    work_item item;
    for (size_t at = 0; at < count; at++) {
        if (!work_at(whole, at, &item))
            continue;
        start_ns = MIN(start_ns, item.start_ns);
        end_ns = MAX(end_ns, item.end_ns);
    }
    if (start_ns > end_ns)
        return;
    uint64_t *name_hashes = NEW_ARRAY(state->arena, uint64_t, names_count(whole->names)), sum = 0;
    for (size_t at = 0; at < count; at++) {
        if (!work_at(whole, at, &item))
            continue;
        if (!name_hashes[item.name])
            name_hashes[item.name] = hash_of_name(name_slice(whole->names, item.name));
        sum += mixed(mixed(mixed(name_hashes[item.name], (uint64_t)item.place), (uint64_t)(item.start_ns - start_ns)),
                     (uint64_t)(item.end_ns - start_ns));
    }
    digest_header *header = &state->out->digest.header;
    header->work_start_ns = start_ns;
    header->work_end_ns = end_ns;
    header->fingerprint = sum | 1;
}
