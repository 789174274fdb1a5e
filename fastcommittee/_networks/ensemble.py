"""Networks of one shape, which answer together in one pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._base.checks.validation import as_output
from .._base.models.ensemble import Ensemble, QuickMean, Transform, ballots_of
from .._core.mutation_guard import MutationGuard
from .._core.networks.data import Inputs
from .._core.networks.prediction import Predictor
from .architecture import Architecture, Layers, Readout
from .outputs import (
    NetworkRows,
    Threads,
    answer_outputs,
    fill_outputs,
    has_one_probability,
    network_outputs,
    rows_per_task,
    with_exact_complements,
)

if TYPE_CHECKING:
    from .model import NetworkModel


def are_alike(networks: Sequence["NetworkModel"]) -> bool:
    """Tell whether networks can make a `NetworkEnsemble`."""
    kinds = {
        (
            len(one.coefs[0]),
            tuple(map(len, one.intercepts)),
            one.hidden,
            one.output,
            one.skip_connections,
            one.readout,
        )
        for one in networks
    }
    return len(kinds) == 1


@dataclass(frozen=True, eq=False)
class NetworkEnsemble(Ensemble[NetworkRows]):
    """Networks that `are_alike`, each of which reads its ``features``, or else all columns.

    The kernels pick columns of dense rows only, so on others the networks run one by one.
    """

    models: Sequence["NetworkModel"]
    features: Sequence[np.ndarray | None] | None = None

    @property
    def layers(self) -> list[Layers]:
        """Each network's weights, not copies of them."""
        return [network.layers for network in self.models]

    @property
    def architecture(self) -> Architecture:
        """The shape that they share."""
        return self.models[0].architecture

    @property
    def readout(self) -> Readout:
        """What their outputs stand for."""
        return self.models[0].readout

    def prepared_for(self, like: NetworkRows) -> "PreparedNetworks":
        """Compile the networks, which must read all the columns."""
        return PreparedNetworks(self.models, like=like[:0])

    def answers(
        self, rows: NetworkRows, n_jobs: Threads = 1, is_raw: bool = False
    ) -> np.ndarray:
        """Return networks x rows x answers. Raw probabilities need not sum to 1."""
        if self._fuses(rows):
            return self._answers(rows, n_jobs, is_raw, averages=False)
        n_workers = None if n_jobs == "blas" else n_jobs
        answers = self.each(lambda index: self._answer(index, rows, is_raw), n_workers)
        return np.stack(list(answers))

    def answer(
        self, index: int, rows: NetworkRows, combine: str = "mean"
    ) -> np.ndarray:
        """Return one network's answer, its vote or, under ``"sum"``, its output units."""
        is_vote = combine == "vote" and self.classes is not None
        answer = self._answer(index, rows, is_raw=is_vote or combine == "sum")
        return ballots_of(answer, None) if is_vote else answer

    def ballot(
        self, index: int, rows: NetworkRows, transform: Transform | None
    ) -> np.ndarray:
        """Return what boosting weighs, of probabilities as precise as the rows are."""
        if transform is None:
            return self.answer(index, rows, "vote")
        return transform(as_output(self.answer(index, rows), rows).astype(np.float64))

    def mean(
        self, rows: NetworkRows, combine: str = "mean", n_jobs: int | None = 1
    ) -> np.ndarray:
        """Return the mean of `answer` over the networks, in one pass if that can be."""
        if combine == "vote" or self.readout.kind == "votes" or not self._fuses(rows):
            return super().mean(rows, combine, n_jobs)
        return self.mean_answers(rows, n_jobs, is_raw=combine == "sum")

    def quick_mean(
        self, combine: str, n_columns: int, guard: MutationGuard
    ) -> QuickMean | None:
        """Prepare one compiled call, which holds no copy that could go stale."""
        if combine not in ("mean", "sum") or self.readout.kind == "votes":
            return None
        few_rows_mean = FewRowsMean(self, n_columns, is_raw=combine == "sum")
        return few_rows_mean if few_rows_mean.is_guarded_by(guard) else None

    def mean_answers(
        self, rows: NetworkRows, n_jobs: Threads = 1, is_raw: bool = False
    ) -> np.ndarray:
        """Return the mean of `answers`, as rows x answers."""
        if self.readout.kind == "votes":  # which are not linear in the outputs
            return self.answers(rows, n_jobs).mean(axis=0)
        return self._answers(rows, n_jobs, is_raw, averages=True)[0]

    def mean_scores(self, rows: NetworkRows, n_jobs: Threads = 1) -> np.ndarray:
        """Return the mean of the networks' raw scores, as rows x scores."""
        shape = self.architecture
        without_link = Architecture(
            shape.sizes, shape.hidden, skip_connections=shape.skip_connections
        )
        scores = network_outputs(
            without_link, self.layers, rows, features=self.features, n_jobs=n_jobs
        )
        return scores[0, :, : self.readout.n_answers]

    def normalises(self, is_raw: bool = False) -> bool:
        """Tell whether each network's outputs are to be divided by their sum."""
        return not is_raw and self.readout.normalises(self.architecture.sizes[-1])

    def _fuses(self, rows: NetworkRows) -> bool:
        """Tell whether one pass serves all the networks."""
        if self.features is None or isinstance(rows, np.ndarray):
            return True
        return all(own is None for own in self.features)

    def _answer(self, index: int, rows: NetworkRows, is_raw: bool) -> np.ndarray:
        features = self.features_of(index)
        if not isinstance(rows, np.ndarray):
            rows, features = self.own_rows(index, rows), None
        alone = NetworkEnsemble([self.models[index]], [features])
        return alone.answers(rows, is_raw=is_raw)[0]

    def _answers(
        self, rows: NetworkRows, n_jobs: Threads, is_raw: bool, averages: bool
    ) -> np.ndarray:
        outputs = answer_outputs(
            self.architecture,
            self.layers,
            rows,
            features=self.features,
            averages=averages,
            normalises=self.normalises(is_raw),
            n_jobs=n_jobs,
        )
        return self.readout.answers(outputs)


class LookupPlan(NamedTuple):
    """The compiled form of networks, and how its outputs become answers."""

    predictor: Predictor
    n_units: int
    rows_per_task: int
    has_one_probability: bool
    normalises: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class PreparedNetworks(NetworkEnsemble):
    """Networks without features, compiled once for any rows laid out as ``like``.

    For compact rows the first layers become lookup tables. Threads may share them.
    """

    like: NetworkRows

    @cached_property
    def _plan(self) -> LookupPlan:
        shape, inputs = self.architecture, Inputs(self.like)
        network = shape.network(self.like.shape[1], looks_up=inputs.is_compact)
        return LookupPlan(
            Predictor(network, inputs, self.layers),
            shape.sizes[-1],
            rows_per_task(network, inputs, len(self)),
            has_one_probability(shape),
            # Softmax units sum to 1 as they are.
            normalises=self.normalises() and shape.output != "softmax",
        )

    def answers(
        self, rows: NetworkRows, n_jobs: Threads = 1, is_raw: bool = False
    ) -> np.ndarray:
        """Return networks x rows x answers."""
        if is_raw:
            return super().answers(rows, n_jobs, is_raw)
        outputs = self._outputs(rows, n_jobs)
        if self._plan.has_one_probability:
            complements = partial(self._outputs, n_jobs=n_jobs, negates=True)
            outputs = with_exact_complements(outputs, rows, complements)
        return self.readout.answers(outputs)

    def _outputs(
        self, rows: NetworkRows, n_jobs: Threads, negates: bool = False
    ) -> np.ndarray:
        plan, inputs = self._plan, Inputs(rows)
        out = np.empty((len(self.models), inputs.n_rows, plan.n_units))
        predict = partial(
            plan.predictor.predict,
            normalise=plan.normalises,
            inputs=inputs,
            negate=negates,
        )
        return fill_outputs(out, predict, plan.rows_per_task, n_jobs)


class FewRowsMean:
    """Gives an ensemble's `mean_answers` for a few rows of an array, in one compiled call.

    It is not for votes. It reads the weights where they are, if it can.
    """

    def __init__(
        self, ensemble: NetworkEnsemble, n_columns: int, is_raw: bool = False
    ) -> None:
        own = None if ensemble.features is None else ensemble.features[0]
        network = ensemble.architecture.network(n_columns if own is None else len(own))
        no_rows = Inputs(np.empty((0, n_columns)))
        self._predictor = Predictor(
            network, no_rows, ensemble.layers, ensemble.features
        )
        self._has_one_probability = has_one_probability(ensemble.architecture)
        self._normalises = ensemble.normalises(is_raw)
        self._readout = ensemble.readout
        self._layers = ensemble.layers

    def is_guarded_by(self, guard: MutationGuard) -> bool:
        """Show a guard the weights, and tell whether every edit will be followed or seen."""
        for coefs, intercepts in self._layers:
            guard.enter(coefs)
            guard.enter(intercepts)
        return not (guard.is_blind or self._predictor.has_copies)

    def __call__(self, X: np.ndarray) -> np.ndarray | None:
        """Return rows x answers, or None if X, which is unchecked, has to go the long way."""
        outputs = self._predictor.mean_of_few(X, self._normalises)
        if outputs is None:
            return None
        if self._has_one_probability:
            pairs = with_exact_complements(outputs[np.newaxis], X, self._complements)
            outputs = pairs[0]
        return self._readout.answers(outputs)

    def _complements(self, rows: NetworkRows) -> np.ndarray:
        complements = self._predictor.mean_of_few(np.asarray(rows), negate=True)
        assert complements is not None  # these rows have just been accepted
        return complements
