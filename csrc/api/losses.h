/* The losses that networks and boosted trees train on. kernels/losses.h defines them. */
#ifndef FC_API_LOSSES_H
#define FC_API_LOSSES_H

typedef enum {
    FC_SQUARED_ERROR, /* 1/2 sum (t - o)^2, for any output but softmax */
    FC_LOG_LOSS,      /* for logistic or softmax outputs */
    FC_POISSON,       /* for exp outputs */
    /* For networks alone. */
    FC_GAUSSIAN, /* identity outputs: the means, then the spreads (see network/losses.h) */
    FC_MISTAKES, /* identity outputs, thresholded at 0: the perceptron rule */
    /* For trees, and for networks by the block kernels. */
    FC_PINBALL, /* its parameter is the quantile */
    FC_HUBER,   /* its parameter is the error at which it turns linear */
    FC_GAMMA,
    FC_TWEEDIE /* its parameter is the power, strictly between 1 and 2 */
} fc_loss;

#endif
