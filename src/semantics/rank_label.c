#include "semantics/rank_label.h"

#include "base/number.h"
#include "base/vec.h"

enum { COORDINATE_BITS = 15 };

static bool is_punctuation(char c)
{
    return !is_letter(c) && !is_digit(c);
}

static slice without_punctuation(slice text)
{
    while (text.length && is_punctuation(text.at[0]))
        text = slice_from(text, 1);
    while (text.length && is_punctuation(text.at[text.length - 1]))
        text.length--;
    return text;
}

static slice leading_digits(slice text)
{
    size_t length = 0;
    while (length < text.length && is_digit(text.at[length]))
        length++;
    return (slice){text.at, length};
}

/* SGLang numbers a pipeline stage's ranks together, and within them a replica's. Expert ranks follow tensor ranks. */
static bool parse_coordinates(slice inside, rank_label *label)
{
    static const char *const axes_fastest_first[] = {"EP", "TP", "DP", "PP"};
    size_t axes = 0;
    int64_t coordinate = 0;
    for (slice part; slice_split(&inside, '-', &part); axes++) {
        size_t axis = 0;
        while (axis < COUNT_OF(axes_fastest_first) && !slice_starts(part, axes_fastest_first[axis]))
            axis++;
        if (axis == COUNT_OF(axes_fastest_first) || !parse_integer(slice_from(part, 2), &coordinate) ||
            coordinate >> COORDINATE_BITS)
            return false;
        label->number |= coordinate << (axis * COORDINATE_BITS);
    }
    label->kind = axes == 1 ? LABEL_RANK : LABEL_COORDINATES;
    label->number = axes == 1 ? coordinate : label->number;
    return axes > 0;
}

static bool parse_rank_word(slice pid, rank_label *label)
{
    for (size_t at = 0; at + strlen("rank") < pid.length; at++) {
        if (!slice_is_any_case((slice){pid.at + at, strlen("rank")}, "rank"))
            continue;
        slice after = without_punctuation(slice_from(pid, at + strlen("rank"))), digits = leading_digits(after);
        if (!parse_integer(digits, &label->number) || label->number > INT32_MAX)
            continue;
        slice rest = without_punctuation(slice_from(after, digits.length));
        label->kind = LABEL_RANK;
        label->pid = rest.length ? rest : without_punctuation((slice){pid.at, at});
        return true;
    }
    return false;
}

/* A prefix must hold a number of its own, or "GPU 0" would have one. */
static rank_label parse_prefix(slice pid)
{
    size_t start = pid.length;
    while (start && is_digit(pid.at[start - 1]))
        start--;
    bool has_number = false;
    for (size_t at = 0; at < start; at++)
        has_number |= is_digit(pid.at[at]);
    if (!has_number || start == pid.length || !is_punctuation(pid.at[start - 1]))
        return (rank_label){.pid = pid};
    return (rank_label){LABEL_PREFIX, 0, without_punctuation((slice){pid.at, start}), slice_from(pid, start)};
}

rank_label rank_label_of(slice pid)
{
    if (leading_digits(pid).length == pid.length)
        return (rank_label){.pid = pid};
    rank_label label = {0};
    const char *bracket = pid.at[0] == '[' ? memchr(pid.at, ']', pid.length) : NULL;
    if (bracket)
        label.pid = slice_trim(slice_between(bracket + 1, pid.at + pid.length));
    if ((bracket && parse_coordinates(slice_between(pid.at + 1, bracket), &label)) || parse_rank_word(pid, &label))
        return label;
    return bracket ? (rank_label){LABEL_PREFIX, 0, slice_between(pid.at + 1, bracket), label.pid} : parse_prefix(pid);
}
