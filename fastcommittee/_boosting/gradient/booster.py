"""Gradient boosting: from binned columns, training data and settings to trees."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._base.data.training_data import TrainingData
from ..._base.losses import LOSSES, Loss
from ..._base.losses.base import ScoreUnits
from ..._base.models.attributions import Attributions
from ..._base.models.model import Explaining, Model
from ..._base.parallel.tasks import Progress
from ..._base.parallel.worker_pool import serving
from ..._base.stored import expect, expect_array, record
from ..._base.types import Split
from ..._core.boosting.booster import Rounds
from ..._core.boosting.leaves import Leaves
from ..._core.boosting.tiles import Tiles
from ..._core.stopping import StoppingRule
from ..._core.worker_pool import WorkerPool
from ..._trees.boosted.complete import CompleteTrees
from ..._trees.boosted.level_growth import Growth, make_grower, padded
from ..._trees.boosted.shapley import mean_outputs, shapley_values

# Of the reasons for which several models stopped, the first of these is reported.
STOP_PRIORITY = "max_time", "max_iter", "early_stopping"
CALL_SECONDS = 0.02  # between looks at the clock, the progress bar and Ctrl-C


@dataclass(frozen=True)
class BinnedColumns:
    """Codes (uint8, columns x rows), and each column's kind and monotone constraint."""

    codes: np.ndarray
    is_category: np.ndarray
    signs: np.ndarray


@dataclass(frozen=True)
class BoostingSettings:
    """What is to be trained.

    ``patience`` counts the rounds with no gain on the held-out rows after which training
    stops, and goes back to the best. With None it does neither.
    """

    loss: str
    loss_parameter: float
    growth: Growth
    learning_rate: float
    max_rounds: int
    patience: float | None
    seed: int


@record
@dataclass(frozen=True, eq=False)
class Boosted(Model[np.ndarray]):
    """A sum of trees, with the mean losses after each.

    The raw scores are ``start`` plus the trees' values, summed in float32 and taken out
    of the kernel's units by ``scaling``. The curves are rounds x (training, validation),
    with NaN where no rows were held out. Its rows are codes, as columns x rows.
    """

    loss_name: str
    loss_parameter: float
    scaling: ScoreUnits
    start: np.ndarray
    trees: CompleteTrees
    curves: np.ndarray

    @property
    def loss(self) -> Loss:
        """The loss that was trained on, whose link makes predictions of raw scores."""
        return LOSSES[self.loss_name](self.loss_parameter)

    @property
    def parts(self) -> "list[Boosted]":
        """The models whose scores stand side by side: just this one."""
        return [self]

    def scores(self, rows: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return rows x outputs, as float64."""
        sums = self.starting_sums(rows.shape[1])
        self.trees.add_to(sums, rows, n_threads)
        return self._unscaled(sums)

    def predict(self, rows: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return probabilities or numbers, as rows x outputs."""
        return self.loss.predict(self.scores(rows, n_threads)).reshape(
            rows.shape[1], -1
        )

    def staged_scores(self, codes: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the raw scores after each tree."""
        sums = self.starting_sums(codes.shape[1])
        for tree in range(len(self.trees)):
            self.trees[tree : tree + 1].add_to(sums, codes)
            yield self._unscaled(sums)

    def contributions(self, rows: np.ndarray, how: Explaining) -> Attributions:
        """Return exact Shapley values, whose base is the mean raw score."""
        values = shapley_values(
            self.trees, rows, how.sources, how.n_columns, how.n_threads
        )
        values *= self.scaling.scale
        means = self.start + mean_outputs(self.trees)
        return Attributions.of(values, self._unscaled(means[:, np.newaxis])[0])

    def starting_sums(self, n_rows: int) -> np.ndarray:
        """Return outputs x rows, before any tree."""
        return np.repeat(self.start[:, np.newaxis], n_rows, axis=1)

    def _unscaled(self, sums: np.ndarray) -> np.ndarray:
        scores = sums.T.astype(np.float64, order="C")
        scores *= self.scaling.scale
        scores += self.scaling.offset
        return scores

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse a damaged model."""
        expect(self.loss_name in LOSSES, f"{self.loss_name!r} is not a loss")
        numbers = np.array([self.loss_parameter, *vars(self.scaling).values()])
        expect(np.isfinite(numbers).all() and numbers[2] > 0, "its scaling is damaged")
        expect_array(self.start, "start", "f", n_outputs)
        expect(self.start.dtype == np.float32, "start has the wrong type")
        self.trees.check_stored(n_inputs, n_outputs)
        has_curves = self.curves.dtype.kind == "f"
        expect(has_curves and self.curves.shape == (len(self.trees), 2), "bad curves")


@record
@dataclass(frozen=True, eq=False)
class BoostedTargets(Model[np.ndarray]):
    """Boosted trees for each of several targets, each of which stops by itself."""

    parts: list[Boosted]

    @property
    def curves(self) -> np.ndarray:
        """The mean over the targets of their losses. One that has stopped keeps its last."""
        n_rounds = max(len(part.curves) for part in self.parts)
        padded_curves = [
            np.pad(part.curves, [(0, n_rounds - len(part.curves)), (0, 0)], "edge")
            for part in self.parts
        ]
        return np.mean(padded_curves, axis=0)

    def scores(self, rows: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return rows x targets, as float64."""
        return np.hstack([part.scores(rows, n_threads) for part in self.parts])

    def predict(self, rows: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return rows x targets, in the targets' units."""
        return np.hstack([part.predict(rows, n_threads) for part in self.parts])

    def staged_scores(self, codes: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the raw scores after each round."""
        stages = [part.staged_scores(codes) for part in self.parts]
        latest = [next(own) for own in stages]
        yield np.hstack(latest)
        for _ in range(1, len(self.curves)):
            latest = [next(own, last) for own, last in zip(stages, latest, strict=True)]
            yield np.hstack(latest)

    def contributions(self, rows: np.ndarray, how: Explaining) -> Attributions:
        """Return each target's Shapley values."""
        parts = [part.contributions(rows, how) for part in self.parts]
        by_field = zip(*parts, strict=True)
        return Attributions(*(np.concatenate(own, axis=-1) for own in by_field))

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse a damaged model."""
        expect(len(self.parts) == n_outputs, "a target has no trees")
        expect(len({part.loss_name for part in self.parts}) == 1, "its losses differ")
        for part in self.parts:
            part.check_stored(n_inputs, 1)


def boost_targets(
    columns: BinnedColumns,
    data: TrainingData,
    split: Split,
    settings: BoostingSettings,
    progress: Progress,
    *,
    models: Sequence[Boosted] = (),
    deadline: float = math.inf,
    n_threads: int = 1,
) -> tuple[list[Boosted], str]:
    """Run `boost` for each column of y, from its model if there are any.

    The targets share the time equally, and the progress is that of the last.
    """
    targets, began = data.y.reshape(len(data), -1).T, time.monotonic()
    parts, reasons = [], []
    for index, y in enumerate(targets):
        share = (index + 1) / len(targets)
        model, reason = boost(
            columns,
            replace(data, y=y),
            split,
            settings,
            progress if share == 1 else progress.quiet(),
            model=models[index] if models else None,
            deadline=began + (deadline - began) * share,
            n_threads=n_threads,
        )
        parts.append(model)
        reasons.append(reason)
    return parts, min(reasons, key=STOP_PRIORITY.index)


def boost(
    columns: BinnedColumns,
    data: TrainingData,
    split: Split,
    settings: BoostingSettings,
    progress: Progress,
    *,
    model: Boosted | None = None,
    deadline: float = math.inf,
    n_threads: int = 1,
) -> tuple[Boosted, str]:
    """Add trees to a model, or to none, and say why that ended.

    The split names the rows of the columns and of the data to train on and to stop on.
    One round is run whatever the deadline, which is a time of ``time.monotonic``.
    """
    if model is None:
        model = _constant_model(data, split[0], settings)
    rounds, pool = _prepare(columns, data, split, settings, model, n_threads)
    # The rule is exhausted only past its patience.
    rule = StoppingRule((settings.patience or math.inf) - 1)
    if len(model.trees):
        rule.update(rounds.sums["validation_loss"])
    with serving(pool):
        trees, sums, reason = _run(rounds, rule, model, settings, progress, deadline)
    n_kept = len(trees) - (rule.n_stalled if settings.patience else 0)
    sizes = [len(rows) or math.nan for rows in split]
    curves = np.vstack([model.curves, sums * model.scaling.loss_scale / sizes])
    n_kept = max(n_kept, 1)
    return replace(model, trees=trees[:n_kept], curves=curves[:n_kept]), reason


def _constant_model(
    data: TrainingData, rows: np.ndarray, settings: BoostingSettings
) -> Boosted:
    y, weights = data.y[rows], _relative_weights(data, rows)
    loss = LOSSES[settings.loss](settings.loss_parameter).adapted(y, weights)
    start = loss.start(y, weights)
    scaling, growth = loss.scaling(y, start), settings.growth
    return Boosted(
        settings.loss,
        float(loss.parameter),
        scaling,
        ((start - scaling.offset) / scaling.scale).astype(np.float32),
        CompleteTrees.zeros(0, len(start), growth.depth, growth.is_symmetric),
        np.empty((0, 2)),
    )


def _relative_weights(data: TrainingData, rows: np.ndarray) -> np.ndarray | None:
    """Return weights with mean 1, so that the penalty is so many rows' worth."""
    if data.weights is None or len(rows) == 0:
        return None
    weights = data.weights[rows]
    weights /= weights.max()  # their sum might overflow
    return weights / weights.mean()


def _kernel_weights(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    """Return the weights of some rows, and 0 for all the others."""
    weights, own = np.zeros(len(data), np.float32), _relative_weights(data, rows)
    weights[rows] = 1 if own is None else own
    return padded(weights)


def _prepare(
    columns: BinnedColumns,
    data: TrainingData,
    split: Split,
    settings: BoostingSettings,
    model: Boosted,
    n_threads: int,
) -> tuple[Rounds, WorkerPool]:
    loss, growth = model.loss, settings.growth
    weights, held_weights = (_kernel_weights(data, rows) for rows in split)
    targets = padded(loss.kernel_targets(data.y, model.scaling))
    sums = model.starting_sums(len(targets))
    if len(model.trees):
        model.trees.add_to(sums[:, : len(data)], columns.codes, n_threads)
    tiles = Tiles(
        columns.codes,
        weights,
        columns.is_category,
        columns.signs,
        len(sums),
        min(growth.min_samples_leaf, len(data)),
    )
    grower, pool = make_grower(tiles, growth, n_threads)
    leaves = Leaves(grower, settings.learning_rate, loss.max_step, loss.leaf_quantile)
    parameter = loss.kernel_parameter(model.scaling)
    seed = int(np.random.SeedSequence(settings.seed).generate_state(1, np.uint64)[0])
    return Rounds(
        leaves, loss.kernel, parameter, targets, held_weights, sums, seed
    ), pool


def _run(
    rounds: Rounds,
    rule: StoppingRule,
    model: Boosted,
    settings: BoostingSettings,
    progress: Progress,
    deadline: float,
) -> tuple[CompleteTrees, np.ndarray, str]:
    """Return all the trees, the new rounds' sums of the losses, and why there are no more."""
    shape = len(model.start), settings.growth.depth, settings.growth.is_symmetric
    parts, all_sums = [model.trees], [np.empty((0, 2))]
    n_done, n_next, reason = len(model.trees), 1, "max_iter"
    while (n_next := min(n_next, settings.max_rounds - n_done)) > 0:
        trees, sums = CompleteTrees.zeros(n_next, *shape), np.zeros((n_next, 2))
        began = time.monotonic()
        tests, values, gains, covers = trees.arrays()
        n_run = rounds.run(n_done, tests, values, gains, covers, sums, rule)
        _check_finite(rounds, trees, settings)
        parts.append(trees[:n_run])
        all_sums.append(sums[:n_run])
        n_done += n_run
        progress.advance(n_run)
        if rule.is_exhausted():
            reason = "early_stopping"
            break
        if (now := time.monotonic()) >= deadline and n_done < settings.max_rounds:
            reason = "max_time"
            break
        rounds_a_second = n_run / max(now - began, 1e-6)
        n_next = min(int(CALL_SECONDS * rounds_a_second) + 1, 16 * n_next)
    return CompleteTrees.join(parts), np.vstack(all_sums), reason


def _check_finite(
    rounds: Rounds, trees: CompleteTrees, settings: BoostingSettings
) -> None:
    if not (rounds.is_finite() and all(np.isfinite(a).all() for a in trees.arrays())):
        raise ValueError(
            "Boosting diverged: the scores are no longer finite. Lower learning_rate "
            f"(now {settings.learning_rate}), or raise l2_regularization."
        )
