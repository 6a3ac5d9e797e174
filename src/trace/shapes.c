#include "trace/shapes.h"

#include "trace/torch.h"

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
