"""The only classes that a stored model can name. They may move, but keep their names."""

from importlib import import_module

from .. import _EXPORTS
from .._base.stored import RECORDS

ESTIMATORS = [name for name in _EXPORTS if name[0].isupper() and name != "Explanation"]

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

# Stored by their parameters, so that a loaded committee trains the members it did before.
TEMPLATES = (
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
)

_MODULES = {
    "estimator": dict.fromkeys(ESTIMATORS, "fastcommittee"),
    "splitter": dict.fromkeys(SPLITTERS, "sklearn.model_selection"),
    "template": dict.fromkeys(TEMPLATES, "sklearn.tree"),
}


def find_class(kind: str, name: str) -> type:
    """Return the estimator, splitter or template class of this name."""
    if name not in _MODULES[kind]:
        raise ValueError(f"{name!r} is not a known {kind}.")
    return getattr(import_module(_MODULES[kind][name]), name)


def find_record(name: str) -> type:
    """Return the record class of this name."""
    if name not in RECORDS:  # records make themselves known as their estimators load
        for estimator in _MODULES["estimator"]:
            find_class("estimator", estimator)
    if name not in RECORDS:
        raise ValueError(f"{name!r} is not a known record.")
    return RECORDS[name]


def kind_of(cls: type) -> str | None:
    """Return the kind under which exactly this class is stored, or None."""
    if RECORDS.get(cls.__name__) is cls:
        return "record"
    for kind, modules in _MODULES.items():
        if cls.__name__ in modules and find_class(kind, cls.__name__) is cls:
            return kind
    return None
