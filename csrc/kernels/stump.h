static const fc_stump_kernels stump_kernels = {0};
