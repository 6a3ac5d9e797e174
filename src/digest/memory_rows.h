/* The rows in which a digest keeps who held memory. digest.h says how stored rows may change. */
#ifndef OPL_DIGEST_MEMORY_ROWS_H
#define OPL_DIGEST_MEMORY_ROWS_H

#include "base/names.h"

/* What one module and phase held when a device's memory peaked in a step. The rows of one peak are neighbours. */
typedef struct {
    int32_t device;
    uint32_t step; /* A row of the digest's steps, or NONE. */
    name_id module;
    uint32_t phase;
    int64_t peak_bytes, peak_ns;
    int64_t bytes, allocations;
} memory_holder;

/* The same, split further. */
typedef struct {
    name_id source, library_source, stack;
    uint32_t category; /* A memory_category. */
    memory_holder held;
} memory_owner;

typedef VEC(memory_owner) memory_owner_vec;

/* Memory over time is kept for this many categories, and for this many of the lines that held most. */
enum { STACKED_OWNERS = 8 };

typedef struct {
    int32_t device;
    name_id source, library_source;
    uint32_t unused;
} memory_line;

/* The fullest moment of a stretch of a device's allocations and frees. */
typedef struct {
    int32_t device;
    uint32_t step; /* A row of the digest's steps, or NONE. */
    int64_t time_ns, total_bytes;
    int64_t category_bytes[STACKED_OWNERS];
    int64_t line_bytes[STACKED_OWNERS]; /* In the order of the device's memory_line rows. */
} memory_moment;

#endif
