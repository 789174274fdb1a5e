"""The units in which a linear rule trains, if the user's would stall it.

One rate serves all the weights, so a column that is far from 0, or far larger than another,
leaves the rest no step to speak of. The rule then trains on z = (x - centre) / size, and its
weights are turned back into the user's units.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..._base.checks.validation import row_blocks
from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.types import Matrix
from ..column_statistics import ColumnStatistics
from ..model import NetworkModel

MIN_STREAM_ROWS = 10  # fewer rows of a stream do not show its scale
FAR_TARGET = 10  # deviations from 0, past which a target is centred
# With a centre so many sizes from 0, float32 would leave a sum fewer than five digits.
FAR_FOR_FLOAT32 = 300
TINY_SIZE = 1e-15  # a weight on a smaller column might overflow float32
NEGLIGIBLE_DECAY = 0.005
# Word counts and their like, whose sizes are meant: few are stored, and none is large.
FEW_VALUES, LARGEST_COUNT, LEAST_ROW_NORM = 1 / 32, 20, 0.1


@dataclass(frozen=True)
class StandardUnits:
    """A change of units.

    Attributes
    ----------
    centres, sizes : ndarray of shape (n_features,)
    target_centres : ndarray of shape (n_targets,)
        Empty for classes.
    dtype : type
        What the weights need in the user's units.
    is_new : bool
        Whether any earlier training went without knowing the scale of the rows.
    """

    centres: np.ndarray
    sizes: np.ndarray
    target_centres: np.ndarray
    dtype: type
    is_new: bool

    def standard_data(self, data: TrainingData) -> TrainingData:
        """Convert the rows and the targets, and those to stop on."""
        y, given = data.y, data.validation
        if len(self.target_centres):
            y = (y.reshape(len(y), -1) - self.target_centres).reshape(y.shape)
        given = None if given is None else self.standard_data(given)
        return replace(data, X=self._standard_rows(data.X), y=y, validation=given)

    def _standard_rows(self, X: Matrix) -> Matrix:
        if not self.centres.any() and (self.sizes == 1).all():
            return X
        if isinstance(X, np.ndarray):
            rows = np.empty(X.shape, np.float32)
            for block in row_blocks(*X.shape):
                rows[block] = (X[block] - self.centres) / self.sizes
            return rows
        ones = sparse.csr_array(np.ones((X.shape[0], 1)))
        centres = ones @ sparse.csr_array(self.centres[np.newaxis])
        centred = sparse.csr_array(X) - centres
        centred.data /= self.sizes[centred.indices]
        return centred.astype(np.float32)

    def standard_network(self, network: NetworkModel) -> NetworkModel:
        """Return the network to go on from."""
        saved = network.training.checkpoint
        weights, biases = self._standard([*network.coefs, *network.intercepts])
        if len(self.target_centres):
            biases -= self.target_centres
        moments = [] if saved is None else list(map(self._standard, saved.moments))
        if self.is_new and saved is not None and saved.rows_seen < MIN_STREAM_ROWS:
            # The stream's first steps were in the user's units, and may be far too long.
            weights[:], biases[:], moments = 0, 0, []
        return _with_arrays(network, weights, biases, moments)

    def _standard(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        weights, biases = arrays
        return [weights * self.sizes[:, np.newaxis], biases + self.centres @ weights]

    def user_network(self, network: NetworkModel, member: Member) -> NetworkModel:
        """Return a member's trained network as it reads the user's rows."""
        features, saved = member.select().features, network.training.checkpoint
        own = slice(None) if features is None else features

        def restored(arrays: list[np.ndarray], offsets: np.ndarray) -> list[np.ndarray]:
            weights = arrays[0] / self.sizes[own, np.newaxis]
            biases = arrays[1] - self.centres[own] @ weights
            if len(offsets):
                biases += offsets
            return [weights.astype(self.dtype), biases.astype(self.dtype)]

        arrays = [*network.coefs, *network.intercepts]
        weights, biases = restored(arrays, self.target_centres)
        assert saved is not None
        moments = [restored(moment, np.empty(0)) for moment in saved.moments]
        return _with_arrays(network, weights, biases, moments)


def _with_arrays(
    network: NetworkModel,
    weights: np.ndarray,
    biases: np.ndarray,
    moments: list[list[np.ndarray]],
) -> NetworkModel:
    training = network.training
    if training.checkpoint is not None:
        checkpoint = replace(training.checkpoint, moments=moments)
        training = replace(training, checkpoint=checkpoint)
    return replace(network, coefs=[weights], intercepts=[biases], training=training)


def gather_statistics(
    data: TrainingData, earlier: ColumnStatistics | None
) -> ColumnStatistics | None:
    """Describe the columns of X and of a numeric y, unless X is to be taken as it is."""
    if earlier is None and _is_like_word_counts(data.X):
        return None
    is_whole = data.weights is None or data.weights.all()
    rows = None if is_whole else data.present
    statistics = ColumnStatistics.of(data.X, rows)
    if data.classes is None:
        targets = ColumnStatistics.of(data.y.reshape(len(data), -1), rows)
        statistics = statistics.beside(targets)
    return statistics if earlier is None else earlier.merged(statistics)


def _is_like_word_counts(X: Matrix) -> bool:
    most = FEW_VALUES * X.shape[0] * X.shape[1]
    if isinstance(X, np.ndarray):
        # The first rows settle it for an ordinary table.
        if np.count_nonzero(X[: len(X) // 16]) >= most or np.count_nonzero(X) >= most:
            return False
        values = X[X != 0]
    elif X.nnz < most:
        values = X.data
    else:
        return False
    largest = max(values.max(initial=0), -values.min(initial=0))
    return (
        largest <= LARGEST_COUNT and values @ values >= LEAST_ROW_NORM**2 * X.shape[0]
    )


def choose_units(
    statistics: ColumnStatistics,
    n_features: int,
    tolerance: float,
    *,
    weight_decay: float,
    is_new: bool,
) -> StandardUnits | None:
    """Return standard units, or None if the user's are within a factor of them."""
    centres, target_centres = np.split(statistics.centres, [n_features])
    sizes, target_sizes = np.split(statistics.sizes, [n_features])
    is_far = np.abs(target_centres) > FAR_TARGET * target_sizes
    target_centres = np.where(is_far, target_centres, 0)
    distance = np.linalg.norm(centres / sizes)
    if max(distance, sizes.max(), 1 / sizes.min()) <= tolerance:
        if not is_far.any():
            return None
        centres, sizes = np.zeros(n_features), np.ones(n_features)
    farthest = np.abs(np.append(centres / sizes, target_centres / target_sizes)).max()
    needs_digits = farthest > FAR_FOR_FLOAT32 or sizes.min() < TINY_SIZE
    if weight_decay:
        # The decay is meant for the user's units, so columns only shrink, and only to a
        # size at which it still takes a negligible share of their weights.
        largest = max(tolerance, np.sqrt(weight_decay / NEGLIGIBLE_DECAY))
        sizes = np.maximum(sizes / largest, 1)
    dtype = np.float64 if needs_digits else np.float32
    return StandardUnits(centres, sizes, target_centres, dtype, is_new)
