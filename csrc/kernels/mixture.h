static const fc_mixture_kernels mixture_kernels = {0};
