"""Fit, save and reload the ready-made committees with an installed copy of the package."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import train_test_split

import fastcommittee as fc


def check(model: Any, X: np.ndarray, y: np.ndarray, least_score: float) -> None:
    """Stop unless the model learns the table, and predicts the same from its file."""
    X, X_test, y, y_test = train_test_split(X, y, random_state=1)
    score = model.fit(X, y).score(X_test, y_test)
    print(f"{type(model).__name__} scores {score:.3f}")
    if not score > least_score:
        sys.exit(f"It should score over {least_score}.")
    with TemporaryDirectory() as folder:
        fc.save(model, Path(folder, "model"))
        loaded = fc.load(Path(folder, "model"))
    np.testing.assert_array_equal(loaded.predict(X_test), model.predict(X_test))


if not Path(fc.__file__).resolve().is_relative_to(Path(sys.prefix).resolve()):
    sys.exit(f"{fc.__file__} is not the copy that is installed in {sys.prefix}.")
settings = {"n_jobs": 2, "random_state": 0}
# A linear model scores about 0.44 and 0.98 on these rows.
check(fc.CommitteeRegressor(**settings), *load_diabetes(return_X_y=True), 0.35)
check(fc.CommitteeClassifier(**settings), *load_breast_cancer(return_X_y=True), 0.92)
