"""shap gets the values that a model read in text, and shows the text itself."""

import pickle
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastcommittee as fc
from fastcommittee._base.explanation import explanation_of
from fastcommittee._tables.explaining import parsed_in_columns, parsed_in_matrix

DAYS = pd.date_range("2021-01-20", periods=60, freq="17D")
TYPED = pd.DataFrame(
    {
        "town": ["York", "Hull"] * 30,
        "price": [np.nan, *(77.47 + 50 * np.arange(59))],
        "day": DAYS,
        "wait": pd.to_timedelta(7 * np.arange(60), "min"),
    }
)
WRITTEN = TYPED.assign(
    price=["n/a", *map("${:,.2f}".format, TYPED["price"][1:])],
    day=DAYS.strftime("%d/%m/%Y"),
    wait=[f"{n // 60}:{n % 60:02}:00" for n in 7 * np.arange(60)],
)
Y = np.sin(np.arange(60) / 9)


@pytest.fixture(autouse=True)
def shap(monkeypatch):
    def explanation(values, base, data, shown, **names):
        return data, shown

    monkeypatch.setitem(sys.modules, "shap", SimpleNamespace(Explanation=explanation))


def check(explanation):
    typed = fc.BoostedTreesRegressor(max_iter=1).fit(TYPED, Y).explain(TYPED)
    numbers, shown = pickle.loads(pickle.dumps(explanation)).to_shap()
    assert_allclose(numbers, typed.to_shap()[0], rtol=1e-12)
    assert list(map(str, shown[20])) == ["York", r"\$1,027.47", "26/12/2021", "2:20:00"]
    assert not any(
        isinstance(cell, str) for cell in shown[:, 1:].flat
    )  # or a tick each
    assert_array_equal(explanation.data, WRITTEN.to_numpy())


@pytest.mark.parametrize("form", ["columns", "matrix"])
def test_text_is_placed_as_its_values_would_be(form):
    model = fc.BoostedTreesRegressor(max_iter=1).fit(WRITTEN, Y)
    features = model._inputs_.features
    if form == "columns":
        parse = partial(parsed_in_columns, features.schema.read(WRITTEN))
    else:
        matrix = features.matrix_for(model, WRITTEN)
        parse = partial(parsed_in_matrix, features.schema, matrix)
    check(
        explanation_of(model, WRITTEN, np.zeros((60, 4, 1)), np.zeros(1), None, parse)
    )


@pytest.mark.parametrize(
    "model",
    [
        fc.BoostedTreesRegressor(max_iter=1),
        fc.CommitteeRegressor(cv=2, max_iter=20, effort="fast", random_state=0),
    ],
    ids=["trees", "committee"],
)
@pytest.mark.filterwarnings("ignore:The committee is no better")
def test_a_model_passes_on_what_it_read(model):
    check(model.fit(WRITTEN, Y).explain(WRITTEN.iloc[:, ::-1]))
