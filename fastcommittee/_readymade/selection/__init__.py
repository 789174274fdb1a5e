"""Which members are trained, on which folds, and what each weighs."""
