/* Finds a recording's chunks and checks their sums. After damage it searches for the next sound chunk and counts
 * what it passed. */
#include "read/opl/chunks.h"

#include <inttypes.h>

enum { WINDOW_BYTES = 4 * LONGEST_CHUNK, MOST_PROCESSES = 1 << 16, MOST_FAILED_CHECKS = 1 << 10 };

typedef struct {
    const reading *job;
    arena *arena;
    recording_list recordings;
    int64_t offset;
    size_t failed_checks;
    bool in_damage;
} chunk_finder;

static size_t take_header(chunk_finder *finder, slice rest)
{
    recording_header header;
    memcpy(&header, rest.at, sizeof header);
    if (header.version > RECORDING_VERSION)
        fail(FAIL_INPUT, "%s: a recording of format version %" PRIu32 ", and this opledger reads up to %d; upgrade it",
             finder->job->name, header.version, RECORDING_VERSION);
    if (finder->recordings.count == MOST_PROCESSES)
        fail(FAIL_INPUT, "%s: more than %d processes; record fewer at a time", finder->job->name, MOST_PROCESSES);
    vec_push(finder->arena, &finder->recordings, (recording){0});
    finder->in_damage = false;
    return sizeof header;
}

/* Returns the bytes that it used. After damage it searches for the next chunk or recording, byte by byte. */
static size_t take_next(chunk_finder *finder, slice rest)
{
    if (rest.length >= sizeof(recording_header) && slice_starts(rest, RECORDING_MAGIC))
        return take_header(finder, rest);
    if (!finder->recordings.count)
        return rest.length;
    recording *current = &vec_last(&finder->recordings);
    chunk_header header = {0};
    memcpy(&header, rest.at, MIN(rest.length, sizeof header));
    bool is_plausible = rest.length >= sizeof header && header.magic == CHUNK_MAGIC && header.length <= LONGEST_CHUNK;
    bool is_whole = is_plausible && header.length <= rest.length - sizeof header;
    if (is_whole && chunk_checksum(&header, rest.at + sizeof header) == header.checksum) {
        slice payload = {arena_copy(finder->arena, rest.at + sizeof header, header.length), header.length};
        vec_push(finder->arena, &current->chunks, (chunk){header, payload, finder->in_damage});
        finder->in_damage = false;
        return sizeof header + header.length;
    }
    /* A last chunk that is merely cut off shows in the status. */
    bool is_damage =
        !finder->in_damage && rest.length >= sizeof header &&
        (is_whole || !is_plausible || memmem(rest.at + 1, rest.length - 1, &header.magic, sizeof header.magic));
    if (is_damage && !current->bad_chunks++)
        current->first_bad_byte = finder->offset;
    finder->in_damage = true;
    /* Checking a long chunk at every byte would be quadratic, so in the end a length is believed. */
    return is_whole && ++finder->failed_checks > MOST_FAILED_CHECKS ? sizeof header + header.length : 1;
}

recording_list read_recordings(const reading *job, arena *owner)
{
    chunk_finder finder = {.job = job, .arena = owner};
    char *window = arena_alloc_sparse(owner, WINDOW_BYTES);
    slice rest = {window, 0};
    for (bool has_ended = false; !has_ended;) {
        memmove(window, rest.at, rest.length);
        rest = (slice){window, rest.length + source_read(job->input, window + rest.length, WINDOW_BYTES - rest.length)};
        has_ended = rest.length < WINDOW_BYTES;
        while (rest.length > (has_ended ? 0 : sizeof(chunk_header) + LONGEST_CHUNK)) {
            size_t used = take_next(&finder, rest);
            rest = slice_from(rest, used);
            finder.offset += (int64_t)used;
        }
    }
    return finder.recordings;
}
