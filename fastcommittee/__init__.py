"""Fast committee machines with a scikit-learn API."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

try:
    _import_module("._core.dispatch", __name__)
except ModuleNotFoundError as error:
    raise ImportError(
        f"The compiled modules of fastcommittee are missing from {__path__[0]}. If this "
        "is a source tree, build it there with `pip install -e .` or `make demo`; to "
        "use an installed copy, start Python in another directory."
    ) from error

if _TYPE_CHECKING:
    from . import datasets, kernels
    from ._committees.averaging import AveragingClassifier, AveragingRegressor
    from ._committees.bagging import BaggingClassifier, BaggingRegressor
    from ._learners.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
    from ._learners.mlp_classifier import MLPClassifier
    from ._learners.mlp_regressor import MLPRegressor
    from ._learners.perceptron import PerceptronClassifier

__version__ = "0.1.0"

__all__ = [
    "AveragingClassifier",
    "AveragingRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "DeltaRuleClassifier",
    "DeltaRuleRegressor",
    "MLPClassifier",
    "MLPRegressor",
    "PerceptronClassifier",
    "datasets",
    "kernels",
]

# Names load on first use, so that `fastcommittee.kernels` needs no scikit-learn.
_HOMES = {
    "AdaBoostClassifier": "._committees.adaboost_classifier",
    "AdaBoostRegressor": "._committees.adaboost_regressor",
    "AveragingClassifier": "._committees.averaging",
    "AveragingRegressor": "._committees.averaging",
    "BaggingClassifier": "._committees.bagging",
    "BaggingRegressor": "._committees.bagging",
    "BoostingByFilteringClassifier": "._committees.filtering",
    "CommitteeClassifier": "._committees.ready_classifier",
    "CommitteeRegressor": "._committees.ready_regressor",
    "DeltaRuleClassifier": "._learners.delta_rule",
    "DeltaRuleRegressor": "._learners.delta_rule",
    "MLPClassifier": "._learners.mlp_classifier",
    "MLPRegressor": "._learners.mlp_regressor",
    "MixtureOfExpertsClassifier": "._mixtures.classifier",
    "MixtureOfExpertsRegressor": "._mixtures.regressor",
    "PerceptronClassifier": "._learners.perceptron",
    "StumpClassifier": "._learners.stump",
    "TableEncoder": "._tables.encoder",
}


def __getattr__(name: str) -> _Any:
    if name in _HOMES:
        globals()[name] = getattr(_import_module(_HOMES[name], __name__), name)
        return globals()[name]
    if name in __all__:
        return _import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *globals()})
