/* The network engine: feed-forward networks in float32. */
#ifndef FC_API_NETWORK_H
#define FC_API_NETWORK_H

#include <stddef.h>
#include <stdint.h>

#include "lookup.h"
#include "losses.h"

/* Vectors of members that train_lanes can take at once. Two hide each other's latency. */
#define FC_LANE_GROUPS 2
/* Or it takes this many members, and fills each vector with several of their units. */
#define FC_QUARTET 4

typedef enum {
    FC_IDENTITY, FC_LOGISTIC, FC_TANH, FC_RELU, FC_SILU,
    FC_EXP, FC_SOFTMAX /* outputs only */
} fc_unit;

/* Units are numbered from the features upwards, and a layer reads one range of them.
 *
 * While a network trains, its parameters are one flat array: each layer's weights
 * (outputs x stride), then each layer's biases, then the input scales if it has any.
 * Every row is padded with zeros to whole vectors. A first layer that is turned has its weights
 * as inputs x stride instead, which suits lookup and sparse rows. For sparse rows, which may have
 * millions of columns, only the whole layer is padded, and the stride is its number of units. */
typedef struct {
    size_t first_input, n_inputs, first_output, n_outputs;
    size_t weights, stride, biases; /* places in the flat array */
} fc_layer;

typedef struct {
    const fc_layer *layers;
    size_t n_layers, n_features, n_units, n_targets;
    size_t n_weights, scales, n_parameters; /* ends of the flat array's three parts */
    fc_unit hidden, output;
    fc_loss loss;
    float loss_parameter;
    int is_turned; /* the first layer; under lookup it is if it has several units */
} fc_network;

/* Rows of features: a strided matrix, compressed sparse rows if row_starts is set, or compact
 * rows if `lookup` is. Those stay sparse, and only the block kernels take them. */
typedef struct {
    const char *values; /* float32, or float64 if is_double, which sparse rows never are */
    ptrdiff_t row_step, column_step; /* in bytes */
    int is_double;
    int outgrows_cache; /* large enough for prefetching to repay the lanes */
    const int64_t *row_starts;
    const int32_t *columns;
    int stays_sparse;        /* the first layer reads the sparse rows, not a dense block */
    const int32_t *features; /* the columns of a strided matrix to read, or NULL for all */
    const fc_lookup *lookup;
} fc_inputs;

/* Either labels or values (rows x n_targets). Label k turns output k on and the others
 * off; a single output stands for label 1. */
typedef struct {
    const int32_t *labels;
    float on, off;
    const float *values;
    const float *weights; /* of the rows, or NULL. The per-row kernels ignore them. */
    /* Positive factors on the outputs' errors (rows x n_targets), or NULL. They need labels and
     * several outputs, and train_lanes ignores them. */
    const float *output_weights;
} fc_targets;

/* The first two are FC_SGD with fewer terms, and so with fewer operations a weight. */
typedef enum { FC_PLAIN, FC_MOMENTUM, FC_SGD, FC_ADAM } fc_method;

typedef struct {
    fc_method method;
    int nesterov;
    float momentum, alpha, weight_decay, dropout;
    double beta_1, beta_2;
    float epsilon;
    float scale_rate;  /* the input scales' rate, as a multiple of the others' */
    const float *mask; /* 0 or 1 for each weight of the flat array, or NULL */
} fc_rule;

/* All that changes while one network trains. */
typedef struct {
    float *parameters, *velocity, *second_moment; /* flat arrays */
    float correction_1, correction_2;             /* Adam's 1 - beta^t */
    float rate;
    uint64_t random;
    fc_inputs inputs;
    const int32_t *order; /* for the per-row kernels: the rows to come */
    double loss, squares; /* running sums of the loss and of the squared weights */
} fc_learner;

/* What some steps without a gradient make of a velocity of 1, and add to its weight. */
typedef struct {
    double fading, travel;
} fc_coasting;

/* The decay and the momentum that training on sparse rows has yet to apply. It starts with a
 * scale of 1, no steps, and {1, 0} as the first entry of `coasting`. */
typedef struct {
    double scale;          /* of all the weights */
    float keep;            /* the last step's factor on them */
    int32_t n_steps;       /* since the arrears were paid */
    int32_t *met;          /* the step that each column has reached; NULL without momentum */
    fc_coasting *coasting; /* by the number of steps, with room for all until the next payment */
} fc_arrears;

/* What the steps up to `until` make of a weight w and its velocity v, if it has no gradient:
 * (ww w + wv v, vw w + vv v). */
typedef struct {
    double ww, wv, vw, vv;
    int32_t until;
} fc_drift;

/* Sums of w w, w v and v v over some weights and their velocities. */
typedef struct {
    double ww, wv, vv;
} fc_products;

/* The steps that a turned first layer on sparse rows has yet to take. It starts as zeros. */
typedef struct {
    int32_t n_steps;  /* since the debts were paid */
    int32_t *reached; /* by each column */
    fc_drift *drifts; /* from each step on, with room for all until the next payment */
    int32_t *met;     /* the columns of the present batch, with room for all columns */
    size_t n_met;
    fc_products others; /* of the other columns as if they were up to date, if there is an alpha */
} fc_debts;

/* A fitted network, as the Python side keeps it. */
typedef struct {
    const float *weights; /* inputs x outputs */
    const float *biases;
} fc_fitted_layer;

typedef struct {
    const fc_fitted_layer *layers;
    const int32_t *features;
    const float *table; /* for compact rows, in place of the first layer */
} fc_fitted;

/* Where predictions go: the units from first_unit to the last, a row after a row. */
typedef struct {
    size_t first_unit;
    int normalise;      /* divide each member's values by their sum */
    int negates;        /* the last layer's net inputs, which turns a logistic p into 1 - p */
    size_t member_step; /* from one member's values to the next; 0 asks for their mean */
    void *out;
    int is_double; /* `out` is float64 rather than float32 */
} fc_readout;

typedef struct {
    double loss, weight; /* summed over rows, the loss by weight */
} fc_totals;

/* Scratch memory, which starts on a cache line and as zeros. A kernel works through its
 * rows in blocks of at most block_rows, a multiple of 16. */
typedef struct {
    float *memory;
    size_t block_rows;
} fc_work;

typedef struct {
    /* Floats of fc_work.memory that the block kernels and the per-row kernels need. */
    size_t (*block_work)(const fc_network *, const fc_inputs *, size_t block_rows, int learns);
    size_t (*one_network_work)(const fc_network *);
    size_t (*lanes_work)(const fc_network *, const fc_rule *, size_t width);

    /* Block kernels. `gradient` is that of the summed loss, without the penalty; it is
     * set or, if `adds`, added to. `update` takes one step along it and returns the old
     * sum of squared weights. */
    fc_totals (*gradient)(const fc_network *, const fc_rule *, fc_learner *, const fc_targets *,
                          const int32_t *rows, size_t n_rows, int adds, float *gradient, fc_work);
    double (*update)(const fc_network *, const fc_rule *, fc_learner *, float *gradient,
                     double weight);
    /* Asks the cache for the first of the rows that the learner will read next. */
    void (*prefetch_batch)(const fc_network *, const fc_learner *, const fc_targets *,
                           const int32_t *rows, size_t n_rows);
    fc_totals (*evaluate)(const fc_network *, const float *parameters, const fc_inputs *,
                          const fc_targets *, const int32_t *rows, size_t n_rows,
                          float *outputs /* rows x outputs, or NULL */, fc_work);
    void (*predict)(const fc_network *, const fc_fitted *, size_t n_members, const fc_inputs *,
                    size_t first_row, size_t n_rows, const fc_readout *, fc_work);

    /* What `predict` needs of a fitted first layer to read compact rows: table_size floats,
     * which start as zeros. `parameters` is a flat array without input scales. */
    size_t (*table_size)(const fc_network *, const fc_lookup *);
    void (*tabulate)(const fc_network *, const fc_lookup *, const float *parameters, float *table);

    /* Per-row kernels, for layered networks without masks, dropout, input scales or lookup,
     * and only for the losses that are marked FC_IN_ROWS. train_lanes takes up to
     * `width` learners. That is FC_QUARTET, or 1 to FC_LANE_GROUPS vectors, and is the same for
     * all calls on one `work`. */
    void (*train_one_network)(const fc_network *, const fc_rule *, fc_learner *,
                              const fc_targets *, size_t n_steps, float *work);
    void (*train_lanes)(const fc_network *, const fc_rule *, fc_learner *const *,
                        size_t n_learners, size_t width, const fc_targets *, size_t n_steps,
                        float *work);

    /* For one layer on sparse rows, by SGD without alpha or Nesterov's step. `work` has room
     * for the padded biases batch_size + 1 times. The parameters are the true ones only
     * after pay_arrears, which visits them all. */
    void (*train_sparse_linear)(const fc_network *, const fc_rule *, fc_learner *,
                                const fc_targets *, size_t n_rows, size_t batch_size,
                                fc_arrears *, float *work);
    void (*pay_arrears)(const fc_network *, fc_learner *, fc_arrears *);

    /* For a turned first layer on sparse rows, by SGD without a mask. A step is meet_columns,
     * `gradient` added to zeros, and update_met, which is `update` and leaves zeros again.
     * pay_debts visits all the columns. It comes before the first step, and the parameters are
     * the true ones only after it. */
    void (*meet_columns)(const fc_network *, const fc_rule *, fc_learner *, const int32_t *rows,
                         size_t n_rows, fc_debts *);
    double (*update_met)(const fc_network *, const fc_rule *, fc_learner *, float *gradient,
                         double weight, fc_debts *);
    void (*pay_debts)(const fc_network *, const fc_rule *, fc_learner *, fc_debts *);
} fc_network_kernels;

#endif
