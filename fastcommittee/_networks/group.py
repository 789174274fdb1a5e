"""Networks of one shape, which answer together in one pass over the rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .._core.mutation_guard import MutationGuard
from .._core.networks.data import Inputs
from .._core.networks.prediction import Predictor
from .architecture import Architecture
from .model import NetworkModel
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


def are_alike(networks: Sequence[NetworkModel]) -> bool:
    """Tell whether networks can make a `NetworkGroup`."""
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


class NetworkGroup:
    """Networks that `are_alike`, each of which reads its ``features``, or else all columns.

    Rows must be dense if there are features. A group costs nothing to make.
    """

    def __init__(
        self,
        networks: Sequence[NetworkModel],
        features: Sequence[np.ndarray | None] | None = None,
    ) -> None:
        self.features = features
        self.layers = [network.layers for network in networks]
        self.architecture = networks[0].architecture
        self.readout = networks[0].readout

    def answers(
        self, rows: NetworkRows, n_threads: Threads = 1, is_raw: bool = False
    ) -> np.ndarray:
        """Return networks x rows x answers. Raw probabilities need not sum to 1."""
        return self._answers(rows, n_threads, is_raw, averages=False)

    def mean_answers(
        self, rows: NetworkRows, n_threads: Threads = 1, is_raw: bool = False
    ) -> np.ndarray:
        """Return the mean of `answers`, as rows x answers."""
        if self.readout.kind == "votes":  # which are not linear in the outputs
            return self.answers(rows, n_threads).mean(axis=0)
        return self._answers(rows, n_threads, is_raw, averages=True)[0]

    def mean_scores(self, rows: NetworkRows, n_threads: Threads = 1) -> np.ndarray:
        """Return the mean of the networks' raw scores, as rows x scores."""
        shape = self.architecture
        without_link = Architecture(
            shape.sizes, shape.hidden, skip_connections=shape.skip_connections
        )
        scores = network_outputs(
            without_link, self.layers, rows, features=self.features, n_jobs=n_threads
        )
        return scores[0, :, : self.readout.n_answers]

    def normalises(self, is_raw: bool = False) -> bool:
        """Tell whether each network's outputs are to be divided by their sum."""
        return not is_raw and self.readout.normalises(self.architecture.sizes[-1])

    def _answers(
        self, rows: NetworkRows, n_threads: Threads, is_raw: bool, averages: bool
    ) -> np.ndarray:
        outputs = answer_outputs(
            self.architecture,
            self.layers,
            rows,
            features=self.features,
            averages=averages,
            normalises=self.normalises(is_raw),
            n_jobs=n_threads,
        )
        return self.readout.answers(outputs)


class PreparedNetworks:
    """Gives the `answers` of a group without features, for any rows laid out as ``like``.

    For compact rows the first layers become lookup tables, once. Threads may share them.
    """

    def __init__(self, group: NetworkGroup, like: NetworkRows) -> None:
        inputs = Inputs(like[:0])
        network = group.architecture.network(like.shape[1], looks_up=inputs.is_compact)
        self._predictor = Predictor(network, inputs, group.layers)
        self._n_networks = len(group.layers)
        self._n_units = group.architecture.sizes[-1]
        self._step = rows_per_task(network, inputs, self._n_networks)
        self._has_one_probability = has_one_probability(group.architecture)
        # Softmax units sum to 1 as they are.
        self._normalises = group.normalises() and group.architecture.output != "softmax"
        self._readout = group.readout

    def __call__(self, rows: NetworkRows, n_threads: Threads = 1) -> np.ndarray:
        """Return networks x rows x answers."""
        outputs = self._outputs(rows, n_threads)
        if self._has_one_probability:
            complements = partial(self._outputs, n_threads=n_threads, negates=True)
            outputs = with_exact_complements(outputs, rows, complements)
        return self._readout.answers(outputs)

    def _outputs(
        self, rows: NetworkRows, n_threads: Threads, negates: bool = False
    ) -> np.ndarray:
        inputs = Inputs(rows)
        out = np.empty((self._n_networks, inputs.n_rows, self._n_units))
        predict = partial(
            self._predictor.predict,
            normalise=self._normalises,
            inputs=inputs,
            negate=negates,
        )
        return fill_outputs(out, predict, self._step, n_threads)


class FewRowsMean:
    """Gives a group's `mean_answers` for a few rows of an array, in one compiled call.

    It is not for votes. It reads the weights where they are, if it can.
    """

    def __init__(
        self, group: NetworkGroup, n_columns: int, is_raw: bool = False
    ) -> None:
        own = None if group.features is None else group.features[0]
        network = group.architecture.network(n_columns if own is None else len(own))
        no_rows = Inputs(np.empty((0, n_columns)))
        self._predictor = Predictor(network, no_rows, group.layers, group.features)
        self._has_one_probability = has_one_probability(group.architecture)
        self._normalises = group.normalises(is_raw)
        self._readout = group.readout
        self._layers = group.layers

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
