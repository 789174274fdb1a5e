"""Workload K: gradient boosting at equal depth and rounds, in whole calls.

Every contender grows 200 trees of depth 6 at the rate 0.1, on 128 bins and on all the rows
and columns, and is otherwise left at its defaults. Our symmetric trees race CatBoost's. Our
depthwise ones race those of LightGBM and XGBoost, and like LightGBM's have at least 20 rows
in a leaf. Ours must also come within 2% of LightGBM's error on other rows, or below it.
"""

import functools

import pytest
from sklearn.metrics import root_mean_squared_error

from fastcommittee import BoostedTreesRegressor

from ..job import curved_numbers
from ..race import CORES, OURS, Case

ROUNDS, DEPTH, BINS, RATE = 200, 6, 128, 0.1
PEERS = "LightGBM", "XGBoost", "CatBoost"
# The rows, the columns, and the targets of each kind of growth.
SHAPES = [
    (120, 3_000, 4, 4),
    (1_000, 20, 3, 3),
    (5_000, 50, 3, 3),
    (100_000, 24, 3.5, 3.5),
    (500_000, 30, 1.7, 1.7),
]
GROWTHS = {"symmetric": ["CatBoost"], "depthwise": ["LightGBM", "XGBoost"]}
FITS = {
    Case("K", f"{growth}, {n:,} x {width:,}", ROUNDS, "round", target): (
        growth,
        n,
        width,
    )
    for n, width, *targets in SHAPES
    for growth, target in zip(GROWTHS, targets, strict=True)
}
TEST_ROWS, PREDICTING_TREES = 200_000, 500
PREDICTION = Case(
    "K", f"symmetric, {PREDICTING_TREES} trees: prediction", TEST_ROWS, "row", 1
)


def make(contender, rounds, growth="symmetric"):
    usual = {"learning_rate": RATE, "max_depth": DEPTH, "random_state": 0}
    if contender == OURS:
        plain = {"subsample": 1, "max_features": 1, "early_stopping": False}
        plain["min_samples_leaf"] = 20 if growth == "depthwise" else 1
        return BoostedTreesRegressor(
            max_iter=rounds,
            growth=growth,
            max_bins=BINS,
            n_jobs=CORES,
            **plain,
            **usual,
        )
    library = pytest.importorskip(contender.lower())
    usual["n_estimators"] = rounds
    if contender == "LightGBM":
        return library.LGBMRegressor(
            num_leaves=2**DEPTH, max_bin=BINS, n_jobs=CORES, verbose=-1, **usual
        )
    if contender == "XGBoost":
        return library.XGBRegressor(
            tree_method="hist", max_bin=BINS, n_jobs=CORES, **usual
        )
    return library.CatBoostRegressor(
        border_count=BINS - 1,
        bootstrap_type="No",
        thread_count=CORES,
        verbose=0,
        allow_writing_files=False,
        **usual,
    )


@functools.cache
def data(n_rows, width):
    """Return the training rows and the test rows, each with their targets."""
    n_tested = min(TEST_ROWS, 10**7 // width)
    return curved_numbers(n_rows, width, 0), curved_numbers(n_tested, width, 1)


FITTED = {}
RACES = [
    (case, who)
    for case, (growth, *_) in FITS.items()
    for who in (OURS, *GROWTHS[growth])
]


@pytest.mark.parametrize(("case", "contender"), RACES, ids=str)
def test_fit(race, case, contender):
    """Validation and binning are timed too."""
    growth, *shape = FITS[case]
    training, _ = data(*shape)
    rounds = 2 if training[0].size > 300_000 else 0
    FITTED[case, contender] = race(
        lambda: make(contender, ROUNDS, growth).fit(*training), rounds
    )


@pytest.mark.parametrize("case", FITS, ids=str)
def test_the_errors_are_alike(case, capsys):
    growth, n_rows, width = FITS[case]
    (training, (X, y)), errors = data(n_rows, width), {}
    for who in dict.fromkeys([OURS, "LightGBM", *GROWTHS[growth]]):
        if (case, who) not in FITTED:
            FITTED[case, who] = make(who, ROUNDS, growth).fit(*training)
        errors[who] = root_mean_squared_error(y, FITTED[case, who].predict(X))
    with capsys.disabled():
        print(
            f"\n{case}: RMSE", *(f"{who} {error:.4f}" for who, error in errors.items())
        )
    assert errors[OURS] <= 1.02 * errors["LightGBM"]


@pytest.mark.parametrize("contender", [OURS, *PEERS])
@pytest.mark.parametrize("case", [PREDICTION], ids=str)
def test_predict(race, case, contender):
    """From raw float32 rows, so binning is timed too."""
    training, (X, y) = data(20_000, 20)
    model = make(contender, PREDICTING_TREES).fit(*training)
    assert root_mean_squared_error(y, race(lambda: model.predict(X))) < 0.5 * y.std()
