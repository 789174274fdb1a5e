"""The public data sets: from a folder if they are there, and else from OpenML.

docs/data.md says where each comes from and how the folder is laid out.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml

RAW_TARGETS = {
    "titanic": "survived",
    "penguins_raw": "Species",
    "AmesHousing": "SalePrice",
}
OPENML_IDS = {
    "abalone": 183,
    "adult": 1590,
    "bike-sharing": 42712,
    "california-housing": 44977,
    "concrete": 44959,
    "credit-g": 31,
    "diabetes": 37,
    "dna": 40670,
    "energy": 44960,
    "hypo": 57,
    "kin8nm": 189,
    "letter": 6,
    "satimage": 182,
    "segmentation": 36,
    "sick": 38,
    "spambase": 44,
    "vehicle": 54,
}


class MissingDataError(Exception):
    """A data set is neither in the folder nor to be had from OpenML."""


def data_folder() -> Path:
    """Return the folder that ``FASTCOMMITTEE_DATA`` names, or the usual one."""
    usual = Path(__file__).parents[2] / "shared" / "data"
    return Path(os.environ.get("FASTCOMMITTEE_DATA", usual))


def read_table(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a table's inputs and its target."""
    is_raw = name in RAW_TARGETS
    path = data_folder() / (f"raw/{name}.csv" if is_raw else f"tables/{name}.csv.gz")
    if not path.exists():
        return _from_openml(name, path)
    missing = {} if is_raw else {"keep_default_na": False, "na_values": [""]}
    table, target = pd.read_csv(path, **missing), RAW_TARGETS.get(name, "target")
    return table.drop(columns=target), table[target].to_numpy()


def _from_openml(name: str, path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    if name not in OPENML_IDS:
        raise MissingDataError(f"{path} is missing; see docs/data.md")
    print(
        f"({name} is from OpenML, whose rows and their order may differ from the source's)"
    )
    try:
        X, y = fetch_openml(data_id=OPENML_IDS[name], as_frame=True, return_X_y=True)
    except OSError as error:
        raise MissingDataError(
            f"{path} is missing, and OpenML failed: {error}"
        ) from error
    text = dict.fromkeys(X.select_dtypes("category"), object)  # as a CSV file gives it
    return X.astype(text), np.asarray(y, float if name == "abalone" else None)


def read_faces() -> dict[str, np.ndarray]:
    """Return the arrays of the CMU Face Images."""
    if not (path := data_folder() / "faces.npz").exists():
        raise MissingDataError(f"{path} is missing; see docs/data.md")
    with np.load(path) as faces:
        return dict(faces)
