"""Frames that a committee turns into one array for its members."""

import numpy as np
import pandas as pd
import pytest

import fastcommittee as fc


@pytest.mark.parametrize("flags", ["bool", "boolean", "Int64"])
@pytest.mark.parametrize("words", ["category", "string", "object"])
def test_text_stays_text_beside_a_boolean_or_nullable_column(words, flags):
    rows = np.arange(120)
    X = pd.DataFrame({"town": np.array(["Bonn", "Kiel", "Ulm"])[rows % 3]})
    X = X.assign(is_new=rows % 2).astype({"town": words, "is_new": flags})
    y = (rows % 3 == 1) | (rows % 2 == 1)
    model = fc.BaggingClassifier(fc.BoostedTreesClassifier(), 2, random_state=0)
    assert model.fit(X, y).score(X, y) == 1
