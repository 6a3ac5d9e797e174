/* What identifies a capture in whatever form it comes: when its work ran, and a hash of that work.
 *
 * The work is the device events or, without any, the ops. Nothing that an option or the order of the file could change
 * goes in. Fingerprints are stored, so this hash must stay as it is. It costs two passes over the work. */
#include <stdatomic.h>

#include "base/ranges.h"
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

typedef struct {
    const trace *trace;
    int64_t starts_ns[MOST_RANGES], ends_ns[MOST_RANGES]; /* Of each range. The first then become those of all. */
    _Atomic uint64_t *name_hashes;                        /* 0 until a thread meets the name. */
    _Atomic uint64_t sum;
} fingerprinter;

static void find_extent(void *context, row_range range)
{
    fingerprinter *shared = context;
    int64_t start_ns = INT64_MAX, end_ns = INT64_MIN;
    work_item item;
    for (size_t at = range.from; at < range.to; at++) {
        if (!work_at(shared->trace, at, &item))
            continue;
        start_ns = MIN(start_ns, item.start_ns);
        end_ns = MAX(end_ns, item.end_ns);
    }
    shared->starts_ns[range.index] = start_ns;
    shared->ends_ns[range.index] = end_ns;
}

static void hash_work(void *context, row_range range)
{
    fingerprinter *shared = context;
    int64_t start_ns = shared->starts_ns[0];
    uint64_t sum = 0;
    work_item item;
    for (size_t at = range.from; at < range.to; at++) {
        if (!work_at(shared->trace, at, &item))
            continue;
        _Atomic uint64_t *name_hash = &shared->name_hashes[item.name];
        if (!*name_hash)
            *name_hash = hash_of_name(name_slice(shared->trace->names, item.name));
        sum += mixed(mixed(mixed(*name_hash, (uint64_t)item.place), (uint64_t)(item.start_ns - start_ns)),
                     (uint64_t)(item.end_ns - start_ns));
    }
    shared->sum += sum;
}

void reduce_fingerprint(reducer *state)
{
    const trace *whole = state->trace;
    size_t count = whole->events.count ? whole->events.count : whole->spans.count;
    fingerprinter shared = {.trace = whole};
    run_ranges(count, find_extent, &shared);
    for (size_t index = 1, ranges = range_count(count); index < ranges; index++) {
        shared.starts_ns[0] = MIN(shared.starts_ns[0], shared.starts_ns[index]);
        shared.ends_ns[0] = MAX(shared.ends_ns[0], shared.ends_ns[index]);
    }
    if (shared.starts_ns[0] > shared.ends_ns[0])
        return;
    shared.name_hashes = NEW_ARRAY(state->arena, _Atomic uint64_t, names_count(whole->names));
    run_ranges(count, hash_work, &shared);
    digest_header *header = &state->out->digest.header;
    header->work_start_ns = shared.starts_ns[0];
    header->work_end_ns = shared.ends_ns[0];
    header->fingerprint = shared.sum | 1;
}
