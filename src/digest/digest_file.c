#include "digest/digest_file.h"

#include <inttypes.h>
#include <zstd.h>

#include "base/number.h"
#include "semantics/collective.h"
#include "semantics/kernel_class.h"

#define MAGIC "OPLDIG\r\n"
#define LARGEST_FILE ((size_t)4 << 30)
enum { VERSION = 1, COMPRESSION_LEVEL = 9 };

/* Rows are stored as they are in memory. Changing one of these is a new version, whose reader must convert this one. */
_Static_assert(sizeof(site) == 52 && sizeof(digest_header) == 56 && sizeof(cell) == 32 && sizeof(measure) == 16 &&
                   sizeof(digest_step) == 32 && sizeof(step_host) == 64 && sizeof(worst_gap) == 32 &&
                   sizeof(collective) == 88 && sizeof(replay_kernel) == 32 && sizeof(anomaly) == 24,
               "the rows of format version 1");

static void add_word(text *to, size_t word)
{
    text_add_bytes(to, &(uint32_t){(uint32_t)word}, sizeof(uint32_t));
}

static void add_rows(text *to, const void *rows, size_t count, size_t row_size)
{
    add_word(to, row_size);
    add_word(to, count);
    text_add_bytes(to, rows, count * row_size);
}

static void free_compressor(void *holder)
{
    ZSTD_freeCCtx(*(ZSTD_CCtx **)holder);
}

static slice compress(arena *owner, slice plain)
{
    ZSTD_CCtx **compressor = NEW(owner, ZSTD_CCtx *);
    arena_defer(owner, free_compressor, compressor);
    char *packed = arena_alloc_sparse(owner, ZSTD_compressBound(plain.length));
    if (!(*compressor = ZSTD_createCCtx()))
        fail_out_of_memory();
    ZSTD_CCtx_setParameter(*compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(*compressor, ZSTD_c_checksumFlag, 1);
    size_t length = ZSTD_compress2(*compressor, packed, ZSTD_compressBound(plain.length), plain.at, plain.length);
    if (ZSTD_isError(length))
        fail_out_of_memory();
    return (slice){packed, length};
}

slice digest_file_make(arena *owner, const run *whole, const digest *const *digests, size_t count)
{
    text plain = {.arena = owner};
    text_add(&plain, MAGIC);
    add_word(&plain, VERSION);
    add_word(&plain, names_count(whole->names));
    for (name_id id = 1; id < names_count(whole->names); id++)
        text_add_bytes(&plain, name_text(whole->names, id), name_slice(whole->names, id).length + 1);
    add_rows(&plain, whole->sites.at, whole->sites.count, sizeof(site));
    add_word(&plain, count);
    for (size_t at = 0; at < count; at++) {
        /* A rank that only this run gave it would collide with those of other nodes. */
        digest_header header = digests[at]->header;
        header.rank = header.states_rank ? header.rank : UNKNOWN;
        add_rows(&plain, &header, 1, sizeof header);
        for (const digest_section *section = digest_sections; section < digest_sections + digest_section_count;
             section++)
            add_rows(&plain, section_get(digests[at], section).at, section_get(digests[at], section).count,
                     section->row_size);
    }
    return compress(owner, text_slice(&plain));
}

typedef struct {
    source *input;
    slice rest;
    size_t size;
    lone_digest shared; /* its names and sites */
} file_reader;

static void require(const file_reader *reader, bool holds)
{
    if (!holds)
        fail(FAIL_INPUT, "%s: the digest is damaged or cut off before byte %zu of its content; make it again",
             reader->input->path, reader->size - reader->rest.length);
}

static uint32_t take_word(file_reader *reader)
{
    require(reader, reader->rest.length >= sizeof(uint32_t));
    reader->rest = slice_from(reader->rest, sizeof(uint32_t));
    return load_u32(reader->rest.at - sizeof(uint32_t));
}

static section_rows take_rows(file_reader *reader, const digest_section *section)
{
    require(reader, take_word(reader) == section->row_size);
    size_t count = take_word(reader);
    require(reader, count <= reader->rest.length / section->row_size);
    char *rows =
        memcpy(arena_alloc(reader->input->arena, count, section->row_size), reader->rest.at, count * section->row_size);
    reader->rest = slice_from(reader->rest, count * section->row_size);
    for (uint64_t words = section->name_words | section->site_words; words; words &= words - 1) {
        int word = __builtin_ctzll(words);
        size_t limit = section->name_words >> word & 1 ? names_count(reader->shared.names) : reader->shared.sites.count;
        for (size_t row = 0; row < count; row++)
            require(reader, load_u32(rows + row * section->row_size + (size_t)word * sizeof(uint32_t)) < limit);
    }
    return (section_rows){rows, count, count};
}

static void take_names_and_sites(file_reader *reader)
{
    reader->shared.names = names_new(reader->input->arena);
    for (uint32_t id = 1, count = take_word(reader); id < count; id++) {
        slice name = {reader->rest.at, strnlen(reader->rest.at, reader->rest.length)};
        require(reader, name.length < reader->rest.length && names_add(reader->shared.names, name) == id);
        reader->rest = slice_from(reader->rest, name.length + 1);
    }
    section_rows sites = take_rows(reader, &(digest_section){.row_size = sizeof(site), .name_words = site_name_words});
    reader->shared.sites = (site_map){.at = (site *)sites.at, .count = sites.count};
    EACH(where, &reader->shared.sites)
        require(reader, where->role <= SITE_IDLE && where->phase < PHASE_COUNT && where->kind < KIND_COUNT &&
                            where->evidence < EVIDENCE_COUNT && where->direction < COPY_COUNT &&
                            where->host_memory < HOST_MEMORY_COUNT && where->cause < CAUSE_COUNT &&
                            where->detail < DETAIL_COUNT && where->work_class < CLASS_COUNT && where->device >= -1);
}

static bool is_amount(int64_t amount)
{
    return amount >= 0 && amount < TIME_LIMIT_NS;
}

static bool is_amount_or_unknown(int64_t amount)
{
    return amount >= 0 || amount == UNKNOWN;
}

static void check_digest(const file_reader *reader, const digest *one)
{
    require(reader, (one->header.rank == UNKNOWN || (one->header.rank >= 0 && one->header.rank <= INT32_MAX)) &&
                        one->header.scopes < SCOPES_COUNT);
    int64_t events = 0;
    EACH(each, &one->cells) {
        require(reader, (each->key.step == NONE || each->key.step < one->steps.count) && each->count >= 0 &&
                            each->count <= UINT32_MAX && each->total_ns >= 0 && each->own_ns >= 0);
        events += reader->shared.sites.at[each->key.site].role == SITE_DEVICE ? each->count : 0;
    }
    require(reader, (size_t)events == one->durations.count && one->hosts.count == one->steps.count + 1);
    EACH(duration_ns, &one->durations)
        require(reader, is_amount(*duration_ns));
    EACH(step, &one->steps)
        require(reader, step->number >= 0 && step->host_ns >= 0 && time_in_range(step->start_ns));
    EACH(device, &one->devices)
        require(reader, device->id >= 0);
    EACH(each, &one->measures)
        require(reader, each->key.cell < one->cells.count);
    EACH(each, &one->worst_gaps)
        require(reader, each->cell < one->cells.count);
    EACH(each, &one->collectives)
        require(reader, each->cell < one->cells.count && each->type < COLLECTIVE_COUNT && is_amount(each->device_ns) &&
                            is_amount(each->exposed_ns) && is_amount_or_unknown(each->group_size) &&
                            is_amount_or_unknown(each->sequence) && is_amount_or_unknown(each->peer_wait_ns));
    EACH(each, &one->anomalies)
        require(reader, each->key.code < ANOMALY_COUNT && each->count >= 0);
    EACH(each, &one->stated_totals)
        require(reader, is_amount(each->total_ns));
}

bool digest_file_recognise(source *input)
{
    return slice_starts(source_head(input), MAGIC);
}

lone_digests digest_file_read(source *input, unsigned needs)
{
    slice content = source_read_all(input, LARGEST_FILE);
    file_reader reader = {.input = input, .rest = slice_from(content, strlen(MAGIC)), .size = content.length};
    uint32_t version = take_word(&reader);
    if (version > VERSION)
        fail(FAIL_INPUT, "%s: a digest of format version %" PRIu32 ", and this opledger reads up to %d; upgrade it",
             input->path, version, VERSION);
    if (needs & NEED_KERNEL_LISTS)
        fail(FAIL_INPUT, "%s: a digest does not hold each call's list of kernels; ask the trace itself", input->path);
    take_names_and_sites(&reader);
    lone_digests digests = {0};
    for (uint32_t left = take_word(&reader); left; left--) {
        lone_digest *one = NEW(input->arena, lone_digest);
        *one = reader.shared;
        section_rows header =
            take_rows(&reader, &(digest_section){.row_size = sizeof(digest_header), .name_words = header_name_words});
        require(&reader, header.count == 1);
        memcpy(&one->digest.header, header.at, sizeof one->digest.header);
        for (const digest_section *section = digest_sections; section < digest_sections + digest_section_count;
             section++)
            section_set(&one->digest, section, take_rows(&reader, section));
        check_digest(&reader, &one->digest);
        one->digest.durations.count = needs & NEED_DURATIONS ? one->digest.durations.count : 0;
        one->digest.header.file =
            names_add(one->names, slice_of(arena_printf(input->arena, "%s (from %s)", input->path,
                                                        name_text(one->names, one->digest.header.file))));
        vec_push(input->arena, &digests, one);
    }
    require(&reader, digests.count && !reader.rest.length && !source_was_cut_off(input));
    return digests;
}
