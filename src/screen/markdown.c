/* Markup is escaped with backslashes and entities. GitHub finds mentions, references, links and emoji after it has
 * read those escapes, but never in code, so the one character that would begin such a thing is set as code. */
#include "screen/markdown.h"

static bool is_word_byte(char c)
{
    return is_letter(c) || is_digit(c);
}

static void add_code(text *to, slice code)
{
    size_t fence = 1;
    for (size_t at = 0, run = 0; at < code.length; at++) {
        run = code.at[at] == '`' ? run + 1 : 0;
        fence = MAX(fence, run + 1);
    }
    text_repeat(to, "`", fence);
    text_printf(to, fence > 1 ? " %.*s " : "%.*s", (int)code.length, code.at);
    text_repeat(to, "`", fence);
}

static bool begins_emoji(slice rest)
{
    size_t length = 1;
    while (length < rest.length && (is_word_byte(rest.at[length]) || strchr("_+-", rest.at[length])))
        length++;
    return length > 1 && length < rest.length && rest.at[length] == ':';
}

/* Whether GitHub would make a link or a picture of what lies around this character. */
static bool would_link(slice whole, size_t at)
{
    slice before = {whole.at, at}, rest = slice_from(whole, at);
    char previous = at ? whole.at[at - 1] : ' ', next = rest.length > 1 ? rest.at[1] : ' ';
    switch (*rest.at) {
    case '@':
        return next != ' ';
    case '#':
        return is_digit(next);
    case ':':
        return slice_starts(rest, "://") || (!is_word_byte(previous) && previous != ':' && begins_emoji(rest));
    case '.':
        return at >= 3 && slice_is_any_case(slice_from(before, at - 3), "www");
    case '-':
        return at >= 2 && is_digit(next) && slice_is_any_case(slice_from(before, at - 2), "gh");
    default:
        return false;
    }
}

/* The length of a quoted command or option that begins here, with its backticks, or 0. Our own sentences have those. */
static size_t quoted_length(slice whole, size_t at)
{
    if (whole.at[at] != '`' || (at && !strchr(" (", whole.at[at - 1])))
        return 0;
    size_t end = at + 1;
    while (end < whole.length && !strchr("`<>", whole.at[end]))
        end++;
    bool closes = end > at + 1 && end < whole.length && whole.at[end] == '`';
    return closes && (end + 1 == whole.length || strchr(" ,;)", whole.at[end + 1]) ||
                      (whole.at[end + 1] == '.' && !would_link(whole, end + 1)))
               ? end + 1 - at
               : 0;
}

static void add_escaped(text *to, slice words, bool keeps_quoted)
{
    for (size_t at = 0, length; at < words.length; at += length) {
        char c = words.at[at];
        length = keeps_quoted ? quoted_length(words, at) : 0;
        if (length) {
            text_add_bytes(to, words.at + at, length);
            continue;
        }
        /* Two spans of code that touch would be read as one with backticks in it. */
        while (at + length < words.length && would_link(words, at + length))
            length++;
        if (length) {
            add_code(to, (slice){words.at + at, length});
            continue;
        }
        length = 1;
        bool is_inside_word =
            at && at + 1 < words.length && is_word_byte(words.at[at - 1]) && is_word_byte(words.at[at + 1]);
        if (strchr("<>&`", c))
            text_add(to, c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : "&#96;");
        else
            text_printf(to, strchr("\\*[]|~$", c) || (c == '_' && !is_inside_word) ? "\\%c" : "%c", c);
    }
}

static void begin_block(text *to)
{
    text_add(to, to->count ? "\n" : "");
}

void markdown_paragraph(text *to, text_style style, slice words)
{
    words = slice_trim(words);
    if (!words.length)
        return;
    begin_block(to);
    text_add(to, style == STYLE_STRONG ? "**" : style == STYLE_WARNING ? "> " : "");
    /* A line must not begin as a heading, a rule or an item of a list does. */
    size_t digits = 0;
    while (digits < words.length && is_digit(words.at[digits]))
        digits++;
    bool is_marker =
        digits < words.length && !would_link(words, digits) &&
        (digits ? strchr(".)", words.at[digits]) && (digits + 1 == words.length || words.at[digits + 1] == ' ')
                : strchr("#+-=", *words.at) != NULL);
    if (is_marker)
        text_printf(to, "%.*s\\%c", (int)digits, words.at, words.at[digits]);
    add_escaped(to, slice_from(words, is_marker ? digits + 1 : 0), true);
    text_add(to, style == STYLE_STRONG ? "**\n" : "\n");
}

void markdown_command(text *to, const char *label, const char *command)
{
    begin_block(to);
    add_escaped(to, slice_of(label), false);
    text_add_char(to, ' ');
    add_code(to, slice_of(command));
    text_add_char(to, '\n');
}

static void add_row(text *to, const char *const *cells, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        text_add(to, "| ");
        /* A cell's leading spaces would be dropped, and they draw the tree of modules. */
        size_t indent = strspn(cells[at], " ");
        text_repeat(to, "&ensp;", indent);
        add_escaped(to, slice_of(cells[at] + indent), false);
        text_add_char(to, ' ');
    }
    text_add(to, "|\n");
}

void markdown_grid(text *to, const grid *from)
{
    size_t columns = from->columns.count;
    begin_block(to);
    add_row(to, from->cells.at, columns);
    EACH(align, &from->columns)
        text_add(to, *align == ALIGN_RIGHT ? "|--:" : "|:--");
    text_add(to, "|\n");
    for (size_t at = columns; at + columns <= from->cells.count; at += columns)
        add_row(to, from->cells.at + at, columns);
}
