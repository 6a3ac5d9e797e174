/* Reads a Python pickle (protocols 2 to 5) as data: containers, text and numbers. One that names a class or a function
 * is refused, and nothing in it ever runs.
 *
 * The file is streamed. Texts are interned, and short containers with equal items are stored once, so equal texts and
 * equal call stacks are equal values. A large file's records need not be stored at all: see `take`.
 *
 * The result has no cycle, is at most PICKLE_MOST_DEPTH deep, and a walk that follows every shared reference visits a
 * number of values in proportion to the file's size. */
#ifndef OPL_IO_PICKLE_H
#define OPL_IO_PICKLE_H

#include "base/names.h"
#include "io/source.h"

enum { PICKLE_MOST_DEPTH = 64 };

typedef enum {
    PICKLE_NONE,
    PICKLE_BOOLEAN,
    PICKLE_TEXT, /* also bytes; made valid UTF-8 */
    PICKLE_TAKEN,
    PICKLE_LIST, /* also tuples and sets */
    PICKLE_DICT,
    PICKLE_INTEGER, /* of up to 63 bits; a larger one becomes a real */
    PICKLE_REAL,    /* without the last two bits of its fraction */
} pickle_kind;

/* Bit 0 marks an integer, or else bit 1 a real. Other values have their kind above those, and an id in the upper half.
 * Zero is None. */
typedef uint64_t pickle_value;

/* A dict's items are its keys and values in turn. */
typedef struct {
    const pickle_value *at;
    size_t count;
} pickle_items;

typedef struct pickle pickle;

typedef struct {
    names *texts; /* add the keys that you look for first, and then compare ids */
    /* Optional. It is offered each dict that is not empty, inner ones first, and may keep what it wants of it and
     * return a number. The dict is then not stored, and is a PICKLE_TAKEN with that number wherever it is referred to.
     * NONE leaves the dict alone. `pairs` lasts only for the call; the values in it last as long as the pickle. */
    uint32_t (*take)(void *context, const pickle *from, pickle_items pairs);
    void *context;
} pickle_options;

/* Whether a file's first bytes are those of a pickle. */
bool is_pickle(slice head);

/* Fails on anything but data. A file that merely ends early is no failure, and `take` has seen what it holds. */
const pickle *pickle_read(arena *owner, source *from, pickle_options options);

bool pickle_was_cut_off(const pickle *from);

/* None if the file was cut off. */
pickle_value pickle_root(const pickle *from);

/* Empty unless the value is of that kind. */
pickle_items pickle_list(const pickle *from, pickle_value list);
pickle_items pickle_dict(const pickle *from, pickle_value dict);

static inline pickle_kind pickle_kind_of(pickle_value value)
{
    return value & 1 ? PICKLE_INTEGER : value & 2 ? PICKLE_REAL : (pickle_kind)((uint32_t)value >> 2);
}

static inline pickle_value pickle_value_of(pickle_kind kind, uint32_t id)
{
    return (uint64_t)id << 32 | (uint64_t)kind << 2;
}

static inline int64_t pickle_integer(pickle_value value, int64_t otherwise)
{
    return value & 1 ? (int64_t)value >> 1 : otherwise;
}

static inline double pickle_real(pickle_value value, double otherwise)
{
    if (pickle_kind_of(value) != PICKLE_REAL)
        return value & 1 ? (double)pickle_integer(value, 0) : otherwise;
    double real;
    value ^= 2;
    memcpy(&real, &value, sizeof real);
    return real;
}

static inline bool pickle_is_true(pickle_value value)
{
    return value == pickle_value_of(PICKLE_BOOLEAN, 1);
}

/* The empty text unless the value is a text. */
static inline name_id pickle_text(pickle_value value)
{
    return pickle_kind_of(value) == PICKLE_TEXT ? (name_id)(value >> 32) : 0;
}

/* What `take` returned, or NONE for any other value. */
static inline uint32_t pickle_taken(pickle_value value)
{
    return pickle_kind_of(value) == PICKLE_TAKEN ? (uint32_t)(value >> 32) : NONE;
}

/* The value under a key, or None. */
static inline pickle_value pickle_get(pickle_items pairs, name_id key)
{
    for (size_t i = 0; i + 1 < pairs.count; i += 2)
        if (pairs.at[i] == pickle_value_of(PICKLE_TEXT, key))
            return pairs.at[i + 1];
    return 0;
}

#endif
