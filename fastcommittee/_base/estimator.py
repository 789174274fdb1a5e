"""What all the estimators share: checked parameters and all-or-nothing fits."""

import functools
import inspect
from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from .._storage import pickling
from .._storage.names import kind_of
from .constraints import Constraint

Method = TypeVar("Method", bound=Callable[..., Any])


class Estimator(BaseEstimator):
    """An estimator whose ``_constraints`` say what each parameter may be.

    Fitted attributes end in an underscore, the private ones too.
    """

    _constraints: ClassVar[dict[str, Constraint]] = {}

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's ``locals()``, untouched, as scikit-learn requires."""
        for name in arguments:
            if name not in ("self", "__class__"):
                setattr(self, name, arguments[name])

    def _check_parameters(self) -> None:
        for name, constraint in self._constraints.items():
            constraint.check(
                getattr(self, name), f"The {name!r} parameter of {type(self).__name__}"
            )

    def _forget(self) -> None:
        """Drop all that an earlier fit left."""
        for name in list(vars(self)):
            if name.endswith("_") and not name.startswith("__"):
                delattr(self, name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if kind_of(type(self)) != "estimator":  # a user's subclass goes by its own name
            return super().__reduce_ex__(protocol)
        return pickling.new_estimator, (type(self).__name__,), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return pickling.pickled_state(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = pickling.unpickled_state(state)

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__ = dict(vars(self))
        return twin


def fitting(method: Method) -> Method:
    """Make a fit check the parameters first and, if it fails, change nothing.

    The method must replace fitted attributes, never change them in place.
    """

    @functools.wraps(method)
    def all_or_nothing(self: Estimator, *args: Any, **kwargs: Any) -> Any:
        self._check_parameters()
        before = dict(vars(self))
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, all_or_nothing)


def member_seeds(random_state: Any, n_members: int) -> list[int]:
    """Draw a seed for each member; more members only add to the list."""
    random = check_random_state(random_state)
    return random.randint(np.iinfo(np.int32).max, size=n_members).tolist()


def own_seed(random_state: Any) -> int:
    """Return the seed of a single learner, which is ``random_state`` if that is one."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return member_seeds(random_state, 1)[0]


def documented(**parts: str) -> Callable[[Method], Method]:
    """Fill the ``%(name)s`` slots of a docstring with text that several share."""

    def fill(owner: Method) -> Method:
        # Dedenting both sides makes them agree, as Python 3.13 dedents docstrings.
        texts = {name: inspect.cleandoc(text) for name, text in parts.items()}
        owner.__doc__ = owner.__doc__ and inspect.cleandoc(owner.__doc__) % texts
        return owner

    return fill
