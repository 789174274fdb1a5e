"""Fit the ready-made committee to a raw table, beside one ordinary network."""

import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from fastcommittee import CommitteeClassifier, MLPClassifier, TableEncoder, kernels


def make_customers(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Make up a table with an identifier, categories, dates and missing values, and who left."""
    rng = np.random.default_rng(0)
    plan, town = rng.integers(3, size=n), rng.integers(150, size=n)
    days, calls = rng.integers(1500, size=n), rng.poisson(2, n)
    bill = rng.lognormal(3.5 + 0.4 * plan, 0.5).round(2)
    risk = 3 * (days % 365 < 45) + 2 * (plan == 0) * (calls - 2) + 2 * np.log(bill / 60)
    risk += rng.normal(0, 1.5, 150)[town]
    columns = [
        [f"C-{i:05}" for i in range(n)],
        np.array(["basic", "plus", "premium"])[plan].tolist(),
        [f"town {i}" for i in town],
        (np.datetime64("2025-01-01") - days).astype(str).tolist(),
        np.where(rng.uniform(size=n) < 0.05, "n/a", bill.astype(str)).tolist(),
        calls.tolist(),
    ]
    return np.array(columns, object).T, np.where(
        risk > rng.logistic(size=n), "left", "stayed"
    )


X, y = make_customers(8000)
X_train, X_test, y_train, y_test = X[:3000], X[3000:], y[:3000], y[3000:]
committee = CommitteeClassifier(random_state=0, verbose=1)
network = make_pipeline(TableEncoder(), MLPClassifier(random_state=0))
# The single network, at its defaults, would warn.
warnings.simplefilter("ignore", ConvergenceWarning)

print(f"3,000 made-up customers, {kernels.active_isa()} kernels. The first:\n{X[0]}")
for name, model in {"one network": network, "the committee": committee}.items():
    start = time.perf_counter()
    model.fit(X_train, y_train)
    seconds = time.perf_counter() - start
    print(f"{name:>13}: {model.score(X_test, y_test):.1%} right, {seconds:.2f} s")
print(f"From its own folds, the committee expected {committee.oof_score_:.1%}.\n")
print(committee.summary())
