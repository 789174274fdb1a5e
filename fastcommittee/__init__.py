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
    from ._boosting.adaboost_classifier import AdaBoostClassifier
    from ._boosting.adaboost_regressor import AdaBoostRegressor
    from ._boosting.filtering import BoostingByFilteringClassifier
    from ._boosting.gradient_classifier import BoostedTreesClassifier
    from ._boosting.gradient_regressor import BoostedTreesRegressor
    from ._ensembles.averaging import AveragingClassifier, AveragingRegressor
    from ._ensembles.bagging import BaggingClassifier, BaggingRegressor
    from ._export.to_onnx import to_onnx
    from ._mixtures.classifier import MixtureOfExpertsClassifier
    from ._mixtures.regressor import MixtureOfExpertsRegressor
    from ._networks.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
    from ._networks.mlp_classifier import MLPClassifier
    from ._networks.mlp_regressor import MLPRegressor
    from ._networks.perceptron import PerceptronClassifier
    from ._readymade.classifier import CommitteeClassifier
    from ._readymade.regressor import CommitteeRegressor
    from ._storage.archive import load, save
    from ._tables.encoder import TableEncoder
    from ._trees.stump import StumpClassifier
    from ._trees.tree import TreeClassifier, TreeRegressor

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
    "AdaBoostClassifier": "._boosting.adaboost_classifier",
    "AdaBoostRegressor": "._boosting.adaboost_regressor",
    "AveragingClassifier": "._ensembles.averaging",
    "AveragingRegressor": "._ensembles.averaging",
    "BaggingClassifier": "._ensembles.bagging",
    "BaggingRegressor": "._ensembles.bagging",
    "BoostedTreesClassifier": "._boosting.gradient_classifier",
    "BoostedTreesRegressor": "._boosting.gradient_regressor",
    "BoostingByFilteringClassifier": "._boosting.filtering",
    "CommitteeClassifier": "._readymade.classifier",
    "CommitteeRegressor": "._readymade.regressor",
    "DeltaRuleClassifier": "._networks.delta_rule",
    "DeltaRuleRegressor": "._networks.delta_rule",
    "Explanation": "._base.explanation",
    "MLPClassifier": "._networks.mlp_classifier",
    "MLPRegressor": "._networks.mlp_regressor",
    "MixtureOfExpertsClassifier": "._mixtures.classifier",
    "MixtureOfExpertsRegressor": "._mixtures.regressor",
    "PerceptronClassifier": "._networks.perceptron",
    "StumpClassifier": "._trees.stump",
    "TableEncoder": "._tables.encoder",
    "TreeClassifier": "._trees.tree",
    "TreeRegressor": "._trees.tree",
    "load": "._storage.archive",
    "save": "._storage.archive",
    "to_onnx": "._export.to_onnx",
}


def __getattr__(name: str) -> _typing.Any:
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
