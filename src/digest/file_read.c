/* Reads a file of digests, of this version or an earlier one.
 *
 * Nothing in the file is trusted: every number that a view would use as an index or add up is checked, and a bad one
 * is an error. What a newer opledger added is no error: its sections and fields are skipped and its codes replaced,
 * with a note. The whole file is held in memory, and read in one pass. */
#include <inttypes.h>

#include "digest/digest_file.h"
#include "digest/file_format.h"
#include "digest/sections.h"

#define LARGEST_FILE ((size_t)4 << 30)
enum { MOST_NOVELTIES = 8 }; /* This many are named in notes, which is enough to say what is missing. */

typedef struct {
    source *input;
    arena *arena;
    slice rest;
    size_t size;
    lone_digest shared; /* The names, labels and sites of all the file's digests. */
    VEC(digest) digests;
    names *novelties; /* What only a newer version knows, in words. */
} file_reader;

/* Rows as the file has them, which may be shorter or longer than ours. */
typedef struct {
    const char *at;
    size_t row_size, count;
} stored_rows;

static void require(const file_reader *reader, bool holds)
{
    if (!holds)
        fail(FAIL_INPUT, "%s: the digest is damaged or cut off before byte %zu of its content; make it again",
             reader->input->path, reader->size - reader->rest.length);
}

static void note_novelty(file_reader *reader, const char *what, const char *tag)
{
    names_add(reader->novelties, slice_of(arena_printf(reader->arena, "%s '%.40s'", what, tag)));
}

static uint32_t take_word(file_reader *reader)
{
    require(reader, reader->rest.length >= sizeof(uint32_t));
    reader->rest = slice_from(reader->rest, sizeof(uint32_t));
    return load_u32(reader->rest.at - sizeof(uint32_t));
}

static slice take_string(const file_reader *reader, slice *from)
{
    slice string = {from->at, strnlen(from->at, from->length)};
    require(reader, string.length < from->length);
    *from = slice_from(*from, string.length + 1);
    return string;
}

static void take_name(const file_reader *reader, slice *from)
{
    size_t id = names_count(reader->shared.names);
    require(reader, names_add(reader->shared.names, take_string(reader, from)) == id);
}

static stored_rows take_rows(file_reader *reader)
{
    size_t row_size = take_word(reader), count = take_word(reader);
    require(reader, row_size && count <= reader->rest.length / row_size);
    stored_rows rows = {reader->rest.at, row_size, count};
    reader->rest = slice_from(reader->rest, count * row_size);
    return rows;
}

/* Copies rows into our layout. Fields that the file lacks are 0. */
static section_rows fit_rows(file_reader *reader, const digest_section *section, stored_rows stored)
{
    require(reader, stored.row_size % sizeof(uint32_t) == 0);
    if (stored.row_size > section->row_size)
        note_novelty(reader, "fields of the section", section->tag);
    char *rows = arena_alloc(reader->arena, stored.count, section->row_size);
    for (size_t row = 0; row < stored.count; row++)
        memcpy(rows + row * section->row_size, stored.at + row * stored.row_size,
               MIN(stored.row_size, section->row_size));
    return (section_rows){rows, stored.count, stored.count};
}

static void require_below(const file_reader *reader, const char *row, uint64_t words, size_t limit, bool may_be_none)
{
    for (; words; words &= words - 1) {
        uint32_t number = load_u32(row + (size_t)__builtin_ctzll(words) * sizeof(uint32_t));
        require(reader, number < limit || (may_be_none && number == NONE));
    }
}

/* Returns whether it replaced any. Files and the machines that we run on are little-endian. */
static bool replace_unknown_codes(const digest_section *section, char *row)
{
    bool replaced = false;
    for (const code_field *field = section->codes; field < section->codes + MOST_CODE_FIELDS && field->size; field++) {
        uint32_t code = 0;
        memcpy(&code, row + field->offset, field->size);
        if (code >= field->count) {
            memcpy(row + field->offset, &field->fallback, field->size);
            replaced = true;
        }
    }
    return replaced;
}

static void check_rows(file_reader *reader, const digest *whole, const digest_section *section, void *rows,
                       size_t count)
{
    bool has_new_codes = false;
    for (size_t at = 0; at < count; at++) {
        char *row = (char *)rows + at * section->row_size;
        require_below(reader, row, section->name_words, names_count(reader->shared.names), false);
        require_below(reader, row, section->label_words, reader->shared.labels.count, false);
        require_below(reader, row, section->site_words, reader->shared.sites.count, false);
        require_below(reader, row, section->cell_words, whole->cells.count, false);
        require_below(reader, row, section->step_words, whole->steps.count, true);
        has_new_codes |= replace_unknown_codes(section, row);
        require(reader, !section->is_sound || section->is_sound(whole, row));
    }
    if (has_new_codes)
        note_novelty(reader, "codes in the section", section->tag);
}

static void check_digest(file_reader *reader, digest *one)
{
    check_rows(reader, one, &header_section, &one->header, 1);
    EACH_SECTION(section)
    check_rows(reader, one, section, section_get(one, section).at, section_get(one, section).count);
    int64_t events = 0;
    EACH(each, &one->cells)
        events += reader->shared.sites.at[each->key.site].role == SITE_DEVICE ? each->count : 0;
    require(reader, (size_t)events == one->durations.count && one->hosts.count == one->steps.count + 1);
    require(reader, graph_is_sound(&one->graph));
}

static void begin_digest(file_reader *reader, stored_rows header)
{
    require(reader, header.count == 1);
    digest added = {0};
    memcpy(&added.header, fit_rows(reader, &header_section, header).at, sizeof added.header);
    vec_push(reader->arena, &reader->digests, added);
}

/* In version 1, a site held its call's labels itself, after its first three names. */
static void take_sites_of_version_1(file_reader *reader)
{
    enum { NAME_BYTES = 12, LABEL_BYTES = 20, REST_BYTES = 20 };
    stored_rows stored = take_rows(reader);
    require(reader, stored.row_size == NAME_BYTES + LABEL_BYTES + REST_BYTES);
    map_intern(reader->arena, &reader->shared.labels, &((call_labels){0}));
    for (size_t at = 0; at < stored.count; at++) {
        const char *row = stored.at + at * stored.row_size;
        site where = {0};
        call_labels labels = {0};
        memcpy(&where, row, NAME_BYTES);
        memcpy(&labels, row + NAME_BYTES, LABEL_BYTES);
        memcpy((char *)&where + offsetof(site, device), row + NAME_BYTES + LABEL_BYTES, REST_BYTES);
        where.labels = map_intern(reader->arena, &reader->shared.labels, &labels);
        vec_push(reader->arena, &reader->shared.sites, where);
    }
}

/* Version 1 has no tags: each part is known by its place. */
static void take_version_1(file_reader *reader)
{
    enum { SECTIONS = 12 };
    for (uint32_t id = 1, count = take_word(reader); id < count; id++)
        take_name(reader, &reader->rest);
    take_sites_of_version_1(reader);
    for (uint32_t left = take_word(reader); left; left--) {
        begin_digest(reader, take_rows(reader));
        digest *one = &vec_last(&reader->digests);
        one->header.needs = NEED_OPS | NEED_DURATIONS | NEED_SHAPES | NEED_FRAMES | NEED_COSTS | NEED_ACTIVITIES |
                            NEED_COLLECTIVES | NEED_REPLAYS;
        for (const digest_section *section = digest_sections; section < digest_sections + SECTIONS; section++)
            section_set(one, section, fit_rows(reader, section, take_rows(reader)));
    }
}

/* A digest's own sections belong to the last header before them. */
static void take_section_of_digest(file_reader *reader, slice tag, stored_rows stored)
{
    EACH_SECTION(section)
    {
        if (!slice_is(tag, section->tag))
            continue;
        require(reader, reader->digests.count && !section_get(&vec_last(&reader->digests), section).count);
        section_set(&vec_last(&reader->digests), section, fit_rows(reader, section, stored));
        return;
    }
    note_novelty(reader, "the section", tag.at);
}

static void take_tagged_sections(file_reader *reader)
{
    for (;;) {
        slice tag = take_string(reader, &reader->rest);
        stored_rows stored = take_rows(reader);
        if (slice_is(tag, END_TAG))
            return;
        if (slice_is(tag, NAMES_TAG)) {
            for (slice texts = {stored.at, stored.count * stored.row_size}; texts.length;)
                take_name(reader, &texts);
        } else if (slice_is(tag, label_section.tag)) {
            reader->shared.labels = (call_label_map){.at = (call_labels *)fit_rows(reader, &label_section, stored).at,
                                                     .count = stored.count};
        } else if (slice_is(tag, site_section.tag)) {
            reader->shared.sites =
                (site_map){.at = (site *)fit_rows(reader, &site_section, stored).at, .count = stored.count};
        } else if (slice_is(tag, header_section.tag)) {
            begin_digest(reader, stored);
        } else {
            take_section_of_digest(reader, tag, stored);
        }
    }
}

static const lone_digest *finish_digest(const file_reader *reader, const digest *read, unsigned needs)
{
    lone_digest *one = NEW(reader->arena, lone_digest);
    *one = reader->shared;
    one->digest = *read;
    one->digest.is_stored = true;
    EACH_SECTION(section)
    if (section->needs && !(section->needs & needs))
        section_set(&one->digest, section, (section_rows){0});
    digest_header *header = &one->digest.header;
    header->file = names_add(one->names, slice_of(arena_printf(reader->arena, "%s (from %s)", reader->input->path,
                                                               name_text(one->names, header->file))));
    for (name_id id = 1; id < MIN(names_count(reader->novelties), 1 + MOST_NOVELTIES); id++)
        digest_add_anomaly(reader->arena, &one->digest, ANOMALY_NEWER_DIGEST,
                           names_add(one->names, name_slice(reader->novelties, id)));
    return one;
}

void digest_add_anomaly(arena *owner, digest *to, anomaly_code code, name_id subject)
{
    /* The rows may be in memory that cannot grow, so they move first. */
    __typeof__(to->anomalies) moved = {0};
    vec_append(owner, &moved, to->anomalies.at, to->anomalies.count);
    vec_push(owner, &moved, (anomaly){{code, subject}, 1, -1});
    to->anomalies = moved;
}

bool digest_file_recognise(source *input)
{
    return slice_starts(source_head(input), DIGEST_MAGIC);
}

lone_digests digest_file_read(source *input, unsigned needs)
{
    slice content = source_read_all(input, LARGEST_FILE);
    file_reader reader = {.input = input,
                          .arena = input->arena,
                          .rest = slice_from(content, strlen(DIGEST_MAGIC)),
                          .size = content.length,
                          .shared.names = names_new(input->arena),
                          .novelties = names_new(input->arena)};
    uint32_t version = take_word(&reader);
    if (version > DIGEST_VERSION)
        fail(FAIL_INPUT, "%s: a digest of format version %" PRIu32 ", and this opledger reads up to %d; upgrade it",
             input->path, version, DIGEST_VERSION);
    if (needs & NEED_KERNEL_LISTS)
        fail(FAIL_INPUT, "%s: a digest does not hold each call's list of kernels; ask the trace itself", input->path);
    (version < 2 ? take_version_1 : take_tagged_sections)(&reader);
    require(&reader, reader.digests.count && !reader.rest.length && !source_was_cut_off(input));

    check_rows(&reader, reader.digests.at, &label_section, reader.shared.labels.at, reader.shared.labels.count);
    check_rows(&reader, reader.digests.at, &site_section, reader.shared.sites.at, reader.shared.sites.count);
    EACH(one, &reader.digests)
        check_digest(&reader, one);
    lone_digests digests = {0};
    EACH(one, &reader.digests) {
        const lone_digest *finished = finish_digest(&reader, one, needs);
        vec_push(input->arena, &digests, finished);
    }
    return digests;
}
