/* Holds a failed request against what was free in the cache and on the device. */
#include "analysis/memory/failure.h"

#include "base/number.h"
#include "base/units.h"

/* For a request under 10 MiB, PyTorch asks the device for a segment of up to 20 MiB. Larger ones are rounded to 2 MiB,
 * and the driver keeps a little back. A device with this much beyond the request had room for it. */
#define SURELY_ROOM_BYTES ((int64_t)64 << 20)

/* CUDA's context and the buffers of NCCL take a few percent of any card, so only more than this is worth blaming. */
#define UNUSUAL_OUTSIDE_SHARE 0.15

/* With less of the cache free than this, the card is all but full whatever the layout. */
#define SLIGHT_SHARE 0.05

const char *source_in_words(arena *owner, const names *pool, code_source source)
{
    if (source.user && source.library)
        return arena_printf(owner, "%s, through %s", name_text(pool, source.user), name_text(pool, source.library));
    return source.user || source.library ? name_text(pool, source.user ? source.user : source.library)
                                         : "a line that was not recorded";
}

static void blame_fragments(arena *owner, const failed_allocation *failed, int64_t unused, failure_verdict *out)
{
    const cache_state *cache = &failed->cache;
    out->cause = FAILED_FOR_FRAGMENTS;
    out->explanation = arena_printf(
        owner, "the cache had %s free, but %s%s", as_bytes((double)unused).text,
        cache->largest_free_bytes >= failed->requested_bytes
            ? "its blocks that were large enough belonged to another stream or pool, or could not be split"
            : arena_printf(owner, "its largest free block was %s", as_bytes((double)cache->largest_free_bytes).text),
        ratio((double)unused, (double)cache->reserved_bytes) < SLIGHT_SHARE
            ? "; live tensors held nearly all the rest, so a better layout gains little"
            : "");
    out->remedy = cache->is_expandable ? "Segments are expandable already, so use fewer streams or a smaller batch"
                                       : EXPANDABLE_REMEDY;
}

static void blame_outside(arena *owner, const device_digest *device, int64_t available, failure_verdict *out)
{
    out->cause = FAILED_FOR_OUTSIDE;
    out->explanation =
        out->outside_bytes != UNKNOWN
            ? arena_printf(owner, "%s of the card's %s was not PyTorch's", as_bytes((double)out->outside_bytes).text,
                           as_bytes((double)device->capacity_bytes).text)
            : arena_printf(owner, "PyTorch had reserved %s earlier, and could now get only %s",
                           as_bytes((double)device->failure.cache.most_reserved_bytes).text,
                           as_bytes((double)available).text);
    out->remedy = "Look with nvidia-smi for other processes on the card, and for libraries that allocate by themselves";
}

static void blame_tensors(arena *owner, const failed_allocation *failed, int64_t unused, failure_verdict *out)
{
    const char *device = "";
    if (out->is_limited)
        device = arena_printf(owner,
                              "; the device had %s free, so the process was held to a limit, as by "
                              "set_per_process_memory_fraction()",
                              as_bytes((double)failed->device_free_bytes).text);
    else if (failed->device_free_bytes != UNKNOWN)
        device = arena_printf(
            owner, ", and the device %s%s", as_bytes((double)failed->device_free_bytes).text,
            out->outside_bytes != UNKNOWN
                ? ""
                : arena_printf(owner, "; if the card has much more than %s, the rest was held outside PyTorch",
                               as_bytes((double)(failed->cache.reserved_bytes + failed->device_free_bytes)).text));
    out->cause = FAILED_FOR_TENSORS;
    out->explanation =
        arena_printf(owner, "they held %s, the cache had only %s free%s",
                     as_bytes((double)failed->cache.allocated_bytes).text, as_bytes((double)unused).text, device);
    out->remedy = out->is_limited ? "Raise the limit, use a smaller batch, or shrink what holds most"
                                  : "Use a smaller batch, or shrink what holds most";
}

failure_verdict judge_failure(arena *owner, const device_digest *device)
{
    static const char *const cause_names[] = {"live tensors", "fragmentation", "memory outside PyTorch"};
    const failed_allocation *failed = &device->failure;
    const cache_state *cache = &failed->cache;
    bool knows_free = failed->device_free_bytes != UNKNOWN;
    failure_verdict out = {.is_limited = failed->device_free_bytes >= failed->requested_bytes + SURELY_ROOM_BYTES,
                           .outside_bytes = UNKNOWN};
    int64_t unused = cache->cached_bytes + cache->fragmented_bytes;
    int64_t room = knows_free && !out.is_limited ? failed->device_free_bytes : 0;
    int64_t available = cache->reserved_bytes + room, missing = failed->requested_bytes - unused - room;
    if (knows_free && device->capacity_bytes != UNKNOWN)
        out.outside_bytes = MAX(device->capacity_bytes - failed->device_free_bytes - cache->reserved_bytes, 0);
    /* Without the card's size, memory outside shows only if it grew while PyTorch ran. */
    bool is_outside = out.outside_bytes != UNKNOWN
                          ? out.outside_bytes >= missing &&
                                (double)out.outside_bytes > UNUSUAL_OUTSIDE_SHARE * (double)device->capacity_bytes
                          : cache->most_reserved_bytes - available >= MAX(missing, SURELY_ROOM_BYTES);
    bool is_slight = ratio((double)unused, (double)cache->reserved_bytes) < SLIGHT_SHARE;
    if (is_outside && knows_free && !out.is_limited && (missing > 0 || is_slight))
        blame_outside(owner, device, available, &out);
    else if (missing <= 0 && unused > 0)
        blame_fragments(owner, failed, unused, &out);
    else
        blame_tensors(owner, failed, unused, &out);
    out.cause_name = cause_names[out.cause];
    return out;
}
