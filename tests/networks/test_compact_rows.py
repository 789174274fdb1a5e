"""Compact rows stand for the encoder's matrix, to the trainer and to the members."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from table_reference import encoded_matrix

from fastcommittee import MLPClassifier, MLPRegressor
from fastcommittee._base.data.plan import Member, Selection
from fastcommittee._base.data.training_data import TrainingData, take_rows
from fastcommittee._networks.ensemble import NetworkEnsemble
from fastcommittee._networks.training.settings import Start
from fastcommittee._networks.training.trainer import train_networks
from fastcommittee._tables.columns.field import ReadOptions
from fastcommittee._tables.encodings import compact
from fastcommittee._tables.encodings.encoding import Encoding
from fastcommittee._tables.encodings.learning import (
    with_means,
    with_steps,
)
from fastcommittee._tables.schema import Columns
from fastcommittee._tables.sources.table import Table

N_ROWS = 600
FOLDS = [np.arange(400, dtype=np.int32), np.arange(200, 600, dtype=np.int32)]


@pytest.fixture(scope="module")
def encoded():
    """An encoding with every kind of output, the table as it read it, and targets."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "size": rng.lognormal(size=N_ROWS),
            "gappy": np.where(
                rng.random(N_ROWS) < 0.2, np.nan, rng.normal(size=N_ROWS)
            ),
            "rooms": rng.integers(5, size=N_ROWS),
            "flag": rng.integers(2, size=N_ROWS),
            "side": rng.choice(["left", "right"], N_ROWS),
            "colour": rng.choice(["red", "green", "blue"], N_ROWS),
            "shop": [f"shop {i}" for i in rng.zipf(1.4, N_ROWS) % 70],
            "day": pd.date_range("2020-01-01", periods=N_ROWS, freq="31h"),
        }
    )
    y = 2.0 * (table["size"] > 1.3) + (table["colour"] == "red") + table["rooms"] / 4
    y = y.to_numpy() + rng.normal(size=N_ROWS) / 5
    data = TrainingData(None, ((y - y.mean()) / y.std())[:, np.newaxis])
    parsed = Columns.learn(table, ReadOptions(None, None, 8, 10, is_scaled=True))
    encoding = Encoding(parsed.schema, [], [])
    encoding = with_steps(encoding, parsed, data, FOLDS, lambda: True)
    encoding = with_means(encoding, parsed, data, FOLDS)
    assert len(encoding.step_outputs(1)) > 0 < len(encoding.mean_outputs(1))
    table.loc[:9, ["side", "colour", "shop"]] = "new"
    table.loc[10:11, "size"] = -1e9, 1e9
    return encoding, encoding.schema.read(Table(table), "the test"), data.y


@pytest.fixture
def X(encoded):
    return encoded[0].compactor.rows(encoded[1])


@pytest.mark.kernels
def test_the_rows_stand_for_the_encoded_matrix(encoded, X):
    dense = encoded_matrix(*encoded[:2])
    assert X.shape == dense.shape
    assert_allclose(X.dense(), dense, atol=1e-6)
    assert_array_equal(X.values, dense[:, X.value_outputs])
    assert_allclose(
        take_rows(X, [7, 3]).dense([9, 2]), dense[[7, 3]][:, [9, 2]], atol=1e-6
    )


def test_a_large_table_keeps_its_places_in_16_bits(encoded, X, monkeypatch):
    monkeypatch.setattr(compact, "MAX_EXACT_PLACES", 100)
    coarse = encoded[0].compactor.rows(encoded[1], is_exact=False)
    assert 2 * coarse.places.nbytes == X.places.nbytes
    assert_allclose(coarse.dense(), X.dense(), atol=2**-13 + 1e-6)


def test_a_step_keeps_its_side_of_a_threshold_that_float32_lacks(encoded, X):
    encoding, parsed, _ = encoded
    steps = encoding.steps[0]
    values = X.dense(steps.columns)[20].astype(float)
    for nudge in -1e-12, 1e-12:
        nudged = replace(
            encoding, steps=[steps._replace(thresholds=values + nudge)] * 2
        )
        found = nudged.compactor.rows(parsed).dense()
        assert_allclose(found, encoded_matrix(nudged, parsed), atol=1e-6)


def test_only_values_can_be_overwritten(encoded, X):
    dense, place = X.dense(), np.ix_([5, 8], encoded[0].mean_outputs(1))
    X[place] = dense[place] = 7
    assert_array_equal(X.dense(), dense)
    with pytest.raises(ValueError, match="cannot be overwritten"):
        X[np.ix_([5], encoded[0].step_outputs(0))] = 0


@pytest.mark.parametrize("rows", [np.arange(12), np.arange(30, 90), np.array([4])])
def test_columns_are_surveyed_without_the_matrix(encoded, X, rows):
    dense, y = X.dense()[rows].astype(float), encoded[2]
    varies = np.ptp(dense, axis=0) > 0
    assert_array_equal(X.varies(rows), varies)
    expected = [np.corrcoef(column, y[rows, 0])[0, 1] for column in dense.T[varies]]
    found = X.correlations(rows, y)[0]
    assert_allclose(found[varies], expected, atol=1e-5)
    assert not found[~varies].any()


def fit_members(estimator, data, encoding, n_jobs=1):
    """Train a member on each fold, with all that the ready-made committee uses."""
    features = np.r_[3 : len(encoding.parts), encoding.step_outputs(1)].astype(np.int32)
    is_bin = np.append(encoding.is_bin, np.ones(encoding.width, bool))[features]
    held_out = [np.setdiff1d(np.arange(N_ROWS, dtype=np.int32), rows) for rows in FOLDS]
    plan = [Member(k, Selection(FOLDS[k], features, held_out[k])) for k in range(2)]
    examples = estimator._examples(data)
    settings = estimator._settings(examples).stopped_by(averaging=4)
    settings = replace(
        settings,
        optimiser=replace(settings.optimiser, scale_rate=5, warmup_steps=10),
        start=Start(0.25, input_scales=np.where(is_bin, 0.3, 1), muted=is_bin),
    )
    networks = train_networks(
        examples, settings, plan, n_jobs=n_jobs, must_converge=False
    )
    return [network.widened(features, encoding.width) for network in networks]


@pytest.mark.parametrize("hidden", [(), (24, 24)], ids=str)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("has_validation", [False, True])
def test_members_train_and_predict_as_on_the_matrix(
    rng, encoded, X, hidden, n_classes, has_validation
):
    encoding, _, y = encoded
    y, classes = y[:, 0], np.arange(n_classes) if n_classes else None
    if n_classes:
        y = np.digitize(y, [0, 0.8][: n_classes - 1]).astype(np.int32)
    data = TrainingData(X, y, rng.uniform(0.5, 2, N_ROWS), classes=classes)
    if has_validation:
        data = replace(data, validation=data.take(np.arange(50, 150)))
    estimator = (MLPClassifier if n_classes else MLPRegressor)(
        hidden_layer_sizes=hidden,
        activation="silu",
        batch_size=150,
        max_iter=8,
        learning_rate="cosine",
        learning_rate_init=0.01,
        weight_decay=0.3,
        dropout=0.15,
        scoring="loss",
    )
    ours = fit_members(estimator, data, encoding)
    theirs = fit_members(estimator, data.with_X(lambda rows: rows.dense()), encoding)
    threaded = fit_members(estimator, data, encoding, n_jobs=2)
    for one, other, same in zip(ours, theirs, threaded, strict=True):
        own, dense = one.training, other.training
        assert_allclose(own.loss_curve, dense.loss_curve, rtol=1e-4)
        assert_allclose(own.validation_losses, dense.validation_losses, 1e-4)
        assert_allclose(one.coefs[0], other.coefs[0], atol=2e-4)
        assert_array_equal(one.coefs[0], same.coefs[0])
    # So sure that a small probability has to be found by the negated network.
    group = NetworkEnsemble(
        [replace(one, coefs=[*one.coefs[:-1], 30 * one.coefs[-1]]) for one in ours]
    )
    expected = group.answers(X.dense())
    for found in group.answers(X), group.prepared_for(X[:1]).answers(X):
        assert_allclose(found, expected, rtol=1e-3, atol=1e-30 if n_classes else 1e-4)
