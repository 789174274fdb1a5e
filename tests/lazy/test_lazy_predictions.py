"""Every prediction, for a Dask frame and for a table of no rows."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lazy_samples import curve, cut, lazy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from zoo import ZOO

import fastcommittee as fc

X = pd.DataFrame(np.sin(np.arange(1, 61)[:, None] * [1.0, 2.3, 3.7, 5.1, 0.4]))
X = X.set_axis(list("abcde"), axis=1).astype(np.float32)
X["e"] = (X["e"] > 0).astype(np.float32)
Y = X["a"].to_numpy(float) + X["b"].to_numpy(float) ** 2
TARGETS = {
    True: {
        "two classes": np.where(Y > 0.5, "b", "a"),
        "three classes": np.array(["a", "b", "c"])[np.digitize(Y, [0, 1])],
    },
    False: {"one target": Y, "two targets": np.c_[Y, -Y]},
}
CALLS = [
    ("predict", {}),
    ("predict", {"return_std": True}),
    ("predict_proba", {}),
    ("predict_log_proba", {}),
    ("decision_function", {}),
    ("predict_set", {"coverage": 0.6}),
    ("predict_interval", {"coverage": 0.6}),
    ("predict_quantiles", {"quantiles": [0.3, 0.5, 0.7]}),
    ("predict_members", {}),
    ("disagreement", {}),
    ("gate_proba", {}),
    ("apply", {}),
]
CASES = [
    pytest.param(model, y, id=f"{name}, {kind}")
    for name, model in ZOO.items()
    if hasattr(model, "predict")
    for kind, y in TARGETS[is_classifier(model)].items()
    if y.ndim == 1 or model.__sklearn_tags__().target_tags.multi_output
]


@pytest.fixture(autouse=True)
def _on_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def calls_of(model):
    for name, options in CALLS:
        if hasattr(model, name):
            try:
                answer = getattr(model, name)(X, **options)
            except (TypeError, ValueError):
                assert options == {"return_std": True}
            else:
                yield name, options, as_tuple(answer)


def as_tuple(answer):
    return answer if isinstance(answer, tuple) else (answer,)


@pytest.mark.parametrize(("model", "y"), CASES)
def test_answers_are_lazy_and_of_the_declared_shape(model, y):
    model = clone(model)
    if "random_state" in model.get_params(deep=False):
        model.set_params(random_state=0)
    model.fit(X, y)
    columns = list(X) if model._is_drop_in else list(X)[::-1]
    frame = lazy(cut(X[columns], 0, 25, 25))
    for name, options, expected in calls_of(model):
        axis, method = int(name == "predict_members"), getattr(model, name)
        for found, own in zip(
            as_tuple(method(frame, **options)), expected, strict=True
        ):
            assert isinstance(found, da.Array), name
            assert (found.numblocks[axis], found.dtype.kind) == (4, own.dtype.kind), (
                name
            )
            assert found.compute().dtype == found.dtype
            assert np.delete(found.shape, axis).tolist() == [
                *np.delete(own.shape, axis)
            ]
            if own.dtype.kind == "f":
                assert_allclose(found.compute(), own, 1e-5, 1e-6, err_msg=name)
            else:
                assert_array_equal(found.compute(), own, err_msg=name)
        if not model._is_drop_in:
            shapes = [np.shape(one) for one in as_tuple(method(X[:0], **options))]
            assert shapes == [one.take([], axis).shape for one in expected], name
    assert model.score(frame, y) == pytest.approx(model.score(X, y), abs=1e-5)


def test_an_mlp_with_several_labels_to_a_row():
    y = np.c_[Y > 0.5, Y > 1].astype(int)
    model = fc.MLPClassifier(max_iter=3, random_state=0).fit(X, y)
    found = model.predict(lazy(cut(X, 0, 25)))
    assert found.shape[1] == 2
    assert_array_equal(found.compute(), model.predict(X))


@pytest.fixture(scope="module")
def trees():
    table = curve(300)
    model = fc.BoostedTreesRegressor(max_iter=20, random_state=0)
    return model.fit(table.drop(columns="y"), table["y"])


def test_any_table_of_no_rows(trees):
    table = curve(5)[:0]
    for rows in table, pl.from_pandas(table), [], np.empty((0, 4)):
        assert trees.predict(rows).shape == (0,)
    with pytest.raises(ValueError, match=r"lacks columns.*\['b'\]"):
        trees.predict(table.drop(columns="b"))
    with pytest.raises(NotFittedError):
        clone(trees).predict(table)


def test_nothing_is_read_until_it_is_asked_for(trees):
    parts = cut(curve(100), 50)
    parts[1].at[3, "b"] = np.inf
    found = trees.predict(lazy(parts))
    assert len(found.blocks[0].compute()) == 50
    with pytest.raises(ValueError, match="In partition 1: Column 'b' holds infinity"):
        found.compute()
    with pytest.raises(ValueError, match="lacks columns"):
        trees.predict(lazy(parts).drop(columns="b"))


def test_a_later_fit_changes_no_answer(trees):
    table = curve(100)
    model = clone(trees).fit(table[["a"]], table["y"])
    expected, found = model.predict(table[["a"]]), model.predict(lazy([table[["a"]]]))
    model.fit(table[["a"]], -table["y"])
    assert_array_equal(found.compute(), expected)


def test_from_files_to_files_when_few_of_their_columns_are_read(trees, tmp_path):
    """Dask would merge such partitions."""
    table = curve(600).assign(id=range(600), **{f"other{i}": 1.0 for i in range(20)})
    for number, part in enumerate(cut(table, 100, 100, 250, 300, 500)):
        part.to_parquet(tmp_path / f"{number}.parquet")
    frame = dd.read_parquet(tmp_path / "*.parquet")
    scores = trees.predict(frame[["town", "c", "b", "a"]])
    assert scores.numblocks == (6,)
    frame[["id"]].assign(score=scores).to_parquet(tmp_path / "scores")
    found = pd.read_parquet(tmp_path / "scores").sort_values("id")
    assert_array_equal(found["score"], trees.predict(table))
