"""The format's version, and the only classes that a stored model can name.

A stored name stays valid for good; only the module that it points to may change.
"""

from importlib import import_module
from typing import Any

from .._homes import HOMES

FORMAT_VERSION = 1

# Dataclasses and named tuples that are part of some fitted state.
RECORDS = {
    "Bag": "._ensembles.bags",
    "Calibration": "._readymade.calibration",
    "Category": "._tables.fields",
    "Checkpoint": "._networks.settings",
    "Levels": "._tables.categories",
    "Member": "._base.plan",
    "Mixture": "._mixtures.model",
    "Momentum": "._mixtures.gradient",
    "Noise": "._readymade.noise",
    "Pool": "._ensembles.bags",
    "Quantity": "._tables.fields",
    "Scale": "._tables.numbers",
    "Scaling": "._mixtures.rows",
    "Spelling": "._tables.spelling",
    "Steps": "._tables.steps",
    "Units": "._mixtures.rows",
}

SPLITTERS = (
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
)

_MODULES = {
    "estimator": {
        name: f"fastcommittee{home}"
        for name, home in HOMES.items()
        if name[0].isupper()
    },
    "record": {name: f"fastcommittee{home}" for name, home in RECORDS.items()},
    "splitter": dict.fromkeys(SPLITTERS, "sklearn.model_selection"),
}


def find_class(kind: str, name: str) -> Any:
    """Return the estimator, record or splitter class of this name."""
    if name not in _MODULES[kind]:
        raise ValueError(f"{name!r} is not a known {kind}.")
    return getattr(import_module(_MODULES[kind][name]), name)


def kind_of(cls: type) -> str | None:
    """Return the kind under which exactly this class is stored, or None."""
    for kind, modules in _MODULES.items():
        if cls.__name__ in modules and find_class(kind, cls.__name__) is cls:
            return kind
    return None


def check_version(version: Any) -> None:
    """Refuse a version that this release cannot read."""
    if type(version) is not int or version < 1:
        raise ValueError(f"The model has no valid format version: {version!r}.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The model has format version {version}, newer than the {FORMAT_VERSION} "
            "that this release reads. Upgrade fastcommittee."
        )
