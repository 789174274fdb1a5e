/* Gradient boosting on a binned table: derivatives, histograms, gains and prediction.
 *
 * Histograms hold integers. Their sums are exact, so a sibling's is found by subtraction with
 * no error, and threads may share out the rows in any way. */
#ifndef FC_API_BOOSTING_H
#define FC_API_BOOSTING_H

#include <stddef.h>
#include <stdint.h>

#include "losses.h"

#define FC_TILE_WIDTH 16    /* the most columns in a tile, and the lanes of its histograms */
#define FC_PADDED_ROWS 16   /* arrays of fc_boosting_rows are padded to this, with weight 0 */
#define FC_BLOCK_ROWS 65536 /* the most rows in a block, which numbers them in 16 bits */
#define FC_ROWS_AHEAD 16    /* that a tally prefetches */
#define FC_MAX_LEVELS 12
#define FC_FEW_ROWS 32      /* the most in a node that is searched without a tally */
/* From one column's tallies to the next's, if a cell is one pair: 256 cells, and a cache line
 * so that the columns fall in different sets. */
#define FC_PAIR_STRIDE 528

/* A block of rows. Arrays with several outputs are outputs x stride. */
typedef struct {
    const float *targets; /* numbers, or the labels of classes */
    const float *weights, *validation_weights;
    float *scores, *gradients, *hessians; /* the last two are times the weights */
    size_t n_rows, n_outputs, stride;
} fc_boosting_rows;

typedef struct {
    double loss, validation_loss;
    double gradient, hessian; /* no output's sum of |g|, or of h, is larger */
} fc_loss_sums;

/* Some columns of the table, row by row. A value's bin is its code + 1, and 0 if missing.
 *
 * A cell is `cell_size` integers: (h, g) for each output, then 1 to count the rows if there
 * is room, and zeros up to 2, 4, 8 or a multiple of 16.
 * Tallies are FC_TILE_WIDTH x stride: for each column, the sum of the cells in each bin.
 * A histogram is (n_bins + 1) x cell_size x FC_TILE_WIDTH: for each b, the sum of the cells
 * in the bins below b, with a column in each lane. n_bins x cell_size is a multiple of 16. */
typedef struct {
    const uint8_t *bins; /* rows x n_columns, after which FC_TILE_WIDTH more can be read */
    size_t n_columns, n_bins, cell_size, stride;
} fc_tile;

/* What candidate b sets apart from the other rows of a node. */
typedef enum {
    FC_UP_TO,          /* bins 0 ... b */
    FC_PRESENT_UP_TO,  /* bins 1 ... b */
    FC_SINGLE_BIN,     /* bin b */
    FC_N_SCANS
} fc_scan;

/* All in the units of the cells. A side's value is -G / (H + l2). */
typedef struct {
    size_t n_outputs;
    float l2; /* positive */
    /* The word of a cell that is the same for all rows, and its least sum on each side. */
    size_t count_word;
    float min_count;
    /* With one output, these may give each lane a sign: the value of the bins set apart may
     * not be above the rest's (1), or below (-1). Values then stay within the bounds. */
    const float *signs;
    float lower, upper;
} fc_gain_rule;

/* A row goes right if low <= its code in the column <= high. */
typedef struct {
    int32_t column, low, high;
} fc_test;

/* Complete binary trees. A symmetric one has a test for each level, and any other has one for
 * each node, level by level. A leaf's number has a bit for each level, the root's the highest. */
typedef struct {
    const fc_test *tests; /* trees x tests */
    const float *values;  /* trees x outputs x leaves */
    size_t n_trees, n_outputs, depth;
    int is_symmetric;
} fc_boosted_trees;

typedef struct {
    /* Fills the gradients and hessians. Several outputs are those of a softmax. */
    fc_loss_sums (*differentiate)(fc_loss loss, float parameter, const fc_boosting_rows *rows);
    /* cells (padded rows x cell_size) = the derivatives times their scales, rounded. */
    void (*quantize)(const fc_boosting_rows *rows, float gradient_scale, float hessian_scale,
                     size_t cell_size, int32_t *cells);
    /* Lists each row of positive weight with the chance share / 65536. Returns their number. */
    size_t (*sample)(const float *weights, size_t n, uint32_t share, uint64_t seed,
                     uint16_t *rows);
    /* Moves the rows that go left to the front, in order, and returns their number. */
    size_t (*partition)(fc_test test, const uint8_t *column, uint16_t *rows, size_t n,
                        uint16_t *spare);
    /* Adds the cells of the listed rows to the tallies. FC_ROWS_AHEAD more can be read. */
    void (*tally)(const fc_tile *tile, const int32_t *cells, const uint16_t *rows, size_t n,
                  int32_t *tallies);
    /* Makes a histogram of the sum of n sets of tallies, `step` apart, and clears them.
     * Then takes it from `parent`, if that is given. */
    void (*cumulate)(const fc_tile *tile, int32_t *tallies, size_t n, size_t step,
                     int32_t *histogram, int32_t *parent);
    /* Makes a histogram whose n + 1 bins end at `edges` (bins x FC_TILE_WIDTH), which it fills
     * with 0 and then the bins of the listed rows, in order. Its first cell is left at 0. */
    void (*cumulate_few)(const fc_tile *tile, const int32_t *cells, const uint32_t *rows, size_t n,
                         float *edges, int32_t *histogram);
    /* gains (candidates x FC_TILE_WIDTH) += the gains of candidates first ... end - 1, or 0 for
     * one that gains nothing or breaks the rule. */
    void (*add_gains)(const fc_tile *tile, const fc_gain_rule *rule, const int32_t *histogram,
                      fc_scan scan, size_t first, size_t end, float *gains);
    /* steps (the tile's bins x FC_TILE_WIDTH) += at each edge of such a histogram, the rise of
     * its gain over the one before. Clears the gains. */
    void (*add_steps)(const fc_tile *node, const float *edges, float *gains, double *steps);
    /* gains += the sum of the steps up to each bin. Clears the steps. */
    void (*climb_steps)(const fc_tile *tile, double *steps, float *gains);
    /* Finds each lane's largest gain and the first candidate that has it. Clears the gains. */
    void (*take_best)(const fc_tile *tile, float *gains, float *best, float *candidates);
    /* Numbers the leaves of the first tree that n rows of codes (columns x stride) fall in. */
    void (*find_leaves)(const fc_boosted_trees *trees, const uint8_t *codes, size_t stride,
                        size_t n, uint16_t *leaves);
    /* sums (leaves x (2 outputs + 1)) += each row's (g, h) for each output, and its weight. */
    void (*sum_by_leaf)(const fc_boosting_rows *rows, const uint16_t *leaves, double *sums);
    /* scores (outputs x stride) += the first tree's values. */
    void (*add_values)(const fc_boosted_trees *trees, const uint16_t *leaves, size_t n,
                       float *scores, size_t stride);
    /* find_leaves and add_values for each tree in turn. */
    void (*add_trees)(const fc_boosted_trees *trees, const uint8_t *codes, size_t code_stride,
                      size_t n, float *scores, size_t score_stride);
} fc_boosting_kernels;

#endif
