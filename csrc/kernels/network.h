/* The network engine's table. */
#include "network/batch.h"
#include "network/lanes.h"
#include "network/lazy_layer.h"
#include "network/one_network.h"
#include "network/predict.h"
#include "network/sparse_linear.h"

static const fc_network_kernels network_kernels = {
    .block_work = block_work,
    .one_network_work = one_network_work,
    .lanes_work = lanes_work,
    .gradient = batch_gradient,
    .update = batch_update,
    .prefetch_batch = prefetch_batch,
    .evaluate = evaluate,
    .predict = predict,
    .table_size = table_size,
    .tabulate = tabulate,
    .train_one_network = train_one_network,
    .train_lanes = train_lanes,
    .train_sparse_linear = train_sparse_linear,
    .pay_arrears = pay_arrears,
    .meet_columns = meet_columns,
    .update_met = update_met,
    .pay_debts = pay_debts,
};
