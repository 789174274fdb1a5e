"""Whole numbers that turn out to be codes, and the memory that numbers take."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import fastcommittee as fc
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._tables.columns.field import ReadOptions
from fastcommittee._tables.encoder import learn_columns
from fastcommittee._tables.encodings.encoding import Encoding
from fastcommittee._tables.encodings.learning import with_codes
from fastcommittee._tables.schema import Columns
from fastcommittee._tables.sources.table import Table


def has_means(x, y, groups=None, weights=None, rows=None):
    y = ((y - y.mean()) / y.std())[:, np.newaxis]
    data, encoder = TrainingData(None, y, weights, groups), fc.TableEncoder()
    rows = data.present if rows is None else rows
    table = Table(x[:, np.newaxis])
    columns = learn_columns(encoder, table)
    columns = with_codes(columns, table, data, rows, encoder.max_categories)
    return bool(Encoding(columns.schema, [], []).many_levelled)


@pytest.mark.parametrize(("n_levels", "effect"), [(50, 0.7), (1000, 0.3)])
@pytest.mark.parametrize("spacing", [1, 10**9])
def test_codes_get_target_means(rng, n_levels, effect, spacing):
    codes, effects = (
        rng.integers(n_levels, size=20_000),
        rng.normal(0, effect, n_levels),
    )
    X = np.where(codes == 0, np.nan, spacing * codes)[:, np.newaxis]
    encoder = fc.TableEncoder().fit(X, effects[codes] + rng.normal(size=20_000))
    assert encoder.kinds_ == ["number"]
    assert encoder.get_feature_names_out()[-2:].tolist() == ["x0_frequency", "x0_mean0"]
    assert np.corrcoef(encoder.transform(X)[:, -1], effects[codes])[0, 1] > 0.7
    assert encoder.transform([[-5.0]])[0, -1] == 0


@pytest.mark.parametrize("noise", [0, 0.1, 2])
@pytest.mark.parametrize(
    "curve",
    [
        np.sqrt,
        lambda x: np.sin(x / 8),
        lambda x: 1.0 * (x >= 65),
        lambda x: 9.0 * (x == 40),
    ],
    ids=["rise", "wave", "step", "spike"],
)
def test_ages_and_counts_get_none(rng, curve, noise):
    for x in rng.integers(18, 90, 20_000), rng.geometric(0.03, 2000):
        assert not has_means(x, curve(x) + noise * rng.normal(size=len(x)))


def test_noise_gets_none(rng):
    for _ in range(30):
        x = rng.integers(100, size=1500)
        assert not has_means(x, rng.normal(size=1500))
        assert not has_means(x, 1.0 * (rng.random(1500) < 0.02))


def test_effects_must_carry_over_to_other_groups_and_later_rows(rng):
    codes = np.repeat(np.arange(200), 20)
    y = rng.normal(size=200)[codes] + rng.normal(size=4000)
    assert has_means(codes, y)
    assert not has_means(codes, y, groups=codes)
    assert not has_means(codes, y, rows=np.arange(3000))
    people = rng.integers(40, size=200)[codes]  # each has one code, and many rows
    assert not has_means(people, y, groups=codes)


def test_rows_of_little_weight_are_no_evidence(rng):
    codes, is_light = rng.integers(200, size=8000), np.arange(8000) % 2 == 0
    y = 2 * is_light * rng.normal(size=200)[codes] + rng.normal(size=8000)
    assert has_means(codes, y)
    assert not has_means(codes, y, weights=np.where(is_light, 1e-3, 1))


def test_a_table_of_numbers_still_takes_any_y(rng):
    X = rng.integers(50, size=(500, 1))
    assert fc.TableEncoder().fit(X, np.full(500, np.nan)).kinds_ == ["number"]


def test_a_committee_needs_no_declaration(rng, tmp_path):
    table = pd.DataFrame({"shop": rng.integers(300, size=8000)})
    y = rng.normal(0, 0.6, 300)[table["shop"]] + rng.normal(size=8000)
    options = {"n_estimators": 5, "max_iter": 10, "random_state": 0, "n_jobs": 1}
    declared, model = (
        fc.CommitteeRegressor(categorical_features=chosen, **options).fit(
            table[:6000], y[:6000]
        )
        for chosen in (["shop"], "auto")
    )
    fc.save(model, tmp_path / "model.fcm")
    found = fc.load(tmp_path / "model.fcm").score(table[6000:], y[6000:])
    assert found > declared.score(table[6000:], y[6000:]) - 0.01 > 0.15
    assert "also 300 codes" in str(model.summary())


CONTAINERS = {
    "array": np.asarray,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": lambda X: pa.table({f"c{j}": column for j, column in enumerate(X.T)}),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.float64])
def test_numbers_are_not_copied_and_give_the_results_of_float64(rng, container, dtype):
    X = rng.normal(1e4, 300, (20_000, 10)).astype(dtype)
    if X.dtype.kind == "f":
        X[5::70, ::2] = np.nan
    given = CONTAINERS[container](X)
    Columns.learn(
        given, ReadOptions(is_scaled=True)
    )  # for what is imported on first use
    tracemalloc.start()
    parsed = Columns.learn(given, ReadOptions(None, None, 4, 32, is_scaled=True))
    encoding = Encoding(parsed.schema, [], [])
    later = encoding.schema.read(Table(given), "")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < X.size  # less than a byte a value
    expected = fc.TableEncoder(n_bins=4).fit_transform(np.asfortranarray(X, np.float64))
    assert_array_equal(encoding.compactor.dense(parsed), expected)
    assert_array_equal(encoding.compactor.dense(later), expected)
