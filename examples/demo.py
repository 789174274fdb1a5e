"""Fit the ready-made committee to a raw data frame, judge it, and explain one answer."""

import time

import numpy as np
import pandas as pd

from fastcommittee import CommitteeClassifier, kernels


def make_customers(n: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Make up a table with an identifier, categories, dates and missing values, and who left."""
    rng = np.random.default_rng(0)
    plan, town = rng.integers(3, size=n), rng.integers(150, size=n)
    days, calls = rng.integers(1500, size=n), rng.poisson(2, n)
    due = rng.lognormal(5 + 0.4 * plan, 0.8).round(2)
    arrears = rng.exponential(6, n) * (rng.random(n) < 0.3)
    risk = 2 * (plan == 0) * (calls - 2) + 4 * (arrears > 2) - days / 500
    risk += rng.normal(0, 1.5, 150)[town]
    table = {
        "customer": [f"C-{i:05}" for i in range(n)],
        "plan": np.array(["basic", "plus", "premium"])[plan],
        "town": [f"town {i}" for i in town],
        "joined": (np.datetime64("2025-01-01") - days.astype("m8[D]")).astype(str),
        "due": [f"${amount:,.2f}" for amount in due],
        "paid": (due - arrears).round(2),
        "calls": np.where(rng.random(n) < 0.05, np.nan, calls),
    }
    return pd.DataFrame(table), np.where(risk > rng.logistic(size=n), "left", "stayed")


X, y = make_customers(8000)
X_train, X_test, y_train, y_test = X[:4000], X[4000:], y[:4000], y[4000:]
print(f"4,000 made-up customers:\n\n{X_train.head(3).to_string(index=False)}\n")

began = time.perf_counter()
model = CommitteeClassifier(random_state=0).fit(X_train, y_train)
seconds = time.perf_counter() - began
print(model.summary())

print(
    f"\nThe fit took {seconds:.1f} s on the {kernels.active_isa()} kernels. It expected to "
    f"be right on {model.oof_score_:.1%} of new customers,\nand is right on "
    f"{model.score(X_test, y_test):.1%} of 4,000 more.\n"
)

leaving = model.predict_proba(X_test)[:, 0]
row = X_test.iloc[[np.abs(leaving - 0.9).argmin()]]
why = model.explain(row)
print(
    f"{row['customer'].item()} stays with a chance of {model.predict_proba(row)[0, 1]:.0%}, "
    f"against {why.base_values[0]:.0%} for the average customer, because of"
)
for place in np.argsort(-np.abs(why.values[0]))[:4]:
    cell = f"{X.columns[place]} = {row.iloc[0, place]}"
    print(f"  {cell:<22}{100 * why.values[0, place]:+4.0f} points")
