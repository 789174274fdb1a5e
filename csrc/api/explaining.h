/* Sharing a prediction out among the inputs: Shapley values and integrated gradients. */
#ifndef FC_API_EXPLAINING_H
#define FC_API_EXPLAINING_H

#include "boosting.h"
#include "network.h"

/* Trees as a game. Columns of codes that have the same player are known or unknown together. */
typedef struct {
    fc_boosted_trees trees;
    const float *covers;    /* trees x leaves */
    const int32_t *players; /* of each column */
    /* Gauss-Legendre's rule on (0, 1), with (depth + 1) / 2 points. */
    const double *points, *weights;
} fc_tree_game;

/* A layered network along straight lines from one baseline. */
typedef struct {
    const fc_network *network;
    const fc_fitted_layer *layers; /* the first's biases are its net inputs at the baseline */
    const float *baseline;
    const int32_t *groups; /* of each input */
    size_t n_groups, n_steps;
} fc_network_path;

/* Work memory starts on a cache line, and as zeros. */
typedef struct {
    size_t (*shapley_bytes)(const fc_boosted_trees *, size_t n_rows);
    /* sums (players x outputs x rows) += the Shapley values of the codes (columns x rows).
     * The rows are a multiple of FC_PADDED_ROWS. */
    void (*add_shapley_values)(const fc_tree_game *, const uint8_t *codes, size_t n_rows,
                               float *sums, void *work);
    size_t (*path_floats)(const fc_network_path *);
    /* out (rows x groups x outputs) = each group's share of the change in the last layer's net
     * inputs, from the baseline to X (rows x inputs). */
    void (*integrate_gradients)(const fc_network_path *, const float *X, size_t n_rows,
                                double *out, float *work);
} fc_explaining_kernels;

#endif
