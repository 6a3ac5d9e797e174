/* Printing into a text, quoting for a shell, and UTF-8. Decoding is strict: overlong forms, surrogates and values
 * above U+10FFFF are invalid. */
#include "base/text.h"

#include <assert.h>
#include <stdio.h>

void text_vprintf(text *to, const char *format, va_list arguments)
{
    vec_reserve(to->arena, to, 64);
    va_list first;
    va_copy(first, arguments);
    int printed = vsnprintf(to->at + to->count, to->capacity - to->count, format, first);
    va_end(first);
    size_t length = printed < 0 ? 0 : (size_t)printed;
    if (length >= to->capacity - to->count) {
        vec_reserve(to->arena, to, length + 1);
        vsnprintf(to->at + to->count, length + 1, format, arguments);
    }
    to->count += length;
}

void text_printf(text *to, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(to, format, arguments);
    va_end(arguments);
}

void text_repeat(text *to, const char *string, size_t times)
{
    while (times--)
        text_add(to, string);
}

const char *text_string(text *from)
{
    vec_reserve(from->arena, from, 1);
    from->at[from->count] = '\0';
    return from->at;
}

void text_add_code_point(text *to, uint32_t code_point)
{
    static const unsigned char first_bits[] = {0x00, 0xC0, 0xE0, 0xF0};
    assert(code_point <= 0x10FFFF);
    int following = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    text_add_char(to, (char)(first_bits[following] | code_point >> (6 * following)));
    while (following--)
        text_add_char(to, (char)(0x80 | (code_point >> (6 * following) & 0x3F)));
}

const char *shell_word(arena *owner, const char *word)
{
    text quoted = {.arena = owner};
    bool harmless = *word;
    text_add_char(&quoted, '\'');
    for (const char *at = word; *at; at++) {
        harmless &= is_letter(*at) || is_digit(*at) || strchr("_-./", *at);
        text_add_slice(&quoted, *at == '\'' ? slice_of("'\\''") : (slice){at, 1});
    }
    text_add_char(&quoted, '\'');
    return harmless ? word : text_string(&quoted);
}

uint32_t utf8_next(slice *rest)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    assert(rest->length);
    const unsigned char *at = (const unsigned char *)rest->at;
    *rest = slice_from(*rest, 1);
    if (at[0] < 0x80)
        return at[0];
    size_t following = (size_t)(at[0] >= 0xC0) + (at[0] >= 0xE0) + (at[0] >= 0xF0);
    if (!following || at[0] > 0xF4 || following > rest->length)
        return NONE;
    uint32_t code_point = at[0] & (0x3Fu >> following);
    for (size_t i = 1; i <= following; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return NONE;
        code_point = code_point << 6 | (at[i] & 0x3Fu);
    }
    if (code_point < smallest[following] || code_point > 0x10FFFF || (code_point >= 0xD800 && code_point <= 0xDFFF))
        return NONE;
    *rest = slice_from(*rest, following);
    return code_point;
}

bool utf8_is_valid(slice bytes)
{
    while (bytes.length) {
        uint32_t code_point = utf8_next(&bytes);
        if (!code_point || code_point == NONE)
            return false;
    }
    return true;
}

void text_add_valid(text *to, slice bytes)
{
    while (bytes.length) {
        uint32_t code_point = utf8_next(&bytes);
        text_add_code_point(to, !code_point || code_point == NONE ? REPLACEMENT_CHARACTER : code_point);
    }
}
