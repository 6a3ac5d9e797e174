/* Writes tensors as users read them, float32[1, 64], from the different ways in which files record them. */
#include "semantics/shapes.h"

#include "semantics/element_type.h"

void shapes_add_tensor(text *to, slice type, slice sizes)
{
    const char *type_name = element_type_name(slice_trim(type));
    if (!type_name && !slice_trim(sizes).length)
        return;
    if (to->count)
        text_add(to, ", ");
    text_add(to, type_name ? type_name : "");
    text_add_char(to, '[');
    for (size_t i = 0; i < sizes.length; i++) {
        if (sizes.at[i] == ',')
            text_add(to, ", ");
        else if (!is_space(sizes.at[i]))
            text_add_char(to, sizes.at[i]);
    }
    text_add_char(to, ']');
}

static bool has_letters(slice list)
{
    for (size_t i = 0; i < list.length; i++)
        if (is_letter(list.at[i]))
            return true;
    return false;
}

void shapes_add_lists(text *to, slice sizes, slice types)
{
    if (has_letters(sizes) && !has_letters(types)) {
        slice swapped = sizes;
        sizes = types;
        types = swapped;
    }
    for (slice one_size, one_type; slice_split(&sizes, ';', &one_size);)
        shapes_add_tensor(to, slice_split(&types, ';', &one_type) ? one_type : slice_of(""), one_size);
}

bool shapes_next(slice *rest, slice *type, slice *sizes)
{
    if (!slice_split(rest, ']', sizes) || !slice_split(sizes, '[', type) || !sizes->at)
        return false;
    if (slice_starts(*type, ", "))
        *type = slice_from(*type, 2);
    return true;
}
