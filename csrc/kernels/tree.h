/* Decision trees of any depth. */
#ifndef FC_TREE_H
#define FC_TREE_H

#include "tree/grow.h"
#include "tree/walk.h"

static const fc_tree_kernels tree_kernels = {
    .grow = grow_deep_tree,
    .find_leaves = find_tree_leaves,
    .add_leaves = add_tree_leaves,
};

#endif
