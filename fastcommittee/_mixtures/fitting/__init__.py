"""Training a mixture: its settings, its starts, the two solvers and the restarts."""
