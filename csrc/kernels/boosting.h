/* Gradient boosting's table. */
#include "boosting/derivatives.h"
#include "boosting/few_rows.h"
#include "boosting/gains.h"
#include "boosting/histograms.h"
#include "boosting/leaves.h"
#include "boosting/row_lists.h"

static const fc_boosting_kernels boosting_kernels = {
    .differentiate = differentiate_rows,
    .quantize = quantize_derivatives,
    .sample = sample_row_list,
    .partition = partition_row_list,
    .tally = tally_cells,
    .cumulate = cumulate_tallies,
    .cumulate_few = cumulate_few_rows,
    .add_gains = add_gains,
    .add_steps = add_gain_steps,
    .climb_steps = climb_gain_steps,
    .take_best = take_best_gains,
    .find_leaves = find_boosted_leaves,
    .sum_by_leaf = sum_by_leaf,
    .add_values = add_leaf_values,
    .add_trees = add_boosted_trees,
};
