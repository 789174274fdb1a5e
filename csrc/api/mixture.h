/* Mixtures of experts: EM in float64, and gradients on the network engine. */
#ifndef FC_API_MIXTURE_H
#define FC_API_MIXTURE_H

#include "network.h"

/* The float64 kernels take rows in multiples of the first, and in blocks of the second. */
#define FC_ROW_MULTIPLE 8
#define FC_EM_BLOCK 256

/* A branch leads from a gate to one of its children. Branches are numbered level by
 * level, so those of one gate are together and the last n_leaves end at the experts.
 * Gate 0 is the root, and gate g + 1 is at the end of branch g. */
typedef struct {
    const size_t *starts; /* each gate's first branch, and then n_branches */
    size_t n_gates, n_branches, n_leaves;
} fc_tree;

/* Rows first ... first + n - 1 of arrays that hold a variable in every `step` values. */
typedef struct {
    size_t first, n, step;
} fc_span;

/* Linear models with the same inputs, of which the first is the constant 1. */
typedef struct {
    const double *weights; /* models x outputs x inputs */
    const double *x;       /* inputs x rows */
    size_t n_models, n_outputs, n_inputs;
} fc_linear;

/* What a caller must know of a distribution of the experts. */
typedef struct {
    const char *name;
    size_t n_variables; /* of its targets; 0 stands for one for each output */
    int has_dispersion, has_labels;
    int is_glm; /* an expert has one score, and the family has a deviance */
} fc_family;

/* What the experts are to explain. A family's own file says what its variables are. */
typedef struct {
    const fc_family *family;
    const double *targets; /* variables x rows */
    const double *offsets; /* added to every score of a row, or NULL */
    size_t step;           /* from one variable to the next */
} fc_responses;

/* For some rows, half the deviance at dispersion 1, and its derivatives by the score. */
typedef struct {
    double *values, *slopes, *curvatures;
} fc_deviances;

/* Sums over rows, which a kernel adds to. See its description for their shapes. */
typedef struct {
    double *values, *gradients, *moments;
} fc_statistics;

/* A mixture while it trains by gradient. One linear network scores all the branches.
 * Its parameters and their gradient are flat arrays with the same layout: the gates'
 * network, each expert's network, and then the log dispersions (experts x outputs). */
typedef struct {
    fc_tree tree;
    const fc_network *gates, *expert;
    const fc_inputs *gate_inputs, *expert_inputs;
    const fc_targets *targets; /* in float32, with the rows' weights */
    fc_responses responses;    /* the same rows in float64 */
    const float *gate_shares;  /* how much of each row's weight the gates feel, or NULL */
    const float *parameters;
    float *gradient;
    size_t log_dispersions; /* their place in the flat arrays */
    float stray_misfit, stray_chance; /* see stochastic_gradient */
} fc_mixture;

typedef struct {
    /* The family of that name, or NULL. */
    const fc_family *(*find_family)(const char *name);

    /* out (models x outputs x rows) = weights x. */
    void (*scores)(const fc_linear *, fc_span, double *out);

    /* out (branches x rows) = the log of the product of the gates down to each branch. */
    void (*log_paths)(const fc_tree *, const fc_linear *gates, fc_span, double *out);

    /* The E step. counts (branches x rows) = posterior * the row's weight; returns the
     * weighted log-likelihood. log_dispersions is experts x outputs, if the family has any.
     * `work` has room for outputs x FC_EM_BLOCK. */
    double (*expect)(const fc_tree *, const fc_linear *gates, const fc_linear *experts,
                     const double *log_dispersions, const fc_responses *, const double *weights,
                     fc_span, double *counts, double *work);

    /* For one GLM, whose scores include the offsets. All the arrays start at row 0. */
    void (*deviances)(const fc_responses *, const double *scores, fc_span, fc_deviances);

    /* For GLMs, with c = counts (models x rows) and half the deviance d: values (models) gets
     * c d; gradients, unless NULL, -c d' x; and moments (models x inputs x inputs) c d'' x x'.
     * `work` has room for (4 + inputs) x FC_EM_BLOCK. */
    void (*glm_statistics)(const fc_linear *, const fc_responses *, const double *counts, fc_span,
                           fc_statistics, double *work);

    /* With c = counts (models x rows) and the residuals r: values (models x outputs) gets
     * c r^2, gradients (as the weights) c r x, moments (models x inputs x inputs) c x x'.
     * `work` has room for (outputs + inputs) x FC_EM_BLOCK. */
    void (*gaussian_statistics)(const fc_linear *, const double *targets, const double *counts,
                                fc_span, fc_statistics, double *work);

    /* Softmax regressions on counts c (models x outputs x rows) or, given labels, on
     * counts (models x rows) that go to each row's label. With n the row's total count:
     * values (models) gets sum c log g; gradients, unless NULL, (c - n g) x; and moments
     * (models x outputs x outputs x inputs x inputs) n g_j g_k x x' for k < j.
     * `work` has room for (2 outputs + inputs + 2) x FC_EM_BLOCK. */
    void (*softmax_statistics)(const fc_linear *, const double *labels, const double *counts,
                               fc_span, fc_statistics, double *work);

    /* Floats of fc_work.memory that the two kernels below need. */
    size_t (*gradient_work)(const fc_mixture *, size_t block_rows);

    /* Adds the gradient of the negative log-likelihood, and returns that loss. A `guide`
     * (all rows x leaves), unless NULL, takes the place of the posteriors. */
    fc_totals (*soft_gradient)(const fc_mixture *, const int32_t *rows, size_t n_rows,
                               const float *guide, fc_work);

    /* Draws an expert for each row, adds an unbiased estimate of the gradient of the
     * expected loss, and returns the losses of the experts drawn. With a dispersion, the loss
     * of a draw whose chance was below stray_chance is capped at stray_misfit above that of a
     * perfect fit. A row at the cap has strayed over a border, and does not train the expert. */
    fc_totals (*stochastic_gradient)(const fc_mixture *, const int32_t *rows, size_t n_rows,
                                     float baseline, uint64_t *random, fc_work);
} fc_mixture_kernels;

#endif
