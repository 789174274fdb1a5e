/* The network engine's table. */
#include "network/batch.h"
#include "network/lanes.h"
#include "network/lone.h"
#include "network/predict.h"

static const fc_network_kernels network_kernels = {
    .block_work = block_work,
    .lone_work = lone_work,
    .lanes_work = lanes_work,
    .gradient = batch_gradient,
    .update = batch_update,
    .prefetch_batch = prefetch_batch,
    .evaluate = evaluate,
    .predict = predict,
    .train_lone = train_lone,
    .train_lanes = train_lanes,
};
