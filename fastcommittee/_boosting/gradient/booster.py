"""Gradient boosting: from binned columns, training data and settings to trees."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from ..._base.checks.validation import row_blocks
from ..._base.checks.weights import limited
from ..._base.data.training_data import TrainingData
from ..._base.data.varying import varying_columns
from ..._base.losses import LOSSES, Loss
from ..._base.losses.base import ScoreUnits
from ..._base.models.attributions import Attributions
from ..._base.models.model import Explaining, Model
from ..._base.parallel.tasks import Progress, Result
from ..._base.parallel.worker_pool import interruptibly, serving
from ..._base.stored import expect, expect_array, record
from ..._base.types import Split
from ..._core.boosting.booster import Rounds
from ..._core.boosting.leaves import Leaves
from ..._core.boosting.tiles import Tiles
from ..._core.stopping import StoppingRule
from ..._core.worker_pool import WorkerPool
from ..._tables.encodings.binning import MAX_VALUE_BINS
from ..._tables.encodings.rare_values import without_rare_codes
from ..._trees.boosted.complete import CompleteTrees
from ..._trees.boosted.level_growth import BLOCK_SCORES, Growth, make_grower, padded
from ..._trees.boosted.shapley import mean_outputs, shapley_values

# Of the reasons for which several models stopped, the first of these is reported.
STOP_PRIORITY = "max_time", "max_iter", "early_stopping"
CALL_SECONDS = 0.02  # between looks at the clock, the progress bar and Ctrl-C
LONG_ROUND = 1 << 26  # cells x columns x outputs: some tens of milliseconds


@dataclass(frozen=True)
class BinnedColumns:
    """Codes (uint8, columns x rows), and each column's kind and monotone constraint."""

    codes: np.ndarray
    is_category: np.ndarray
    signs: np.ndarray

    def take(self, places: np.ndarray) -> "BinnedColumns":
        """Return the columns at some ascending places."""
        if len(places) == len(self.codes):
            return self
        return BinnedColumns(
            self.codes[places], self.is_category[places], self.signs[places]
        )

    def with_numbers(self, codes: np.ndarray) -> "BinnedColumns":
        """Append some columns of numbers, which have no constraint."""
        return BinnedColumns(
            np.vstack([self.codes, codes]),
            np.pad(self.is_category, (0, len(codes))),
            np.pad(self.signs, (0, len(codes))),
        )


@dataclass(frozen=True)
class BoostingSettings:
    """What is to be trained.

    ``patience`` counts the rounds with no gain on the held-out rows after which training
    stops, or is None. A model that stops goes back to its best if it ``restores_best``.
    """

    loss: str
    loss_parameter: float
    growth: Growth
    learning_rate: float
    max_rounds: int
    patience: float | None
    seed: int
    restores_best: bool = True

    @property
    def is_robust(self) -> bool:
        """Whether every row pulls about as hard, whatever its target."""
        return LOSSES[self.loss](self.loss_parameter).is_robust


@record
@dataclass(frozen=True, eq=False)
class Boosted(Model[np.ndarray]):
    """A sum of trees, with the mean losses after each.

    The raw scores are ``start`` plus the trees' values, summed in float32 and taken out
    of the kernel's units by ``scaling``. The curves are rounds x (training, validation),
    with NaN where no rows were held out. Its rows are codes, as columns x rows.

    If held-out rows have corrected a quantile, ``offsets`` has the offset that the trees
    were grown from, and then the one after each round. Otherwise it is empty.
    """

    loss_name: str
    loss_parameter: float
    scaling: ScoreUnits
    start: np.ndarray
    trees: CompleteTrees
    curves: np.ndarray
    offsets: np.ndarray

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
        return self._unscaled(sums, self.scaling.offset)

    def predict(self, rows: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return probabilities or numbers, as rows x outputs."""
        return self.loss.predict(self.scores(rows, n_threads)).reshape(
            rows.shape[1], -1
        )

    def staged_scores(
        self, codes: np.ndarray, rounds: Iterable[int] | None = None
    ) -> Iterator[np.ndarray]:
        """Yield the raw scores after each of some ascending rounds, or after every one."""
        sums = self.starting_sums(codes.shape[1])
        ends = range(1, len(self.trees) + 1) if rounds is None else rounds
        for first, end in itertools.pairwise([0, *ends]):
            self.trees[first:end].add_to(sums, codes)
            offset = self.offsets[end] if len(self.offsets) else self.scaling.offset
            yield self._unscaled(sums, offset)

    def first(self, n_rounds: int) -> Self:
        """Return the uncorrected model as it was after at most so many rounds."""
        trees = CompleteTrees.join([self.trees[:n_rounds]])  # a copy, to free the rest
        return replace(self.uncorrected(), trees=trees, curves=self.curves[:n_rounds])

    def corrected(self, shifts: np.ndarray) -> Self:
        """Return the model whose scores after each round are shifted by so much."""
        offsets = self.scaling.offset + np.append(0, shifts)
        scaling = replace(self.scaling, offset=float(offsets[-1]))
        return replace(self, scaling=scaling, offsets=offsets)

    def uncorrected(self) -> Self:
        """Return the model as its trees were grown."""
        if not len(self.offsets):
            return self
        scaling = replace(self.scaling, offset=float(self.offsets[0]))
        return replace(self, scaling=scaling, offsets=np.empty(0))

    def contributions(self, rows: np.ndarray, how: Explaining) -> Attributions:
        """Return exact Shapley values, whose base is the mean raw score."""
        values = shapley_values(
            self.trees, rows, how.sources, how.n_columns, how.n_threads
        )
        values *= self.scaling.scale
        means = self.start + mean_outputs(self.trees)
        base = self._unscaled(means[:, np.newaxis], self.scaling.offset)[0]
        return Attributions.of(values, base)

    def starting_sums(self, n_rows: int) -> np.ndarray:
        """Return outputs x rows, before any tree."""
        return np.repeat(self.start[:, np.newaxis], n_rows, axis=1)

    def _unscaled(self, sums: np.ndarray, offset: float) -> np.ndarray:
        scores = by_blocks(lambda some: some.astype(np.float64, order="C"), sums.T)
        scores *= self.scaling.scale
        scores += offset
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
        n_offsets = len(expect_array(self.offsets, "offsets", "f", None))
        expect(n_offsets in (0, len(self.trees) + 1), "a round has no offset")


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


def by_blocks(
    function: Callable[[np.ndarray], np.ndarray], scores: np.ndarray
) -> np.ndarray:
    """Map rows x outputs to rows of float64, in steps between which Ctrl-C is heard."""
    if scores.size <= BLOCK_SCORES:
        return function(scores)
    mapped = np.empty((len(scores), function(scores[:1]).shape[1]))
    for block in row_blocks(*scores.shape):
        mapped[block] = function(scores[block])
    return mapped


@dataclass(frozen=True)
class BoostingJob:
    """All that one run of boosting needs.

    The split names the rows of the columns and of the data to train on and to stop on.
    One round is run whatever the deadline, which is a time of ``time.monotonic``.
    """

    columns: BinnedColumns
    data: TrainingData
    split: Split
    settings: BoostingSettings
    progress: Progress
    deadline: float = math.inf
    n_threads: int = 1

    @cached_property
    def varying(self) -> np.ndarray:
        """The columns that vary among the training rows. The kernels get no others."""
        return varying_columns(self.columns.codes, self.split[0])

    def for_rounds(self, n_rounds: int) -> Self:
        """Return the job that runs up to so many rounds, and keeps them all."""
        settings = replace(self.settings, max_rounds=n_rounds, patience=None)
        return replace(self, settings=settings)

    def on_fold(self, fold: Split, n_rounds: int) -> Self:
        """Return such a job on other rows, which shows no progress."""
        job = self.for_rounds(n_rounds)
        return replace(job, split=fold, progress=self.progress.quiet())

    def sharing_time(self, share: float) -> Self:
        """Return the job with a share of the time that is left."""
        now = time.monotonic()
        return replace(self, deadline=now + (self.deadline - now) * share)

    def training_weights(self) -> np.ndarray | None:
        """Return weights whose usual size is 1, so that the penalty is so many rows' worth."""
        if self.data.weights is None:
            return None
        weights = self.data.weights[self.split[0]]
        weights /= weights.max()  # their sum might overflow
        return weights / limited(weights).mean()

    def held_weights(self, rows: np.ndarray) -> np.ndarray:
        """Return weights with mean 1 for held-out rows, of which no one is to decide."""
        if self.data.weights is None or len(rows) == 0:
            return np.ones(len(rows))
        weights = limited(self.data.weights[rows] / self.data.weights[rows].max())
        return weights / weights.mean()


def boost(job: BoostingJob, model: Boosted | None) -> tuple[Boosted, str]:
    """Add trees to a model, or to none, and say why that ended."""
    model = constant_model(job) if model is None else model.uncorrected()
    patience = job.settings.patience
    rounds, pool = _prepare(job, model)
    # The rule is exhausted only past its patience.
    rule = StoppingRule((patience or math.inf) - 1)
    if len(model.trees):
        rule.update(rounds.sums["validation_loss"])
    with serving(pool):
        trees, sums, reason = _run(job, model, rounds, rule, pool)
    goes_back = patience and job.settings.restores_best
    n_kept = max(len(trees) - (rule.n_stalled if goes_back else 0), 1)
    weights = job.training_weights()
    masses = [
        len(job.split[0]) if weights is None else weights.sum(),
        len(job.split[1]) or math.nan,
    ]
    curves = np.vstack([model.curves, sums * model.scaling.loss_scale / masses])
    return replace(model, trees=trees[:n_kept], curves=curves[:n_kept]), reason


def boost_targets(
    job: BoostingJob,
    models: Sequence[Boosted] = (),
    boost_one: Callable[[BoostingJob, Boosted | None], tuple[Boosted, str]] = boost,
) -> tuple[list[Boosted], str]:
    """Boost each column of y, from its model if there are any.

    The targets share the time equally, and the progress is that of the last.
    """
    targets = job.data.y.reshape(len(job.data), -1).T
    parts, reasons = [], []
    for index, y in enumerate(targets):
        n_left = len(targets) - index
        own = replace(
            job.sharing_time(1 / n_left),
            data=replace(job.data, y=y),
            progress=job.progress if n_left == 1 else job.progress.quiet(),
        )
        model, reason = boost_one(own, models[index] if models else None)
        parts.append(model)
        reasons.append(reason)
    return parts, min(reasons, key=STOP_PRIORITY.index)


def constant_model(job: BoostingJob) -> Boosted:
    """Return the model of no trees."""
    settings, growth = job.settings, job.settings.growth
    y, weights = job.data.y[job.split[0]], job.training_weights()
    loss = LOSSES[settings.loss](settings.loss_parameter)
    if loss.is_robust and len(y) > 3:  # an extreme quantile of few rows is just one row
        ordered = np.partition(y, [1, -2])
        y = y.clip(ordered[1], ordered[-2])
    loss = loss.adapted(y, None if weights is None else limited(weights))
    start = loss.start(y, weights)
    scaling = loss.scaling(y, start)
    return Boosted(
        settings.loss,
        float(loss.parameter),
        scaling,
        ((start - scaling.offset) / scaling.scale).astype(np.float32),
        CompleteTrees.zeros(0, len(start), growth.depth, growth.is_symmetric),
        curves=np.empty((0, 2)),
        offsets=np.empty(0),
    )


def _spread(job: BoostingJob, rows: np.ndarray, own: np.ndarray | None) -> np.ndarray:
    """Return the weights of some rows, and 0 for all the others."""
    weights = np.zeros(len(job.data), np.float32)
    weights[rows] = 1 if own is None else own
    return padded(weights)


def _prepare(job: BoostingJob, model: Boosted) -> tuple[Rounds, WorkerPool]:
    given, settings, (rows, held) = job.columns, job.settings, job.split
    codes = without_rare_codes(given.codes, given.is_category, job.data, rows)
    columns = replace(given, codes=codes).take(job.varying)
    loss, n_rows = model.loss, len(job.data)
    held_weights = _spread(job, held, job.held_weights(held))
    targets = padded(loss.kernel_targets(job.data.y, model.scaling))
    sums = model.starting_sums(len(targets))
    if len(model.trees):
        model.trees.add_to(sums[:, :n_rows], codes, job.n_threads)
    tiles = Tiles(
        columns.codes,
        _spread(job, rows, job.training_weights()),
        columns.is_category,
        columns.signs,
        len(sums),
        min(settings.growth.min_samples_leaf, n_rows),
        loss.has_fixed_curvature,
    )
    grower, pool = make_grower(tiles, settings.growth, job.n_threads)
    leaves = Leaves(
        grower,
        settings.learning_rate,
        loss.max_step,
        loss.leaf_quantile,
        loss.reach,
        loss.least_curvature,
    )
    parameter = loss.kernel_parameter(model.scaling)
    seed = int(np.random.SeedSequence(settings.seed).generate_state(1, np.uint64)[0])
    start = partial(
        Rounds, leaves, loss.kernel, parameter, targets, held_weights, sums, seed
    )
    return _call(start, job, model, pool), pool


def _call(
    kernel: Callable[[], Result], job: BoostingJob, model: Boosted, pool: WorkerPool
) -> Result:
    """Call a kernel, in such a way that Ctrl-C need not wait for the end of a long round."""
    n_columns, n_rows = job.columns.codes.shape
    n_cells = n_rows + (MAX_VALUE_BINS << job.settings.growth.depth)
    if n_cells * n_columns * len(model.start) < LONG_ROUND:
        return kernel()
    return interruptibly(kernel, pool, job.progress)


def _run(
    job: BoostingJob,
    model: Boosted,
    rounds: Rounds,
    rule: StoppingRule,
    pool: WorkerPool,
) -> tuple[CompleteTrees, np.ndarray, str]:
    """Return all the trees, the new rounds' sums of the losses, and why there are no more."""
    settings = job.settings
    shape = len(model.start), settings.growth.depth, settings.growth.is_symmetric
    parts, all_sums = [model.trees], [np.empty((0, 2))]
    n_done, n_next, reason = len(model.trees), 1, "max_iter"
    while (n_next := min(n_next, settings.max_rounds - n_done)) > 0:
        trees, sums = CompleteTrees.zeros(n_next, *shape), np.zeros((n_next, 2))
        began = time.monotonic()
        tests, values, gains, covers = trees.arrays()
        run = partial(rounds.run, n_done, tests, values, gains, covers, sums, rule)
        n_run = _call(run, job, model, pool)
        _check_finite(rounds, trees, settings)
        tests[..., 0] = job.varying[tests[..., 0]]
        parts.append(trees[:n_run])
        all_sums.append(sums[:n_run])
        n_done += n_run
        job.progress.advance(n_run)
        if rule.is_exhausted():
            reason = "early_stopping"
            break
        if (now := time.monotonic()) >= job.deadline and n_done < settings.max_rounds:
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
