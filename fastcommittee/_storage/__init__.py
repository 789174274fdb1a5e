"""Model files and pickles, which carry one versioned form of an estimator."""
