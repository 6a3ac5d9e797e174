/* Describes each of a digest's vectors, so that copying, storing and checking them need not know their fields.
 *
 * To add a section, add a vector to `digest` and one entry to `digest_sections`. Older readers skip it, and it is empty
 * in older files. */
#ifndef OPL_DIGEST_SECTIONS_H
#define OPL_DIGEST_SECTIONS_H

#include <stddef.h>

#include "digest/digest.h"

/* A field that holds an enum. A value that only a newer version knows is read as `fallback`, with a note. */
typedef struct {
    size_t offset, size;
    uint32_t count, fallback;
} code_field;

enum { MOST_CODE_FIELDS = 8 };

typedef struct {
    const char *tag; /* Its name in files, which never changes. */
    size_t offset;   /* Where its vector is in a digest. */
    size_t row_size;
    unsigned needs; /* If not 0, a stored section is dropped unless the question has one of these needs. */

    /* Each has a bit for every 32-bit word of a row that holds a name, or a row of the labels, sites or cells. */
    uint64_t name_words, label_words, site_words, cell_words;
    uint64_t step_words; /* Likewise for a row of the steps, or NONE. */
    code_field codes[MOST_CODE_FIELDS];

    /* Whether the other fields of a stored row are safe to use as an index and to add up. It may be NULL. */
    bool (*is_sound)(const digest *whole, const void *row);
} digest_section;

#define WORD_OF(type, field) ((uint64_t)1 << offsetof(type, field) / sizeof(uint32_t))

extern const digest_section digest_sections[];
extern const size_t digest_section_count;

#define EACH_SECTION(section)                                                                                          \
    for (const digest_section *section = digest_sections; (section) < digest_sections + digest_section_count;          \
         (section)++)

/* These three are stored in the same way, but are not among a digest's vectors. */
extern const digest_section header_section, label_section, site_section;

typedef VEC(char) section_rows; /* Any of the vectors. Its `count` is in rows. */

static inline section_rows section_get(const digest *from, const digest_section *section)
{
    section_rows rows;
    memcpy(&rows, (const char *)from + section->offset, sizeof rows);
    return rows;
}

static inline void section_set(digest *to, const digest_section *section, section_rows rows)
{
    memcpy((char *)to + section->offset, &rows, sizeof rows);
}

#endif
