"""Cells that hold several things: tags, coordinates and other lists of numbers."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastcommittee as fc
from fastcommittee._tables.columns.vector import MAX_LENGTH

N_ROWS, N_TRAINED = 600, 450
WORDS = ["red", "large", "sale", "new", "kid's", "free post", "cabin", "café"]
REGRESSORS = {
    "forest": fc.BaggingRegressor(fc.TreeRegressor(), 10),
    "boosted": fc.BoostedTreesRegressor(max_iter=60, learning_rate=0.3),
    "committee": fc.CommitteeRegressor(n_estimators=2, cv=2, families=["trees"]),
    "mixture": fc.MixtureOfExpertsRegressor(1, n_init=1),
}
TAG_STYLES = {
    "bars": "|".join,
    "semicolons": "; ".join,
    "commas": ",".join,
    "spaced commas": ", ".join,
    "tuple": tuple,
    "set": set,
    "array": np.array,
    "printed": str,
    "printed set": lambda tags: str(set(tags)),
    "printed tuple": lambda tags: str(tuple(tags)),
    "printed array": lambda tags: str(np.array(tags)),
    "printed scalars": lambda tags: str(list(np.array(tags))),
    "json": json.dumps,
    "sql": lambda tags: "{" + ",".join(tags) + "}",
    "shuffled and repeated": lambda tags: "|".join(tags[::-1] + tags),
}
POINT_STYLES = {
    "spaced": "{0[0]}, {0[1]}".format,
    "close": "{0[0]},{0[1]}".format,
    "round": "({0[0]}, {0[1]})".format,
    "semicolon": lambda point: f"{point[0]}; {point[1]}".replace(".", ","),
    "decimal commas": lambda point: f"{point[0]}, {point[1]}".replace(".", ","),
    "bar": "{0[0]}|{0[1]}".format,
    "space": "{0[0]} {0[1]}".format,
    "well-known text": "POINT ({0[0]} {0[1]})".format,
    "degrees": lambda point: f"{point[0]}°N, {abs(point[1])}°{'EW'[point[1] < 0]}",
    "printed": str,
    "printed array": lambda point: str(np.array(point)),
    "tuple": tuple,
    "array": np.array,
}


def records(cells):
    return [{"cell": cell} for cell in cells]


def frame(cells):
    return pd.DataFrame({"cell": pd.Series(list(cells), dtype=object)})


def tagged(rng):
    has_tag = rng.random((N_ROWS, len(WORDS))) < 0.3
    tags = [rng.permutation(np.array(WORDS)[own]).tolist() for own in has_tag]
    return tags, has_tag @ [3.0, -2, 2, 1, 0, 0, 0, 0]


def located(rng):
    points = rng.uniform([41, -2], [42, 2], (N_ROWS, 2)).round(3)
    return points.tolist(), 4 * points[:, 0] - points[:, 1]


def embedded(rng):
    vectors = rng.normal(size=(N_ROWS, 12))
    return vectors.tolist(), 2 * vectors[:, 10] + vectors[:, 1]


def kind_of(cells):
    return fc.TableEncoder().fit(frame(cells)).kinds_[0]


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize("make", [tagged, located, embedded])
def test_every_model_learns_from_them(rng, make, name, tmp_path):
    cells, y = make(rng)
    y = y + rng.normal(0, 0.1, N_ROWS)
    X = frame(cells).assign(noise=rng.normal(size=N_ROWS))
    model = clone(REGRESSORS[name]).set_params(random_state=0)
    model.fit(X[:N_TRAINED], y[:N_TRAINED])
    later = X[N_TRAINED:]
    assert model.score(later, y[N_TRAINED:]) > 0.9
    fc.save(model, tmp_path / "model.fcm")
    for copy in fc.load(tmp_path / "model.fcm"), pickle.loads(pickle.dumps(model)):
        one = copy.predict(later.iloc[0].to_dict())
        assert_allclose(one, model.predict(later)[:1], rtol=1e-5)
    if name in ("boosted", "committee"):
        sizes = np.abs(model.explain(later).values).mean(axis=0)
        assert sizes.shape == (2,)
        assert sizes[0] > 10 * sizes[1]


@pytest.mark.parametrize(
    ("make", "style"),
    [(tagged, TAG_STYLES[name]) for name in TAG_STYLES]
    + [(located, POINT_STYLES[name]) for name in POINT_STYLES],
    ids=[*TAG_STYLES, *POINT_STYLES],
)
def test_every_spelling_reads_as_a_list_does(rng, make, style):
    lists = make(rng)[0][:150]
    styled = list(map(style, lists))
    encoder = fc.TableEncoder()
    expected = encoder.fit_transform(records(lists))
    assert_array_equal(encoder.transform(records(styled)), expected)
    assert_array_equal(encoder.fit_transform(frame(styled)), expected)
    assert_array_equal(encoder.transform(records(lists)), expected)
    assert_array_equal(encoder.transform(records(styled[:1])), expected[:1])


@pytest.mark.parametrize("make", [tagged, located])
def test_every_container_and_its_explanation(rng, make):
    cells, y = make(rng)
    cells[3] = None
    model = fc.BoostedTreesRegressor(max_iter=3, random_state=0)
    expected = model.fit(records(cells), y).predict(records(cells))
    arrow = pa.table({"cell": cells})
    tables = [pl.from_arrow(arrow), arrow, arrow.to_pandas()]
    tables.append(arrow.to_pandas(types_mapper=pd.ArrowDtype))
    if make is located:
        tables.append(tables[0].cast({"cell": pl.Array(pl.Float64, 2)}))
    for table in [*tables, records(cells)]:
        assert_array_equal(model.fit(table, y).predict(table), expected)
        assert_array_equal(model.predict(table[:4]), expected[:4])
        data = model.explain(table[:4]).data
        assert data[:3, 0].tolist() == cells[:3]
        assert np.isnan(data[3, 0])
    rows = [[cell, 1.0] for cell in cells]
    assert model.fit(rows, y).explain(rows[:4]).data.shape == (4, 2)


def test_names_new_tags_and_case():
    encoder = fc.TableEncoder().fit(
        records([["Red", "big"], ["red"], ["Red"], ["big"]])
    )
    assert list(encoder.get_feature_names_out()) == ["cell=Red_value", "cell=big_value"]
    first, *others = encoder.transform(records([["RED", "new"], "red", ("Red", "Red")]))
    assert_array_equal(others, [first, first])


@pytest.mark.parametrize("style", [list, str, lambda own: "|".join(map(str, own))])
def test_whole_numbers_of_any_count_are_tags(rng, style):
    sizes = rng.choice([1, 1, 1, 2, 3], 200)
    assert kind_of([style(rng.choice(30, n).tolist()) for n in sizes]) == "tags"


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("Smith{a}, John{b}", "category"),
        ("Town{a}{b}, Land{a}", "category"),
        ("Town{a}{b}, State{a}, Land", "category"),
        ("Shop|Aisle{a}|Shelf{a}{b}", "category"),
        ("Port{a}|Port{b}", "category"),
        ("{a}.{b} - 9.{b}", "category"),
        ("({a}, {a}{b}]", "category"),
        ('{{"a": {a}, "b": {b}}}', "category"),
        ("{a}{b},{b}", "number"),
        ("{a},{b}00.5", "number"),
        ("({a},{b}00.5)", "number"),
        ("{a}.{b}00,5", "number"),
        ("{a},{b}00,000", "number"),
        ("Mar 1{a}, 201{b}", "time"),
    ],
)
def test_other_text_with_separators_is_read_as_it_was(rng, pattern, kind):
    cells = [pattern.format(a=a, b=b) for a, b in rng.integers(1, 9, (400, 2))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert kind_of(cells) == kind


@pytest.mark.parametrize("cell", [[1.5, 2.5, 3.5], "41.5", 41.5, "north", ["a", "b"]])
def test_a_later_cell_of_another_shape_is_refused(rng, cell):
    encoder = fc.TableEncoder().fit(frame(located(rng)[0]))
    with pytest.raises(ValueError, match="'cell' held 2 numbers in each cell"):
        encoder.transform(records([cell]))


def test_numbers_that_make_no_vector(rng):
    ragged = [rng.random(n).tolist() for n in (2, 3, 5)]
    with pytest.raises(ValueError, match="'cell' holds lists of 2 to 5 numbers"):
        kind_of(ragged)
    with pytest.raises(ValueError, match=f"of at most {MAX_LENGTH:,}"):
        kind_of(rng.random((2, MAX_LENGTH + 1)))
    with pytest.raises(ValueError, match="'cell' holds infinity"):
        kind_of([[1.5, np.inf], [2.5, 3]])


def test_a_note_among_points_is_a_missing_value(rng):
    cells = [f"{a}, {b}" for a, b in located(rng)[0]]
    with pytest.warns(UserWarning, match="mostly lists of numbers, but also 'at sea'"):
        encoder = fc.TableEncoder().fit(frame([*cells, "at sea"]))
    assert_array_equal(*encoder.transform(records(["at sea", None])))


@pytest.mark.parametrize("make", [tagged, located])
def test_onnx_refuses_them_by_name(rng, make):
    pytest.importorskip("onnx")
    cells, y = make(rng)
    with pytest.raises(ValueError, match="cannot read 'cell', a column of kind"):
        fc.to_onnx(fc.TreeRegressor(max_depth=2).fit(frame(cells), y))


@pytest.mark.parametrize("separator", ["|", ", "])
def test_pairs_in_any_order_are_tags_if_they_are_too_many_for_labels(rng, separator):
    pairs = np.array([rng.choice(30, 2, replace=False) for _ in range(N_ROWS)])
    X = frame(f"tag{first}{separator}tag{second}" for first, second in pairs)
    y = (pairs < 4).sum(axis=1)
    model = clone(REGRESSORS["boosted"]).fit(X[:N_TRAINED], y[:N_TRAINED])
    assert model.score(X[N_TRAINED:], y[N_TRAINED:]) > 0.9
