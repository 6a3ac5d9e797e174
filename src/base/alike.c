#include "base/alike.h"

typedef struct {
    const char *first;
    uint32_t shared;
} label_group;

const uint32_t *shared_beginnings(arena *owner, const char *const *labels, const char *const *full_names, size_t count)
{
    names *pool = names_new(owner);
    name_id *label_ids = NEW_ARRAY(owner, name_id, count);
    /* The pool begins with the empty name, so it may hold one more than there are labels. */
    label_group *groups = NEW_ARRAY(owner, label_group, count + 1);
    bool any_alike = false;
    for (size_t at = 0; at < count; at++) {
        label_group *group = &groups[label_ids[at] = names_add(pool, slice_of(labels[at]))];
        if (!group->first) {
            group->first = full_names[at];
            group->shared = NONE;
        }
        uint32_t same = 0;
        while (group->first[same] && group->first[same] == full_names[at][same])
            same++;
        if (group->first[same] != full_names[at][same]) {
            group->shared = MIN(group->shared, same);
            any_alike = true;
        }
    }
    for (size_t at = 0; at < count; at++)
        label_ids[at] = groups[label_ids[at]].shared;
    return any_alike ? label_ids : NULL;
}
