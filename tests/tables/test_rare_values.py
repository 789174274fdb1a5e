"""A value that one to three training rows have gives its column no effect by itself."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastcommittee as fc
from fastcommittee._tables.encoder import encoding_of

N_ROWS = 300
FAMILIES = ["networks", "trees", "linear"]


def committee(cls=fc.CommitteeRegressor, cv=3):
    return cls(
        effort="fast", families=FAMILIES, cv=cv, max_iter=25, random_state=0, n_jobs=1
    )


def boosted(cls=fc.BoostedTreesRegressor):
    return cls(max_iter=150, early_stopping=False, random_state=0)


@pytest.fixture
def table(rng):
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 2)), columns=["a", "b"])
    return X, (X.a + 0.3 * rng.normal(size=N_ROWS)).to_numpy(copy=True)


def first(n_rows):
    return np.arange(N_ROWS) < n_rows


def all_answers(model, X):
    if not hasattr(model, "families_"):
        return model.predict(X)
    members = [model.predict_members(X, family) for family in model.families_]
    return np.vstack([*members, *model.predict_interval(X)])


@pytest.mark.parametrize("make", [committee, boosted])
@pytest.mark.parametrize("n_odd", [1, 2, 3])
def test_a_few_unlucky_rows_give_no_effect(table, make, n_odd):
    X, y = table
    is_odd = first(n_odd)
    X.loc[is_odd, "a"], y[is_odd] = 0, 1
    X = X.assign(
        flag=is_odd * 1.0,
        amount=is_odd * (np.arange(N_ROWS) + 1.0),
        note=np.where(is_odd, np.nan, 5),
        kind=np.where(is_odd, "odd", "usual"),
    )
    model = make().fit(X, y)
    later = X[10:].assign(flag=2.0, amount=100.0, note=np.nan, kind="odd")
    assert_allclose(all_answers(model, later), all_answers(model, X[10:]), atol=1e-6)


@pytest.mark.parametrize("make", [committee, boosted])
def test_nor_does_one_wild_row(table, make):
    X, y = table[0].assign(flag=first(1) * 1.0), table[1] + 30 * first(1)
    model = make().fit(X, y)
    assert_array_equal(model.predict(X.assign(flag=2.0)), model.predict(X))


@pytest.mark.parametrize("make", [committee, boosted])
def test_nor_do_they_move_probabilities(table, make):
    cls = fc.CommitteeClassifier if make is committee else fc.BoostedTreesClassifier
    X = table[0].assign(flag=first(2) * 1.0)
    model = make(cls).fit(X, (table[1] > 0) | first(2))
    found = model.predict_proba(X.assign(flag=2.0))
    assert_allclose(found, model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("make", [committee, boosted])
@pytest.mark.parametrize(("usual", "odd"), [([0.1, 0.2], np.nan), (["u", "v"], "w")])
def test_nor_a_rare_level_or_missing_value_among_others(table, rng, make, usual, odd):
    X, y = table
    X["z"] = rng.choice(usual, N_ROWS)
    X.loc[first(2), ["a", "z"]], y[:2] = [0, odd], 1.8
    model = make().fit(X, y)
    shifts = model.predict(X.assign(z=odd)) - model.predict(X)
    assert abs(shifts.mean()) < 0.3  # a sixth of what those rows show


def test_a_column_that_a_fold_never_moves_is_not_read_there(table):
    X, y = table[0].assign(flag=first(10) * 1.0), table[1]
    rows = np.arange(N_ROWS)
    model = committee(cv=[(rows[100:], rows[:100])]).fit(X, y)
    assert_allclose(model.predict(X.assign(flag=1.0)), model.predict(X), atol=1e-6)


@pytest.mark.parametrize("make", [committee, boosted])
@pytest.mark.parametrize(("n_rows", "effect"), [(3, 10), (10, 3), (20, 2)])
def test_a_large_effect_of_a_rare_flag_is_learnt(table, make, n_rows, effect):
    X = table[0].assign(flag=first(n_rows) * 1.0)
    model = make().fit(X, table[1] + effect * first(n_rows))
    learnt = model.predict(X.assign(flag=1.0)) - model.predict(X.assign(flag=0.0))
    assert learnt.mean() > 0.3 * effect


@pytest.mark.parametrize("make", [committee, boosted])
@pytest.mark.parametrize("encode", [pd.DataFrame, pd.get_dummies])
def test_many_rare_levels_are_learnt(rng, make, encode):
    levels, effects = np.arange(90) % 30, rng.normal(size=30)
    X = encode(pd.DataFrame({"town": [f"town {level}" for level in levels]}))
    assert make().fit(X, effects[levels]).score(X, effects[levels]) > 0.5


def test_the_encoder_has_no_output_for_one_row(table):
    X = table[0].assign(flag=first(1) * 1.0, b=table[0].b.mask(first(1)))
    encoder = fc.TableEncoder(n_bins=0).fit(X)
    assert encoder.get_feature_names_out().tolist() == ["a_value", "b_value"]
    assert encoding_of(encoder).schema.describe()[2].kind == "unused"
    assert "all rows but one" in str(encoding_of(encoder).schema.describe()[2])
    # In a tiny table one row is a fair share of the evidence.
    assert len(encoder.fit(X[:8]).get_feature_names_out()) == 4


def test_the_encoder_holds_a_nearly_constant_column_to_its_range():
    X = np.c_[first(4), first(20) * np.arange(N_ROWS), np.arange(N_ROWS) % 2]
    encoder = fc.TableEncoder().fit(X)
    beyond = encoder.transform([[50, 1e6, 1], [-3, -1, 0]])
    assert_array_equal(beyond, encoder.transform([[1, 19, 1], [0, 0, 0]]))
    assert (encoder.transform([[0, 0, 2]]) != encoder.transform([[0, 0, 1]])).any()


def test_so_does_a_graph(table):
    runtime = pytest.importorskip("onnxruntime")
    X = np.c_[table[0].a.mask(first(1)), first(12)]
    model = committee().fit(X, table[1] + 3 * first(12))
    graph = fc.to_onnx(model, always_double=True).SerializeToString()
    later = np.array([[np.nan, 50], [0.5, -3]])
    found = runtime.InferenceSession(graph).run(None, {"X": later})[0]
    assert_allclose(found.ravel(), model.predict(later), atol=1e-4)


def test_a_single_tree_still_splits_on_one_row():
    X = pd.DataFrame({"flag": first(1) * 1.0, "kind": "usual"})
    assert fc.TreeClassifier().fit(X, first(1)).score(X, first(1)) == 1
