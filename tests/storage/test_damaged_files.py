"""A damaged model file is refused with ``ValueError``, or gives a model that works."""

import io
import json
import tracemalloc
import warnings
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier, is_regressor
from zoo import STORABLE, answers, examples, fitted

import fastcommittee as fc


class File:
    """A saved model, unpacked so that a test can change it and pack it again."""

    def __init__(self, name, folder):
        self.model, self.path = fitted(name), folder / "model.fcm"
        fc.save(self.model, self.path)
        self.bytes = self.path.read_bytes()
        with zipfile.ZipFile(self.path) as archive:
            self.entries = {entry: archive.read(entry) for entry in archive.namelist()}

    def document(self):
        return json.loads(self.entries["model.json"])

    def array(self, index):
        return np.load(io.BytesIO(self.entries[f"arrays/{index}.npy"]))

    def paths_of_arrays(self):
        return {
            node[key]: path.removesuffix("/index")
            for node, key, path in places(self.document())
            if key == "index" and node["type"] == "stored"
        }

    def load(self, document=None, compression=zipfile.ZIP_STORED, **arrays):
        entries = dict(self.entries)
        document = dict(self.document() if document is None else document)
        if arrays:  # or a changed type would be refused before the model's own checks
            del document["array_types"]
        entries["model.json"] = json.dumps(document)
        for index, array in arrays.items():
            np.save(buffer := io.BytesIO(), array)
            entries[f"arrays/{index}.npy"] = (
                array if isinstance(array, bytes) else buffer.getvalue()
            )
        with zipfile.ZipFile(self.path, "w", compression) as archive:
            for entry, data in entries.items():
                archive.writestr(entry, data)
        return fc.load(self.path)


def places(node, path=""):
    """Yield (container, key, path) for every value in a JSON tree."""
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key, f"{path}/{key}"
        if isinstance(node[key], list | dict):
            yield from places(node[key], f"{path}/{key}")


def restore(node, before):
    """Undo a change to a list or an object of a JSON tree."""
    node.clear()
    if isinstance(node, list):
        node.extend(before)
    else:
        node.update(before)


def check_works(model, expected):
    X, y = examples(model)
    if not hasattr(model, "n_features_in_"):  # a file may hold an unfitted model
        model.fit(X, y)
    # Nothing else in a stump says how many features there are.
    X = X[:, np.arange(model.n_features_in_) % X.shape[1]]
    found = answers(model, X)
    assert len(found) == len(expected)
    assert np.isfinite(found).all()
    if hasattr(model, "predict_proba"):
        assert found.shape[1] == len(model.classes_)
        assert found.min() >= 0
        assert_allclose(found.sum(axis=1), 1, atol=1e-5)
    if is_classifier(model):
        assert np.isin(model.predict(X), model.classes_).all()
    elif is_regressor(model):
        assert found.shape == expected.shape


class Outcomes:
    """What became of changed files. Each must be refused by `load`, or else work."""

    def __init__(self, file):
        self.file, self.n_refused, self.broken = file, 0, set()
        self.expected = answers(file.model)

    def add(self, change, document=None, **arrays):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                model = self.file.load(document, **arrays)
            except ValueError as error:
                if not str(error).startswith("Cannot load"):
                    raise
                self.n_refused += 1
                return
            try:
                check_works(model, self.expected)
            except Exception as error:
                self.broken.add(f"{change}: {error!r:.200}")

    def check(self, least_refused):
        if self.broken:
            pytest.fail("\n".join(["These load, then fail:", *sorted(self.broken)]))
        assert self.n_refused >= least_refused


@pytest.mark.parametrize("name", STORABLE)
def test_cut_files_and_changed_bytes(name, tmp_path, rng):
    file = File(name, tmp_path)
    for length in [0, len(file.bytes) - 1, *rng.integers(len(file.bytes), size=10)]:
        file.path.write_bytes(file.bytes[:length])
        with pytest.raises(ValueError, match="Cannot load"):
            fc.load(file.path)
    for place in rng.integers(len(file.bytes), size=40):
        changed = bytearray(file.bytes)
        changed[place] ^= 1 << rng.integers(8)
        file.path.write_bytes(changed)
        try:
            loaded = fc.load(file.path)
        except ValueError:
            continue
        assert_array_equal(
            answers(loaded), answers(file.model)
        )  # it hit a time stamp or such


@pytest.mark.parametrize("name", STORABLE)
def test_changed_values(name, tmp_path, rng):
    outcomes = Outcomes(file := File(name, tmp_path))
    values = [None, -1, 0, 1, 2, 2**31, 2**70, 0.5, "relu", "", [], [[]], {}, True]
    document = file.document()
    everywhere = list(places(document))
    for _ in range(120):
        node, key, path = everywhere[rng.integers(len(everywhere))]
        other, other_key, _ = everywhere[rng.integers(len(everywhere))]
        choice = rng.integers(len(values) + 6)
        before = node.copy()
        if choice < len(values):
            node[key] = value = values[choice]
        elif choice % 2:
            del node[key]
            value = "nothing"
        else:
            node[key] = value = json.loads(json.dumps(other[other_key]))
        outcomes.add(f"{path} = {value!s:.60}", document)
        restore(node, before)
    outcomes.check(least_refused=51)


@pytest.mark.parametrize("name", STORABLE)
def test_changed_arrays(name, tmp_path, rng):
    outcomes = Outcomes(file := File(name, tmp_path))
    changes = [
        lambda a: np.atleast_1d(a)[:-1],
        lambda a: np.atleast_1d(a)[..., :0],
        lambda a: np.repeat(np.atleast_1d(a), 2, axis=-1),
        lambda a: a[None],
        lambda a: a.astype(str),
        lambda a: np.full(a.shape, 2**31 - 1).astype(a.dtype),
        lambda a: np.full(a.shape, -1).astype(a.dtype),
        lambda a: np.full(a.shape, np.nan),
    ]
    paths = file.paths_of_arrays()
    for _ in range(60):
        index = rng.integers(len(paths))
        with np.errstate(over="ignore"):  # of float16
            array = changes[rng.integers(len(changes))](file.array(index))
        change = f"{array.dtype}{array.shape} of {array.flat[:1]}"
        outcomes.add(f"{paths[index]} = {change}", **{str(index): array})
    outcomes.check(least_refused=21)


def test_each_cause_is_named(tmp_path):
    file = File("BaggingClassifier", tmp_path)
    assert_array_equal(
        answers(file.load(compression=zipfile.ZIP_DEFLATED)), answers(file.model)
    )
    attributes = file.document()["model"]["attributes"]
    features = attributes["estimators_features_"][0]["index"]
    records = file.document()["records"]
    network = next(one for one in records if one["class"] == "NetworkModel")
    weights = network["fields"]["coefs"][1]["index"]
    for index, array, cause in [
        (features, np.array([0, 3]), "index out of range"),
        (weights, np.zeros((2, 3)), r"shape \(2, 3\), not \(3, 3\)"),
        (weights, np.array([print]), "not a plain type"),
    ]:
        with pytest.raises(ValueError, match=cause):
            file.load(**{str(index): array})
    for change, cause in [
        (lambda d: d.update(format_version=99), "version 99, newer"),
        (lambda d: d.update(format="other"), "not a fastcommittee model"),
        (lambda d: d["model"].update({"class": "load"}), "not a known estimator"),
        (lambda d: d["model"]["attributes"].update(__class__=1), "no fitted attribute"),
        (
            lambda d: d["model"]["attributes"].update(n_features_in_=2**40),
            "not from 1 to",
        ),
        (lambda d: d["model"]["parameters"].update(n_estimators=10**7), "n_estimators"),
    ]:
        change(document := file.document())
        with pytest.raises(ValueError, match=cause):
            file.load(document)


def test_a_small_file_cannot_claim_much_memory(tmp_path):
    file, header = File("MLPRegressor", tmp_path), io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (10**9,)}
    )
    with pytest.raises(ValueError, match="unpacks to"):
        file.load(compression=zipfile.ZIP_DEFLATED, **{"0": np.zeros(10**6)})
    tracemalloc.start()
    with pytest.raises(ValueError, match="has 0 bytes"):
        file.load(**{"0": header.getvalue()})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_endless_nesting_and_other_files_are_refused(tmp_path):
    path = tmp_path / "model.fcm"
    for entry, text in [("model.json", "[" * 10**5), ("notes.txt", "hello")]:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(entry, text)
        with pytest.raises(ValueError, match="damaged"):
            fc.load(path)
    with pytest.raises(FileNotFoundError):
        fc.load(tmp_path / "absent.fcm")
