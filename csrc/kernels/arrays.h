/* Kernels on plain arrays, in both precisions. */
#ifndef FC_ARRAYS_H
#define FC_ARRAYS_H

#include "elementary.h"

#define REAL float
#define VECTOR vf
#define LANES VF_LANES
#define V(operation) vf_##operation
#define NAMED(function) function##_float
#include "softmax.h"

#define REAL double
#define VECTOR vd
#define LANES VD_LANES
#define V(operation) vd_##operation
#define NAMED(function) function##_double
#include "softmax.h"

static const fc_array_kernels array_kernels = {
    .softmax_float = softmax_float,
    .softmax_double = softmax_double,
};

#endif
