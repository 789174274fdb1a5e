"""The model file: a ZIP archive of one JSON document and NumPy arrays."""

import json
import math
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy
from sklearn.base import BaseEstimator

from .. import __version__
from .encoding import ARRAY_KINDS, FileEncoder, Node
from .file_decoding import FileDecoder
from .migrations import FORMAT_VERSION, check_version
from .names import kind_of
from .replacing import replacing

FORMAT = "fastcommittee"
DOCUMENT = "model.json"
MAX_DOCUMENT_BYTES = 1 << 30
MAX_BYTES = 1 << 36
# We write no compression, but an archive that another tool has repacked may have some.
MAX_EXPANSION = 100


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write an estimator to a file that runs no code when it is opened.

    The file appears whole or not at all: if saving fails, an older one is untouched.

    Parameters
    ----------
    model : estimator
        One of this package's estimators, fitted or not, whose members are ours too or
        are scikit-learn's decision trees. Those are stored as our trees.
    path : str or path-like
        The file to write.

    Raises
    ------
    ValueError
        If the model holds anything foreign, such as a pipeline or a function.
        Pickle or skops can store those.
    OSError
        If the path is read-only, or is there but not a regular file.
    """
    if kind_of(type(model)) != "estimator":
        raise ValueError(
            f"save takes one of fastcommittee's estimators, not a {type(model).__name__}. "
            "Store others with pickle or skops."
        )
    encoder = FileEncoder()
    node = encoder.encode(model, type(model).__name__)
    arrays = [np.asarray(array) for array in encoder.objects]
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "model": node,
        "records": encoder.records,
        "n_arrays": len(arrays),
        "array_types": [_type_of(array) for array in arrays],
    }
    with replacing(path) as file:
        _write(file, document, arrays)
        file.flush()
        _read(file, "Cannot save the model, since it would not load")


def load(path: str | os.PathLike[str]) -> BaseEstimator:
    """Open a file that `save` wrote, in this or any earlier release.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    model : estimator
        It predicts the same bits as the saved one, and can go on training if that could.

    Raises
    ------
    ValueError
        If the file is cut, corrupt, inconsistent, too large or from a newer release.

    Examples
    --------
    >>> import tempfile, fastcommittee as fc
    >>> model = fc.PerceptronClassifier().fit([[0], [1]], ["off", "on"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fc.save(model, f"{folder}/switch.fcm")
    ...     fc.load(f"{folder}/switch.fcm").predict([[1]]).tolist()
    ['on']
    """
    with Path(path).open("rb") as file:
        return _read(file, f"Cannot load {os.fspath(path)!r}")


def _write(file: IO[bytes], document: Node, arrays: Sequence[np.ndarray]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo(DOCUMENT), json.dumps(document, allow_nan=False)
        )
        for index, array in enumerate(arrays):
            with archive.open(f"arrays/{index}.npy", "w", force_zip64=True) as entry:
                npy.write_array(entry, array, version=(1, 0), allow_pickle=False)


def _read(file: IO[bytes], failure: str) -> BaseEstimator:
    try:
        with zipfile.ZipFile(file) as archive:
            _check_sizes(archive, os.fstat(file.fileno()).st_size)
            return _read_model(archive)
    except MemoryError:
        raise
    except Exception as error:  # damage shows itself as any error at all
        cause = error if type(error) is ValueError else f"it is damaged ({error!r})."
        raise ValueError(f"{failure}: {cause}") from error


def _check_sizes(archive: zipfile.ZipFile, file_bytes: int) -> None:
    total = sum(entry.file_size for entry in archive.infolist())
    limit = min(MAX_BYTES, MAX_EXPANSION * file_bytes)
    if total > limit or archive.getinfo(DOCUMENT).file_size > MAX_DOCUMENT_BYTES:
        raise ValueError(
            f"It unpacks to {total:,} bytes. The limits are {limit:,} for this file and "
            f"{MAX_DOCUMENT_BYTES:,} for its {DOCUMENT}."
        )


def _read_model(archive: zipfile.ZipFile) -> BaseEstimator:
    document = json.loads(archive.read(DOCUMENT))
    if document["format"] != FORMAT:
        raise ValueError("It is not a fastcommittee model.")
    check_version(document["format_version"])
    arrays = [
        _read_array(archive, f"arrays/{i}.npy") for i in range(document["n_arrays"])
    ]
    if "array_types" in document:
        _check_types(arrays, document["array_types"])
    if document["model"]["type"] != "estimator":
        raise ValueError("It holds no estimator.")
    decoder = FileDecoder(arrays, document["records"], document["format_version"])
    return decoder.decode(document["model"])


def _type_of(array: np.ndarray) -> str:
    """Spell an array's type and memory order, as "f8 C". The order of bytes is free."""
    return f"{array.dtype.str[1:]} {'F' if array.flags.fnc else 'C'}"


def _check_types(arrays: Sequence[np.ndarray], written: Sequence[str]) -> None:
    for index, (array, expected) in enumerate(zip(arrays, written, strict=True)):
        if (found := _type_of(array)) != expected:
            raise ValueError(
                f"arrays/{index}.npy was written with the type and order {expected!r}, "
                f"but now has {found!r}."
            )


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read an array, once its header is known not to claim more than is there."""
    with archive.open(name) as entry:
        if npy.read_magic(entry) != (1, 0):
            raise ValueError(f"{name} is not an NPY file of version 1.0.")
        shape, is_fortran, dtype = npy.read_array_header_1_0(entry)
        n_bytes = archive.getinfo(name).file_size - entry.tell()
        if dtype.kind not in ARRAY_KINDS or not dtype.itemsize:
            raise ValueError(f"{name} holds {dtype}, which is not a plain type.")
        if (
            math.prod(shape) * dtype.itemsize != n_bytes
            or max(shape, default=0) >= 2**31
        ):
            raise ValueError(
                f"{name} has {n_bytes} bytes, which are not {shape} of {dtype}."
            )
        values = np.frombuffer(entry.read(), dtype)
    array = values.reshape(shape, order="F" if is_fortran else "C")
    return array.astype(dtype.newbyteorder("="))  # a copy, which can be written to
