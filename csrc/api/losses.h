/* The table of the losses that networks and boosted trees train on. kernels/losses.h has their
 * arithmetic. */
#ifndef FC_API_LOSSES_H
#define FC_API_LOSSES_H

/* The kernels that have a loss. */
enum {
    FC_IN_TREES = 1,  /* boosted trees, by curved_loss */
    FC_IN_BLOCKS = 2, /* networks, a block of rows at a time, by curved_loss */
    FC_IN_ROWS = 4    /* networks, also a row at a time, by unit_loss or softmax_loss */
};

/* Each line has a constant, the name that Python uses, the output units that a network may have,
 * and the kernels. The order means nothing.
 *
 * The Gaussian's outputs are the means and then the spreads, and network/losses.h has its kernel.
 * The parameter of the pinball loss is the quantile, Huber's is the error at which it turns
 * linear, and Tweedie's is the power, strictly between 1 and 2. */
#define FC_LOSS_TABLE(LOSS)                                                                        \
    LOSS(FC_SQUARED_ERROR, "squared_error", "identity logistic tanh relu silu",                    \
         FC_IN_TREES | FC_IN_ROWS)                                                                 \
    LOSS(FC_LOG_LOSS, "log_loss", "logistic softmax", FC_IN_TREES | FC_IN_ROWS)                    \
    LOSS(FC_POISSON, "poisson", "exp", FC_IN_TREES | FC_IN_ROWS)                                   \
    LOSS(FC_GAUSSIAN, "gaussian", "identity", 0)                                                   \
    LOSS(FC_MISTAKES, "perceptron", "identity", FC_IN_ROWS)                                        \
    LOSS(FC_PINBALL, "pinball", "identity", FC_IN_TREES | FC_IN_BLOCKS)                            \
    LOSS(FC_HUBER, "huber", "identity", FC_IN_TREES | FC_IN_BLOCKS)                                \
    LOSS(FC_GAMMA, "gamma", "exp", FC_IN_TREES | FC_IN_BLOCKS)                                     \
    LOSS(FC_TWEEDIE, "tweedie", "exp", FC_IN_TREES | FC_IN_BLOCKS)

#define FC_LOSS_CONSTANT(constant, name, outputs, kernels) constant,
#define FC_LOSS_COUNT(constant, name, outputs, kernels) +1
#define FC_LOSS_ENTRY(constant, name, outputs, kernels) {name, outputs, kernels},

typedef enum { FC_LOSS_TABLE(FC_LOSS_CONSTANT) } fc_loss;
enum { FC_N_LOSSES = 0 FC_LOSS_TABLE(FC_LOSS_COUNT) };

typedef struct {
    const char *name, *outputs;
    int kernels;
} fc_loss_entry;

static inline const fc_loss_entry *fc_entry_of(fc_loss loss)
{
    static const fc_loss_entry entries[] = {FC_LOSS_TABLE(FC_LOSS_ENTRY)};
    return &entries[loss];
}

#endif
