"""What every estimator builds on: checks, training data, folds, members and threads."""
