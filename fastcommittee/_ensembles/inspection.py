"""What another library's estimator accepts, as its tags, parameters and routing tell."""

from collections.abc import Mapping

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter


def has_tags(member: object) -> bool:
    """Tell whether a parameter, which may be anything, is an estimator with tags."""
    return hasattr(member, "__sklearn_tags__") and not isinstance(member, type)


def routing_is_on() -> bool:
    """Tell whether the user has turned scikit-learn's metadata routing on."""
    return get_config()["enable_metadata_routing"]


def class_weight_dicts(estimator: BaseEstimator) -> dict[str, Mapping[object, float]]:
    """Find each ``class_weight`` that is a dict, nested ones too, by its parameter's name."""
    return {
        name: value
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "class_weight" and isinstance(value, Mapping)
    }


def is_pairwise(estimator: BaseEstimator) -> bool:
    """Tell whether X is a square matrix of distances or kernel values."""
    return has_tags(estimator) and get_tags(estimator).input_tags.pairwise


def fit_takes_weights(estimator: BaseEstimator) -> bool:
    """Tell whether ``fit`` can be given ``sample_weight``."""
    is_named = has_fit_parameter(estimator, "sample_weight")
    routing = get_routing_for_object(estimator) if routing_is_on() else None
    if not isinstance(routing, MetadataRouter):
        return is_named
    if not routing.consumes("fit", ["sample_weight"]):
        return False
    # It is not enough that a pipeline's scaler, or a search's scorer, asks for them.
    predictors = [part for part in _parts(estimator) if hasattr(part, "predict")]
    return is_named or not predictors or any(map(fit_takes_weights, predictors))


def ignores_weightless(estimator: BaseEstimator) -> bool:
    """Tell whether weights reach every part, so that none learns from undrawn rows."""
    parts = _parts(estimator)
    return fit_takes_weights(estimator) and all(map(_asks_for_weights, parts))


def _parts(estimator: BaseEstimator) -> list[BaseEstimator]:
    """List the estimators inside of another, at any depth."""
    values = estimator.get_params().values()
    return [one for one in values if hasattr(one, "fit") and not isinstance(one, type)]


def _asks_for_weights(part: BaseEstimator) -> bool:
    """Tell whether an estimator inside of another gets the weights that the other does."""
    if routing_is_on():
        return bool(get_routing_for_object(part).consumes("fit", ["sample_weight"]))
    return has_fit_parameter(part, "sample_weight")
