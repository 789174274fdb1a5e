"""The parameters that the two ready-made committees share: their checks and their text."""

from ..._base.checks import constraints as allow
from ..._base.checks.monotonic import MONOTONIC
from ..._tables.encoder import CATEGORICAL_FEATURES
from ..families import AUTO, FAMILIES, are_families
from ..settings import EFFORTS, LEAST_SHARD_ROWS

CONSTRAINTS = {
    "n_estimators": allow.N_MEMBERS | allow.one_of("auto"),
    "cv": allow.CV | allow.one_of("auto"),
    "hidden_layer_sizes": allow.one_of("auto")
    | allow.integer(1)
    | allow.sequence_of(allow.integer(1)),
    "max_iter": allow.integer(1) | allow.one_of("auto"),
    "max_time": allow.NONE | allow.POSITIVE,
    "categorical_features": CATEGORICAL_FEATURES,
    "n_jobs": allow.N_JOBS,
    "random_state": allow.RANDOM_STATE,
    "verbose": allow.VERBOSE | allow.one_of("auto"),
    "time_feature": allow.NONE | allow.instance("a name", str) | allow.integer(0),
    "text_features": CATEGORICAL_FEATURES,
    "families": allow.one_of(AUTO)
    | allow.Constraint(
        f"a list of some of {[AUTO, *FAMILIES]} and of (name, estimator) pairs",
        are_families,
    ),
    "effort": allow.one_of(*EFFORTS),
    "monotonic_cst": MONOTONIC,
    "scoring": allow.NONE | allow.instance("a scorer's name", str) | allow.CALLABLE,
    "max_rows": allow.integer(LEAST_SHARD_ROWS) | allow.one_of("auto"),
}

PARAMETERS = """
    n_estimators : int or "auto", default="auto"
        The number of networks, which is raised to one for each fold. "auto" tries several
        kinds, and keeps of each that helps some of the folds' networks, or a few refits.
    cv : int, splitter, iterable of splits or "auto", default="auto"
        Each family's member i trains on split i mod k and stops on that split's held-out
        rows. Refits then train on all the rows that any split trains on. A number gives
        shuffled folds, which keep ``groups`` and copies of a row together, and else classes
        in proportion. "auto" trains only as many of 5 or 10 folds as hold out enough rows,
        which on a long table is one. With ``n_estimators`` it trains them all: 10 for 20
        networks or more, and else 5.
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        The units in each of a network's hidden layers.
    max_iter : int or "auto", default="auto"
        The most epochs for each network and each linear member. A number also limits
        the boosted trees, to ten rounds for each epoch.
    max_time : float or None, default=None
        Seconds for the whole fit. It may leave out bins, rows, inputs and members, as
        `summary` then says. A fit that takes a quarter longer says what it could not cut.
    categorical_features : "auto" or list of str, int or bool, default="auto"
        Columns to read as categories whatever they hold, as in `TableEncoder`.
    n_jobs : int or None, default=-1
        The number of threads; -1 is all cores.
    random_state : int, RandomState or None, default=None
        Fixes the result bit for bit, for any ``n_jobs``, unless ``max_time`` is set.
    verbose : int or "auto", default="auto"
        Whether to show a progress bar. "auto" shows one in a terminal or a notebook, once
        a fit has taken two seconds, and writes nothing to a log.
    time_feature : str, int or None, default=None
        The column, by name or position, that orders the rows in time, for a model that
        will predict the future. Scores and uncertainty are then those of predicting a
        period from all before it, and the members train on all the rows. A regressor
        carries a trend on, if the periods favour it.
    text_features : "auto", None or list of str, int or bool, default="auto"
        Columns to read for their words, as in `TableEncoder`.
    families : "auto" or list, default="auto"
        The kinds of member. "auto" tries all of ours, and drops those that add nothing,
        though never the networks. A list may hold "auto", and "networks", "trees",
        "linear" and (name, estimator) pairs, which are all kept. Any scikit-learn estimator
        trains on the same folds, on the encoded columns, and is blended with the rest.
    effort : {"fast", "balanced", "best"}, default="balanced"
        "fast" takes under half the time, for trying things out. "best" takes
        three or four times as long, for more folds, more kinds of member and more of each.
    monotonic_cst : dict, list or None, default=None
        1 for a column that the prediction must not fall with, and -1 for one that it must
        not rise with, by name or position, or in a list with 0 for the others. For two
        classes it binds the second's probability. Only the trees are then used.
    scoring : str, scorer or None, default=None
        What ``oof_score_`` reports: a name such as "f1" or "neg_mean_absolute_error", or
        a scorer from ``make_scorer``, such as a cost. For a metric of labels, the rule by
        which `predict` picks a class is tuned on the out-of-fold rows. It changes neither
        the members nor the probabilities.
    max_rows : int or "auto", default="auto"
        For a Dask frame, the most rows that one member trains on. A longer table is cut
        into random shards of that size, and a shorter one is fitted as its pandas frame
        would be. "auto" follows the memory that each thread of a worker has."""

ATTRIBUTES = """
    oof_scores_ : dict
        The usual metrics of the task and the chosen one, by the names of scikit-learn's
        scorers. A scorer of your own is "score".
    encoder_ : TableEncoder
        The fitted preprocessing.
    estimators_ : list of MLPs
        The networks, each usable alone on the output of ``encoder_.transform``.
    families_ : dict
        The fitted members of each family, which `predict_members` asks.
    family_weights_ : dict
        Each family's share of the prediction. The shares sum to 1.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the mean absolute contribution, on a sample of the rows.
    n_iter_ : int
        The most epochs that any network ran or, without networks, the most rounds.
    stop_reason_ : str
        "max_time" if time ran out, "early_stopping" if every member stopped early, and
        otherwise "max_iter", which is no failure: the schedule ran to its end.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them."""
