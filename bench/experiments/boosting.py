"""Boosting. The records use the settings that ``search`` chose on training rows alone."""

from collections.abc import Iterator
from typing import NamedTuple

from sklearn.datasets import make_hastie_10_2
from sklearn.model_selection import StratifiedKFold, cross_val_score

from fastcommittee import AdaBoostClassifier, MLPClassifier, TreeClassifier, plot

from .lab import Line, keep, mean_and_range, panels, standard_split, timed_fit


class Setting(NamedTuple):
    """What the search varies in a member."""

    hidden_layer_sizes: tuple[int, ...]
    activation: str
    max_iter: int
    learning_rate_init: float
    weight_decay: float
    soft_targets: float


CANDIDATES = {
    "letter": [
        Setting((128, 128), "relu", 40, 0.01, 0.05, 0.2),
        Setting((128, 128), "silu", 40, 0.02, 0.05, 0.2),
        Setting((128, 128, 128), "relu", 40, 0.005, 0.1, 0.2),
        Setting((256, 128), "relu", 40, 0.005, 0.1, 0.3),
    ],
    "satimage": [
        Setting((128, 64), "silu", 40, 0.01, 0.1, 0.0),
        Setting((128, 64), "silu", 40, 0.01, 0.1, 0.2),
    ],
}
CHOSEN = {"letter": CANDIDATES["letter"][1], "satimage": CANDIDATES["satimage"][0]}
CHOSEN_FOR_M2 = CHOSEN["letter"]._replace(hidden_layer_sizes=(128, 128, 128))
LETTER_CANDIDATES = [
    ("M1", CHOSEN["letter"]),
    ("M2", CHOSEN["letter"]),
    ("M2", CHOSEN["letter"]._replace(hidden_layer_sizes=(256, 128))),
    ("M2", CHOSEN_FOR_M2),
]
SEARCH_ROUNDS, RECORD_ROUNDS = 25, 60


def boosted_networks(
    setting: Setting, n_rounds: int, algorithm: str = "M1", seed: int = 0
) -> AdaBoostClassifier:
    """Make a committee of networks that Adam trains on rows drawn afresh each epoch."""
    member = MLPClassifier(
        alpha=0,
        batch_size=64,
        learning_rate="cosine",
        n_iter_no_change=None,
        **setting._asdict(),
    )
    return AdaBoostClassifier(
        member,
        n_estimators=n_rounds,
        algorithm=algorithm,
        sampling="resample",
        random_state=seed,
    )


def held_out_error(model: AdaBoostClassifier, name: str, n_quarters: int) -> str:
    """Return the mean error on some quarters of the training rows, each held out in turn."""
    X, y, _, _ = standard_split(name)
    folds = list(StratifiedKFold(4, shuffle=True, random_state=0).split(X, y))
    return f"{1 - cross_val_score(model, X, y, cv=folds[:n_quarters]).mean():.2%}"


def search() -> Iterator[Line]:
    """Errors of the last candidate settings on held-out quarters of the training rows."""
    for name, n_quarters in (("letter", 1), ("satimage", 4)):
        for setting in CANDIDATES[name]:
            model = boosted_networks(setting, SEARCH_ROUNDS)
            yield Line(
                f"{name}, {setting}", "", held_out_error(model, name, n_quarters)
            )


def letter_search() -> Iterator[Line]:
    """Errors of M1 and M2 on all four held-out quarters of letter's training rows."""
    for algorithm, setting in LETTER_CANDIDATES:
        model = boosted_networks(setting, SEARCH_ROUNDS, algorithm)
        yield Line(f"{algorithm}, {setting}", "", held_out_error(model, "letter", 4))


def letter_m2() -> Iterator[Line]:
    """Schwenk and Bengio's test error on letter; 60 rounds of M2, seeds 0 to 2."""
    (X, y, *test), errors = standard_split("letter"), []
    for seed in range(3):
        model = boosted_networks(CHOSEN_FOR_M2, RECORD_ROUNDS, "M2", seed)
        seconds = timed_fit(model, X, y)
        errors.append(1 - model.score(*test))
        yield Line(f"seed {seed}", "", f"{errors[-1]:.2%}, {seconds:.0f} s")
    yield Line("mean", "1.5%", mean_and_range(errors, ".2%"))


def records() -> Iterator[Line]:
    """Schwenk and Bengio's test errors for larger boosted networks; 60 rounds of M1, seed 0."""
    axes = panels(2)
    for ax, name, published in zip(axes, CHOSEN, ["1.5%", "8.1%"], strict=True):
        X, y, *test = standard_split(name)
        model = boosted_networks(CHOSEN[name], RECORD_ROUNDS)
        seconds = timed_fit(model, X, y)
        plot.committee_error(model, *test, ax=ax).set_title(name)
        what = f"{name}, hidden layers {CHOSEN[name].hidden_layer_sizes}"
        yield Line(what, published, f"{1 - model.score(*test):.2%}, {seconds:.0f} s")
    keep(axes[0], "records")


def margins() -> Iterator[Line]:
    """Schapire et al.'s test errors for boosted deep trees on letter; M1, seed 0."""
    X, y, *test = standard_split("letter")
    tree, (left, right) = (
        TreeClassifier(criterion="entropy", min_samples_leaf=2),
        panels(2),
    )
    for n, published in {5: "8.4%", 100: "3.3%", 1000: "3.1%"}.items():
        model = AdaBoostClassifier(
            tree, n_estimators=n, algorithm="M1", random_state=0
        ).fit(X, y)
        plot.margins(model, X, y, label=f"{n:,} rounds", ax=right)
        yield Line(
            f"{n:,} rounds",
            published,
            f"{1 - model.score(*test):.2%}; training error {1 - model.score(X, y):.2%}, "
            f"least margin {model.margins(X, y).min():.2f}",
        )
    plot.committee_error(model, X, y, label="training", ax=left)
    plot.committee_error(model, *test, label="test", ax=left).set_xscale("log")
    keep(left, "margins")


def stumps() -> Iterator[Line]:
    """Hastie et al.'s test error for 400 stumps; 2,000 / 10,000 rows, 10 draws."""
    ax = panels()
    for algorithm, published in {"SAMME": "5.8%", "SAMME.R": ""}.items():
        model, errors = AdaBoostClassifier(n_estimators=400, algorithm=algorithm), []
        for seed in range(10):
            X, y = make_hastie_10_2(12_000, random_state=seed)
            errors.append(1 - model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]))
        plot.committee_error(model, X[2000:], y[2000:], label=algorithm, ax=ax)
        yield Line(algorithm, published, mean_and_range(errors))
    keep(ax, "stumps")
