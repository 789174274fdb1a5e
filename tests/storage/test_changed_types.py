"""A file in which one array has another type is refused, or predicts just the same."""

import io
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from zoo import STORABLE, answers, fitted

import fastcommittee as fc


def other_forms(array):
    """List the same values in other widths, orders of bytes and orders in memory."""
    widths = {"f": "efdg", "i": "bhilI", "u": "BHLl", "b": "B"}.get(
        array.dtype.kind, ""
    )
    with np.errstate(all="ignore"):
        forms = [array.astype(width) for width in widths]
    forms += [array.astype(array.dtype.newbyteorder())]
    forms += [np.array(array, order=order) for order in "CF"]
    return [form for form in forms if packed(form) != packed(array)]


def packed(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("name", STORABLE)
def test_each_array_keeps_its_type(name, tmp_path, rng):
    model, path = fitted(name), tmp_path / "model.fcm"
    fc.save(model, path)
    with zipfile.ZipFile(path) as archive:
        entries = {entry: archive.read(entry) for entry in archive.namelist()}
    expected, refusals = answers(model), []
    arrays = [entry for entry in entries if entry.endswith(".npy")]
    # Every array of a small model, and a draw from those of a large one.
    for entry in rng.permutation(arrays)[: 1 + 600 // len(arrays)]:
        forms = other_forms(np.load(io.BytesIO(entries[entry])))
        for index in rng.permutation(len(forms))[: 1 + 24 // len(arrays)]:
            with zipfile.ZipFile(path, "w") as archive:
                for own, data in (entries | {entry: packed(forms[index])}).items():
                    archive.writestr(own, data)
            try:
                loaded = fc.load(path)
            except ValueError as error:
                refusals.append(str(error))
            else:
                assert_array_equal(answers(loaded), expected)
    assert refusals
    assert all("was written with the type" in refusal for refusal in refusals)
