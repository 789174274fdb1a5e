"""Shapley values of boosted trees, and integrated gradients of networks."""

from libc.stdint cimport int32_t, uint8_t

from .boosting.booster cimport view_trees
from .capi cimport fc_fitted_layer
from .boosting.capi_boosting cimport FC_PADDED_ROWS
from .capi_explaining cimport fc_explaining_kernels, fc_network_path, fc_tree_game
from .networks.data cimport check_indices
from .dispatch cimport kernels
from .memory cimport Memory
from .networks.network cimport Network

from .boosting.booster import check_trees


def add_shapley_values(
    const int32_t[:, :, ::1] tests not None,
    const float[:, :, ::1] values not None,
    const float[:, ::1] covers not None,
    const int32_t[::1] players not None,
    const double[:, ::1] rule not None,
    const uint8_t[:, ::1] codes not None,
    float[:, :, ::1] sums not None,
):
    """Add the values of some codes (columns x padded rows) to sums (players x outputs x rows).

    ``rule`` holds the points and the weights of Gauss-Legendre's rule on (0, 1).
    """
    check_trees(tests, values, codes.shape[0])
    cdef fc_tree_game game
    game.trees = view_trees(tests, values)
    cdef Py_ssize_t n_rows = codes.shape[1], n_points = (game.trees.depth + 1) // 2
    if (covers.shape[0], covers.shape[1]) != (values.shape[0], values.shape[2]):
        raise ValueError("Every leaf needs a cover.")
    if players.shape[0] != codes.shape[0]:
        raise ValueError(f"Each of the {codes.shape[0]} columns needs a player.")
    check_indices(players, sums.shape[0], "players")
    if (rule.shape[0], rule.shape[1]) != (2, n_points):
        raise ValueError(f"The rule must be 2 x {n_points}.")
    if n_rows % FC_PADDED_ROWS or (sums.shape[1], sums.shape[2]) != (values.shape[1], n_rows):
        raise ValueError("The sums must have the trees' outputs and the codes' padded rows.")
    game.covers, game.players = &covers[0, 0], &players[0]
    game.points, game.weights = &rule[0, 0], &rule[1, 0]
    cdef const fc_explaining_kernels* table = kernels().explaining
    cdef Memory memory = Memory()
    cdef void* work = memory.zeros(table.shapley_bytes(&game.trees, n_rows), 1)
    with nogil:
        table.add_shapley_values(&game, &codes[0, 0], n_rows, &sums[0, 0, 0], work)


cdef const fc_fitted_layer* view_layers(
    Network network, coefs, intercepts, Memory memory
) except NULL:
    """Point at weights of the network's shapes, which the memory then keeps alive."""
    cdef const float[:, ::1] weights
    cdef const float[::1] biases
    cdef size_t i
    if [coef.shape for coef in coefs] != network.shapes or (
        [intercept.shape for intercept in intercepts] != [(n,) for n in network.sizes[1:]]
    ):
        raise ValueError(f"Expected weights of the shapes {network.shapes}, and their biases.")
    cdef fc_fitted_layer* layers = <fc_fitted_layer*>memory.zeros(
        network.c.n_layers, sizeof(fc_fitted_layer)
    )
    for i in range(network.c.n_layers):
        weights, biases = coefs[i], intercepts[i]
        memory.arrays += [weights, biases]
        layers[i] = fc_fitted_layer(&weights[0, 0], &biases[0])
    return layers


def integrate_gradients(
    Network network not None,
    list coefs not None,
    list intercepts not None,
    const float[::1] baseline not None,
    const int32_t[::1] groups not None,
    Py_ssize_t n_steps,
    const float[:, ::1] X not None,
    double[:, :, ::1] out not None,
):
    """Fill ``out`` (rows x groups x outputs) for the lines from the baseline to the rows.

    The first intercepts are the first layer's net inputs at the baseline.
    """
    if network.skip_connections or n_steps < 1:
        raise ValueError("Integrated gradients need a layered network, and a step or more.")
    if not X.shape[1] == baseline.shape[0] == groups.shape[0] == network.sizes[0]:
        raise ValueError(f"X, the baseline and the groups must have {network.sizes[0]} inputs.")
    check_indices(groups, out.shape[1], "groups")
    if (out.shape[0], out.shape[2]) != (X.shape[0], network.sizes[network.c.n_layers]):
        raise ValueError("out must have the rows of X and the outputs of the network.")
    cdef Memory memory = Memory()
    cdef fc_network_path path
    path.network, path.layers = &network.c, view_layers(network, coefs, intercepts, memory)
    path.baseline, path.groups = &baseline[0], &groups[0]
    path.n_groups, path.n_steps = out.shape[1], n_steps
    cdef const fc_explaining_kernels* table = kernels().explaining
    cdef float* work = <float*>memory.zeros(table.path_floats(&path), sizeof(float))
    with nogil:
        table.integrate_gradients(&path, &X[0, 0], X.shape[0], &out[0, 0, 0], work)
