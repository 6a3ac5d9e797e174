/* Parses the texts of shapes, strides and values. What does not parse is left out, so no input is an error. */
#include "semantics/tensors.h"

#include "base/number.h"
#include "base/vec.h"
#include "semantics/element_type.h"
#include "semantics/shapes.h"

tensor parse_numbers(slice list)
{
    tensor parsed = {0};
    if (slice_starts(list, "[") && slice_ends(list, "]"))
        list = (slice){list.at + 1, list.length - 2};
    for (slice item; list.length && slice_split(&list, ',', &item); parsed.rank++)
        if (parsed.rank == MOST_DIMENSIONS || !parse_real(slice_trim(item), &parsed.sizes[parsed.rank]))
            return (tensor){.rank = -1};
    return parsed;
}

static bool is_tensor(const tensor *parsed)
{
    for (int at = 0; at < parsed->rank; at++)
        if (parsed->sizes[at] < 0)
            return false;
    return parsed->rank >= 0;
}

/* A dimension with a stride of 0 repeats the same memory. */
static double stored_elements(const tensor *of, const tensor *strides)
{
    double stored = 1;
    for (int at = 0; at < of->rank; at++)
        stored *= strides->rank == of->rank && strides->sizes[at] == 0 ? MIN(of->sizes[at], 1) : of->sizes[at];
    return stored;
}

void parse_arguments(arguments *out, slice shapes, slice strides, slice values)
{
    *out = (arguments){.values = values};
    for (slice type, sizes; out->count < MOST_TENSORS && shapes_next(&shapes, &type, &sizes);) {
        slice same_type, steps;
        tensor next = parse_numbers(sizes);
        tensor own_strides = shapes_next(&strides, &same_type, &steps) ? parse_numbers(steps) : (tensor){.rank = -1};
        if (!is_tensor(&next))
            continue;
        next.type = type;
        next.element_bytes = element_type_bytes(type);
        next.stored = stored_elements(&next, &own_strides);
        out->tensors[out->count++] = next;
    }
}

void drop_single_numbers(arguments *given)
{
    int kept = 0;
    for (int at = 0; at < given->count; at++) {
        tensor each = given->tensors[at];
        given->tensors[at] = (tensor){0};
        if (each.rank)
            given->tensors[kept++] = each;
    }
    given->count = kept;
}

slice value_at(const arguments *given, int position)
{
    slice rest = given->values, found = {"", 0};
    for (int at = 0; at <= position; at++)
        if (!slice_split(&rest, ';', &found))
            return (slice){"", 0};
    return found;
}

double number_at(const arguments *given, int position, double otherwise)
{
    double number;
    return parse_real(value_at(given, position), &number) ? number : otherwise;
}

double size_of_dimensions(const tensor *of, int from, int to)
{
    double all = 1;
    for (int at = MAX(from, 0); at < to; at++)
        all *= of->sizes[at];
    return all;
}

double argument_bytes(const arguments *given, int count)
{
    double bytes = 0;
    for (int at = 0; at < MIN(count, given->count); at++)
        bytes += stored_bytes(&given->tensors[at]);
    return bytes;
}
