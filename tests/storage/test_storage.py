"""Model files and pickles keep a model whole."""

import copy
import inspect
import os
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.base import clone
from sklearn.linear_model import Ridge
from zoo import STORABLE, ZOO, answers, examples, fit_as_stored, fitted, train_on

import fastcommittee as fc
from fastcommittee._base.frozen import Frozen
from fastcommittee._base.stored import is_fitted_name, stored_attributes
from fastcommittee._storage import archive, migrations, names, pickling
from fastcommittee._storage.migrations import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
# Each version has the estimators that existed when it was released.
STORED = [
    (name, int(folder.name[1:]))
    for folder in sorted(FIXTURES.iterdir())
    for name in sorted({path.stem for path in folder.iterdir()} - {"answers"})
]


@pytest.fixture
def reopened(tmp_path):
    def save_and_load(model):
        fc.save(model, tmp_path / "model.fcm")
        return fc.load(str(tmp_path / "model.fcm"))

    return save_and_load


def contents(value):
    """Unfold a model into what ``assert_equal`` can compare, types included."""
    if isinstance(value, list | tuple):
        return type(value), [contents(item) for item in value]
    if isinstance(value, dict):
        return {key: contents(item) for key, item in value.items()}
    if isinstance(value, Frozen):  # without its caches
        return type(value), contents(value.__getstate__())
    if hasattr(value, "__dict__") and not isinstance(value, type):
        return type(value), contents(
            {k: v for k, v in vars(value).items() if k not in ("_table",)}
        )
    return type(value), getattr(value, "dtype", None), value


@pytest.mark.parametrize("way", ["file", "pickle", "deepcopy"])
@pytest.mark.parametrize("name", STORABLE)
def test_a_stored_model_is_whole_and_can_train_on(name, way, reopened):
    store = {
        "file": reopened,
        "pickle": lambda model: pickle.loads(pickle.dumps(model)),
        "deepcopy": copy.deepcopy,
    }[way]
    np.testing.assert_equal(contents(store(STORABLE[name])), contents(STORABLE[name]))
    model = fitted(name)
    twin = store(model)
    np.testing.assert_equal(contents(twin), contents(model))
    assert_array_equal(answers(twin), answers(model))
    assert_array_equal(answers(train_on(twin)), answers(train_on(model)))


def test_the_manual_lists_the_models_that_can_go_on_training():
    page = (Path(__file__).parents[2] / "docs" / "model-files.md").read_text("utf-8")
    rows = [line for line in page.splitlines() if line.startswith("|")]
    for name, model in ZOO.items():
        row = "".join(row for row in rows if f"`{name}`" in row)
        assert ("`partial_fit`" in row) == hasattr(model, "partial_fit"), name
        assert ("`warm_start" in row) == ("warm_start" in vars(model)), name


@pytest.mark.parametrize(
    "name", [name for name in ZOO if "warm_start" in vars(ZOO[name])]
)
def test_a_loaded_model_starts_warm(name, reopened):
    model = fitted(name).set_params(warm_start=True)
    size = "n_estimators" if name.startswith("Bagging") else "max_iter"
    X, y = examples(model)
    # Other targets, or a fresh fit could give the same model as a continued one.
    warm, expected, cold = (
        answers(one.set_params(**{size: 5}).fit(X, y[::-1]))
        for one in (reopened(model), model, clone(model))
    )
    assert_array_equal(warm, expected)
    assert not np.allclose(warm, cold)


@pytest.mark.parametrize("suffix", ["fcm", "pickle"])
@pytest.mark.parametrize(("name", "version"), STORED)
def test_models_of_every_format_version_still_open(name, version, suffix):
    folder = FIXTURES / f"v{version}"
    path = folder / f"{name}.{suffix}"
    model = fc.load(path) if suffix == "fcm" else pickle.loads(path.read_bytes())
    with np.load(folder / "answers.npz") as expected:
        # Another instruction set may round differently.
        assert_allclose(answers(model), expected[name], rtol=1e-4, atol=1e-5)
    assert np.isfinite(answers(train_on(model))).all()


@pytest.mark.parametrize("name", [name for name, version in STORED if version == 1])
def test_a_model_of_the_first_release_is_the_same_when_fitted_again(name):
    stored = fc.load(FIXTURES / "v1" / f"{name}.fcm")
    again = fit_as_stored(name, clone(stored))
    if name == "TableEncoder":  # a date now has more parts, beside those that it had
        names = again.get_feature_names_out().tolist()
        known = [names.index(one) for one in stored.get_feature_names_out()]
        assert_allclose(answers(again)[:, known], answers(stored), rtol=1e-4, atol=1e-5)
    elif name.startswith("Committee"):  # and so its networks start from other weights
        assert list(again.families_) == ["networks"]
        pairs = zip(again.estimators_, stored.estimators_, strict=True)
        assert all(a.hidden_layer_sizes == b.hidden_layer_sizes for a, b in pairs)
        assert again.encoder_.kinds_ == stored.encoder_.kinds_
    else:
        assert_allclose(answers(again), answers(stored), rtol=1e-4, atol=1e-5)


def test_the_current_format_version_has_fixtures():
    assert {version for _, version in STORED} == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("suffix", ["fcm", "pickle"])
def test_old_models_open_after_parameters_have_been_added(suffix, monkeypatch):
    def __init__(self, criterion="gini", max_bins=256, *, harmless=1, changing="new"):
        self.criterion, self.max_bins = criterion, max_bins
        self.categorical_features = self.text_features = "auto"
        self.random_state = None
        self.harmless, self.changing = harmless, changing

    def keep_old_behaviour(draft):
        if draft.name == "StumpClassifier":
            draft.fields["changing"] = "old"

    monkeypatch.setattr(fc.StumpClassifier, "__init__", __init__)
    for module in migrations, archive, pickling:
        monkeypatch.setattr(module, "FORMAT_VERSION", FORMAT_VERSION + 1)
    monkeypatch.setattr(
        migrations, "MIGRATIONS", [*migrations.MIGRATIONS, keep_old_behaviour]
    )
    path = FIXTURES / "v1" / f"AdaBoostClassifier.{suffix}"
    model = fc.load(path) if suffix == "fcm" else pickle.loads(path.read_bytes())
    for stump in model.estimator_, *model.estimators_:
        assert (stump.harmless, clone(stump).changing) == (1, "old")
    with np.load(FIXTURES / "v1" / "answers.npz") as expected:
        assert_allclose(answers(model), expected["AdaBoostClassifier"], rtol=1e-4)


@pytest.mark.parametrize("name", STORABLE)
def test_every_fitted_attribute_is_declared(name):
    model = fitted(name)
    declared = stored_attributes(type(model))
    assert set(filter(is_fitted_name, vars(model))) <= declared.keys()


def test_a_file_keeps_the_users_own_attributes_but_no_cache(reopened):
    model = fitted("StumpClassifier")
    model.cutoff_, model._cache = 0.3, print
    twin = reopened(model)
    assert (twin.cutoff_, hasattr(twin, "_cache")) == (0.3, False)


@pytest.mark.parametrize("name", STORABLE)
def test_a_pickle_names_one_module_of_the_package(name):
    texts = {
        arg
        for _, arg, _ in pickletools.genops(pickle.dumps(fitted(name)))
        if isinstance(arg, str)
    }
    assert {text for text in texts if text.startswith("fastcommittee")} == {
        "fastcommittee._storage.pickling"
    }


def test_a_pickle_from_a_newer_release_is_refused(monkeypatch):
    monkeypatch.setattr(pickling, "FORMAT_VERSION", FORMAT_VERSION + 1)
    with pytest.raises(ValueError, match="Upgrade fastcommittee"):
        pickle.loads(pickle.dumps(fitted("MLPClassifier")))


@pytest.mark.parametrize("name", names.SPLITTERS)
def test_splitters_are_stored_by_their_parameters(name, reopened):
    cls = getattr(model_selection, name)
    splitter = cls(
        *{
            "LeavePGroupsOut": [2],
            "LeavePOut": [2],
            "PredefinedSplit": [[0, 1] * 15],
        }.get(name, [])
    )
    if "random_state" in inspect.signature(cls).parameters:
        splitter = cls(
            random_state=np.random.RandomState(3),
            **{"shuffle": True} if hasattr(splitter, "shuffle") else {},
        )
    data = (
        np.zeros(30),
        np.arange(30) % 2,
        np.arange(30) // 5 if "Group" in name else None,
    )
    twin = reopened(fc.MLPClassifier(cv=splitter)).cv
    np.testing.assert_equal(list(twin.split(*data)), list(splitter.split(*data)))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["", "a\0b", "</script>é\udc80"], object),
        np.array([2**63 + 1, 2**63 + 2, 5], np.uint64),
        np.array([True, False, True]),
        np.array([-1.0, 0.0, 3.0], np.float32),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_and_column_names_come_back_exactly(labels, reopened):
    table = pd.DataFrame(
        np.eye(3), columns=pd.Index(["type", "../x", '"\n'], dtype=object)
    )
    model = fc.PerceptronClassifier().fit(table, labels)
    np.testing.assert_equal(contents(reopened(model).predict(table)), contents(labels))
    assert reopened(model).feature_names_in_.tolist() == table.columns.tolist()


def test_metadata_requests_are_kept(reopened):
    with sklearn.config_context(enable_metadata_routing=True):
        model = fc.MLPClassifier().set_fit_request(
            sample_weight="exposure", groups=False
        )
        requests = reopened(model).get_metadata_routing().fit.requests
    assert (requests["sample_weight"], requests["groups"]) == ("exposure", False)


class Subclass(fc.MLPRegressor):
    pass


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (fc.BaggingRegressor(Ridge(), 2), "Ridge"),
        (fc.MLPRegressor(max_iter=1, scoring=np.isclose), "MLPRegressor.scoring"),
        (Subclass(max_iter=1), "Subclass"),
    ],
)
def test_foreign_parts_point_to_pickle(model, culprit, tmp_path):
    model = clone(model).fit(*examples(model))
    with pytest.raises(ValueError, match=f"{culprit}.*pickle or skops"):
        fc.save(model, tmp_path / "model.fcm")
    assert_array_equal(answers(pickle.loads(pickle.dumps(model))), answers(model))


@pytest.mark.parametrize("failure", [OSError("disk full"), KeyboardInterrupt(), None])
def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch, failure):
    path, model = tmp_path / "model.fcm", fitted("MLPRegressor")
    fc.save(model, path)
    before = path.read_bytes()

    def fail(*_, **__):
        raise failure

    if failure is None:
        model.coefs_[0] = model.coefs_[0][1:]
    else:
        monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(type(failure or ValueError())):
        fc.save(model, path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_again_keeps_a_link_and_the_files_mode(tmp_path):
    real, link = tmp_path / "real.fcm", tmp_path / "link.fcm"
    real.touch(0o600)
    link.symlink_to(real)
    fc.save(fc.MLPClassifier(7), link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)
    assert fc.load(real).hidden_layer_sizes == 7
