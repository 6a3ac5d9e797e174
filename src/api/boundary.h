/* Where calls enter the library: failures become a status, and callers' structs become ours. */
#ifndef OPL_API_BOUNDARY_H
#define OPL_API_BOUNDARY_H

#include <opledger/opledger.h>

#include "base/table.h"

/* Runs body(context) in the C locale, whatever the program's is. */
opl_status api_call(void (*body)(void *), void *context, opl_error *error);

/* Copies as much of an option struct as both sides know, and zeroes the rest. `given` may be NULL. */
void copy_options(void *known, size_t known_size, const void *given);

struct opl_table {
    arena arena;
    table *rows;
    const char *screen, *markdown; /* or NULL */
    VEC(const char *) printable_notes;
};

/* An object that begins with the arena which owns everything else of it. Fails without memory. */
void *handle_new(size_t size);
void handle_free(void *handle);

#endif
