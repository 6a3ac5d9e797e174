/* Builds text piece by piece in an arena, and reads, checks and repairs UTF-8.
 *
 * A text is a vector of bytes (base/vec.h), so adding costs what is added, on average, and may move what is there.
 * It has no NUL at its end until text_string() is called. The repair is here because names in a trace may hold any
 * bytes, while every output must be valid UTF-8. */
#ifndef OPL_BASE_TEXT_H
#define OPL_BASE_TEXT_H

#include <stdarg.h>

#include "base/hash.h"
#include "base/slice.h"
#include "base/vec.h"

#define REPLACEMENT_CHARACTER 0xFFFDu

/* Start one as `text t = {.arena = owner}`. */
typedef struct {
    arena *arena;
    char *at;
    size_t count, capacity;
} text;

static inline void text_add_bytes(text *to, const void *bytes, size_t length)
{
    vec_append(to->arena, to, bytes, length);
}

static inline void text_add_slice(text *to, slice part)
{
    text_add_bytes(to, part.at, part.length);
}

static inline void text_add(text *to, const char *string)
{
    text_add_slice(to, slice_of(string));
}

static inline void text_add_char(text *to, char c)
{
    vec_push(to->arena, to, c);
}

static inline slice text_slice(const text *from)
{
    return (slice){from->at ? from->at : "", from->count};
}

void text_printf(text *to, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(text *to, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
void text_repeat(text *to, const char *string, size_t times);
void text_add_code_point(text *to, uint32_t code_point);

/* The text so far, NUL-terminated; valid until it changes. */
const char *text_string(text *from);

/* The word as a shell must be given it, for commands that are printed for people to run. */
const char *shell_word(arena *owner, const char *word);

/* Takes one character off a slice that is not empty. An invalid byte is taken off alone, and gives NONE. */
uint32_t utf8_next(slice *rest);

static inline bool is_ascii(slice bytes)
{
    uint64_t seen = 0;
    for (; bytes.length >= sizeof seen; bytes = slice_from(bytes, sizeof seen))
        seen |= load_u64(bytes.at);
    for (size_t i = 0; i < bytes.length; i++)
        seen |= (unsigned char)bytes.at[i];
    return !(seen & 0x8080808080808080u);
}

/* True for well-formed UTF-8 without a NUL. */
bool utf8_is_valid(slice bytes);

/* Adds the bytes with U+FFFD in place of each NUL or invalid one. */
void text_add_valid(text *to, slice bytes);

#endif
