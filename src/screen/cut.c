/* A name usually loses its end, and a path its beginning. Where that would make two cells look the same, they lose the
 * part that they share instead. */
#include "screen/cut.h"

#include "base/alike.h"

/* Columns on a terminal, without asking the locale: East Asian scripts and emoji take two, accents none. */
static size_t character_width(uint32_t c)
{
    if (c >= 0x300 && c <= 0x36F)
        return 0;
    return 1 + (size_t)((c >= 0x1100 && c <= 0x115F) || (c >= 0x2E80 && c <= 0xD7A3) || (c >= 0xF900 && c <= 0xFAFF) ||
                        (c >= 0xFF00 && c <= 0xFF60) || (c >= 0x1F300 && c <= 0x3FFFD));
}

size_t width_of(slice rest)
{
    size_t width = 0;
    while (rest.length)
        width += character_width(utf8_next(&rest));
    return width;
}

slice fitting(slice whole, size_t width)
{
    slice rest = whole;
    for (slice after = rest; rest.length; rest = after) {
        size_t next = character_width(utf8_next(&after));
        if (next > width)
            break;
        width -= next;
    }
    return slice_between(whole.at, rest.at);
}

void add_cut(text *to, slice whole, size_t width, bool keep_end)
{
    size_t full = width_of(whole);
    if (full <= width) {
        text_add_slice(to, whole);
        return;
    }
    if (keep_end) {
        while (full >= width && whole.length)
            full -= character_width(utf8_next(&whole));
        text_add(to, "…");
        text_add_slice(to, whole);
    } else {
        text_add_slice(to, fitting(whole, width - 1));
        text_add(to, "…");
    }
}

/* Where the argument, tensor or word that holds this byte begins, if that is within reach. */
static size_t start_of_part(const char *cell, size_t at, size_t reach)
{
    size_t earliest = at - MIN(at, reach), word = at;
    for (size_t start = at; start > earliest; start--) {
        if (cell[start - 1] == '[')
            return start - 1;
        word = word == at && strchr(" ,<(:/._", cell[start - 1]) ? start : word;
    }
    while (word && (cell[word] & 0xC0) == 0x80) /* This byte continues a character. */
        word--;
    return word;
}

/* A little of the beginning, and then the cell from just before it differs from those like it. */
static const char *from_difference(arena *owner, const char *cell, size_t difference, size_t width)
{
    size_t start = start_of_part(cell, difference, width / 2);
    slice head = fitting((slice){cell, start}, width / 4);
    text label = {.arena = owner};
    text_add_slice(&label, head);
    text_add(&label, head.length < start ? "…" : "");
    add_cut(&label, slice_of(cell + start), width - width_of(text_slice(&label)), false);
    return text_string(&label);
}

/* The last resort: cells that still look the same end in a number for each different one. */
static void number_alike(arena *owner, const char **labels, const char *const *wholes, size_t count, size_t width)
{
    const uint32_t *shared = shared_beginnings(owner, labels, wholes, count);
    names *numbered = names_new(owner);
    for (size_t at = 0; shared && at < count; at++) {
        if (shared[at] == NONE)
            continue;
        const char *number = arena_printf(owner, "…(%u)", names_add(numbered, slice_of(wholes[at])));
        slice kept = fitting(slice_of(labels[at]), width - MIN(width, width_of(slice_of(number))));
        labels[at] = arena_printf(owner, "%.*s%s", (int)kept.length, kept.at, number);
    }
}

void cut_column(arena *owner, const char **cells, size_t count, size_t stride, size_t width, bool keep_end)
{
    /* Each round shows a later difference in place of an earlier one, so more of them seldom help. */
    enum { ROUNDS = 3 };
    bool is_too_wide = false;
    for (size_t at = 0; at < count; at++)
        is_too_wide |= width_of(slice_of(cells[at * stride])) > width;
    if (!is_too_wide)
        return;
    const char **wholes = NEW_ARRAY(owner, const char *, count), **labels = NEW_ARRAY(owner, const char *, count);
    for (size_t at = 0; at < count; at++) {
        text label = {.arena = owner};
        add_cut(&label, slice_of(wholes[at] = cells[at * stride]), width, keep_end);
        labels[at] = text_string(&label);
    }
    const uint32_t *shared;
    for (int round = 0; round < ROUNDS && (shared = shared_beginnings(owner, labels, wholes, count)); round++)
        for (size_t at = 0; at < count; at++)
            if (shared[at] != NONE)
                labels[at] = from_difference(owner, wholes[at], shared[at], width);
    number_alike(owner, labels, wholes, count, width);
    for (size_t at = 0; at < count; at++)
        cells[at * stride] = labels[at];
}
