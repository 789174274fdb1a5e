"""The names of a frame's columns and the labels of its rows are never passed over."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import validation
from zoo import ZOO, answers

import fastcommittee as fc
from fastcommittee._tables.sources import records

DROP_INS = [name for name in ZOO if name.startswith(("MLP", "Bagging", "AdaBoost"))]
OWN = [name for name in ZOO if name not in DROP_INS]
# AdaBoost's default member is a stump, which takes tables.
BY_NAME = [*OWN, "AdaBoostClassifier"]
BY_POSITION = [name for name in ZOO if name not in BY_NAME]
NAMES = {
    "text": list("abcde"),
    "integers": list(range(5)),
    "mixed": [0, "b", 2.5, "d", 4],
    "tuples": pd.MultiIndex.from_tuples([("a", i) for i in range(5)]),
    "dates": pd.date_range("2024-01-01", periods=5),
}
ORDER = [3, 0, 4, 1, 2]
ROWS = np.random.default_rng(0).normal(size=(60, 5)).round(2)
ROWS[:, 4] = np.arange(60) % 3
FRAME = pd.DataFrame(ROWS, columns=NAMES["text"])


def model_and_target(name):
    model = clone(ZOO[name])
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    y = FRAME["a"] - 2 * FRAME["b"]
    return model, y.gt(0).map({True: "a", False: "b"}) if is_classifier(model) else y


@pytest.mark.parametrize("name", BY_NAME)
def test_columns_are_found_by_names_of_any_type(name, tmp_path):
    model, y = model_and_target(name)
    others = "text", "mixed", "tuples", "dates"
    for names in NAMES["integers"], NAMES[others[BY_NAME.index(name) % 4]]:
        frame = pd.DataFrame(ROWS, columns=names)
        expected = answers(model := clone(model).fit(frame, y), frame)
        assert_array_equal(answers(model, frame.iloc[:, ORDER]), expected)
    fc.save(model, tmp_path / "model")
    assert_array_equal(
        answers(fc.load(tmp_path / "model"), frame.iloc[:, ORDER]), expected
    )


@pytest.mark.parametrize("name", BY_POSITION)
def test_the_drop_in_classes_refuse_or_warn_of_another_order(name):
    model, y = model_and_target(name)
    for kind, names in NAMES.items():
        frame = pd.DataFrame(ROWS, columns=names)
        model, moved = clone(model).fit(frame, y), frame.iloc[:, ORDER]
        if kind in ("text", "mixed"):
            with pytest.raises(ValueError, match="same order"):
                model.predict(moved)
        else:
            with pytest.warns(UserWarning, match="another order"):
                assert_array_equal(model.predict(moved), model.predict(ROWS[:, ORDER]))


def check_reordered(name, container):
    model, y = model_and_target(name)
    expected = answers(clone(model).fit(FRAME, y), FRAME)
    model.fit(container(FRAME), y)
    assert model.feature_names_in_.tolist() == NAMES["text"]
    moved = container(FRAME.iloc[:, ORDER])
    if name in BY_NAME:
        assert_allclose(answers(model, moved), expected, rtol=1e-6)
    else:
        with pytest.raises(ValueError, match="same order"):
            np.asarray(model.predict(moved))
    return model, moved


@pytest.mark.parametrize("name", ZOO)
def test_names_do_not_depend_on_what_scikit_learn_can_see(name, monkeypatch):
    monkeypatch.setattr(validation, "_get_feature_names", lambda X: None)
    check_reordered(name, pl.from_pandas)


@pytest.fixture
def lazy():
    frames = pytest.importorskip("dask.dataframe")
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield lambda held: frames.from_pandas(held, npartitions=2)


@pytest.mark.parametrize("name", ZOO)
def test_a_dask_frame_keeps_its_names(name, lazy):
    model, moved = check_reordered(name, lazy)
    if hasattr(model, "explain"):
        assert_array_equal(model.explain(moved).data, ROWS)


def test_other_arguments_may_be_lazy_too(lazy):
    y, model = FRAME["a"], fc.AveragingRegressor(Ridge(), 1)
    model.fit(lazy(FRAME), lazy(y), lazy(y.abs()))
    assert model.score(lazy(FRAME.iloc[:, ORDER]), lazy(y)) > 0.99
    with pytest.raises(ValueError, match="indexes of X and y"):
        model.fit(lazy(FRAME).sort_values("b"), lazy(y))
    with pytest.raises(TypeError, match="collect"):
        model.predict(pl.from_pandas(FRAME).lazy())


@pytest.mark.parametrize("name", OWN)
def test_rows_in_another_order_are_refused(name):
    model, y = model_and_target(name)
    moved = FRAME.sort_values("c")
    with pytest.raises(
        ValueError, match=r"X and y differ.*y\.loc\[X\.index\].*to_numpy"
    ):
        model.fit(moved, y)
    model.fit(moved, y.loc[moved.index])
    for method in "score", "partial_fit", "posterior_proba", "log_likelihood", "bic":
        if hasattr(model, method):
            with pytest.raises(ValueError, match="X and y differ"):
                getattr(model, method)(moved, y)
    if hasattr(model, "score"):
        with pytest.raises(ValueError, match="X and sample_weight differ"):
            model.score(FRAME, y, sample_weight=moved["a"].abs())


@pytest.mark.parametrize(
    "index",
    [
        np.arange(60) % 30,
        pd.MultiIndex.from_product([list("abc"), range(20)]),
        pd.Index([None, *range(59)], dtype=float),
    ],
    ids=["repeated", "nested", "missing"],
)
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_indexes_of_other_sorts(index):
    X, model = FRAME.set_axis(index), fc.TreeRegressor(max_depth=1)
    moved = X.sort_values("c")
    remedy = "y.loc" if X.index.is_unique else "labels repeat"
    with pytest.raises(ValueError, match=remedy):
        model.fit(moved, X["a"])
    model.fit(moved, moved["a"])
    model.fit(moved, moved["a"].to_numpy())


def test_labels_that_are_not_the_same_rows_say_nothing():
    model, some = fc.TreeRegressor(max_depth=1), FRAME.sample(40, random_state=0)
    model.fit(some, some["a"].reset_index(drop=True))
    model.fit(FRAME[:3].set_axis([0, 0, 1]), FRAME["a"][:3].set_axis([1, 0, 1]))


@pytest.mark.parametrize("name", ["BoostedTreesRegressor", "CommitteeClassifier"])
def test_views_of_text_with_missing_values(name):
    def as_views(cells):
        return pd.Series(
            pd.arrays.ArrowExtensionArray(pa.array(cells, pa.string_view()))
        )

    words = [None if i % 7 == 0 else "ab"[i % 2] for i in range(60)]
    (model, y), plain = model_and_target(name), FRAME.assign(word=words)
    expected = answers(clone(model).fit(plain, y), plain)
    X = FRAME.assign(word=as_views(words))
    model.fit(X, as_views(y.tolist()) if is_classifier(model) else y)
    assert_array_equal(answers(model, X), expected)
    assert model.explain(X[:2]).data[1, -1] == "b"


def test_views_of_text_reach_other_libraries_members():
    words = pa.array(["a", "b", None] * 20, pa.string_view())
    X = pd.DataFrame({"word": pd.arrays.ArrowExtensionArray(words)})
    member = make_pipeline(FunctionTransformer(pd.isna), LinearRegression())
    model = fc.BaggingRegressor(member, 2, random_state=0).fit(X, [1.0, 1, 3] * 20)
    assert model.predict(X[:3]) == pytest.approx([1, 1, 3], abs=1e-4)


class CountedKey(str):
    """Counts how often it is looked up."""

    n_uses = 0

    def __hash__(self):
        CountedKey.n_uses += 1
        return super().__hash__()


@pytest.mark.parametrize("name", ["BoostedTreesRegressor", "CommitteeClassifier"])
def test_work_on_records_is_linear_in_their_ignored_keys(name):
    model, y = model_and_target(name)
    model.fit(FRAME, y)
    row, counts = FRAME.to_dict("records")[0], []
    for n_rows in 100, 400:
        keys = [CountedKey(f"{'kK'[i % 2]}ey {i // 2}") for i in range(n_rows)]
        CountedKey.n_uses = 0
        explanation = model.explain([row | {key: 1} for key in keys])
        assert_array_equal(explanation.data, ROWS[[0] * n_rows])
        counts.append(CountedKey.n_uses)
    assert counts[1] < 5 * counts[0]


def test_keys_are_joined_unless_a_record_has_both():
    rows = [{"Age": 1, "id": 1, "ID": 2}, {"age ": 2, "id": 3}]
    assert records.as_records(rows).rows[1] == {"Age": 2, "id": 3}
    assert records.as_records(rows).names == ["Age", "id", "ID"]
