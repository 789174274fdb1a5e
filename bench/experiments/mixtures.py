"""Mixtures of experts."""

from collections.abc import Iterator

import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastcommittee import (
    MixtureOfExpertsClassifier,
    MixtureOfExpertsRegressor,
    MLPRegressor,
    plot,
)

from ..data import read_table
from .lab import Line, keep, mean_and_range, panels, timed_fit

SEEDS = range(10)
UNPENALISED = {"alpha": 1e-8, "gate_alpha": 1e-8}


def vowels() -> Iterator[Line]:
    """Jacobs et al.'s vowels i, I, A, V from two formants; every third speaker held out."""
    table, y = read_table("peterson-barney")
    X, is_chosen = table[["f1", "f2"]] / 1000, pd.Series(y).isin(["i", "I", "A", "V"])
    is_new = table["speaker"] % 3 == 0
    train, test = (
        (X[rows], y[rows]) for rows in (is_chosen & ~is_new, is_chosen & is_new)
    )
    for name, options in {
        "4 linear experts, EM": {},
        "Soft gradient": {"solver": "gradient"},
        "Stochastic gradient": {"gating": "stochastic"},
        "A (2, 2) tree": {"n_experts": (2, 2)},
        "Network experts": {"expert_hidden_layer_sizes": (8,)},
        "One linear expert": {"n_experts": 1},
    }.items():
        models = [
            MixtureOfExpertsClassifier(random_state=seed, **options).fit(*train)
            for seed in SEEDS
        ]
        if not options:
            keep(plot.experts(models[0], *train, ax=panels(height=3.8)), "vowels")
        yield Line(
            name,
            "" if options else "90%",
            mean_and_range([one.score(*test) for one in models]),
        )


def likelihoods() -> Iterator[Line]:
    """Log-likelihoods of linear experts by EM, both penalties at 1e-8; 10 seeds."""
    axes = panels(3)
    for name, target, n_experts, gate, published, ax in [
        ("co2data", "CO2", 2, "constant", "-66.93977", axes[0]),
        ("co2data", "CO2", 2, "linear", "", None),
        ("tonedata", "tuned", 2, "linear", "", axes[1]),
        ("nodata", "equivalence", 2, "linear", "", axes[2]),
        ("mcycle", "acceleration", 4, "linear", "", None),
    ]:
        X, y = read_table(name)
        X, y = X.iloc[:, :1], pd.Series(y, name=target)
        model = MixtureOfExpertsRegressor(n_experts, gate=gate, **UNPENALISED)
        found = [
            model.set_params(random_state=seed).fit(X, y).log_likelihood(X, y).sum()
            for seed in SEEDS
        ]
        if ax is not None:
            plot.experts(model, X, y, ax=ax).set_title(name)
        yield Line(
            f"{name}, {n_experts} experts, {gate} gate",
            published,
            f"{min(found):.5f} to {max(found):.5f}",
        )
    keep(axes[0], "regressions")
    left, middle, right = panels(3)
    plot.experts(model, X, y, ax=left)
    plot.prediction_band(model, X, y, ax=middle)
    tree = MixtureOfExpertsRegressor((2, 2), random_state=0).fit(X, y)
    keep(plot.gate_tree(tree, X, ax=right), "mcycle")


def robot_arm() -> Iterator[Line]:
    """Test R² on a random quarter of kin8nm. Passes are the kept restart's, seconds all's."""
    X, X_test, y, y_test = train_test_split(*read_table("kin8nm"), random_state=0)
    network = make_pipeline(
        StandardScaler(), MLPRegressor(max_iter=1000, random_state=0)
    )
    models = {
        "Linear regression": LinearRegression(),
        "MLP of 100 units": TransformedTargetRegressor(
            network, transformer=StandardScaler()
        ),
    }
    for name, options in {
        "EM, one start": {"n_init": 1},
        "EM, best of 10": {},
        "soft gradient, one start": {"n_init": 1, "solver": "gradient"},
        "stochastic gradient, one start": {"n_init": 1, "gating": "stochastic"},
    }.items():
        models[f"(2, 2, 2, 2), {name}"] = MixtureOfExpertsRegressor(
            (2,) * 4, random_state=0, **options
        )
    for name, model in models.items():
        seconds = timed_fit(model, X, y)
        passes = getattr(getattr(model, "regressor_", [model])[-1], "n_iter_", 0)
        work = f"{passes} passes, " if passes else ""
        yield Line(
            name,
            "",
            f"{model.score(X_test, y_test):.3f}, {work}{seconds:.2f} s",
        )
