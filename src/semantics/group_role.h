/* What a process group is for, in a job that is parallel in several ways at once. */
#ifndef OPL_SEMANTICS_GROUP_ROLE_H
#define OPL_SEMANTICS_GROUP_ROLE_H

#include "base/slice.h"

/* Stored in digests, so this grows only at the end. */
typedef enum {
    GROUP_UNTOLD,
    GROUP_DATA,
    GROUP_TENSOR,
    GROUP_PIPELINE,
    GROUP_EXPERT,
    GROUP_CONTEXT,
    GROUP_ROLE_COUNT
} group_role;

extern const char *const group_role_names[GROUP_ROLE_COUNT]; /* NULL for GROUP_UNTOLD. */

/* From the description that the program gave the group. */
group_role role_described_as(slice description);

/* From the name of a collective's kernel, or of an op or a range around its launch. */
group_role role_shown_by(slice name);

#endif
