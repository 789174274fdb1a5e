"""Fitting a Dask frame in shards, on Dask's own threads."""

import pickle
import threading

import dask
import dask.dataframe as dd
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from lazy_samples import QUICK, curve, cut, error, fit, lazy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import fastcommittee as fc
from fastcommittee._base.lazy import schedulers
from fastcommittee._readymade.shards import levels, members

TABLE, FRESH = curve(6000), curve(3000, seed=1)
INPUTS = FRESH.drop(columns="y")
SORTED = cut(TABLE.sort_values("y"), 0, 40, 2500, 2500, 2501, 5000)


def regressor(**parameters):
    return fc.CommitteeRegressor(**{"max_rows": 1500} | QUICK | parameters)


def classifier(**parameters):
    return fc.CommitteeClassifier(**{"max_rows": 1500} | QUICK | parameters)


@pytest.fixture(scope="module")
def pasted():
    """Fitted on unequal and empty partitions that are sorted by the target."""
    return fit(regressor(families=["networks", "trees"]), lazy(SORTED))


def test_sorted_files_give_a_good_model_and_true_scores(pasted):
    assert error(pasted, FRESH) < 0.32
    assert pasted.oof_score_ == pytest.approx(
        pasted.score(INPUTS, FRESH["y"]), abs=0.02
    )
    low, high = pasted.predict_interval(INPUTS)
    assert 0.86 < np.mean((low < FRESH["y"]) & (FRESH["y"] < high)) < 0.94


def test_the_shards_cover_the_table(pasted):
    shards, n_held = pasted._report_.shards, len(pasted.oof_prediction_)
    assert shards.n_used_rows + n_held == 6000
    assert not np.isnan(pasted.oof_prediction_).any()
    assert "6,000 rows" in repr(pasted.summary())
    assert "4 shards of about 1,3" in repr(pasted.summary())


def test_it_is_an_ordinary_committee(pasted, tmp_path):
    expected, why = pasted.predict(INPUTS), pasted.explain(INPUTS[:50])
    assert_allclose(why.values.sum(axis=1) + why.base_values, expected[:50], atol=1e-4)
    assert not pasted.drift(INPUTS).to_frame()["drifted"].any()
    moved = pasted.drift(INPUTS.assign(b=INPUTS["b"] + 1)).to_frame()
    assert moved["column"][moved["drifted"]].tolist() == ["b"]
    fc.save(pasted, tmp_path / "model.fcm")
    assert_array_equal(fc.load(tmp_path / "model.fcm").predict(INPUTS), expected)
    session = onnxruntime.InferenceSession(fc.to_onnx(pasted).SerializeToString())
    feed = {name: INPUTS[[name]].to_numpy() for name in INPUTS}
    assert_allclose(session.run(None, feed)[0].ravel(), expected, atol=1e-3)


def test_any_threads_and_any_order_within_the_partitions_give_the_same_rows(pasted):
    alone = fit(clone(pasted).set_params(n_jobs=1), lazy(SORTED))
    assert_array_equal(alone.predict(INPUTS), pasted.predict(INPUTS))
    turned = fit(clone(pasted), lazy([part[::-1] for part in SORTED]))
    assert turned._report_.shards == pasted._report_.shards


@pytest.mark.parametrize("max_rows", ["auto", 600])
def test_a_table_that_fits_gives_the_model_of_its_pandas_frame(max_rows):
    table = TABLE[:600].assign(w=np.arange(600) % 3, y=TABLE["y"][:600] > 1)
    model = classifier(max_rows=max_rows, cv=2, max_iter=3)
    expected = fit(clone(model), table, sample_weight="w").predict_proba(INPUTS)
    fit(model, lazy(cut(table, 0, 100, 100)), sample_weight="w")
    assert_array_equal(model.predict_proba(INPUTS), expected)


def test_auto_follows_the_memory(monkeypatch):
    monkeypatch.setattr(schedulers, "memory_limit", lambda: 2e6)
    model = fit(regressor(max_rows="auto", families=["linear"]), lazy(SORTED))
    assert 3 <= model._report_.shards.n_shards <= 6


def test_no_rows_are_left_on_the_disk(tmp_path, monkeypatch):
    seen, train_member = [], members.train_member

    def spy(*arguments):
        seen.extend(path for path in tmp_path.rglob("*") if path.is_file())
        return train_member(*arguments)

    monkeypatch.setattr(members, "train_member", spy)
    with dask.config.set(temporary_directory=str(tmp_path)):
        fit(regressor(families=["linear"], max_iter=1), lazy(SORTED))
    assert len(set(seen)) >= 4
    assert not list(tmp_path.iterdir())


def test_the_model_stops_growing():
    table, sizes = curve(24_000), []
    for n_rows in 6000, 24_000:
        model = regressor(max_rows=300, families=["linear"], max_iter=3)
        fit(model, lazy(cut(table[:n_rows], 1000)))
        sizes.append(len(pickle.dumps(model._model_.blend)))
    assert "16 of 88 shards" in repr(model.summary())
    assert sizes[1] < 1.2 * sizes[0]


def shops(n_rows, seed, spell=str):
    rng, effects = (
        np.random.default_rng(seed),
        np.random.default_rng(9).normal(size=1500),
    )
    shop = rng.integers(1500, size=n_rows)
    y = effects[shop] + 0.3 * rng.normal(size=n_rows)
    return pd.DataFrame(
        {"shop": list(map(spell, shop)), "a": rng.normal(size=n_rows), "y": y}
    )


@pytest.mark.parametrize("spell", ["s{}".format, int], ids=["text", "whole numbers"])
def test_levels_are_learnt_from_all_the_rows(spell):
    """No shard has a shop more than a few times, and most shops are in no shard at all."""
    table = shops(18_000, 0, spell).sort_values("shop")
    model = regressor(max_rows=200, families=["linear"], max_iter=100)
    fit(model, lazy(cut(table, 6000, 12_000)))
    fresh = shops(2000, 1, spell)
    assert error(model, fresh) < 0.35
    assert model.oof_score_ == pytest.approx(model.score(fresh, fresh["y"]), abs=0.02)
    assert not model.drift(fresh).to_frame()["drifted"].any()
    new = fresh.assign(shop=[spell(2000 + row) for row in range(2000)])[:20]
    low, high = model.predict_interval(new)
    assert (high - low).min() > 2.5


def test_levels_and_words_that_say_nothing_leak_nothing():
    rng, table = np.random.default_rng(0), curve(4000)
    words = np.array([a + b + c for a in "bcdfgh" for b in "aeiou" for c in "klmnprst"])
    for own in table, (fresh := FRESH.copy()):
        own["user"] = np.char.add("u", rng.integers(1500, size=len(own)).astype(str))
        own["note"] = list(map(" ".join, rng.choice(words, (len(own), 8))))
    model = fit(regressor(families=["linear"], max_rows=2500), lazy(cut(table, 1000)))
    assert model.encoder_.kinds_[-2:] == ["category", "text"]
    assert error(model, fresh) < 0.33
    assert model.feature_importances_[-2:].sum() < 0.05


def test_only_the_commonest_levels_are_kept(monkeypatch):
    monkeypatch.setattr(levels, "MAX_LEVELS", 500)
    monkeypatch.setattr(levels, "KEYS_PER_TASK", 600)
    model = fit(
        regressor(families=["linear"]), lazy(cut(shops(6000, 0, "s{}".format), 99))
    )
    assert 250 < int(model.summary().columns[0].detail.split()[0]) <= 500


def test_levels_and_classes_that_one_partition_has():
    table = TABLE.assign(y=np.where(TABLE["a"] > 0, "high", "low"))
    table.loc[5960:, ["town", "y"]] = "island", "rare"
    table.loc[5999, "y"] = "single"
    parts = [part.astype({"town": "category"}) for part in cut(table, 3000, 5950)]
    model = fit(classifier(max_rows=400, families=["trees"]), lazy(parts))
    assert model.classes_.tolist() == ["high", "low", "rare", "single"]
    assert set(model.predict(INPUTS[:100].assign(town="island"))) == {"rare"}
    assert (
        np.mean(model.predict(INPUTS) == np.where(FRESH["a"] > 0, "high", "low")) > 0.98
    )


def test_a_rare_class_keeps_its_share():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40_000, 2)), columns=["a", "b"])
    chances = 1 / (1 + np.exp(7 - 2 * table["a"]))
    table["y"] = rng.random(len(table)) < chances
    model = classifier(max_rows=1000, families=["linear"])
    fit(model, lazy(cut(table.sort_values("y"), 20_000)))
    found = model.predict_proba(table[["a", "b"]])[:, 1]
    assert found.mean() == pytest.approx(chances.mean(), rel=0.35)
    assert np.corrcoef(found, chances)[0, 1] > 0.9


def test_weights_count_and_rows_without_any_are_absent():
    wrong = curve(6000, seed=2).assign(y=lambda rows: rows["y"] + 4, w=1.0)
    junk = curve(500, seed=3).assign(y=1e9, w=0.0)
    model = regressor(families=["linear"])
    fit(model, lazy([TABLE.assign(w=3.0), junk, wrong]), sample_weight="w")
    assert (model.predict(INPUTS) - FRESH["y"]).mean() == pytest.approx(1, abs=0.1)
    assert "500 rows have weight 0" in repr(model.summary())


def test_targets_may_be_in_memory_or_in_other_partitions(pasted):
    X, y = lazy(SORTED).drop(columns="y"), pd.concat(SORTED)["y"]
    model = regressor(families=["linear"], max_iter=3)
    expected = fit(model, lazy(SORTED)).predict(INPUTS)
    for given in y.to_numpy(), dd.from_pandas(y, npartitions=2, sort=False):
        assert_array_equal(model.fit(X, given).predict(INPUTS), expected)
    with pytest.raises(ValueError, match="y needs an entry for each of the 6,000 rows"):
        model.fit(X, y[1:])
    with pytest.raises(ValueError, match=r"partition \d: X has .* rows and y has"):
        model.fit(X, lazy(SORTED[::-1])["y"])


def entities(n_entities):
    """Return rows whose target can be learnt only by heart, five times each."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_entities, 3)), columns=["a", "b", "y"])
    table = table.assign(y=table["y"] + table["a"], who=np.arange(n_entities))
    return pd.concat([table] * 5)


@pytest.mark.parametrize("way", ["groups", "copies"])
def test_groups_and_copies_are_held_out_whole(way, monkeypatch):
    table, shared, train_member = entities(1000), [], members.train_member

    def spy(candidates, task, progress):
        problem = candidates[0].problem
        fold, values = problem.folds[0], problem.data.X.values[:, 0]
        shared.append(np.isin(values[fold.held_out], values[fold.rows]).sum())
        return train_member(candidates, task, progress)

    monkeypatch.setattr(members, "train_member", spy)
    model = regressor(families=["linear"], max_iter=3)
    if way == "groups":
        table["y"] += np.random.default_rng(1).normal(size=len(table))
        fit(model, lazy(cut(table, 900, 3000)), groups="who")
    else:
        fit(model, lazy(cut(table.drop(columns="who"), 900, 3000)))
    assert shared == [0] * 4


def test_many_copies_in_one_partition_stay_together():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(4040, 3)), columns=["a", "b", "c"])
    table = pd.concat([noise[40:].assign(y=0), *[noise[:40].assign(y=1)] * 150])
    model = classifier(max_rows=6000, scoring="roc_auc", families=["trees"])
    assert fit(model, lazy([table])).oof_score_ < 0.85


def test_a_class_in_few_groups_is_held_out_or_refused():
    table = TABLE.assign(g=np.arange(6000) // 20)
    for seed in range(3):
        model = classifier(families=["linear"], max_iter=1, random_state=seed)
        rows = table.assign(y=table["g"].isin([0, 50, 70, 200, 250]))
        fit(model, lazy(cut(rows, 3000)), groups="g")
        assert 0 < model.oof_scores_["roc_auc"] < 1
    with pytest.raises(ValueError, match=r"classes \[True\] of y are in too few"):
        fit(model, lazy([table.assign(y=table["g"] == 7)]), groups="g")


def test_small_partitions_give_no_warnings_of_their_own():
    table = TABLE[:1200].assign(y=np.arange(1200) % 30)
    frame = lazy(cut(table, 40, 80))
    model = classifier(families=["linear"], max_iter=1, max_rows=1000)
    assert len(model.fit(frame[list(INPUTS)], frame[["y"]]).classes_) == 30


def test_after_a_merge_rows_are_not_paired_by_position():
    towns = pd.DataFrame({"town": ["north", "south", "east"], "size": [1, 2, 3]})
    frame = dd.from_pandas(TABLE, npartitions=3).merge(
        dd.from_pandas(towns, npartitions=2), on="town", broadcast=False
    )
    X, model = frame[list(INPUTS)], regressor(families=["linear"])
    assert model.fit(X, frame["y"]).score(X, frame["y"]) > 0.9
    for call in model.fit, model.score, fc.TreeRegressor().fit:
        with pytest.raises(ValueError, match="cannot be paired with it by position"):
            call(X, frame["y"].values)
    with pytest.warns(UserWarning, match="do not pair it with other columns"):
        model.predict(X)
    kept = frame.persist()
    assert_allclose(model.predict(kept).compute(), model.predict(kept.compute()))


def test_equal_rows_that_are_no_copies_are_split():
    rng = np.random.default_rng(0)
    cell = rng.integers(300, size=9000)
    chances = np.where(cell % 2, 0.8, 0.2)
    table = pd.DataFrame({"cell": cell.astype(str), "y": rng.random(9000) < chances})
    model = classifier(families=["linear"], categorical_features=["cell"])
    assert fit(model, lazy(cut(table, 4000))).oof_score_ > 0.76


def test_other_options_reach_the_shards():
    frame = lazy(cut(TABLE, 3000))
    model = fit(regressor(monotonic_cst={"b": 1}, loss="huber"), frame)
    line = INPUTS[:1].loc[[0] * 50].assign(b=np.linspace(-3, 3))
    assert (np.diff(model.predict(line)) >= 0).all()
    model = regressor(families=[("ridge", Ridge()), "trees"], scoring="neg_max_error")
    model.fit(frame[list(INPUTS)], frame["y"], X_val=INPUTS, y_val=FRESH["y"])
    assert model.families_["ridge"]
    assert len(model.families_["trees"]) >= 4
    assert -2 < model.oof_score_ < -0.6
    both = regressor(n_estimators=6).fit(frame[list(INPUTS)], frame[["y", "a"]])
    assert len(both.estimators_) == 6
    assert both.score(INPUTS, FRESH[["y", "a"]]) > 0.9


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"time_feature": "a"}, {}, "time_feature needs all the rows.*max_rows=1,500"),
        ({"cv": 3}, {}, "cv needs all the rows"),
        ({}, {"groups": "town"}, "groups has a group of 2,0.. rows"),
        ({"max_rows": 0}, {}, "max_rows"),
    ],
)
def test_what_shards_cannot_do_is_refused_by_name(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(regressor(**parameters), lazy(SORTED), **arguments)


@pytest.mark.parametrize("max_rows", [1500, "auto"])
@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("b", np.inf, "In partition 2: Column 'b' holds infinity.*row 7"),
        ("y", np.nan, "In partition 2: Input y contains NaN.*row 7"),
        ("w", -1.0, "In partition 2: sample_weight must not be negative"),
        ("town", {"a": 1}, "In partition 2: Column 'town' has a cell"),
    ],
)
def test_a_bad_value_names_its_place_and_changes_nothing(
    pasted, max_rows, column, value, message
):
    parts = [part.assign(w=1.0).astype({"town": object}) for part in SORTED]
    parts[2].at[7, column] = value
    model = pickle.loads(pickle.dumps(pasted)).set_params(max_rows=max_rows)
    with pytest.raises((TypeError, ValueError), match=message):
        fit(model, lazy(parts), sample_weight="w")
    assert_array_equal(model.predict(INPUTS), pasted.predict(INPUTS))


def test_a_word_among_numbers_is_named_wherever_it_is():
    """It is missing if the sample has it, as in memory, and is refused if not."""
    outcomes = set()
    for row in range(4):
        parts = cut(TABLE.astype({"b": str}), 3000)
        parts[1].at[row, "b"] = "oops"
        with pytest.raises((UserWarning, ValueError), match=r"'b'.*oops") as caught:
            fit(regressor(families=["linear"], max_iter=1, max_rows=2500), lazy(parts))
        outcomes.add(caught.type)
        assert caught.type is UserWarning or "partition 1" in str(caught.value)
    assert ValueError in outcomes


def test_each_files_row_of_totals_is_left_out():
    parts = cut(TABLE, 3000)
    for part in parts:
        part.loc[3000] = part.sum(numeric_only=True).to_dict() | {"town": "Total"}
    with pytest.warns(UserWarning, match="In partition 0: .*left out of training"):
        model = fit(regressor(families=["linear"]), lazy(parts))
    assert error(model, FRESH) < 0.33


def stall(monkeypatch, first=lambda: None):
    """Let the shards' members run until they are told to end."""

    def endless(candidates, task, progress):
        first()
        while True:
            progress.advance()
            threading.Event().wait(0.005)

    monkeypatch.setattr(members, "train_member", endless)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_max_time_ends_the_shards_and_keeps_the_pilot(monkeypatch):
    stall(monkeypatch)
    n_threads = threading.active_count()
    model = fit(regressor(max_time=1.5, families=["linear"]), lazy(SORTED))
    assert threading.active_count() == n_threads
    assert model.stop_reason_ == "max_time"
    assert "no time for a shard" in repr(model.summary())
    assert model.score(INPUTS, FRESH["y"]) > 0


def test_ctrl_c_leaves_no_task_running(monkeypatch, ctrl_c):
    once = threading.Lock()
    stall(monkeypatch, lambda: once.acquire(False) and ctrl_c())
    model, n_threads = regressor(families=["linear"]), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        fit(model, lazy(SORTED))
    assert threading.active_count() == n_threads
    with pytest.raises(NotFittedError):
        model.predict(INPUTS)


def test_the_bar_reaches_its_end(capsys):
    fit(regressor(families=["linear"], max_iter=1, verbose=1), lazy(SORTED))
    assert "CommitteeRegressor: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("model", [regressor(), fc.TreeRegressor(), fc.MLPRegressor()])
def test_a_path_or_a_lazy_polars_frame_is_shown_the_way(model, tmp_path):
    for X in "sales/*.parquet", tmp_path, pl.from_pandas(INPUTS).lazy():
        with pytest.raises(
            (TypeError, ValueError), match=r"dask\.dataframe\.read_parquet\(path\)"
        ):
            model.fit(X, FRESH["y"])
