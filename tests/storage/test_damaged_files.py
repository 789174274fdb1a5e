"""A damaged model file is refused with ``ValueError``, and can do no harm."""

import contextlib
import io
import json
import tracemalloc
import warnings
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from zoo import ZOO, answers, fitted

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

    def load(self, document=None, compression=zipfile.ZIP_STORED, **arrays):
        entries = self.entries | {"model.json": json.dumps(document or self.document())}
        for index, array in arrays.items():
            np.save(buffer := io.BytesIO(), array)
            entries[f"arrays/{index}.npy"] = (
                array if isinstance(array, bytes) else buffer.getvalue()
            )
        with zipfile.ZipFile(self.path, "w", compression) as archive:
            for entry, data in entries.items():
                archive.writestr(entry, data)
        return fc.load(self.path)


def places(node):
    """Yield (container, key) for every value in a JSON tree."""
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from places(node[key])


def check_harmless(load):
    """A change that leaves a consistent model may load, but then it must behave."""
    with warnings.catch_warnings(), contextlib.suppress(ValueError):
        warnings.simplefilter("ignore")
        answers(load())
        return 0
    return 1


@pytest.mark.parametrize("name", ZOO)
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


@pytest.mark.parametrize("name", ZOO)
def test_changed_values(name, tmp_path, rng):
    file, n_refused = File(name, tmp_path), 0
    values = [None, -1, 0, 1, 2, 2**31, 2**70, 0.5, "relu", "", [], [[]], {}, True]
    for _ in range(120):
        document = file.document()
        everywhere = list(places(document))
        node, key = everywhere[rng.integers(len(everywhere))]
        other, other_key = everywhere[rng.integers(len(everywhere))]
        choice = rng.integers(len(values) + 6)
        if choice < len(values):
            node[key] = values[choice]
        elif choice % 2:
            del node[key]
        else:
            node[key] = json.loads(json.dumps(other[other_key]))
        n_refused += check_harmless(lambda document=document: file.load(document))
    assert n_refused > 50


@pytest.mark.parametrize("name", ZOO)
def test_changed_arrays(name, tmp_path, rng):
    file, n_refused = File(name, tmp_path), 0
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
    for _ in range(60):
        index = rng.integers(file.document()["n_arrays"])
        changed = {str(index): changes[rng.integers(len(changes))](file.array(index))}
        n_refused += check_harmless(lambda changed=changed: file.load(**changed))
    assert n_refused > 20


def test_each_cause_is_named(tmp_path):
    file = File("BaggingClassifier", tmp_path)
    assert_array_equal(
        answers(file.load(compression=zipfile.ZIP_DEFLATED)), answers(file.model)
    )
    attributes = file.document()["model"]["attributes"]
    features = attributes["estimators_features_"][0]["index"]
    weights = attributes["estimators_"][0]["attributes"]["coefs_"][1]["index"]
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
