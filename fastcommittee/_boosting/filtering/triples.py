"""Members in threes: how each gets its rows, and how they answer. It knows no estimator."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.estimator import member_seeds
from ..._base.models.ensemble import Ensemble
from ..._base.models.model import Model
from ..._base.parallel.tasks import Progress
from ..._base.targets import one_hot
from ..._base.trainer import Trainer, gather
from ..._base.types import Rows
from .streams import Classify, Disagreement, FairCoin, Filter, Stream

USABLE_SHARE = 0.25  # of n_samples, for a set that the stream could not fill


class FilterSettings(NamedTuple):
    """The rows for each member, the levels of threes, and whether those vote on the classes."""

    n_samples: int
    depth: int
    votes: bool
    classes: np.ndarray


class FilteredMember(NamedTuple):
    """A model, and its error on the rows that it trained on."""

    model: Model
    seed: int
    error: float
    n_rows: int


def boost_by_filtering(
    stream: Stream,
    make_trainer: Callable[[TrainingData], Trainer],
    settings: FilterSettings,
    random: np.random.RandomState,
    progress: Progress,
) -> list[FilteredMember]:
    """Train each member on the next rows that pass its filters, until the stream ends."""
    members: list[FilteredMember] = []
    for filters in _filters(settings.depth, [], members, settings, random):
        rows = stream.draw(settings.n_samples, filters)
        least = USABLE_SHARE * settings.n_samples if members else 1
        if rows is not None and len(rows.codes) >= least:
            (seed,) = member_seeds(random, 1)
            data = TrainingData(rows.X, rows.codes, classes=settings.classes)
            member = Member(seed, name=f"member {len(members)}")
            model = make_trainer(data).fit_filtered(member)
            is_wrong = _classifier([model], settings)(rows.X) != rows.codes
            members.append(FilteredMember(model, seed, is_wrong.mean(), len(data)))
            progress.advance(1)
        if stream.ended:
            break
    if not members:
        raise ValueError(
            "The stream gave no rows. If it is a generator, is it already used up?"
        )
    return members


def _filters(
    depth: int,
    outer: list[Filter],
    members: list[FilteredMember],
    settings: FilterSettings,
    random: np.random.RandomState,
) -> Iterator[list[Filter]]:
    """Yield each member's filters in turn. It joins ``members`` before the next is asked."""
    if depth == 0:
        yield outer
        return
    size = 3 ** (depth - 1)
    yield from _filters(depth - 1, outer, members, settings, random)
    first = _classifier([one.model for one in members[-size:]], settings)
    coin = FairCoin(first, member_seeds(random, 1)[0])
    yield from _filters(depth - 1, [*outer, coin], members, settings, random)
    second = _classifier([one.model for one in members[-size:]], settings)
    disagreement = Disagreement(first, second)
    yield from _filters(depth - 1, [*outer, disagreement], members, settings, random)


def _classifier(models: Sequence[Model], settings: FilterSettings) -> Classify:
    triples = Triples(gather(models, settings.classes), settings.votes)
    return lambda X: triples.outputs(X).argmax(axis=1)


class Triples:
    """Members as the leaves of a tree of threes, of which the last may be unfinished."""

    def __init__(self, ensemble: Ensemble, votes: bool) -> None:
        self.ensemble = ensemble
        self.votes = votes

    def outputs(self, X: Rows, subtree: range | None = None) -> np.ndarray:
        """Return rows x classes, for all the members or for one subtree."""
        subtree = range(len(self.ensemble)) if subtree is None else subtree
        if len(subtree) == 1:
            return self.ensemble.answer(subtree[0], X, "vote" if self.votes else "sum")
        size = 1
        while 3 * size < len(subtree):
            size *= 3
        firsts = range(0, len(subtree), size)
        parts = [self.outputs(X, subtree[first : first + size]) for first in firsts]
        return self._combined(parts)

    def stages(self, X: Rows) -> Iterator[np.ndarray]:
        """Yield the `outputs` of the first member, the first two, and so on.

        Each member is asked once. ``waiting[d]`` holds the outputs of the finished subtrees
        of depth d whose own three is not yet complete.
        """
        waiting: list[list[np.ndarray]] = [[]]
        for index in range(len(self.ensemble)):
            waiting[0].append(self.outputs(X, range(index, index + 1)))
            depth = 0
            while len(waiting[depth]) == 3:
                if depth + 1 == len(waiting):
                    waiting.append([])
                waiting[depth + 1].append(self._combined(waiting[depth]))
                waiting[depth] = []
                depth += 1
            unfinished: list[np.ndarray] = []
            for finished in waiting:
                parts = finished + unfinished
                unfinished = [self._combined(parts)] if len(parts) > 1 else parts
            yield unfinished[0]

    def _combined(self, parts: list[np.ndarray]) -> np.ndarray:
        return _vote(parts) if self.votes else np.mean(parts, axis=0)


def _vote(parts: list[np.ndarray]) -> np.ndarray:
    """Share out three votes. If all differ the third decides; without it, the first."""
    ballots = [one_hot(part.argmax(axis=1), part.shape[1]) for part in parts]
    if len(ballots) < 3:
        return ballots[0]
    counts = np.sum(ballots, axis=0)
    return np.where(counts.max(axis=1, keepdims=True) > 1, counts / 3, ballots[2])
