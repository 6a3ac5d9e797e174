/* What folding and the search for outliers share. */
#ifndef OPL_ANALYSIS_COMPARISON_FOLDING_H
#define OPL_ANALYSIS_COMPARISON_FOLDING_H

#include "analysis/comparison/comparison.h"

/* The rows, or the layers, that fold to one key. */
typedef struct {
    row_key key;
    u32_vec members;
} family;

typedef MAP(family) family_map;

static inline const char *module_of(const comparison *found, size_t row)
{
    return name_text(found->names, found->rows.at[row].key.labels[LABEL_MODULE]);
}

static inline row_key with_module(const comparison *found, row_key key, slice module)
{
    key.labels[LABEL_MODULE] = names_add(found->names, module);
    return key;
}

/* The sum of some of the comparison's rows. It has no interval yet. */
compared_row add_up_rows(const comparison *found, row_key key, const u32_vec *rows);

/* `folded_paths` has the folded module of each row. */
void find_outliers(comparison *found, const char *const *folded_paths, char separator);

#endif
