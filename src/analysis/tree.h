/* Modules as a tree with inclusive totals. */
#ifndef OPL_ANALYSIS_TREE_H
#define OPL_ANALYSIS_TREE_H

#include "analysis/basis.h"

typedef struct {
    uint32_t parent;
    name_id name; /* in the tree's own pool */
} tree_key;

typedef struct {
    tree_key key;
    totals sum;                    /* Every time here includes the children's. */
    int64_t phase_ns[PHASE_COUNT]; /* Wall time, or host time without a device. */
    double timed_flops;            /* The FLOPs that were done in `estimated_ns`. */
    int64_t estimated_ns;
    uint32_t first_child, next_sibling; /* Siblings come by falling time, and 0 ends the list. */
    uint32_t members;                   /* how many siblings are folded into it */
    name_id only_name;                  /* Its name with the number, for when it has only one member. */
} tree_node;

/* A module that takes far longer than siblings that differ from it only by a number and do the same work. */
typedef struct {
    const char *path, *name;
    uint32_t folded_node;
    int64_t time_ns, typical_ns; /* device time, or host time without a device */
} tree_outlier;

typedef struct {
    names *names;
    MAP(tree_node) nodes;       /* the root first, and parents before children */
    VEC(tree_outlier) outliers; /* the largest excess first */
    char separator;
} module_tree;

/* Siblings that differ only by a number become one node, such as `BasicBlock_*`, unless `unfolded`. */
module_tree *build_module_tree(const step_basis *basis, bool unfolded);

/* The same folding of any paths, for folded_path(). The tree has no times. */
module_tree *fold_module_paths(arena *owner, const char *const *paths, size_t count, char separator);

static inline const char *tree_name(const module_tree *tree, const tree_node *node)
{
    return name_text(tree->names, node->members == 1 ? node->only_name : node->key.name);
}

/* A module's path with the names that a folded tree gives its parts; the path itself if the tree lacks it. */
const char *folded_path(arena *owner, const module_tree *folded, const char *path);

/* Moves the next part of a module's path from *rest to *part. False once nothing is left. */
bool next_path_part(slice *rest, char separator, slice *part);

/* The last part of a module's path without its instance number: all the RMSNorms count together. */
slice kind_of_module(slice path, char separator);

/* What separates the parts of the run's module paths. */
char path_separator(const run *whole);

#endif
