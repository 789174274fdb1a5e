"""The parts of the docstrings that both estimators of gradient boosting have."""

PARAMETERS = """
learning_rate : float, default=0.08
    The share of its step that each tree takes.
max_iter : int, default=1000
    The most rounds, each of which adds one tree. A warm start counts the earlier ones.
growth : {"symmetric", "depthwise"}, default="symmetric"
    Symmetric trees use one split for a whole level, which makes them smoother and much
    quicker to predict with. Depthwise trees choose a split for each node.
max_depth : int, default=6
    From 1 to 12.
min_samples_leaf : int, default=1
    The fewest rows on either side of a split, whatever their weights.
l2_regularization : float, default=1.0
    Added to a leaf's sum of curvatures, for weights that are scaled to a mean of 1.
subsample : float, default=0.8
    The share of the rows that chooses each tree's splits. All the rows set its leaves.
max_features : float, default=0.5
    The share of the columns that each level of a tree may split on.
max_bins : int, default=255
    The most bins of a column, from 2 to 255. Missing values have one more.
categorical_features : "auto", list of names or positions, or mask, default="auto"
    Columns of numbers to read as categories. Strings and categorical types always are.
monotonic_cst : dict or list, default=None
    1 for a column that the prediction may only rise with, -1 if it may only fall, and 0
    for no constraint: in a dict by column name or position, or in a list of all columns.
early_stopping : bool or "auto", default="auto"
    Whether to stop on validation rows, and keep the rounds up to the best. "auto" does
    if ``X_val`` is given or X has at least 100 rows (in ten groups, if they have any).
    Where a few rows would make up the held-out loss, five folds choose the rounds. With
    False, a quantile is not corrected on held-out rows.
validation_fraction : float, default=0.1
    The share of the rows to stop on, unless ``X_val`` is given.
n_iter_no_change : int, default=50
    The rounds without a lower validation loss after which training stops.
max_time : float or None, default=None
    Seconds after which no more rounds begin. The binning and one round always run.
warm_start : bool, default=False
    Whether ``fit`` adds rounds to the model that it has.
n_jobs : int or None, default=-1
    Threads for fitting and predicting. The result does not depend on them.
random_state : int, RandomState or None, default=None
    Fixes the result bit for bit, unless ``max_time`` is set.
verbose : int, default=0
    Shows a progress bar if not 0.
text_features : "auto", None or list of str, int or bool, default="auto"
    Columns to read for their words, which give a linear score for each target. "auto"
    takes prose, and varied phrases whose words recur.
"""

ATTRIBUTES = """
n_iter_ : int
    The rounds that the model keeps. With early stopping, the last is the best.
stop_reason_ : {"early_stopping", "max_iter", "max_time"}
loss_curve_ : ndarray of shape (n_iter_,)
    The mean loss of the training rows after each round.
validation_loss_curve_ : ndarray of shape (n_iter_,) or None
    That of the validation rows or of the folds, if there were any.
feature_importances_ : ndarray of shape (n_features_in_,)
    Each column's share of the gain of all the splits; all 0 if there is no split.
n_features_in_ : int
feature_names_in_ : ndarray of shape (n_features_in_,)
    Only if X had names.
"""
