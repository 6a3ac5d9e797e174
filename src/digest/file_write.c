/* Writes digests as a file of tagged sections. The content is built in memory and compressed as one frame. */
#include <zstd.h>

#include "digest/digest_file.h"
#include "digest/file_format.h"
#include "digest/sections.h"

enum { COMPRESSION_LEVEL = 9 };

static void add_word(text *to, size_t word)
{
    text_add_bytes(to, &(uint32_t){(uint32_t)word}, sizeof(uint32_t));
}

static void add_section(text *to, const char *tag, const void *rows, size_t count, size_t row_size)
{
    text_add_bytes(to, tag, strlen(tag) + 1);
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

static void add_digest(text *to, const digest *one)
{
    /* A rank that only this run gave it would collide with those of other nodes. */
    digest_header header = one->header;
    header.rank = header.states_rank ? header.rank : UNKNOWN;
    add_section(to, header_section.tag, &header, 1, sizeof header);
    /* Empty sections are left out, so that an older reader warns only when it really misses something. */
    EACH_SECTION(section)
    {
        section_rows rows = section_get(one, section);
        if (rows.count)
            add_section(to, section->tag, rows.at, rows.count, section->row_size);
    }
}

slice digest_file_make(arena *owner, const run *whole, const digest *const *digests, size_t count)
{
    text plain = {.arena = owner}, texts = {.arena = owner};
    text_add(&plain, DIGEST_MAGIC);
    add_word(&plain, DIGEST_VERSION);
    for (name_id id = 1; id < names_count(whole->names); id++)
        text_add_bytes(&texts, name_text(whole->names, id), name_slice(whole->names, id).length + 1);
    add_section(&plain, NAMES_TAG, texts.at, texts.count, 1);
    add_section(&plain, label_section.tag, whole->labels.at, whole->labels.count, sizeof(call_labels));
    add_section(&plain, site_section.tag, whole->sites.at, whole->sites.count, sizeof(site));
    for (size_t at = 0; at < count; at++)
        add_digest(&plain, digests[at]);
    add_section(&plain, END_TAG, "", 0, 1);
    return compress(owner, text_slice(&plain));
}
