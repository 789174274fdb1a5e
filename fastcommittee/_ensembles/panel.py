"""Asking fitted members for their answers, in float64 and aligned to all classes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._base.parallel import count_workers, map_on_threads
from .._base.validation import as_floats
from .._networks.outputs import network_outputs
from .adapter import is_own_network, take


def one_hot(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Turn class codes into votes, along a new last axis."""
    return (codes[..., np.newaxis] == np.arange(n_classes)).astype(np.float64)


def make_panel(
    members: Sequence[Any],
    features: Sequence[np.ndarray | None] | None = None,
    labels: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> "Panel":
    """Take the fused path if all members are our networks, and of one wiring."""
    first = members[0]
    if is_own_network(first):
        shape = first.n_features_in_, first._wiring()
        if all(
            type(one) is type(first) and (one.n_features_in_, one._wiring()) == shape
            for one in members
        ):
            return NetworkPanel(members, features, labels, n_jobs)
    return Panel(members, features, labels, n_jobs)


class Panel:
    """Any fitted estimators, each with its own columns.

    ``labels`` are the sorted classes as the members know them, or None for regression.
    A member's answer is rows x classes (its probabilities, or else its vote), or its
    predicted numbers.
    """

    def __init__(
        self,
        members: Sequence[Any],
        features: Sequence[np.ndarray | None] | None,
        labels: np.ndarray | None,
        n_jobs: int | None,
    ) -> None:
        self.members, self.labels, self.n_jobs = members, labels, n_jobs
        self.features = features or [None] * len(members)

    def readable(self, X: Any) -> Any:
        """Return rows that the members have already accepted, as the panel takes them."""
        return X

    def answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Ask one member."""
        member, X = self.members[index], take(X, None, self.features[index])
        if self.labels is None:
            return np.asarray(member.predict(X, **params), np.float64)
        if not hasattr(member, "predict_proba"):
            codes = np.searchsorted(self.labels, member.predict(X, **params))
            return one_hot(codes, len(self.labels))
        return self._aligned(member, member.predict_proba(X, **params), 0.0)

    def vote(self, index: int, X: Any) -> np.ndarray:
        """Return one member's predicted class as a one-hot matrix."""
        assert self.labels is not None
        labels = self.members[index].predict(take(X, None, self.features[index]))
        return one_hot(np.searchsorted(self.labels, labels), len(self.labels))

    def log_answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Return one member's log probabilities, which may be finer than their logs."""
        member = self.members[index]
        with np.errstate(divide="ignore"):
            if not hasattr(member, "predict_log_proba"):
                return np.log(self.answer(index, X))
            logs = member.predict_log_proba(
                take(X, None, self.features[index]), **params
            )
        return self._aligned(member, logs, -np.inf)

    def decision(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Return one member's ``decision_function``; classes it never saw score lowest."""
        assert self.labels is not None
        member, X = self.members[index], take(X, None, self.features[index])
        known = getattr(member, "classes_", self.labels)
        if len(known) == len(self.labels):
            return np.asarray(member.decision_function(X, **params), np.float64)
        if len(known) == 1:
            scores = np.ones((X.shape[0], 1))
        elif (scores := member.decision_function(X, **params)).ndim == 1:
            scores = np.column_stack([-scores, scores])
        lowest = scores.min(axis=1, keepdims=True, initial=0) - 1
        scores = self._aligned(member, scores, lowest)
        return scores[:, 1] if len(self.labels) == 2 else scores

    def _aligned(self, member: Any, values: np.ndarray, missing: Any) -> np.ndarray:
        assert self.labels is not None
        if (
            values.shape[1]
            == len(self.labels)
            == len(getattr(member, "classes_", self.labels))
        ):
            return np.asarray(values, np.float64)
        aligned = np.empty((len(values), len(self.labels)))
        aligned[:] = missing
        columns = np.searchsorted(self.labels, member.classes_)
        aligned[:, columns] = values[:, : len(columns)]
        return aligned

    def each(self, ask: Any, X: Any, **params: Any) -> Iterator[np.ndarray]:
        """Yield ``ask(index, X)`` for each member in order, a few at a time on threads."""
        n_threads, n_members = count_workers(self.n_jobs), len(self.members)
        for first in range(0, n_members, 4 * n_threads):
            indices = range(first, min(first + 4 * n_threads, n_members))
            if n_threads == 1:
                yield from (ask(index, X, **params) for index in indices)
            else:
                yield from map_on_threads(
                    lambda i: ask(i, X, **params), indices, n_threads
                )

    def average(self, ask: Any, X: Any, **params: Any) -> np.ndarray:
        """Return the mean of ``ask`` over the members, summed in their order."""
        return np.asarray(sum(self.each(ask, X, **params))) / len(self.members)

    def raw_answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Return what ``combine="sum"`` adds: a network's output units as they are."""
        return self.answer(index, X, **params)

    def contribution(self, combine: str) -> Any:
        """Return the way of asking a member whose mean is the committee's answer."""
        return {"sum": self.raw_answer, "vote": self.vote}.get(combine, self.answer)

    def mean(self, X: Any, raw: bool = False, **params: Any) -> np.ndarray:
        """Return the mean of the answers, or of the raw answers."""
        return self.average(self.raw_answer if raw else self.answer, X, **params)

    def stack(self, X: Any) -> np.ndarray:
        """Return all the answers, members first."""
        return np.stack(list(self.each(self.answer, X)))


class NetworkPanel(Panel):
    """Our networks, which the engine runs together. X is a checked float matrix."""

    def _run(
        self, which: slice, X: Any, raw: bool, averages: bool, n_jobs: int | None
    ) -> np.ndarray:
        members, features, first = (
            self.members[which],
            self.features[which],
            self.members[0],
        )
        if features[0] is not None and not isinstance(X, np.ndarray):
            X, features = X[:, features[0]], [None]  # sparse rows go a member at a time
        has_probabilities = hasattr(first, "_probabilities")
        outputs = network_outputs(
            first._wiring(),
            [member._layers() for member in members],
            X,
            features=features,
            averages=averages,
            normalises=has_probabilities and not raw and first._has_exclusive_outputs(),
            n_jobs=n_jobs,
        )
        if self.labels is None:
            return first._numbers(outputs)
        if has_probabilities:
            return first._probabilities(outputs)
        return one_hot(first._codes(outputs), len(self.labels))

    def readable(self, X: Any) -> Any:
        """Return rows that the members have already accepted, as a float matrix."""
        return as_floats(X)

    def _fuses(self, X: Any) -> bool:
        return isinstance(X, np.ndarray) or all(f is None for f in self.features)

    def answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Ask one member."""
        return self._run(slice(index, index + 1), X, False, False, 1)[0]

    def raw_answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Return one member's output units as they are."""
        return self._run(slice(index, index + 1), X, True, False, 1)[0]

    def vote(self, index: int, X: Any) -> np.ndarray:
        """Return one member's predicted class as a one-hot matrix."""
        answer = self.raw_answer(index, X)
        return one_hot(answer.argmax(axis=1), answer.shape[1])

    def mean(self, X: Any, raw: bool = False, **params: Any) -> np.ndarray:
        """Return the mean of the answers, or of the raw answers, in one pass."""
        # Votes are not linear in the outputs, so they cannot be averaged beforehand.
        votes = self.labels is not None and not hasattr(
            self.members[0], "_probabilities"
        )
        if votes or not self._fuses(X):
            return super().mean(X, raw)
        return self._run(slice(None), X, raw, True, self.n_jobs)[0]

    def stack(self, X: Any) -> np.ndarray:
        """Return all the answers, members first, in one pass."""
        if not self._fuses(X):
            return super().stack(X)
        return self._run(slice(None), X, False, False, self.n_jobs)
