/* The table of the kernels that explain predictions. */
#include "explaining/gradients.h"
#include "explaining/shapley.h"

static const fc_explaining_kernels explaining_kernels = {
    .shapley_bytes = shapley_bytes,
    .add_shapley_values = add_shapley_values,
    .path_floats = path_floats,
    .integrate_gradients = integrate_gradients,
};
