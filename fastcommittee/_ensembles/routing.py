"""How metadata reaches the members of averaging and bagging."""

from collections.abc import Mapping
from typing import TypeVar

from sklearn import get_config
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    process_routing,
)

from .._base.estimator import Estimator
from .committee import chosen_member
from .inspection import routing_is_on

Value = TypeVar("Value")

ROUTED_METHODS = (
    "fit",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
)
# The members' methods that can serve one of the committee's, the best first.
MEMBER_METHODS = {
    "predict": ["predict_proba", "predict"],
    "predict_proba": ["predict_proba", "predict"],
    "predict_log_proba": ["predict_log_proba", "predict_proba", "predict"],
}


def member_method(committee: Estimator, method: str) -> str:
    """Name the members' method that one of the committee's calls."""
    choices, member = MEMBER_METHODS.get(method, [method]), chosen_member(committee)
    return next((one for one in choices if hasattr(member, one)), choices[-1])


def routed(
    committee: Estimator, method: str, params: Mapping[str, Value]
) -> dict[str, Value]:
    """Return the part of ``params`` that goes to the members."""
    given = {name: value for name, value in params.items() if value is not None}
    if not given:
        return {}
    if routing_is_on():
        by_method = process_routing(committee, method, **given).estimator
        return dict(by_method[member_method(committee, method)])
    if given.keys() - {"groups"} or method != "fit":
        raise ValueError(
            f"Passing {sorted(given)} to {type(committee).__name__}.{method} is only "
            "supported if enable_metadata_routing=True, which you can set using "
            "`sklearn.set_config`."
        )
    return given


def make_router(committee: Estimator) -> MetadataRouter:
    """Describe the routes to scikit-learn."""
    mapping = MethodMapping()
    for method in ROUTED_METHODS:
        mapping.add(caller=method, callee=member_method(committee, method))
    router = MetadataRouter(owner=type(committee).__name__)
    if hasattr(committee, "_metadata_request"):  # else the members' requests are enough
        router.add_self_request(committee)
    elif get_config().get("enable_metadata_auto_requests"):  # since scikit-learn 1.10
        router.add_self_request(_request_for_weights(committee))
    return router.add(estimator=chosen_member(committee), method_mapping=mapping)


def _request_for_weights(committee: Estimator) -> MetadataRequest:
    """Ask for ``sample_weight``, and leave it to the members to ask for ``X_val``."""
    request = MetadataRequest(owner=type(committee).__name__)
    for method in request.fit, request.score:
        method.add_request(param="sample_weight", alias=True)
    return request
