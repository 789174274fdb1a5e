/* The gate tree in both precisions: float64 for EM and float32 for gradients. */
#ifndef FC_MIXTURE_TREE_H
#define FC_MIXTURE_TREE_H

#include "../elementary.h"

#define REAL float
#define VECTOR vf
#define LANES VF_LANES
#define V(operation) vf_##operation
#define NAMED(function) function##_float
#include "walks.h"

#define REAL double
#define VECTOR vd
#define LANES VD_LANES
#define V(operation) vd_##operation
#define NAMED(function) function##_double
#include "walks.h"

#endif
