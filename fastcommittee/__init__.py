"""Fast committee machines with a scikit-learn API."""

import typing as _typing
from importlib import import_module as _import_module

try:
    _import_module("._core.dispatch", __name__)
except ModuleNotFoundError as error:
    raise ImportError(
        f"The compiled modules of fastcommittee are missing from {__path__[0]}. If this "
        "is a source tree, build it there with `pip install -e .` or `make demo`; to "
        "use an installed copy, start Python in another directory."
    ) from error

if _typing.TYPE_CHECKING:
    from . import datasets, kernels
    from . import plot as plot
    from ._base.explanation import Explanation
    from ._boosting.adaboost.classifier import AdaBoostClassifier
    from ._boosting.adaboost.regressor import AdaBoostRegressor
    from ._boosting.filtering.estimator import BoostingByFilteringClassifier
    from ._boosting.gradient.classifier import BoostedTreesClassifier
    from ._boosting.gradient.regressor import BoostedTreesRegressor
    from ._ensembles.averaging import AveragingClassifier, AveragingRegressor
    from ._ensembles.bagging import BaggingClassifier, BaggingRegressor
    from ._export.to_onnx import to_onnx
    from ._mixtures.classifier import MixtureOfExpertsClassifier
    from ._mixtures.regressor import MixtureOfExpertsRegressor
    from ._networks.estimators.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
    from ._networks.estimators.mlp_classifier import MLPClassifier
    from ._networks.estimators.mlp_regressor import MLPRegressor
    from ._networks.estimators.perceptron import PerceptronClassifier
    from ._readymade.estimators.classifier import CommitteeClassifier
    from ._readymade.estimators.regressor import CommitteeRegressor
    from ._storage.archive import load, save
    from ._tables.encoder import TableEncoder
    from ._trees.cart.estimators import TreeClassifier, TreeRegressor
    from ._trees.stump.estimator import StumpClassifier

__version__ = "0.1.0"

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "AveragingClassifier",
    "AveragingRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "BoostedTreesClassifier",
    "BoostedTreesRegressor",
    "BoostingByFilteringClassifier",
    "CommitteeClassifier",
    "CommitteeRegressor",
    "DeltaRuleClassifier",
    "DeltaRuleRegressor",
    "Explanation",
    "MLPClassifier",
    "MLPRegressor",
    "MixtureOfExpertsClassifier",
    "MixtureOfExpertsRegressor",
    "PerceptronClassifier",
    "StumpClassifier",
    "TableEncoder",
    "TreeClassifier",
    "TreeRegressor",
    "datasets",
    "kernels",
    "load",
    "save",
    "to_onnx",
]

# The module that defines each public class and function.
_EXPORTS: dict[str, str] = {
    "AdaBoostClassifier": "._boosting.adaboost.classifier",
    "AdaBoostRegressor": "._boosting.adaboost.regressor",
    "AveragingClassifier": "._ensembles.averaging",
    "AveragingRegressor": "._ensembles.averaging",
    "BaggingClassifier": "._ensembles.bagging",
    "BaggingRegressor": "._ensembles.bagging",
    "BoostedTreesClassifier": "._boosting.gradient.classifier",
    "BoostedTreesRegressor": "._boosting.gradient.regressor",
    "BoostingByFilteringClassifier": "._boosting.filtering.estimator",
    "CommitteeClassifier": "._readymade.estimators.classifier",
    "CommitteeRegressor": "._readymade.estimators.regressor",
    "DeltaRuleClassifier": "._networks.estimators.delta_rule",
    "DeltaRuleRegressor": "._networks.estimators.delta_rule",
    "Explanation": "._base.explanation",
    "MLPClassifier": "._networks.estimators.mlp_classifier",
    "MLPRegressor": "._networks.estimators.mlp_regressor",
    "MixtureOfExpertsClassifier": "._mixtures.classifier",
    "MixtureOfExpertsRegressor": "._mixtures.regressor",
    "PerceptronClassifier": "._networks.estimators.perceptron",
    "StumpClassifier": "._trees.stump.estimator",
    "TableEncoder": "._tables.encoder",
    "TreeClassifier": "._trees.cart.estimators",
    "TreeRegressor": "._trees.cart.estimators",
    "load": "._storage.archive",
    "save": "._storage.archive",
    "to_onnx": "._export.to_onnx",
}


def __getattr__(name: str) -> object:
    # Names load on first use, so that `fastcommittee.kernels` needs no scikit-learn.
    if name in _EXPORTS:
        globals()[name] = getattr(_import_module(_EXPORTS[name], __name__), name)
        return globals()[name]
    # `plot` is not in __all__, or `import *` would need matplotlib.
    if name in (*__all__, "plot"):
        return _import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *globals()})
